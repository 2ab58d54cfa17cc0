// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A burst of small messages shares packets, and none is left waiting for a poll. */
#include "host.h"
#include "job_harness.h"

#define PROMPT_SENDS 4
#define BURST 1000
#define SMALL 8

/* Rank 0 is connected on return, and its last call was a poll. */
static struct vicqp_comm *connect_and_poll(CHECKS, int rank)
{
	struct vicqp_comm *world;

	link_set(1500, true);
	world = join(CHECKED);
	greet(CHECKED, world, !rank, SMALL);
	ranks_barrier();
	if (rank == 0) {
		ASSERT_EQ(-EAGAIN, vicqp_iprobe(world, 1, 0, NULL));
	}
	return world;
}

static void pass_burst(CHECKS, struct vicqp_comm *world, int rank, int count)
{
	for (int tag = 0; tag < count; tag++) {
		if (rank == 0)
			send_pattern(CHECKED, world, SMALL, 1, tag);
		else
			receive_pattern(CHECKED, world, SMALL, 0, tag);
	}
}

/* The sender dies with its background thread, so what arrives had left within the calls. */
RANKS_TEST(the_first_4_sends_after_a_poll_leave_at_once, 2)
{
	struct vicqp_comm *world = connect_and_poll(CHECKED, rank);

	pass_burst(CHECKED, world, rank, PROMPT_SENDS);
	if (rank == 0)
		rank_crash();
	vicqp_finalize(world);
}

/* To the library, a sender that waits at the barrier is computing. */
RANKS_TEST(a_fifth_send_arrives_while_the_sender_computes, 2)
{
	struct vicqp_comm *world = connect_and_poll(CHECKED, rank);

	pass_burst(CHECKED, world, rank, PROMPT_SENDS + 1);
	leave_together(CHECKED, world);
}

RANKS_TEST(a_burst_takes_few_frames_and_arrives_while_the_sender_computes, 2)
{
	struct vicqp_comm *world = connect_and_poll(CHECKED, rank);
	uint64_t frames = host_counters().sent_frames;

	pass_burst(CHECKED, world, rank, BURST);
	ranks_barrier();
	if (rank == 0) {
		frames = host_counters().sent_frames - frames;
		TH_LOG("%d messages took %lu frames", BURST, frames);
		ASSERT_GT(frames, PROMPT_SENDS);
		ASSERT_LE(frames, BURST / 8);
	}
	leave_together(CHECKED, world);
}

TEST_HARNESS_MAIN
