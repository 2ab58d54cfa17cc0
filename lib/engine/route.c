// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Asks the kernel how it would route the engine's packets. Nothing is sent to the network. */
#include <errno.h>

#include <linux/ipv6.h>

#include "engine/udp.h"

struct answer {
	struct route route; /* with an MTU only if the route has its own */
	uint8_t type;
};

static int read_route(const struct nlmsghdr *message, void *data)
{
	const struct rtmsg *fixed = mnl_nlmsg_get_payload(message);
	const struct nlattr *metrics = netlink_find(message, sizeof(*fixed), RTA_METRICS);
	struct answer *answer = data;

	answer->type = fixed->rtm_type;
	answer->route.local = netlink_ip(netlink_find(message, sizeof(*fixed), RTA_PREFSRC));
	answer->route.ifindex = netlink_u32(netlink_find(message, sizeof(*fixed), RTA_OIF));
	answer->route.mtu = netlink_u32(netlink_find_nested(metrics, RTAX_MTU));
	return 0;
}

/* Returns the address's length in bits. */
static uint8_t put_address(union netlink_request *request, uint16_t type, const struct vicqp_ip *ip)
{
	size_t size = ip_is_v4(ip) ? sizeof(*ip->words) : sizeof(*ip);

	mnl_attr_put(&request->header, type, size, (const char *)(ip + 1) - size);
	return (uint8_t)(size * 8);
}

/* Rules on the user apply unasked; those on the protocol and the ports need them stated. */
static int look_up(struct udp_engine *udp, const struct vicqp_path *path, unsigned int flags,
		   struct answer *answer)
{
	union netlink_request request;
	struct rtmsg *fixed = netlink_start(&request, RTM_GETROUTE, 0, sizeof(*fixed));

	fixed->rtm_family = ip_is_v4(&path->remote) ? AF_INET : AF_INET6;
	fixed->rtm_flags = flags;
	fixed->rtm_dst_len = put_address(&request, RTA_DST, &path->remote);
	if (!ip_is_unset(&path->local))
		fixed->rtm_src_len = put_address(&request, RTA_SRC, &path->local);
	if (path->ifindex)
		mnl_attr_put_u32(&request.header, RTA_OIF, path->ifindex);
	mnl_attr_put_u8(&request.header, RTA_IP_PROTO, IPPROTO_UDP);
	mnl_attr_put_u16(&request.header, RTA_SPORT, udp->engine.port);
	mnl_attr_put_u16(&request.header, RTA_DPORT, path->port);
	return netlink_ask(&udp->netlink, &request, read_route, answer);
}

static int read_device_mtu(const struct nlmsghdr *message, void *data)
{
	const size_t fixed_size = sizeof(struct ifinfomsg);
	const struct nlattr *families = netlink_find(message, fixed_size, IFLA_AF_SPEC);
	const struct nlattr *ipv6 =
		netlink_find_nested(netlink_find_nested(families, AF_INET6), IFLA_INET6_CONF);
	struct route *route = data;
	uint32_t mtu = netlink_u32(netlink_find(message, fixed_size, IFLA_MTU));

	/* IPv6 has its own, which a router or a sysctl may have lowered. */
	if (ipv6 && !ip_is_v4(&route->local))
		mtu = ((const uint32_t *)mnl_attr_get_payload(ipv6))[DEVCONF_MTU6];
	route->mtu = min_u32(route->mtu ?: mtu, mtu);
	return 0;
}

static int limit_to_device_mtu(struct udp_engine *udp, struct route *route)
{
	union netlink_request request;
	struct ifinfomsg *fixed = netlink_start(&request, RTM_GETLINK, 0, sizeof(*fixed));

	fixed->ifi_index = (int)route->ifindex;
	mnl_attr_put_u32(&request.header, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
	return netlink_ask(&udp->netlink, &request, read_device_mtu, route);
}

static bool is_localhost(const struct vicqp_ip *ip)
{
	const struct vicqp_ip v4 = ip_from_v4(htonl(INADDR_LOOPBACK));

	return ip_equal(ip, &v4) || !memcmp(ip, &in6addr_loopback, sizeof(*ip));
}

static int find_route(struct udp_engine *udp, const struct vicqp_path *path, struct answer *answer)
{
	/* A lookup that is tied to one device overlooks the host's addresses on the others. */
	const struct vicqp_path plain = {
		.remote = path->remote,
		.ifindex = ip_is_link_local(&path->remote) ? path->ifindex : 0,
		.port = path->port,
	};
	int error = look_up(udp, &plain, 0, answer);

	if (!error && (answer->type == RTN_LOCAL || answer->type == RTN_ANYCAST))
		return is_localhost(&path->remote) ? 0 : -EADDRINUSE;
	/* Given a device and no route, IPv4 takes the address to be on the link. */
	if (path->ifindex && ip_is_v4(&path->remote)) {
		error = look_up(udp, path, RTM_F_FIB_MATCH, answer);
		if (error)
			return error == -EHOSTUNREACH ? -ENETUNREACH : error;
	}
	if (path->ifindex != plain.ifindex || !ip_is_unset(&path->local))
		error = look_up(udp, path, 0, answer);
	if (error)
		return error;
	/* Given a source, IPv6 takes the device as a mere preference. */
	if (answer->type != RTN_UNICAST ||
	    (path->ifindex && answer->route.ifindex != path->ifindex))
		return -ENETUNREACH;
	return 0;
}

int udp_route(struct engine *engine, const struct vicqp_path *path, struct route *route)
{
	struct udp_engine *udp = to_udp(engine);
	struct answer answer = { 0 };
	int error;

	if (ip_is_link_local(&path->remote) && !path->ifindex)
		return -EINVAL;
	if (!ip_is_unset(&path->local) && ip_is_v4(&path->local) != ip_is_v4(&path->remote))
		return -EINVAL;
	error = find_route(udp, path, &answer);
	if (error)
		return error;
	if (!ip_is_unset(&path->local))
		answer.route.local = path->local;
	if (ip_is_unset(&answer.route.local))
		return -EADDRNOTAVAIL;
	error = limit_to_device_mtu(udp, &answer.route);
	if (!error)
		*route = answer.route;
	return error;
}
