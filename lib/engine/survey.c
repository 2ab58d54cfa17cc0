// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/survey.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <linux/if.h>

#include "base/array.h"

static enum device_kind kind_of(const struct nlattr *attribute)
{
	static const struct {
		const char *name;
		enum device_kind kind;
	} kinds[] = {
		{ "bond", DEVICE_PHYSICAL },  { "team", DEVICE_PHYSICAL },
		{ "ipoib", DEVICE_PHYSICAL }, { "dsa", DEVICE_PHYSICAL },
		{ "vlan", DEVICE_STACKED },   { "macvlan", DEVICE_STACKED },
		{ "ipvlan", DEVICE_STACKED }, { "bridge", DEVICE_BRIDGE },
	};

	/* The drivers of real adapters state no kind. */
	if (!attribute)
		return DEVICE_PHYSICAL;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!strcmp(mnl_attr_get_str(attribute), kinds[i].name))
			return kinds[i].kind;
	}
	return DEVICE_VIRTUAL;
}

static int read_device(const struct nlmsghdr *message, void *data)
{
	const struct ifinfomsg *fixed = mnl_nlmsg_get_payload(message);
	const struct nlattr *name = netlink_find(message, sizeof(*fixed), IFLA_IFNAME);
	const struct nlattr *stats = netlink_find(message, sizeof(*fixed), IFLA_STATS64);
	const struct nlattr *info = netlink_find(message, sizeof(*fixed), IFLA_LINKINFO);
	struct survey *survey = data;
	struct surveyed_device *device;

	/* A dump can repeat a device if others come or go meanwhile. */
	if (survey_device(survey, (uint32_t)fixed->ifi_index))
		return 0;
	if (ARRAY_RESERVE(survey->devices, survey->device_capacity, survey->device_count + 1))
		return -ENOMEM;
	device = &survey->devices[survey->device_count++];
	snprintf(device->name, sizeof(device->name), "%s", name ? mnl_attr_get_str(name) : "");
	device->ifindex = (uint32_t)fixed->ifi_index;
	device->master = netlink_u32(netlink_find(message, sizeof(*fixed), IFLA_MASTER));
	if (!netlink_find(message, sizeof(*fixed), IFLA_LINK_NETNSID))
		device->lower = netlink_u32(netlink_find(message, sizeof(*fixed), IFLA_LINK));
	device->mtu = netlink_u32(netlink_find(message, sizeof(*fixed), IFLA_MTU));
	device->kind = kind_of(netlink_find_nested(info, IFLA_INFO_KIND));
	/* rx_packets comes first. */
	device->received_packets = stats ? mnl_attr_get_u64(stats) : 0;
	/* IFF_RUNNING follows the carrier up to a second late. */
	device->flags = (fixed->ifi_flags & IFF_UP ? VICQP_INTERFACE_UP : 0) |
			(fixed->ifi_flags & IFF_LOWER_UP ? VICQP_INTERFACE_RUNNING : 0) |
			(fixed->ifi_flags & IFF_LOOPBACK ? VICQP_INTERFACE_LOOPBACK : 0);
	return 0;
}

static int read_address(const struct nlmsghdr *message, void *data)
{
	const struct ifaddrmsg *fixed = mnl_nlmsg_get_payload(message);
	/* On a point-to-point link, IFA_ADDRESS is the other end's. */
	const struct nlattr *ip = netlink_find(message, sizeof(*fixed), IFA_LOCAL) ?:
					  netlink_find(message, sizeof(*fixed), IFA_ADDRESS);
	const bool v4 = fixed->ifa_family == AF_INET;
	struct survey *survey = data;

	if (!v4 && (fixed->ifa_family != AF_INET6 ||
		    (fixed->ifa_flags & (IFA_F_TENTATIVE | IFA_F_DADFAILED))))
		return 0;
	if (ARRAY_RESERVE(survey->addresses, survey->address_capacity, survey->address_count + 1))
		return -ENOMEM;
	survey->addresses[survey->address_count++] = (struct surveyed_address){
		.ip = netlink_ip(ip),
		.ifindex = fixed->ifa_index,
		.prefix = fixed->ifa_prefixlen + (v4 ? IPV4_MAPPED_PREFIX : 0),
		.is_fleeting = !v4 && (fixed->ifa_flags & (IFA_F_TEMPORARY | IFA_F_DEPRECATED)),
	};
	return 0;
}

static void mark_default(const struct survey *survey, uint32_t ifindex)
{
	struct surveyed_device *device = survey_device(survey, ifindex);

	if (device)
		device->has_default_route = true;
}

static int read_default_route(const struct nlmsghdr *message, void *survey)
{
	const struct rtmsg *fixed = mnl_nlmsg_get_payload(message);
	const struct nlattr *hops;
	const struct rtnexthop *hop;

	if (fixed->rtm_dst_len || fixed->rtm_table != RT_TABLE_MAIN ||
	    fixed->rtm_type != RTN_UNICAST)
		return 0;
	mark_default(survey, netlink_u32(netlink_find(message, sizeof(*fixed), RTA_OIF)));
	hops = netlink_find(message, sizeof(*fixed), RTA_MULTIPATH);
	if (!hops)
		return 0;
	for (hop = mnl_attr_get_payload(hops); (const void *)hop < (void *)mnl_attr_next(hops);
	     hop = RTNH_NEXT(hop))
		mark_default(survey, (uint32_t)hop->rtnh_ifindex);
	return 0;
}

int survey_take(struct netlink *netlink, struct survey *survey)
{
	static const struct {
		uint16_t type;
		size_t fixed_size;
		netlink_reader *reader;
	} dumps[] = {
		{ RTM_GETLINK, sizeof(struct ifinfomsg), read_device },
		{ RTM_GETADDR, sizeof(struct ifaddrmsg), read_address },
		{ RTM_GETROUTE, sizeof(struct rtmsg), read_default_route },
	};
	int error = 0;

	*survey = (struct survey){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(dumps) && !error; i++) {
		union netlink_request request;

		netlink_start(&request, dumps[i].type, NLM_F_DUMP, dumps[i].fixed_size);
		error = netlink_ask(netlink, &request, dumps[i].reader, survey);
	}
	if (error)
		survey_destroy(survey);
	return error;
}

void survey_destroy(struct survey *survey)
{
	free(survey->devices);
	free(survey->addresses);
}

struct surveyed_device *survey_device(const struct survey *survey, uint32_t ifindex)
{
	for (uint32_t i = 0; i < survey->device_count; i++) {
		if (survey->devices[i].ifindex == ifindex)
			return &survey->devices[i];
	}
	return NULL;
}
