// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Route lookups, and the way that matched endpoints take. */
#include "probe.h"

#include "kselftest_harness.h"

#define IFINDEX_SIDE 21

FIXTURE(host)
{
	struct cable cable;
	struct engine *engine;
};

/* Besides the cable, there is a device side0 that leads nowhere. */
FIXTURE_SETUP(host)
{
	self->cable = cable_create(9000);
	ip("link add side0 index %d type veth peer name side1\n"
	   "address add 10.8.0.1/24 dev side0\n"
	   "address add fd08::1/64 dev side0 nodad\n"
	   "address add fe80::1/64 dev side0 nodad\n"
	   "link set side0 addrgenmode none\n"
	   "link set side0 up\n"
	   "link set side1 up\n",
	   IFINDEX_SIDE);
	self->engine = open_engine();
	await(!strcmp(route_to(self->engine, "fd08::1", NULL, 0), "EADDRINUSE") &&
	      !strcmp(route_to(self->engine, "fe80::1", NULL, IFINDEX_SIDE), "EADDRINUSE") &&
	      !strcmp(route_to(self->engine, "fd08::2", NULL, 0), "fd08::1 21 1500"));
}

FIXTURE_TEARDOWN(host)
{
	self->engine->ops->close(self->engine);
}

#define EXPECT_ROUTE(expected, remote, local, ifindex) \
	EXPECT_STREQ(expected, route_to(self->engine, remote, local, ifindex))

TEST_F(host, a_route_has_a_source_a_device_and_an_mtu)
{
	ip("address add 10.9.0.7/24 dev eth0\n");
	/* The engine answers for the namespace where it was opened. */
	namespace_create();
	EXPECT_ROUTE("10.9.0.1 11 9000", IPV4_B, NULL, 0);
	EXPECT_ROUTE("10.9.0.7 11 9000", IPV4_B, "10.9.0.7", IFINDEX_A);
	EXPECT_ROUTE("fd09::1 11 9000", IPV6_B, NULL, 0);
	EXPECT_ROUTE("fd09::1 11 9000", IPV6_B, IPV6_A, IFINDEX_A);
	EXPECT_ROUTE("10.8.0.1 21 1500", "10.8.0.2", NULL, IFINDEX_SIDE);
	EXPECT_ROUTE("fe80::1 21 1500", "fe80::2", "fe80::1", IFINDEX_SIDE);
	EXPECT_ROUTE("EINVAL", "fe80::2", NULL, 0);
	EXPECT_ROUTE("EINVAL", IPV4_B, IPV6_A, 0);
}

TEST_F(host, a_device_with_no_route_is_unreachable)
{
	EXPECT_ROUTE("ENETUNREACH", "10.7.0.2", NULL, 0);
	EXPECT_ROUTE("ENETUNREACH", "fd07::2", NULL, 0);
	EXPECT_ROUTE("ENETUNREACH", "10.9.0.255", NULL, 0);
	ip("route add default via %s\nroute add default via %s\n", IPV4_B, IPV6_B);
	EXPECT_ROUTE("10.9.0.1 11 9000", "10.7.0.2", IPV4_A, IFINDEX_A);
	EXPECT_ROUTE("ENETUNREACH", "10.7.0.2", "10.8.0.1", IFINDEX_SIDE);
	EXPECT_ROUTE("ENETUNREACH", "fd07::2", "fd08::1", IFINDEX_SIDE);
	ip("route add default via 10.8.0.2 metric 2000\nroute add default via fd08::2 metric 2000\n");
	EXPECT_ROUTE("10.8.0.1 21 1500", "10.7.0.2", "10.8.0.1", IFINDEX_SIDE);
	/* IPv6 packets with a source take the lower metric, whichever device they ask for. */
	EXPECT_ROUTE("ENETUNREACH", "fd07::2", "fd08::1", IFINDEX_SIDE);
	ip("route add fd07::/64 dev eth0\nroute append fd07::/64 dev side0\n");
	EXPECT_ROUTE("fd08::1 21 1500", "fd07::2", "fd08::1", IFINDEX_SIDE);
}

TEST_F(host, its_own_addresses_are_in_use_except_localhost)
{
	ip("route add default via %s\nroute add default via %s\n", IPV4_B, IPV6_B);
	EXPECT_ROUTE("EADDRINUSE", IPV4_A, NULL, 0);
	EXPECT_ROUTE("EADDRINUSE", "10.8.0.1", IPV4_A, IFINDEX_A);
	EXPECT_ROUTE("EADDRINUSE", "fd08::1", IPV6_A, IFINDEX_A);
	EXPECT_ROUTE("127.0.0.1 1 65536", LOCALHOST, NULL, 0);
	EXPECT_ROUTE("::1 1 65536", "::1", NULL, 0);
}

TEST_F(host, the_mtu_is_read_afresh)
{
	ip("route add %s dev eth0 mtu 3000\nroute add %s dev eth0 mtu 3000\n", "10.7.0.2",
	   "fd07::2");
	EXPECT_ROUTE("10.9.0.1 11 3000", "10.7.0.2", NULL, IFINDEX_A);
	EXPECT_ROUTE("fd09::1 11 3000", "fd07::2", NULL, IFINDEX_A);
	ip("link set eth0 mtu 2000\n");
	write_sysctl("ipv6/conf/eth0/mtu", "1400");
	EXPECT_ROUTE("10.9.0.1 11 2000", IPV4_B, NULL, 0);
	EXPECT_ROUTE("10.9.0.1 11 2000", "10.7.0.2", NULL, 0);
	EXPECT_ROUTE("fd09::1 11 1400", IPV6_B, NULL, 0);
}

TEST_F(host, a_router_can_lower_the_mtu)
{
	const struct vicqp_path path = { .remote = parse_ip("10.7.0.2"), .port = htons(PORT_B) };
	static const char packet[4000];

	ip("route add default via %s\n", IPV4_B);
	namespace_enter(self->cable.b);
	write_sysctl("ipv4/ip_forward", "1");
	ip("link add far0 mtu 1300 up type veth peer name far1\nlink set far1 up\n"
	   "address add 10.7.0.1/24 dev far0\n");
	EXPECT_ROUTE("10.9.0.1 11 9000", "10.7.0.2", NULL, 0);
	ASSERT_EQ(0, self->engine->ops->send_to(self->engine, &path, packet, sizeof(packet)));
	await(!strcmp(route_to(self->engine, "10.7.0.2", IPV4_A, IFINDEX_A), "10.9.0.1 11 1300"));
}

TEST_F(host, rules_apply)
{
	ip("route add default via 10.8.0.2 table 7\nrule add from 10.8.0.1 table 7\n"
	   "rule add to 10.6.0.0/16 ipproto udp dport %d uidrange 0-0 table 7\n",
	   PORT_B);
	EXPECT_ROUTE("ENETUNREACH", "10.7.0.2", NULL, IFINDEX_SIDE);
	EXPECT_ROUTE("10.8.0.1 21 1500", "10.7.0.2", "10.8.0.1", IFINDEX_SIDE);
	EXPECT_ROUTE("10.8.0.1 21 1500", "10.6.0.2", NULL, 0);
}

/* Matches @local with the cable's far end, sends there, and returns the source that it saw. */
static struct ip_text source_seen(struct engine *engine, const char *local, int far_socket)
{
	const struct vicqp_interface own = listed(engine, local);
	const uint8_t header[PACKET_HEADER_SIZE] = {};
	struct vicqp_interface far = own;
	const struct vicqp_match_problem problem = { &own, &far, NULL, 1, 1, 0 };
	struct burst burst = { .headers = header, .count = 1 };
	struct sockaddr_in6 name = {};
	socklen_t size = sizeof(name);
	struct vicqp_claim claim = {};
	struct vicqp_ip source;
	uint32_t peer = 0;

	must(engine->ops->match(engine, &problem, htons(PORT_B), &claim, &peer) == 0);
	far.address = parse_ip(IPV4_B);
	must(engine->ops->match(engine, &problem, htons(PORT_B), &claim, &peer) == 1);
	/* The number is free again only if the last call released it. */
	must(claim.endpoint == 0);
	burst.endpoint = claim.endpoint;
	must(engine->ops->send(engine, &burst, 1) == 1);
	await(recvfrom(far_socket, NULL, 0, MSG_DONTWAIT, (struct sockaddr *)&name, &size) == 0);
	engine->ops->release(engine, peer);
	memcpy(&source, &name.sin6_addr, sizeof(source));
	return ip_format(&source);
}

TEST_F(host, a_matched_endpoint_keeps_its_source_and_its_device)
{
	struct ip_text source;
	int far_socket;

	ip("address add 10.9.0.7/24 dev eth0\nroute add %s dev side0\n", IPV4_B);
	namespace_enter(self->cable.b);
	far_socket = udp_open(PORT_B);
	namespace_enter(self->cable.a);
	source = source_seen(self->engine, IPV4_A, far_socket);
	EXPECT_STREQ(IPV4_A, source.bytes);

	ip("link del side0\n");
	source = source_seen(self->engine, IPV4_A, far_socket);
	EXPECT_STREQ(IPV4_A, source.bytes);
	source = source_seen(self->engine, "10.9.0.7", far_socket);
	EXPECT_STREQ("10.9.0.7", source.bytes);
}

TEST_HARNESS_MAIN
