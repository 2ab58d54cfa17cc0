// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Hosts that cannot reach each other. The wait is long, so two pairs of ranks share it. */
#include "layouts.h"
#include "network_harness.h"

#define LIMIT_SECONDS 15

static void expect_no_path(CHECKS, int rank)
{
	struct vicqp_comm *world = join(CHECKED);
	const double start = seconds_now();

	ASSERT_EQ(-EHOSTUNREACH, rank % 2 ? vicqp_recv(world, NULL, 0, rank ^ 1, 0, NULL) :
					    vicqp_ssend(world, NULL, 0, rank ^ 1, 0));
	ASSERT_TRUE(seconds_now() - start < LIMIT_SECONDS);
	ASSERT_TRUE(rank_reported("no usable path to rank"));
	ranks_barrier();
	vicqp_finalize(world);
}

static void dead_ends(void)
{
	one_cable();
	uplink(HOSTS, "wan0", "10.100.@.1/24", NULL);
	uplink(HOSTS, "docker0", "172.17.0.1/16", NULL);
}

static void nothing_passes(void)
{
	dead_ends();
	firewall(HOSTS, "iifname eth0 drop");
}

NETWORK_RANKS_TEST(unanswered_hellos_are_listed, nothing_passes, 4, 1)
{
	expect_no_path(CHECKED, rank);
	ASSERT_TRUE(rank_reported(rank % 2 ? "eth0 10.0.0.2 -> 10.0.0.1: no answer" :
					     "eth0 10.0.0.1 -> 10.0.0.2: no answer"));
	ASSERT_TRUE(rank_reported(rank % 2 ? "10.100.1.1: no route" : "10.100.2.1: no route"));
	ASSERT_TRUE(rank_reported("172.17.0.1: that address is also ours"));
}

static void only_probes_are_dropped(void)
{
	dead_ends();
	/* A packet's first byte is its kind, and 9 is a probe's. */
	firewall(HOSTS, "meta l4proto udp @th,64,8 9 drop");
}

NETWORK_RANKS_TEST(failed_probes_are_listed_on_both_sides, only_probes_are_dropped, 4, 1)
{
	const bool node1_leads = (rank / 2 ^ leader) == 0;

	expect_no_path(CHECKED, rank);
	ASSERT_TRUE(rank_reported(node1_leads ? "eth0 10.0.0.1 -> eth0 10.0.0.2: no answer" :
						"eth0 10.0.0.2 -> eth0 10.0.0.1: no answer"));
	ASSERT_TRUE(rank_reported(node1_leads ? "wan0 10.100.1.1 -> wan0 10.100.2.1: no route" :
						"wan0 10.100.2.1 -> wan0 10.100.1.1: no route"));
	ASSERT_TRUE(rank_reported("docker0 172.17.0.1: an address is on both hosts"));
}

TEST_HARNESS_MAIN
