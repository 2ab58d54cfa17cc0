// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The order and the contents of the list of interfaces. */
#include "probe.h"

#include "kselftest_harness.h"

/* Device NAME, with the address 10.N.0.1, and its other end NAME-end. */
static void add_veth(const char *name, int subnet)
{
	ip("link add %1$s up type veth peer name %1$s-end\nlink set %1$s-end up\n"
	   "address add 10.%2$d.0.1/24 dev %1$s\n",
	   name, subnet);
}

TEST(the_default_route_counts_most_then_traffic_then_kind)
{
	struct engine *engine;

	quiet_namespace();
	engine = open_engine();
	add_veth("dead", 1);
	add_veth("idle", 2);
	add_veth("busy", 3);
	add_veth("gate", 4);
	ip("link set dead-end down\n"
	   "link add docker0 up type bridge mcast_snooping 0\nlink set idle-end master docker0\n"
	   "address add 10.5.0.1/24 dev docker0\n"
	   "link add uplink link gate-end up type macvlan\n"
	   "link add br0 up type bridge mcast_snooping 0\nlink set uplink master br0\n"
	   "address add 10.6.0.1/24 dev br0\n");
	await(listed(engine, "10.5.0.1").flags & listed(engine, "10.6.0.1").flags &
	      VICQP_INTERFACE_RUNNING);
	EXPECT_STREQ("10.6.0.1 10.2.0.1 10.3.0.1 10.4.0.1 10.5.0.1", ranking(engine));

	ip("route add 10.0.0.1 dev busy-end\n");
	udp_send(udp_open(PORT_A), "10.0.0.1", PORT_B, "", 0);
	await(!strcmp(ranking(engine), "10.3.0.1 10.6.0.1 10.2.0.1 10.4.0.1 10.5.0.1"));
	ip("route add default via 10.4.0.2\n");
	EXPECT_STREQ("10.4.0.1 10.3.0.1 10.6.0.1 10.2.0.1 10.5.0.1", ranking(engine));
	ip("route replace default nexthop via 10.4.0.2 nexthop via 10.5.0.2\n");
	EXPECT_STREQ("10.4.0.1 10.5.0.1 10.3.0.1 10.6.0.1 10.2.0.1", ranking(engine));
}

TEST(a_device_lists_ipv4_then_stable_then_temporary_then_link_local)
{
	struct engine *engine;
	const char *list;

	cable_create(1500);
	engine = open_engine();
	write_sysctl("ipv6/conf/eth0/use_tempaddr", "2");
	write_sysctl("ipv6/conf/eth0/accept_dad", "0");
	ip("address del %s/64 dev eth0\n"
	   "address add fe80::1/64 dev eth0 nodad\n"
	   "address add fd05::1/64 dev eth0 nodad mngtmpaddr\n"
	   "address add 10.8.0.1/24 dev eth0 label eth0:1\n",
	   IPV6_A);
	await(strstr(ranking(engine), " fd05::1 fd05:"));
	list = ranking(engine);
	EXPECT_EQ(list, strstr(list, "10.9.0.1 10.8.0.1 fd05::1 fd05:"));
	EXPECT_STREQ(" fe80::1", strrchr(list, ' '));
}

TEST(an_address_that_is_tentative_or_taken_is_left_out)
{
	struct engine *engine;

	cable_create(1500);
	engine = open_engine();
	ip("link add idle up type veth peer name idle-end\naddress add fd05::1/64 dev idle\n"
	   "address add %s/64 dev eth0\naddress add fd09::7/64 dev eth0\n",
	   IPV6_B);
	await(listed(engine, "fd09::7").ifindex);
	EXPECT_EQ(0, listed(engine, "fd05::1").ifindex);
	EXPECT_EQ(0, listed(engine, IPV6_B).ifindex);
}

TEST(an_address_is_described)
{
	struct vicqp_interface found;
	struct engine *engine;

	cable_create(9000);
	engine = open_engine();
	ip("address add 10.8.0.1/20 dev eth0 label eth0:1\n"
	   "address add 10.7.0.1 peer 10.7.0.2 dev eth0\n");
	found = listed(engine, "10.8.0.1");
	EXPECT_STREQ("eth0", found.name);
	EXPECT_EQ(IFINDEX_A, found.ifindex);
	EXPECT_EQ(9000, found.mtu);
	EXPECT_EQ(10000, found.speed);
	EXPECT_EQ(96 + 20, found.prefix);
	EXPECT_EQ(VICQP_INTERFACE_UP | VICQP_INTERFACE_RUNNING, found.flags);
	EXPECT_EQ(64, listed(engine, IPV6_A).prefix);
	EXPECT_EQ(IFINDEX_A, listed(engine, "10.7.0.1").ifindex);
	EXPECT_TRUE(listed(engine, LOCALHOST).flags & VICQP_INTERFACE_LOOPBACK);
}

TEST(a_host_with_many_addresses_lists_them_all)
{
	struct vicqp_interface *list;
	struct engine *engine;
	struct text commands;
	uint32_t count;

	quiet_namespace();
	engine = open_engine();
	text_init(&commands);
	for (int i = 0; i < 8; i++)
		text_add(&commands, "link add v%1$d type veth peer name w%1$d\n", i);
	for (int i = 0; i < 70; i++)
		text_add(&commands, "address add 10.0.0.%d dev v%d\n", 1 + i, i % 8);
	ip("%s", commands.bytes);
	ASSERT_EQ(0, engine->ops->interfaces(engine, &list, &count));
	EXPECT_EQ(70 + 2, count);
	free(list);
}

TEST_HARNESS_MAIN
