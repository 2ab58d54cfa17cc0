// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which of a run of small sends leave at once, and which wait to share packets. */
#include "selftests/unit/seeded_harness.h"
#include "sim.h"

#define PROMPT 4
#define LONGEST_RUN 16
#define PAUSE (2 * MILLISECOND)

static struct node *sender, *receiver;

static void start(void)
{
	sim_start();
	sender = node_add(host_add_plain());
	receiver = node_add(host_add_plain());
	message_pass(sender, receiver, 8);
	sim_run(PAUSE);
	link_poll(&sender->port->link);
}

/* Returns how many packets left. */
static uint64_t send_run(uint64_t count)
{
	const struct link_counters *counters = &sender->port->link.counters;
	const uint64_t before = counters->sent_packets;

	for (uint64_t i = 0; i < count; i++)
		message_send(sender, receiver, i, 8);
	return counters->sent_packets - before;
}

SEEDED_TEST(a_program_that_polls_after_a_run_shares_packets, 4)
{
	start();
	for (int run = 0; run < 3; run++) {
		CHECK_THAT(send_run(draw_between(PROMPT + 1, LONGEST_RUN)), ==, PROMPT);
		link_poll(&sender->port->link);
		sim_run(PAUSE);
	}
	sim_finish();
}

SEEDED_TEST(a_run_before_computing_leaves_at_once_the_next_time, 8)
{
	const uint64_t count = draw_between(PROMPT + 1, LONGEST_RUN);

	start();
	CHECK_THAT(send_run(count), ==, PROMPT);
	/* An acknowledgement may wake the background thread before the pause has shown itself. */
	link_serve(&sender->port->link);
	node_compute(sender, PAUSE);
	sim_run(PAUSE);
	link_poll(&sender->port->link);
	CHECK_THAT(send_run(count), ==, count);
	sim_finish();
}

SEEDED_TEST(the_background_thread_does_not_cut_a_stream_into_runs, 4)
{
	start();
	CHECK_THAT(send_run(2 * PROMPT), ==, PROMPT);
	for (int turn = 0; turn < 3; turn++) {
		link_serve(&sender->port->link);
		CHECK_THAT(send_run(draw_between(1, LONGEST_RUN)), ==, 0);
	}
	sim_finish();
}

TEST_HARNESS_MAIN
