// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Routes, sources, the MTU and the socket's settings. */
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <poll.h>

#include "burst.h"
#include "kselftest_harness.h"
#include "system.h"

FIXTURE(route)
{
	struct pair pair;
};

FIXTURE_VARIANT(route)
{
	int family;
	const char *source;
	const char *destination;
	const char *second_source;
	uint32_t overhead;
	int level;
	int tos_option;
	int ttl_option;
};

FIXTURE_VARIANT_ADD(route, ipv4){ AF_INET, IPV4_A, IPV4_B, "10.9.0.7", 28, SOL_IP, IP_TOS, IP_TTL };
FIXTURE_VARIANT_ADD(route, ipv6){ AF_INET6, IPV6_A,   IPV6_B,	   "fd09::7",
				  48,	    SOL_IPV6, IPV6_TCLASS, IPV6_UNICAST_HOPS };

FIXTURE_SETUP(route)
{
	pair_on_cable(&self->pair, 1500, variant->family);
}

FIXTURE_TEARDOWN(route)
{
	qp_close(&self->pair.a);
	qp_close(&self->pair.b);
}

static bool comes_from(const struct qp *qp, const char *address)
{
	const struct vicqp_completion completion = qp_take(qp);
	const struct vicqp_ip expected = parse_ip(address);

	return !memcmp(&expected, &completion.source, sizeof(expected)) &&
	       completion.ifindex == IFINDEX_B && completion.port == htons(PORT_A);
}

TEST_F(route, a_packet_above_the_mtu_is_refused_not_fragmented)
{
	const uint32_t largest = 1500 - variant->overhead;
	const struct qp *a = &self->pair.a;
	const uint8_t *payload = burst_payload();

	EXPECT_EQ(0, qp_send(a, 0, payload, largest));
	EXPECT_EQ(-EMSGSIZE, qp_send(a, 0, payload, largest + 1));
	EXPECT_EQ(0, qp_submit(a, burst_prepare(a, 0, payload, 5000, largest - HEADER_SIZE)->send));
	EXPECT_EQ(
		-EMSGSIZE,
		qp_submit(a, burst_prepare(a, 0, payload, 5000, largest - HEADER_SIZE + 1)->send));
	ip("link set eth0 mtu 1400\n");
	EXPECT_EQ(-EMSGSIZE, qp_send(a, 0, payload, largest));
}

TEST_F(route, a_change_of_route_is_seen_at_once)
{
	const struct qp *a = &self->pair.a;

	ASSERT_EQ(0, qp_send(a, 0, "x", 1));
	EXPECT_TRUE(comes_from(&self->pair.b, variant->source));
	ip("route add unreachable %s\n", variant->destination);
	EXPECT_EQ(-EHOSTUNREACH, qp_send(a, 0, "x", 1));
	ip("route del unreachable %s\n", variant->destination);
	EXPECT_EQ(0, qp_send(a, 0, "x", 1));
	EXPECT_TRUE(comes_from(&self->pair.b, variant->source));
	ip("link del eth0\n");
	EXPECT_EQ(-ENETUNREACH, qp_send(a, 0, "x", 1));
}

TEST_F(route, the_source_must_be_an_address_of_this_host)
{
	const struct vicqp_path path = { parse_ip(variant->second_source),
					 parse_ip(variant->destination), IFINDEX_A, htons(PORT_B),
					 0 };
	const struct qp *a = &self->pair.a;

	ASSERT_EQ(1, qp_add_path(a, path));
	EXPECT_GT(0, qp_send(a, 1, "x", 1));
	ip("address add %s dev eth0 %s\n", variant->second_source,
	   variant->family == AF_INET6 ? "nodad" : "");
	await(!qp_send(a, 1, "x", 1));
	EXPECT_TRUE(comes_from(&self->pair.b, variant->second_source));
	ip("address del %s/%d dev eth0\n", variant->second_source,
	   variant->family == AF_INET6 ? 128 : 32);
	EXPECT_GT(0, qp_send(a, 1, "x", 1));
}

TEST_F(route, the_socket_settings_apply_from_the_next_send)
{
	const struct qp *a = &self->pair.a;

	ASSERT_EQ(0, qp_send(a, 0, "x", 1));
	set_option(a->socket, SOL_SOCKET, SO_MARK, 5);
	set_option(a->socket, variant->level, variant->tos_option, 0x20);
	set_option(a->socket, variant->level, variant->ttl_option, 9);
	set_option(a->socket, SOL_SOCKET, SO_PRIORITY, 3);
	run("table inet t { chain c { type filter hook output priority 0; policy drop;\n"
	    "meta mark 5 meta priority 0:3 ip dscp cs1 ip ttl 9 ip frag-off 0x4000 accept\n"
	    "meta mark 5 meta priority 0:3 ip6 dscp cs1 ip6 hoplimit 9 accept; }; }\n",
	    "nft", "-f", "-");
	EXPECT_EQ(0, qp_send(a, 0, "x", 1));
	run(NULL, "ip", variant->family == AF_INET ? "-4" : "-6", "rule", "add", "fwmark", "5",
	    "prohibit");
	EXPECT_EQ(-EACCES, qp_send(a, 0, "x", 1));
	set_option(a->socket, SOL_SOCKET, SO_MARK, 6);
	EXPECT_EQ(-EPERM, qp_send(a, 0, "x", 1));
}

TEST_F(route, ip_options_stop_an_endpoint_that_is_already_routed)
{
	const uint8_t ipv4[8] = { IPOPT_NOP }, ipv6[8] = { 0, 0, IP6OPT_PADN, 4 };
	const bool is_ipv4 = variant->family == AF_INET;
	const int option = is_ipv4 ? IP_OPTIONS : IPV6_DSTOPTS;
	const struct qp *a = &self->pair.a;

	ASSERT_EQ(0, qp_send(a, 0, "x", 1));
	ASSERT_EQ(0, setsockopt(a->socket, variant->level, option, is_ipv4 ? ipv4 : ipv6, 8));
	EXPECT_EQ(-EOPNOTSUPP, qp_send(a, 0, "x", 1));
	ASSERT_EQ(0, setsockopt(a->socket, variant->level, option, NULL, 0));
	EXPECT_EQ(0, qp_send(a, 0, "x", 1));
}

TEST_F(route, a_bound_device_confines_both_directions)
{
	const struct vicqp_path path = { .remote = parse_ip(variant->destination),
					 .ifindex = IFINDEX_A,
					 .port = htons(PORT_B) };
	const struct qp *a = &self->pair.a, *b = &self->pair.b;

	ASSERT_EQ(1, qp_add_path(a, path));
	ASSERT_EQ(0, qp_send(a, 1, "first", 5));
	EXPECT_TRUE(qp_receives(b, "first"));
	set_option(a->socket, SOL_SOCKET, SO_BINDTOIFINDEX, 1);
	EXPECT_EQ(-EINVAL, qp_send(a, 1, "x", 1));
	ASSERT_EQ(0, qp_send(b, 0, "over the cable", 14));
	udp_send(udp_open(0), LOCALHOST, PORT_A, "over loopback", 13);
	EXPECT_TRUE(qp_receives(a, "over loopback"));
}

TEST(a_source_that_loses_its_route_back_is_filtered)
{
	struct pair pair;

	pair_on_cable(&pair, 1500, AF_INET);
	run("1", "tee", "/proc/sys/net/ipv4/conf/all/rp_filter");
	ASSERT_EQ(0, qp_send(&pair.b, 0, "before", 6));
	EXPECT_TRUE(qp_receives(&pair.a, "before"));
	ip("route add blackhole %s\n", IPV4_B);
	ASSERT_EQ(0, qp_send(&pair.b, 0, "after", 5));
	udp_send(pair.b.socket, IPV6_A, PORT_A, "marker", 6);
	EXPECT_TRUE(qp_receives(&pair.a, "marker"));
}

TEST(packets_for_another_address_are_not_taken)
{
	struct pair pair;

	pair_on_cable(&pair, 1500, AF_INET);
	ip("neighbour add 10.9.0.9 lladdr 02:00:00:00:00:02 dev eth0\n");
	ASSERT_EQ(0, qp_send(&pair.a, 0, "before", 6));
	EXPECT_TRUE(qp_receives(&pair.b, "before"));
	ASSERT_EQ(0, qp_send(&pair.a, qp_add(&pair.a, "10.9.0.9", PORT_B), "stray", 5));
	ASSERT_EQ(0, qp_send(&pair.a, 0, "after", 5));
	EXPECT_TRUE(qp_receives(&pair.b, "after"));
}

TEST(a_subnet_broadcast_is_refused)
{
	struct pair pair;

	pair_on_cable(&pair, 1500, AF_INET);
	set_option(pair.a.socket, SOL_SOCKET, SO_BROADCAST, 1);
	EXPECT_EQ(-EACCES, qp_send(&pair.a, qp_add(&pair.a, "10.9.0.255", PORT_B), "x", 1));
}

TEST(a_full_send_buffer_stops_the_doorbell_and_a_full_qdisc_is_an_error)
{
	const struct vicqp_send send = { .payload = (uintptr_t)burst_payload(),
					 .payload_size = 1400,
					 .count = 1 };
	struct pair pair;
	int consumed;

	pair_on_cable(&pair, 1500, AF_INET);
	run(NULL, "tc", "qdisc", "add", "dev", "eth0", "root", "tbf", "rate", "8bit", "burst",
	    "1600", "limit", "30000");
	set_option(pair.a.socket, SOL_SOCKET, SO_SNDBUF, 8192);
	for (int i = 0; i < 40; i++)
		qp_post(&pair.a, send);
	consumed = qp_doorbell(&pair.a);
	EXPECT_LT(1, consumed);
	EXPECT_GT(15, consumed);
	EXPECT_EQ(consumed, pair.a.indices->send_head);
	EXPECT_EQ(0, qp_doorbell(&pair.a));
	EXPECT_EQ(0, qp_waiting(&pair.a));

	set_option(pair.a.socket, SOL_SOCKET, SO_SNDBUF, 100000);
	pair.a.indices->send_tail -= 5;
	EXPECT_EQ(35 - consumed, qp_doorbell(&pair.a));
	EXPECT_EQ(-ENOBUFS, qp_take(&pair.a).error);
}

TEST(a_pending_socket_error_stalls_nothing_and_is_kept)
{
	socklen_t size = sizeof(int);
	struct pollfd socket;
	struct pair pair;
	int error = 0;

	pair_on_loopback(&pair);
	set_option(pair.a.socket, SOL_IP, IP_RECVERR, 1);
	set_option(pair.a.socket, SOL_IPV6, IPV6_RECVERR, 1);
	ASSERT_EQ(0, qp_send(&pair.a, qp_add(&pair.a, LOCALHOST, 9), "x", 1));
	socket = (struct pollfd){ .fd = pair.a.socket };
	await(poll(&socket, 1, 0) == 1);

	ASSERT_EQ(0, qp_send(&pair.a, 0, "out", 3));
	EXPECT_TRUE(qp_receives(&pair.b, "out"));
	udp_send(pair.b.socket, "::1", PORT_A, "in", 2);
	EXPECT_TRUE(qp_receives(&pair.a, "in"));
	ASSERT_EQ(0, getsockopt(pair.a.socket, SOL_SOCKET, SO_ERROR, &error, &size));
	EXPECT_EQ(ECONNREFUSED, error);
}

TEST(a_port_that_was_given_up_cannot_be_sent_from)
{
	const struct sockaddr nowhere = { .sa_family = AF_UNSPEC };
	struct qp qp;

	namespace_create();
	qp_open(&qp, 0);
	ASSERT_EQ(0, qp_send(&qp, qp_add(&qp, LOCALHOST, PORT_B), "x", 1));
	ASSERT_EQ(0, connect(qp.socket, &nowhere, sizeof(nowhere)));
	EXPECT_EQ(-EADDRNOTAVAIL, qp_send(&qp, 0, "x", 1));
}

static int send_with_headroom(const struct qp *qp, const char *parameters)
{
	int err;

	module_load("vicqp_fake_vic", parameters);
	ip("address add %s/24 dev fake0\nlink set fake0 arp off up\n", IPV4_A);
	err = qp_send(qp, 0, "x", 1);
	must(!module_unload("vicqp_fake_vic"));
	return err;
}

TEST(a_device_whose_headers_overflow_an_skb_is_refused)
{
	struct qp qp;

	namespace_create();
	qp_open(&qp, PORT_A);
	ASSERT_EQ(0, qp_add(&qp, IPV4_B, PORT_B));
	EXPECT_EQ(0, send_with_headroom(&qp, "headroom=2000"));
	EXPECT_EQ(-EMSGSIZE, send_with_headroom(&qp, "headroom=65500"));
}

TEST_HARNESS_MAIN
