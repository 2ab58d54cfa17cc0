// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Paths on which large packets do not pass. */
#include "layouts.h"
#include "network_harness.h"

static void unequal_ends(void)
{
	one_cable();
	send_single_frames("eth0");
	ip(NODE1, "link set eth0 mtu 9000");
}

CARRIERS_TEST(unequal_mtus_give_the_smaller, unequal_ends, "eth0")

static void jumbo_frames_through_router(void)
{
	jumbo_router();
	send_single_frames("wan0");
}

/* Only the router's route to node2 is narrow, so packets to node1 may be larger. */
static void narrow_router(void)
{
	jumbo_frames_through_router();
	ip(MIDDLE, "route add 10.100.2.1 dev node2-wan0 mtu 1400");
}

CARRIERS_TEST(a_router_that_names_its_mtu_is_heeded, narrow_router, "wan0")

static void black_hole(void)
{
	jumbo_frames_through_router();
	firewall(MIDDLE, "ip daddr 10.100.2.1 ip length > 4000 drop");
}

NETWORK_TEST(a_black_hole_is_warned_of_and_avoided, black_hole)
{
	struct vicqp_comm *world = join(CHECKED);

	expect_carriers(CHECKED, world, "wan0");
	leave_together(CHECKED, world);
	ASSERT_EQ(rank == leader, rank_reported("passes 4000-byte packets but not 9000-byte ones"));
}

static void lower_mtu_in_mid_job(CHECKS, int rank, const char *command)
{
	struct vicqp_comm *world = join(CHECKED);

	expect_carriers(CHECKED, world, "wan0");
	if (rank == 0) {
		ASSERT_TRUE(shell("%s", command));
	}
	expect_carriers(CHECKED, world, "wan0");
	leave_together(CHECKED, world);
}

NETWORK_TEST(the_mtu_of_a_link_may_be_lowered_in_mid_job, jumbo_frames_through_router)
{
	lower_mtu_in_mid_job(
		CHECKED, rank,
		"ip link set wan0 mtu 1400 && ip -n middle link set node1-wan0 mtu 1400");
	ASSERT_STREQ("", rank_reports());
}

NETWORK_TEST(a_black_hole_may_open_in_mid_job, jumbo_frames_through_router)
{
	lower_mtu_in_mid_job(CHECKED, rank,
			     "ip netns exec middle nft 'table ip hole { chain large {"
			     "type filter hook forward priority 0; ip length > 1500 drop; }; }'");
	ASSERT_TRUE(rank_reported("no longer passes 9000-byte packets"));
}

static void two_jumbo_cables(void)
{
	two_cables();
	ip(HOSTS, "link set eth0 mtu 9000 gso_max_segs 1\nlink set eth1 mtu 9000 gso_max_segs 1");
}

NETWORK_TEST(one_end_of_one_rail_may_lower_its_mtu_in_mid_job, two_jumbo_cables)
{
	struct vicqp_comm *world = join(CHECKED);

	expect_carriers(CHECKED, world, "eth0 eth1");
	if (rank == 0) {
		ASSERT_TRUE(shell("ip link set eth%d mtu 1500", leader));
	}
	ranks_barrier();
	expect_carriers(CHECKED, world, "eth0 eth1");
	leave_together(CHECKED, world);
}

TEST_HARNESS_MAIN
