// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/interfaces.h"

#include <errno.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include <linux/ethtool.h>
#include <linux/sockios.h>

#include "engine/survey.h"
#include "uapi/vic.h"

/* The kernel stacks devices no deeper. */
#define MAX_NESTING 8

/* A greater merit is likelier to reach other hosts. */
struct ranked {
	uint32_t device_merit;
	uint32_t address_merit;
	uint32_t position;
	struct vicqp_interface interface;
};

static unsigned int read_pci_id(const char *interface, const char *which)
{
	char path[64], digits[16] = "";
	FILE *file;

	snprintf(path, sizeof(path), "/sys/class/net/%s/device/%s", interface, which);
	file = fopen(path, "re");
	if (!file)
		return 0;
	if (!fgets(digits, sizeof(digits), file))
		digits[0] = '\0';
	fclose(file);
	return (unsigned int)strtoul(digits, NULL, 16);
}

static uint32_t read_speed(int socket, const struct surveyed_device *device)
{
	struct ethtool_cmd link = { .cmd = ETHTOOL_GSET };
	struct ifreq request = { .ifr_data = (void *)&link };

	memcpy(request.ifr_name, device->name, sizeof(request.ifr_name));
	if (!(device->flags & VICQP_INTERFACE_UP) || ioctl(socket, SIOCETHTOOL, &request) ||
	    link.speed_hi == UINT16_MAX)
		return 0;
	return (uint32_t)link.speed_hi << 16 | link.speed;
}

/* The device that @device sends through, past any VLANs. */
static const struct surveyed_device *carrier_of(const struct survey *survey,
						const struct surveyed_device *device)
{
	for (int depth = 0; depth < MAX_NESTING && device->kind == DEVICE_STACKED; depth++)
		device = survey_device(survey, device->lower) ?: device;
	return device;
}

/*
 * Whether @bridge has a port that leads off the host, and if so the speed of the fastest. The
 * bridge itself reports that of any port, and a container's veth claims 10 Gb/s.
 */
static bool find_uplink(int socket, const struct survey *survey,
			const struct surveyed_device *bridge, uint32_t *speed)
{
	bool found = false;

	for (uint32_t i = 0; i < survey->device_count; i++) {
		const struct surveyed_device *port = &survey->devices[i];

		if (port->master != bridge->ifindex || port->kind < DEVICE_STACKED ||
		    !(port->flags & VICQP_INTERFACE_RUNNING))
			continue;
		*speed = max_u32(found ? *speed : 0, read_speed(socket, port));
		found = true;
	}
	return found;
}

/* The amount of traffic counts last and coarsely, so that the ranks of a host tend to agree. */
static uint32_t judge_device(int socket, const struct survey *survey,
			     struct vicqp_interface *interface)
{
	const struct surveyed_device *device = survey_device(survey, interface->ifindex), *carrier;
	uint32_t traffic;
	bool is_wired;

	if (!device)
		return 0;
	carrier = carrier_of(survey, device);
	is_wired = carrier->kind == DEVICE_BRIDGE &&
		   find_uplink(socket, survey, carrier, &interface->speed);
	is_wired |= device->kind >= DEVICE_STACKED;
	traffic = device->received_packets ? 64 - __builtin_clzll(device->received_packets) : 0;
	return vicqp_match_is_usable(interface) << 11 | device->has_default_route << 10 |
	       (traffic > 0) << 9 | is_wired << 8 | traffic / 4;
}

static uint32_t judge_address(const struct survey *survey, const struct vicqp_interface *interface)
{
	if (ip_is_v4(&interface->address))
		return 3;
	if (ip_is_link_local(&interface->address))
		return 0;
	for (uint32_t i = 0; i < survey->address_count; i++) {
		const struct surveyed_address *address = &survey->addresses[i];

		if (address->is_fleeting && address->ifindex == interface->ifindex &&
		    ip_equal(&address->ip, &interface->address))
			return 1;
	}
	return 2;
}

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	if (a->device_merit != b->device_merit)
		return a->device_merit > b->device_merit ? -1 : 1;
	if (a->interface.ifindex != b->interface.ifindex)
		return a->interface.ifindex < b->interface.ifindex ? -1 : 1;
	if (a->address_merit != b->address_merit)
		return a->address_merit > b->address_merit ? -1 : 1;
	return (a->position > b->position) - (a->position < b->position);
}

static int rank(int socket, const struct survey *survey, struct vicqp_interface *list,
		uint32_t count)
{
	struct ranked *ranked = calloc(count + 1, sizeof(*ranked));

	if (!ranked)
		return -ENOMEM;
	for (uint32_t i = 0; i < count; i++) {
		ranked[i].interface = list[i];
		ranked[i].device_merit = judge_device(socket, survey, &ranked[i].interface);
		ranked[i].address_merit = judge_address(survey, &list[i]);
		ranked[i].position = i;
	}
	qsort(ranked, count, sizeof(*ranked), compare_ranked);
	for (uint32_t i = 0; i < count; i++)
		list[i] = ranked[i].interface;
	free(ranked);
	return 0;
}

int interfaces_rank(struct udp_engine *udp, struct vicqp_interface *list, uint32_t count)
{
	struct survey survey;
	int error = survey_take(&udp->netlink, &survey);

	if (error)
		return error;
	error = rank(udp->socket, &survey, list, count);
	survey_destroy(&survey);
	return error;
}

/* Appends the addresses of @device to the @count in @list, and returns the new count. */
static uint32_t list_device(int socket, const struct survey *survey,
			    const struct surveyed_device *device, struct vicqp_interface *list,
			    uint32_t count)
{
	struct vicqp_interface entry = { .mtu = device->mtu, .flags = device->flags };

	for (uint32_t i = 0; i < survey->address_count; i++) {
		if (survey->addresses[i].ifindex != device->ifindex)
			continue;
		if (!entry.ifindex) {
			memcpy(entry.name, device->name, sizeof(entry.name));
			entry.ifindex = device->ifindex;
			entry.speed = read_speed(socket, device);
			if (vicqp_pci_is_vic(read_pci_id(device->name, "vendor"),
					     read_pci_id(device->name, "device")))
				entry.flags |= VICQP_INTERFACE_VIC;
		}
		entry.address = survey->addresses[i].ip;
		entry.prefix = survey->addresses[i].prefix;
		list[count++] = entry;
	}
	return count;
}

int interfaces_query(struct udp_engine *udp, struct vicqp_interface **list, uint32_t *count)
{
	struct vicqp_interface *found;
	struct survey survey;
	uint32_t used = 0;
	int error = survey_take(&udp->netlink, &survey);

	if (error)
		return error;
	found = calloc(survey.address_count + 1, sizeof(*found));
	for (uint32_t i = 0; found && i < survey.device_count; i++)
		used = list_device(udp->socket, &survey, &survey.devices[i], found, used);
	error = found ? rank(udp->socket, &survey, found, used) : -ENOMEM;
	survey_destroy(&survey);
	if (error) {
		free(found);
		return error;
	}
	*list = found;
	*count = used;
	return 0;
}
