// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Kinds of device that only the guests' kernels are sure to have, and the two engines together. */
#include "layouts.h"
#include "network_harness.h"

static void vlans(void)
{
	cable("eth0", NULL);
	ip(HOSTS, "link add vlan7 link eth0 type vlan id 7");
	bring_up(HOSTS, "vlan7", "10.0.7.@/24");
	/* The hosts put this subnet on different VLANs. */
	ip(HOSTS, "link add astray link eth0 type vlan id 1@");
	bring_up(HOSTS, "astray", "10.0.8.@/24");
}

CARRIERS_TEST(the_vlan_that_joins_the_hosts_is_used, vlans, "eth0 vlan7")

static void bond(void)
{
	cable("slave0", NULL);
	cable("slave1", NULL);
	ip(HOSTS, "link add bond0 type bond mode balance-rr");
	for (int i = 0; i < 2; i++)
		ip(HOSTS, "link set slave%d down\nlink set slave%d master bond0", i, i);
	bring_up(HOSTS, "bond0", "10.0.9.@/24");
}

CARRIERS_TEST(a_bond_is_used, bond, "bond0 slave0 slave1")

static void silent_bond(void)
{
	bond();
	ip(HOSTS, "route add default dev bond0");
	firewall(HOSTS, "iifname bond0 drop");
	one_cable();
}

CARRIERS_TEST(a_silent_interface_is_not_used_though_it_is_faster, silent_bond, "eth0")

static void address_on_a_dummy(void)
{
	ip(HOSTS, "link add self0 type dummy");
	route_only_to("self0");
}

CARRIERS_TEST(an_address_on_a_dummy_device_is_reached_by_routing, address_on_a_dummy, "wan0")

NETWORK_TEST(the_module_and_sockets_reach_the_same_rails, two_cables)
{
	setenv("VICQP_ENGINE", rank ? "socket" : "kmod", 1);
	run_job(CHECKED, "eth0 eth1");
}

TEST_HARNESS_MAIN
