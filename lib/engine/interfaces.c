// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/interfaces.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include <linux/ethtool.h>
#include <linux/sockios.h>

#include "base/array.h"
#include "engine/udp.h"
#include "uapi/vic.h"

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

static void describe_device(int socket, unsigned int flags, struct vicqp_interface *interface)
{
	struct ethtool_cmd link = { .cmd = ETHTOOL_GSET };
	struct ifreq request = { 0 };

	memcpy(request.ifr_name, interface->name, sizeof(request.ifr_name));
	if (!ioctl(socket, SIOCGIFINDEX, &request))
		interface->ifindex = (uint32_t)request.ifr_ifindex;
	if (!ioctl(socket, SIOCGIFMTU, &request))
		interface->mtu = (uint32_t)request.ifr_mtu;
	request.ifr_data = (void *)&link;
	if (!ioctl(socket, SIOCETHTOOL, &request) && link.speed_hi != UINT16_MAX)
		interface->speed = (uint32_t)link.speed_hi << 16 | link.speed;

	if (flags & IFF_UP)
		interface->flags |= VICQP_INTERFACE_UP;
	if (flags & IFF_RUNNING)
		interface->flags |= VICQP_INTERFACE_RUNNING;
	if (flags & IFF_LOOPBACK)
		interface->flags |= VICQP_INTERFACE_LOOPBACK;
	if (vicqp_pci_is_vic(read_pci_id(interface->name, "vendor"),
			     read_pci_id(interface->name, "device")))
		interface->flags |= VICQP_INTERFACE_VIC;
}

static struct vicqp_ip read_ip(const struct sockaddr *address)
{
	union udp_name name;
	struct vicqp_ip ip;
	uint32_t ifindex;
	__be16 port;

	memcpy(&name, address, address->sa_family == AF_INET ? sizeof(name.v4) : sizeof(name.v6));
	udp_read_name(&name, &ip, &port, &ifindex);
	return ip;
}

static void describe(int socket, const struct ifaddrs *entry, struct vicqp_interface *interface)
{
	struct vicqp_ip mask = read_ip(entry->ifa_netmask);

	/* An alias such as eth0:1 is an address of eth0. */
	snprintf(interface->name, sizeof(interface->name), "%.*s",
		 (int)strcspn(entry->ifa_name, ":"), entry->ifa_name);
	interface->address = read_ip(entry->ifa_addr);
	if (entry->ifa_addr->sa_family == AF_INET)
		memset(&mask, 0xff, 3 * sizeof(*mask.words));
	for (size_t i = 0; i < ARRAY_SIZE(mask.words); i++)
		interface->prefix += (uint8_t)__builtin_popcount(mask.words[i]);
	describe_device(socket, entry->ifa_flags, interface);
}

int interfaces_query(int socket, struct vicqp_interface **list, uint32_t *count)
{
	struct vicqp_interface *found = NULL;
	uint32_t used = 0, capacity = 0;
	struct ifaddrs *all;

	if (getifaddrs(&all))
		return -errno;
	for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
		int family = entry->ifa_addr ? entry->ifa_addr->sa_family : AF_UNSPEC;

		if (family != AF_INET && family != AF_INET6)
			continue;
		if (ARRAY_RESERVE(found, capacity, used + 1)) {
			free(found);
			freeifaddrs(all);
			return -ENOMEM;
		}
		describe(socket, entry, &found[used++]);
	}
	freeifaddrs(all);
	*list = found;
	*count = used;
	return 0;
}
