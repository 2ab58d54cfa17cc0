// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which interfaces are matched, on networks that mislead. */
#include "layouts.h"
#include "network_harness.h"

static void docker_everywhere(void)
{
	/* It even leads to the other host, and has the default route, which ranks it first. */
	cable("docker0", "172.17.0.1/16");
	ip(HOSTS, "route add default dev docker0");
	one_cable();
}

CARRIERS_TEST(an_address_that_both_hosts_have_is_not_used, docker_everywhere, "eth0")

static void silent_first_choice(void)
{
	two_cables();
	ip(HOSTS, "route add default dev eth0");
	firewall(HOSTS, "iifname eth0 meta l4proto udp drop");
}

NETWORK_TEST(a_silent_interface_is_not_waited_for, silent_first_choice)
{
	struct vicqp_comm *world = join(CHECKED);
	const double deadline = seconds_now() + PATIENCE_SECONDS;
	uint64_t probed;

	greet(CHECKED, world, !rank, 8);
	/* Full-size probes still leave, so the message did not wait for their verdict. */
	probed = bytes_sent("eth0");
	while (rank == leader && bytes_sent("eth0") < probed + 1500) {
		ASSERT_TRUE(seconds_now() < deadline);
		sleep_seconds(0.01);
	}
	expect_carriers(CHECKED, world, "eth1");
	leave_together(CHECKED, world);
}

CARRIERS_TEST(hosts_on_different_subnets_use_the_router, router, "wan0")

static void router_and_cable(void)
{
	router();
	one_cable();
}

CARRIERS_TEST(a_routed_pair_is_unused_beside_a_shared_subnet, router_and_cable, "eth0")

NETWORK_TEST(a_routed_pair_is_used_too_if_asked_for, router_and_cable)
{
	setenv("VICQP_ROUTED_RAILS", "1", 1);
	run_job(CHECKED, "eth0 wan0");
}

static void router_and_silent_cable(void)
{
	router_and_cable();
	firewall(NODE2, "iifname eth0 drop");
}

CARRIERS_TEST(a_shared_subnet_that_fails_gives_way_to_a_router, router_and_silent_cable, "wan0")

static void two_routed_pairs(void)
{
	routed_pair(0);
	routed_pair(1);
}

CARRIERS_TEST(routed_interfaces_pair_one_to_one, two_routed_pairs, "wan0 wan1")

static void one_way_route(void)
{
	two_routed_pairs();
	ip(NODE2, "route delete 10.100.0.0/16");
}

CARRIERS_TEST(a_pair_with_no_route_back_is_not_used, one_way_route, "wan1")

/* Each host has only one way out, and the other's packets come in by its other interface. */
static void asymmetric_routes(void)
{
	uplink(HOSTS, "in0", "10.100.@.1/24", "10.100.@.254/24");
	uplink(HOSTS, "out0", "10.101.@.1/24", "10.101.@.254/24");
	ip(HOSTS, "route add 10.100.0.0/16 via 10.101.@.254");
}

CARRIERS_TEST(routes_may_be_asymmetric, asymmetric_routes, "out0")

static void address_on_a_bridge(void)
{
	uplink(HOSTS, "port0", NULL, NULL);
	ip(HOSTS, "link add br0 type bridge\nlink set port0 master br0");
	route_only_to("br0");
}

CARRIERS_TEST(an_address_is_reached_through_another_device, address_on_a_bridge, "wan0")

static void bridged_cable(void)
{
	cable("eth0", NULL);
	ip(HOSTS, "link add br0 type bridge\nlink set eth0 master br0");
	bring_up(HOSTS, "br0", "10.0.0.@/24");
}

CARRIERS_TEST(a_bridge_is_used, bridged_cable, "br0 eth0")

static void several_addresses(void)
{
	cable("eth0", "10.@.0.1/24");
	ip(HOSTS, "address add 10.@.1.1/24 dev eth0\naddress add 10.0.0.@/24 dev eth0");
}

CARRIERS_TEST(any_address_of_an_interface_will_do, several_addresses, "eth0")

static void ipv6_only(void)
{
	cable("eth0", "fd00::@/64");
}

CARRIERS_TEST(ipv6_alone_is_enough, ipv6_only, "eth0")

static void ipv6_router(void)
{
	uplink(HOSTS, "wan0", "fd00:@::1/64", "fd00:@::fe/64");
	ip(HOSTS, "route add default via fd00:@::fe");
}

CARRIERS_TEST(ipv6_crosses_a_router, ipv6_router, "wan0")

static void link_local_only(void)
{
	set_sysctl(HOSTS, "ipv6/conf/default/addr_gen_mode", 1);
	uplink(HOSTS, "stray0", "fe80::2:@/64", NULL);
	cable("eth0", "fe80::@/64");
	cable("eth1", "fe80::1:@/64");
}

CARRIERS_TEST(link_local_addresses_are_enough, link_local_only, "eth0 eth1")

static void dual_stack(void)
{
	one_cable();
	ip(HOSTS, "address add fd00::@/64 dev eth0");
}

NETWORK_TEST(a_dual_stack_interface_is_one_rail, dual_stack)
{
	run_job(CHECKED, "eth0");
	ASSERT_TRUE(shell("awk '/^Ip6OutOctets/ { found = $2 < 65536 } END { exit !found }' "
			  "/proc/net/snmp6"));
}

static void dual_stack_without_ipv4(void)
{
	dual_stack();
	firewall(HOSTS, "meta nfproto ipv4 drop");
}

CARRIERS_TEST(ipv6_stands_in_for_ipv4_that_fails, dual_stack_without_ipv4, "eth0")

static void two_on_one_subnet(void)
{
	plug_into_switch("eth0", "10.0.0.@/24");
	plug_into_switch("eth1", "10.0.0.1@/24");
}

CARRIERS_TEST(two_interfaces_on_one_subnet_are_two_rails, two_on_one_subnet, "eth0 eth1")

/* Routing sends everything by the first, which leads nowhere. */
static void two_on_one_subnet_and_one_astray(void)
{
	uplink(HOSTS, "eth0", "10.0.0.@/24", NULL);
	cable("eth1", "10.0.0.1@/24");
}

CARRIERS_TEST(the_second_interface_on_a_subnet_is_enough, two_on_one_subnet_and_one_astray, "eth1")

NETWORK_TEST(one_host_can_include_an_interface_for_both, two_cables)
{
	if (rank == 0)
		setenv("VICQP_IF_INCLUDE", " ib* , 10.0.1.0 / 24\n", 1);
	run_job(CHECKED, "eth1");
}

NETWORK_TEST(excluding_a_shared_subnet_leaves_the_router, router_and_cable)
{
	if (rank == 0)
		setenv("VICQP_IF_EXCLUDE", "eth*", 1);
	run_job(CHECKED, "wan0");
}

NETWORK_TEST(a_list_that_leaves_nothing_fails_every_rank, two_cables)
{
	struct vicqp_comm *world;

	if (rank == leader)
		setenv("VICQP_IF_EXCLUDE", "eth0,eth1", 1);
	ASSERT_EQ(-EINVAL, ranks_join(&world));
	ASSERT_EQ(rank == leader, rank_reported("VICQP_IF_EXCLUDE=\"eth0,eth1\" leaves no"));
}

NETWORK_TEST(ranks_of_one_host_use_no_interface, two_cables)
{
	rank_move_to("node1");
	run_job(CHECKED, "");
}

NETWORK_TEST(without_shared_memory_they_use_loopback, two_cables)
{
	setenv("VICQP_SHM", "no", 1);
	rank_move_to("node1");
	run_job(CHECKED, "lo");
}

TEST_HARNESS_MAIN
