// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Peers that exit, fall silent, compute or are stopped, in virtual time. */
#include "link/wire.h"
#include "selftests/unit/seeded_harness.h"
#include "sim.h"

static struct node *a, *b;

static void start_strangers(uint64_t timeout)
{
	sim_start();
	sim.settings.timeout = timeout;
	a = node_add(host_add_plain());
	b = node_add(host_add_plain());
}

static void start_pair(uint64_t timeout)
{
	start_strangers(timeout);
	message_pass(a, b, 8);
	message_pass(b, a, 8);
	sim_run(draw_below(SECOND));
}

/* Each way in which a call can wait for b. */
static struct request *wait_for_b(void)
{
	switch (draw_below(3)) {
	case 0:
		return message_receive(a, b, 1, 8);
	case 1:
		return message_receive(a, NULL, 1, 8);
	default:
		return message_send(a, b, 1, MIB);
	}
}

SEEDED_TEST(silence_brings_a_warning_at_10_s_and_failure_at_the_timeout, 6)
{
	struct request *request;

	start_pair(120 * SECOND);
	nic_set_loss(b->host->nics[0], 1);
	request = wait_for_b();
	sim_run(9700 * MILLISECOND);
	CHECK(!*reports_captured());
	sim_run(600 * MILLISECOND);
	CHECK(strstr(reports_captured(), "rank 1 on") && strstr(reports_captured(), "silent"));
	reports_capture();
	sim_run(109400 * MILLISECOND);
	CHECK(!request->done && !*reports_captured());
	sim_run(600 * MILLISECOND);
	CHECK(request->done && request->error == -ETIMEDOUT);
	CHECK(request->envelope.peer == node_peer(a, b) &&
	      strstr(reports_captured(), "VICQP_TIMEOUT"));
	CHECK_THAT(message_send(a, b, 1, 8)->error, ==, -ETIMEDOUT);
	sim_finish();
}

SEEDED_TEST(a_peer_that_sends_but_cannot_hear_times_out, 3)
{
	struct request *request;

	start_pair(5 * SECOND);
	b->port->link.timeout = 0;
	b->host->nics[0]->in.loss = 1;
	message_send(b, a, 2, 8);
	request = message_send(a, b, 1, MIB);
	SIM_AWAIT(request->done, 6 * SECOND);
	CHECK_THAT(request->error, ==, -ETIMEDOUT);
	sim_finish();
}

SEEDED_TEST(a_buffer_reused_after_a_timeout_is_not_received, 3)
{
	struct request *send, *receive;

	start_pair(5 * SECOND);
	b->holds = true;
	b->coalesces = true;
	send = message_send(a, b, 1, PORT_EAGER_LIMIT + KIB);
	sim_run(MILLISECOND);
	receive = message_receive(b, a, 1, PORT_EAGER_LIMIT + KIB);
	node_stop(b, 10 * SECOND);
	SIM_AWAIT(send->done, 6 * SECOND);
	CHECK_THAT(send->error, ==, -ETIMEDOUT);
	sim_engine_overwrite(a->engine, send->buffer, send->envelope.size);
	SIM_AWAIT(receive->done, 20 * SECOND);
	CHECK_THAT(receive->error, ==, -ETIMEDOUT);
	sim_finish();
}

SEEDED_TEST(with_no_timeout_a_job_outlasts_any_partition, 2)
{
	struct request *send, *receive;

	start_pair(0);
	receive = message_receive(b, a, 1, 4 * MIB);
	send = message_send(a, b, 1, 4 * MIB);
	sim_run(MILLISECOND);
	nic_set_loss(b->host->nics[0], 1);
	sim_run(600 * SECOND);
	CHECK(!send->done && !receive->done);
	nic_set_loss(b->host->nics[0], 0);
	SIM_AWAIT(send->done && receive->done, 2 * SECOND);
	message_check(receive);
	sim_finish();
}

SEEDED_TEST(a_peer_that_computes_is_not_silent, 3)
{
	struct request *request;

	start_pair(5 * SECOND);
	node_compute(b, 3600 * SECOND);
	request = wait_for_b();
	sim_run(300 * SECOND);
	CHECK(!request->done && !*reports_captured());
	sim_finish();
}

SEEDED_TEST(a_suspended_job_goes_on, 3)
{
	struct request *request;

	start_pair(5 * SECOND);
	request = wait_for_b();
	sim_run(draw_below(SECOND));
	node_stop(a, 3600 * SECOND);
	node_stop(b, 3601 * SECOND);
	sim_run(3620 * SECOND);
	CHECK(!request->done && !*reports_captured());
	message_pass(b, a, MIB);
	sim_finish();
}

SEEDED_TEST(a_send_is_repeated_while_its_program_computes, 20)
{
	struct request *receives[10];

	start_pair(120 * SECOND);
	a->host->nics[0]->out.loss = 0.3;
	for (size_t i = 0; i < ARRAY_SIZE(receives); i++) {
		uint64_t size = draw_magnitude(18);

		receives[i] = message_receive(b, a, i, size);
		message_send(a, b, i, size);
	}
	node_compute(a, 3600 * SECOND);
	sim_run(10 * SECOND);
	for (size_t i = 0; i < ARRAY_SIZE(receives); i++)
		message_check(receives[i]);
	sim_finish();
}

SEEDED_TEST(a_dead_peer_fails_calls_within_2_s, 30)
{
	struct request *request;

	start_pair(120 * SECOND);
	nic_set_loss(b->host->nics[0], 0.02);
	request = wait_for_b();
	sim_run(draw_magnitude(32));
	node_kill(b);
	SIM_AWAIT(request->done, 2 * SECOND);
	CHECK(request->error == -ECONNRESET && strstr(reports_captured(), "has exited"));
	sim_finish();
}

SEEDED_TEST(a_peer_that_died_unmet_fails_calls_within_2_s, 3)
{
	struct request *receive;

	start_strangers(120 * SECOND);
	node_kill(b);
	receive = message_receive(a, b, 1, 8);
	SIM_AWAIT(receive->done, 2 * SECOND);
	CHECK_THAT(receive->error, ==, -ECONNRESET);
	sim_finish();
}

/* Whichever packet comes first in a round of the handshake draws the one error. */
SEEDED_TEST(a_peer_that_dies_while_connecting_is_noticed_with_scarce_icmp, 200)
{
	struct request *send;

	start_strangers(120 * SECOND);
	b->host->icmp_interval = SECOND;
	b->host->next_icmp = sim.now + draw_below(SECOND);
	send = message_send(a, b, 1, MIB);
	for (uint64_t steps = draw_below(60); steps; steps--)
		sim_step(NEVER);
	node_kill(b);
	SIM_AWAIT(send->done, 3 * SECOND);
	CHECK_THAT(send->error, ==, -ECONNRESET);
	sim_finish();
}

SEEDED_TEST(a_goodbye_needs_no_icmp_and_spares_wildcards, 20)
{
	struct request *wildcard, *named;

	start_pair(5 * SECOND);
	b->host->drops_icmp = true;
	nic_set_loss(b->host->nics[0], 0.2);
	wildcard = message_receive(a, NULL, 1, 8);
	named = message_receive(a, b, 2, 8);
	node_close(b);
	SIM_AWAIT(named->done, 2 * SECOND);
	CHECK(named->error == -ECONNRESET && strstr(reports_captured(), "has finished"));
	sim_run(20 * SECOND);
	CHECK(!wildcard->done && b->state == NODE_CLOSED && !b->close_result);
	sim_finish();
}

/* It may not know that its hello got through, and so cannot be expected to say goodbye. */
SEEDED_TEST(a_peer_that_leaves_while_connecting_spares_wildcards, 100)
{
	struct request *wildcard;

	start_strangers(5 * SECOND);
	wildcard = message_receive(a, NULL, 1, 8);
	message_receive(b, a, 1, 8);
	sim_run(draw_magnitude(8) * MICROSECOND);
	node_close(b);
	sim_run(20 * SECOND);
	CHECK(!wildcard->done && b->state == NODE_CLOSED);
	sim_finish();
}

SEEDED_TEST(closing_tells_of_messages_that_were_lost, 3)
{
	start_pair(5 * SECOND);
	nic_set_loss(b->host->nics[0], 1);
	CHECK(message_send(a, b, 1, 8)->done);
	node_close(a);
	SIM_AWAIT(a->state == NODE_CLOSED, 6 * SECOND);
	CHECK_THAT(a->close_result, ==, -ETIMEDOUT);
	sim_finish();
}

SEEDED_TEST(a_failed_copy_is_never_a_success, 50)
{
	const uint64_t size = 20 * KIB + draw_magnitude(20);
	struct request *receive = NULL;

	start_pair(5 * SECOND);
	b->copy_error = -EFAULT;
	node_stop(b, MILLISECOND);
	if (draw_chance(0.5))
		receive = message_receive(b, a, 1, size);
	message_send(a, b, 1, size);
	sim_run(10 * MILLISECOND);
	if (!receive)
		receive = message_receive(b, a, 1, size);
	SIM_AWAIT(receive->done, SECOND);
	CHECK(receive->error == -EFAULT && strstr(reports_captured(), "cannot copy"));
	sim_finish();
}

TEST_HARNESS_MAIN
