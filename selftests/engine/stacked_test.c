// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Bonds and VLANs. It runs only in a guest, whose kernel is sure to have them. */
#include "probe.h"

#include "kselftest_harness.h"

TEST(bonds_and_vlans_come_before_virtual_devices)
{
	struct engine *engine;

	quiet_namespace();
	engine = open_engine();
	ip("link add dummy0 up type dummy\naddress add 10.1.0.1/24 dev dummy0\n"
	   "link add bond0 type bond mode active-backup miimon 10\n"
	   "link add port type dummy\nlink set port master bond0\nlink set bond0 up\n"
	   "address add 10.2.0.1/24 dev bond0\n"
	   "link add vlan7 link bond0 up type vlan id 7\naddress add 10.3.0.1/24 dev vlan7\n");
	await(listed(engine, "10.3.0.1").flags & VICQP_INTERFACE_RUNNING);
	EXPECT_STREQ("10.2.0.1 10.3.0.1 10.1.0.1", ranking(engine));
}

TEST(a_bridge_has_the_speed_of_its_uplink_and_a_vlan_that_of_its_carrier)
{
	struct engine *engine;

	quiet_namespace();
	engine = open_engine();
	ip("link add bond0 type bond mode balance-xor miimon 10\n"
	   "link add p1 type veth peer name p1-end\nlink set p1 master bond0\nlink set p1-end up\n"
	   "link add p2 type veth peer name p2-end\nlink set p2 master bond0\nlink set p2-end up\n"
	   "link set bond0 up\naddress add 10.1.0.1/24 dev bond0\n"
	   "link add vlan7 link bond0 up type vlan id 7\naddress add 10.2.0.1/24 dev vlan7\n");
	await(listed(engine, "10.1.0.1").speed == 20000);
	EXPECT_EQ(20000, listed(engine, "10.2.0.1").speed);

	/* The uplink's speed is unknown, whatever a container's port claims. */
	ip("link add br0 up type bridge\naddress add 10.3.0.1/24 dev br0\n"
	   "link add vlan8 link br0 up type vlan id 8\naddress add 10.4.0.1/24 dev vlan8\n"
	   "link add p3 up master br0 type veth peer name p3-end\nlink set p3-end up\n");
	await(listed(engine, "10.4.0.1").speed == 10000);
	ip("link add wire up type dummy\nlink add uplink link wire up master br0 type vlan id 9\n");
	await(listed(engine, "10.3.0.1").speed == 0);
	EXPECT_EQ(0, listed(engine, "10.4.0.1").speed);
}

TEST_HARNESS_MAIN
