// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Lost packets, and peers that exit, crash, fall silent, or are merely busy or suspended. */
#include <signal.h>

#include "job_harness.h"

static struct vicqp_comm *join_with_timeout(CHECKS, const char *timeout)
{
	setenv("VICQP_TIMEOUT", timeout, 1);
	return join(CHECKED);
}

static void send_through_loss(CHECKS, struct vicqp_comm *world, int rank, size_t size)
{
	struct vicqp_request *request = NULL;

	if (rank == 1)
		host_drop_packets();
	ranks_barrier();
	if (rank == 0) {
		request = isend_pattern(CHECKED, world, size, 1, 0);
	} else {
		host_await_dropped_packet();
		host_pass_packets();
		receive_pattern(CHECKED, world, size, 0, 0);
	}
	/* The sender has stayed out of the library since it started the send. */
	ranks_barrier();
	ASSERT_EQ(0, vicqp_wait(&request, NULL));
}

JOB_TEST(a_lost_send_is_repeated_while_the_sender_computes, 2)
{
	send_through_loss(CHECKED, world, rank, 8);
	send_through_loss(CHECKED, world, rank, MIB);
}

JOB_TEST(a_batch_of_sends_leaves_while_the_sender_computes, 2)
{
	struct vicqp_request *requests[100] = { NULL };

	greet(CHECKED, world, !rank, 8);
	for (int tag = 0; tag < (int)ARRAY_SIZE(requests); tag++) {
		if (rank == 0)
			requests[tag] = isend_pattern(CHECKED, world, 8, 1, tag);
		else
			receive_pattern(CHECKED, world, 8, 0, tag);
	}
	ranks_barrier();
	ASSERT_EQ(0, vicqp_waitall(requests, ARRAY_SIZE(requests), NULL));
}

RANKS_TEST(finalize_delivers_through_loss_and_waits_for_no_receive, 2)
{
	struct vicqp_comm *world = join(CHECKED);

	if (rank == 1)
		host_drop_packets();
	ranks_barrier();
	if (rank == 0) {
		send_pattern(CHECKED, world, 1000, 1, 0);
	} else {
		host_await_dropped_packet();
		host_pass_packets();
		rank_await_exit(0);
		receive_pattern(CHECKED, world, 1000, 0, 0);
	}
	ASSERT_EQ(0, vicqp_finalize(world));
}

/* Rank 1 ends, in one way or the other, with every kind of operation waiting on it. */
static void wait_on_rank_that_ends(CHECKS, int rank, bool greeted, bool crashes)
{
	struct vicqp_comm *world = join(CHECKED);
	struct vicqp_request *requests[3];
	struct vicqp_status statuses[3];

	if (greeted)
		greet(CHECKED, world, !rank, 8);
	if (rank == 1) {
		ranks_barrier();
		if (crashes)
			rank_crash();
		ASSERT_EQ(0, vicqp_finalize(world));
		return;
	}
	ASSERT_EQ(0, vicqp_irecv(world, NULL, 0, 1, 0, &requests[0]));
	ASSERT_EQ(0, vicqp_issend(world, NULL, 0, 1, 1, &requests[1]));
	requests[2] = isend_pattern(CHECKED, world, MIB, 1, 2);
	ranks_barrier();

	ASSERT_EQ(-ECONNRESET, vicqp_waitall(requests, 3, statuses));
	for (int i = 0; i < 3; i++) {
		ASSERT_STATUS(statuses[i], 1, i, 0, -ECONNRESET);
	}
	ASSERT_EQ(-ECONNRESET, vicqp_send(world, NULL, 0, 1, 0));
	ASSERT_EQ(-ECONNRESET, vicqp_recv(world, NULL, 0, 1, 0, NULL));
	ASSERT_EQ(-ECONNRESET, vicqp_probe(world, 1, 0, NULL));
	greet(CHECKED, world, 0, 8);
	vicqp_finalize(world);
}

RANKS_TEST(a_peer_that_exits_fails_the_calls_waiting_on_it, 2)
{
	wait_on_rank_that_ends(CHECKED, rank, true, false);
}

RANKS_TEST(a_peer_that_is_killed_fails_the_calls_waiting_on_it, 2)
{
	wait_on_rank_that_ends(CHECKED, rank, true, true);
}

RANKS_TEST(a_peer_killed_before_any_message_fails_them_too, 2)
{
	wait_on_rank_that_ends(CHECKED, rank, false, true);
}

RANKS_TEST(a_peer_killed_on_the_same_host_fails_them_too, 2)
{
	rank_move_to("node1");
	wait_on_rank_that_ends(CHECKED, rank, true, true);
}

RANKS_TEST(so_does_one_that_was_reached_over_loopback, 2)
{
	rank_move_to("node1");
	setenv("VICQP_SHM", "0", 1);
	wait_on_rank_that_ends(CHECKED, rank, true, true);
}

RANKS_TEST(so_does_one_on_the_same_host_that_exits, 2)
{
	rank_move_to("node1");
	wait_on_rank_that_ends(CHECKED, rank, true, false);
}

RANKS_TEST(so_does_one_on_the_same_host_killed_before_any_message, 2)
{
	rank_move_to("node1");
	wait_on_rank_that_ends(CHECKED, rank, false, true);
}

RANKS_TEST(a_lone_receive_or_probe_notices_a_dead_peer, 3)
{
	struct vicqp_comm *world = join(CHECKED);
	struct vicqp_status status;

	ranks_barrier();
	if (rank > 0)
		rank_crash();
	ASSERT_EQ(-ECONNRESET, vicqp_recv(world, NULL, 0, 1, 0, &status));
	ASSERT_EQ(1, status.source);
	ASSERT_EQ(-ECONNRESET, vicqp_probe(world, 2, 0, &status));
	ASSERT_EQ(2, status.source);
	ASSERT_EQ(0, vicqp_finalize(world));
}

RANKS_TEST(a_large_message_whose_sender_died_fails_its_receive, 2)
{
	struct vicqp_comm *world = join(CHECKED);
	struct vicqp_message *message;

	if (rank == 1) {
		isend_pattern(CHECKED, world, MIB, 0, 0);
		ranks_barrier();
		rank_crash();
	}
	ASSERT_EQ(0, vicqp_mprobe(world, 1, 0, &message, NULL));
	ranks_barrier();
	rank_await_exit(1);
	ASSERT_EQ(-ECONNRESET, vicqp_mrecv(&message, scratch(MIB), MIB, NULL));
	vicqp_finalize(world);
}

/* Rank 1 ends while rank 0 has a wildcard receive posted, or before; then rank 2 sends. */
static void receive_wildcard_around_end(CHECKS, int rank, bool crashes, bool posted)
{
	struct vicqp_comm *world = join(CHECKED);
	struct vicqp_request *request = NULL;
	struct vicqp_status status;

	if (rank < 2)
		greet(CHECKED, world, !rank, 8);
	if (rank == 0 && posted) {
		ASSERT_EQ(0, vicqp_irecv(world, NULL, 0, VICQP_ANY_SOURCE, 0, &request));
	}
	ranks_barrier();

	if (rank == 1 && crashes)
		rank_crash();
	if (rank == 2) {
		receive_pattern(CHECKED, world, 0, 0, 1);
		send_pattern(CHECKED, world, 0, 0, 0);
	}
	if (rank == 0) {
		if (!crashes || !posted) {
			ASSERT_EQ(-ECONNRESET, vicqp_recv(world, NULL, 0, 1, 1, NULL));
		}
		if (crashes) {
			if (!request) {
				ASSERT_EQ(0, vicqp_irecv(world, NULL, 0, VICQP_ANY_SOURCE, 0,
							 &request));
			}
			ASSERT_EQ(-ECONNRESET, vicqp_wait(&request, &status));
			ASSERT_STATUS(status, 1, 0, 0, -ECONNRESET);
		}
		if (!request) {
			ASSERT_EQ(0, vicqp_irecv(world, NULL, 0, VICQP_ANY_SOURCE, 0, &request));
		}
		send_pattern(CHECKED, world, 0, 2, 1);
		ASSERT_EQ(0, vicqp_wait(&request, &status));
		ASSERT_STATUS(status, 2, 0, 0, 0);
	}
	vicqp_finalize(world);
}

RANKS_TEST(a_clean_exit_spares_a_posted_wildcard_receive, 3)
{
	receive_wildcard_around_end(CHECKED, rank, false, true);
}

RANKS_TEST(a_clean_exit_spares_a_later_wildcard_receive, 3)
{
	receive_wildcard_around_end(CHECKED, rank, false, false);
}

RANKS_TEST(a_crash_fails_a_posted_wildcard_receive_and_no_later_one, 3)
{
	receive_wildcard_around_end(CHECKED, rank, true, true);
}

RANKS_TEST(a_crash_otherwise_fails_the_next_wildcard_receive_once, 3)
{
	receive_wildcard_around_end(CHECKED, rank, true, false);
}

RANKS_TEST(on_one_host_a_clean_exit_spares_a_wildcard_receive, 3)
{
	rank_move_to("node1");
	receive_wildcard_around_end(CHECKED, rank, false, true);
}

RANKS_TEST(on_one_host_a_crash_fails_a_wildcard_receive, 3)
{
	rank_move_to("node1");
	receive_wildcard_around_end(CHECKED, rank, true, true);
}

/* Nothing reaches rank 0 any more. Returns a time before the last that it heard of rank 1. */
static double silence_rank_1(CHECKS, struct vicqp_comm *world, int rank)
{
	double start = seconds_now();

	greet(CHECKED, world, !rank, 8);
	ranks_barrier();
	if (rank == 0)
		host_drop_packets();
	return start;
}

RANKS_TEST(a_silent_peer_is_named_and_then_fails, 2)
{
	struct vicqp_comm *world = join_with_timeout(CHECKED, rank ? "0" : " 1500 ms\n");
	double start = silence_rank_1(CHECKED, world, rank);
	struct vicqp_request *request;
	struct vicqp_status status;

	if (rank == 1) {
		rank_await_exit(0);
		vicqp_finalize(world);
		return;
	}
	ASSERT_EQ(0, vicqp_irecv(world, NULL, 0, 1, 0, &request));
	while (!rank_reported("rank 1")) {
		ASSERT_EQ(-EAGAIN, vicqp_test(&request, NULL));
	}
	ASSERT_GE(seconds_now() - start, 0.75);
	ASSERT_EQ(-ETIMEDOUT, vicqp_wait(&request, &status));
	ASSERT_GE(seconds_now() - start, 1.5);
	ASSERT_EQ(1, status.source);
	ASSERT_TRUE(rank_reported("vicqp: rank 0 on node1: "));
	ASSERT_TRUE(rank_reported("VICQP_TIMEOUT"));
	host_pass_packets();
	vicqp_finalize(world);
}

RANKS_TEST(finalize_reports_a_message_that_it_could_not_deliver, 2)
{
	struct vicqp_comm *world = join_with_timeout(CHECKED, "1");

	if (rank == 1)
		host_drop_packets();
	ranks_barrier();
	if (rank == 1) {
		rank_await_exit(0);
		ASSERT_EQ(0, vicqp_finalize(world));
		return;
	}
	send_pattern(CHECKED, world, 8, 1, 0);
	ASSERT_EQ(-ETIMEDOUT, vicqp_finalize(world));
}

RANKS_TEST(with_no_timeout_a_silent_peer_is_named_after_10_s_and_may_return, 2)
{
	struct vicqp_comm *world = join_with_timeout(CHECKED, "0");
	double start = silence_rank_1(CHECKED, world, rank);
	struct vicqp_request *request = NULL;

	if (rank == 0) {
		ASSERT_EQ(0, vicqp_issend(world, pattern(0), 8, 1, 0, &request));
		while (!rank_reported("rank 1")) {
			ASSERT_EQ(-EAGAIN, vicqp_test(&request, NULL));
			sleep_seconds(0.01);
		}
		ASSERT_GE(seconds_now() - start, 10.0);
		host_pass_packets();
	} else {
		receive_pattern(CHECKED, world, 8, 0, 0);
	}
	ASSERT_EQ(0, vicqp_wait(&request, NULL));
	leave_together(CHECKED, world);
}

RANKS_TEST(a_busy_peer_is_not_silent, 2)
{
	struct vicqp_comm *world = join_with_timeout(CHECKED, "2");

	if (rank == 1)
		sleep_seconds(3);
	greet(CHECKED, world, !rank, MIB);
	leave_quietly(CHECKED, world);
}

/* Rank 2 stands for the scheduler. Rank 0 goes on first, and finds its peer still stopped. */
RANKS_TEST(a_job_suspended_for_longer_than_the_timeout_goes_on, 3)
{
	struct vicqp_comm *world = join_with_timeout(CHECKED, "2");

	if (rank < 2)
		greet(CHECKED, world, !rank, 8);
	ranks_barrier();
	if (rank == 2) {
		ASSERT_EQ(0, kill(rank_pid(1), SIGSTOP));
		sleep_seconds(0.1);
		ASSERT_EQ(0, kill(rank_pid(0), SIGSTOP));
		sleep_seconds(2.5);
		ASSERT_EQ(0, kill(rank_pid(0), SIGCONT));
		sleep_seconds(0.1);
		ASSERT_EQ(0, kill(rank_pid(1), SIGCONT));
	}
	if (rank == 0) {
		ASSERT_EQ(0, vicqp_ssend(world, pattern(0), MIB, 1, 0));
	}
	if (rank == 1) {
		rank_await_exit(2);
		receive_pattern(CHECKED, world, MIB, 0, 0);
	}
	ASSERT_EQ(0, vicqp_finalize(world));
}

TEST_HARNESS_MAIN
