// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Rails that die in the middle of a transfer and come back, and peers that die on several. */
#include <pthread.h>
#include <stdatomic.h>

#include "layouts.h"
#include "network_harness.h"

struct mishap {
	const char *command;
	atomic_bool has_happened;
	bool is_done;
};

static void *cause(void *argument)
{
	struct mishap *mishap = argument;

	mishap->is_done = shell("%s", mishap->command);
	mishap->has_happened = true;
	return NULL;
}

/* Rank 0 runs @command while checked messages flow both ways. */
static void run_in_mid_transfer(CHECKS, struct vicqp_comm *world, const char *command)
{
	const bool runs_it = vicqp_comm_rank(world) == 0;
	struct mishap mishap = { .command = command };
	pthread_t thread;

	if (runs_it) {
		ASSERT_EQ(0, pthread_create(&thread, NULL, cause, &mishap));
	}
	do {
		exchange(CHECKED, world);
	} while (!both_agree(CHECKED, world, !runs_it || mishap.has_happened));
	if (runs_it) {
		ASSERT_EQ(0, pthread_join(thread, NULL));
		ASSERT_TRUE(mishap.is_done);
	}
	exchange(CHECKED, world);
}

/* Each rail fails in turn, so one of them was the best. The commands find its name in $RAIL. */
static void fail_each_rail(CHECKS, const char *to_break, const char *to_mend)
{
	static const char *const rails[] = { "eth0", "eth1" };
	struct vicqp_comm *world = join(CHECKED);

	expect_carriers(CHECKED, world, "eth0 eth1");
	for (int i = 0; i < 2; i++) {
		setenv("RAIL", rails[i], 1);
		run_in_mid_transfer(CHECKED, world, to_break);
		expect_carriers(CHECKED, world, rails[!i]);
		run_in_mid_transfer(CHECKED, world, to_mend);
		expect_carriers(CHECKED, world, "eth0 eth1");
	}
	leave_quietly(CHECKED, world);
}

NETWORK_TEST(a_rail_that_goes_down_loses_nothing_and_returns, two_cables)
{
	fail_each_rail(CHECKED, "ip link set $RAIL down", "ip link set $RAIL up");
}

NETWORK_TEST(a_rail_that_falls_silent_one_way_loses_nothing_and_returns, two_cables)
{
	fail_each_rail(CHECKED,
		       "nft \"table inet hole { chain in { type filter hook input priority 0;"
		       "iifname $RAIL drop; }; }\"",
		       "nft delete table inet hole");
}

NETWORK_TEST(a_job_outlasts_the_loss_of_every_rail, two_cables)
{
	struct vicqp_comm *world = join(CHECKED);

	expect_carriers(CHECKED, world, "eth0 eth1");
	run_in_mid_transfer(CHECKED, world, "ip link set eth0 down");
	run_in_mid_transfer(CHECKED, world,
			    "ip link set eth1 down && sleep 0.3 && ip link set eth0 up");
	expect_carriers(CHECKED, world, "eth0");
	leave_together(CHECKED, world);
}

NETWORK_TEST(a_peer_that_is_killed_is_noticed_within_two_seconds, two_cables)
{
	struct vicqp_comm *world = join(CHECKED);
	double start;

	expect_carriers(CHECKED, world, "eth0 eth1");
	ranks_barrier();
	if (rank == 1)
		rank_crash();
	rank_await_exit(1);
	start = seconds_now();
	ASSERT_EQ(-ECONNRESET, vicqp_recv(world, NULL, 0, 1, 0, NULL));
	ASSERT_TRUE(seconds_now() - start < 2);
	vicqp_finalize(world);
}

TEST_HARNESS_MAIN
