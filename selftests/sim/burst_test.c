// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which of a run of small sends leave at once, and which wait to share packets. */
#include "msg/remote.h"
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

SEEDED_TEST(a_port_is_busy_only_with_work_in_hand, 20)
{
	const uint64_t size = draw_magnitude(22);
	struct request *send, *receive;

	start();
	remote_expose(sender, 1, 8, REGION_READ);
	CHECK_THAT(send_run(PROMPT), ==, PROMPT);
	CHECK(!port_is_busy(sender->port));
	CHECK_THAT(send_run(1), ==, 0);
	CHECK(port_is_busy(sender->port));

	receive = message_receive(receiver, sender, LONGEST_RUN, size);
	send = message_send(sender, receiver, LONGEST_RUN, size);
	while (!receive->done) {
		CHECK(send->done || port_is_busy(sender->port));
		CHECK(sim_step(NEVER));
	}
	sim_run(PAUSE);
	CHECK(!port_is_busy(sender->port) && !port_is_busy(receiver->port));
	sim_finish();
}

/* The provider asks an empty one for receipts. */
SEEDED_TEST(a_region_keeps_it_busy_once_its_bytes_are_used, 8)
{
	const uint64_t size = draw_below(2);
	struct request *get;
	struct region *region;

	start();
	region = remote_expose(receiver, 1, size, REGION_READ);
	get = remote_make(sender, receiver, (struct remote){ .key = 1, .kind = REMOTE_GET }, size);
	remote_start(sender, get);
	sim_run(PAUSE);
	CHECK(get->done && !get->error);
	CHECK_THAT(port_is_busy(receiver->port), ==, size);
	region_withdraw(region);
	CHECK(!port_is_busy(receiver->port));
	sim_finish();
}

TEST_HARNESS_MAIN
