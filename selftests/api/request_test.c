// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* When operations complete, how the caller learns of it, and which calls are refused. */
#include <pthread.h>

#include "job_harness.h"

static void check_synchronous_send(CHECKS, struct vicqp_comm *world, int rank, size_t size)
{
	struct vicqp_request *request;
	struct vicqp_status status;

	ASSERT_EQ(0, vicqp_issend(world, pattern(1), size, !rank, 1, &request));
	ASSERT_EQ(0, vicqp_probe(world, !rank, 1, NULL));
	/* An answer to the message, had there been one, would have come before this. */
	greet(CHECKED, world, !rank, 8);
	ASSERT_EQ(-EAGAIN, vicqp_test(&request, NULL));
	ranks_barrier();

	receive_pattern(CHECKED, world, size, !rank, 1);
	ASSERT_EQ(0, vicqp_wait(&request, &status));
	ASSERT_STATUS(status, !rank, 1, size, 0);
	ASSERT_NULL(request);
}

JOB_TEST(a_synchronous_send_completes_only_once_matched, 2)
{
	check_synchronous_send(CHECKED, world, rank, 0);
	check_synchronous_send(CHECKED, world, rank, 100);
	check_synchronous_send(CHECKED, world, rank, MIB);
}

JOB_TEST(a_blocking_synchronous_send_holds_back_what_follows, 2)
{
	if (rank == 0) {
		ASSERT_EQ(0, vicqp_ssend(world, pattern(1), 8, 1, 1));
		send_pattern(CHECKED, world, 8, 1, 2);
		return;
	}
	ASSERT_EQ(0, vicqp_probe(world, 0, 1, NULL));
	for (double end = seconds_now() + 0.1; seconds_now() < end;) {
		ASSERT_EQ(-EAGAIN, vicqp_iprobe(world, 0, 2, NULL));
	}
	receive_pattern(CHECKED, world, 8, 0, 1);
	receive_pattern(CHECKED, world, 8, 0, 2);
}

JOB_TEST(a_persistent_synchronous_send_to_oneself, 1)
{
	struct vicqp_request *request;

	ASSERT_EQ(0, vicqp_ssend_init(world, pattern(1), 8, 0, 1, &request));
	for (int round = 0; round < 3; round++) {
		ASSERT_EQ(0, vicqp_start(request));
		ASSERT_EQ(-EAGAIN, vicqp_test(&request, NULL));
		receive_pattern(CHECKED, world, 8, 0, 1);
		ASSERT_EQ(0, vicqp_wait(&request, NULL));
	}
}

JOB_TEST(persistent_requests_carry_new_data_each_time, 2)
{
	const size_t size = rank ? 100 : 100 * KIB, other_size = rank ? 100 * KIB : 100;
	uint8_t *out = scratch(MIB), *in = scratch(MIB);
	struct vicqp_request *requests[2];
	struct vicqp_status statuses[2];

	ASSERT_EQ(0,
		  vicqp_recv_init(world, in, MIB, VICQP_ANY_SOURCE, VICQP_ANY_TAG, &requests[0]));
	ASSERT_EQ(0, vicqp_send_init(world, out, size, !rank, 9, &requests[1]));
	ASSERT_EQ(0, vicqp_wait(&requests[0], &statuses[0]));
	ASSERT_STATUS(statuses[0], VICQP_ANY_SOURCE, VICQP_ANY_TAG, 0, 0);

	for (int round = 0; round < 20; round++) {
		memcpy(out, pattern(round), size);
		ASSERT_EQ(0, vicqp_start(requests[0]));
		ASSERT_EQ(0, vicqp_start(requests[1]));
		ASSERT_EQ(-EBUSY, vicqp_start(requests[0]));
		ASSERT_EQ(0, vicqp_waitall(requests, 2, statuses));
		ASSERT_STATUS(statuses[0], !rank, 9, other_size, 0);
		ASSERT_PATTERN(in, other_size, round);
	}

	/* The receive's wildcards have outlived the messages that it matched. */
	ASSERT_EQ(0, vicqp_start(requests[0]));
	send_pattern(CHECKED, world, 1, rank, 4);
	ASSERT_EQ(0, vicqp_wait(&requests[0], &statuses[0]));
	ASSERT_STATUS(statuses[0], rank, 4, 1, 0);
	ASSERT_EQ(0, vicqp_request_free(&requests[0]));
	ASSERT_NULL(requests[0]);
}

JOB_TEST(testing_alone_moves_a_large_message, 2)
{
	uint8_t *bytes = scratch(PATTERN_SIZE);
	struct vicqp_request *request;
	int error;

	if (rank == 0) {
		request = isend_pattern(CHECKED, world, PATTERN_SIZE, 1, 0);
	} else {
		ASSERT_EQ(0, vicqp_irecv(world, bytes, PATTERN_SIZE, 0, 0, &request));
	}
	while ((error = vicqp_test(&request, NULL)) == -EAGAIN)
		;
	ASSERT_EQ(0, error);
	ASSERT_NULL(request);
	if (rank == 1) {
		ASSERT_PATTERN(bytes, PATTERN_SIZE, 0);
	}
}

JOB_TEST(waitany_gives_each_request_as_it_finishes, 2)
{
	const int order[] = { 2, 0, 3, 1 };
	struct vicqp_request *requests[ARRAY_SIZE(order) + 1] = { NULL };
	struct vicqp_status status;
	size_t index;

	for (int tag = 0; tag < (int)ARRAY_SIZE(order) && rank == 0; tag++) {
		ASSERT_EQ(0, vicqp_irecv(world, NULL, 0, 1, tag, &requests[tag]));
	}
	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		ranks_barrier();
		if (rank == 1) {
			send_pattern(CHECKED, world, 0, 0, order[i]);
			continue;
		}
		ASSERT_EQ(0, vicqp_waitany(requests, ARRAY_SIZE(requests), &index, &status));
		ASSERT_EQ(order[i], (int)index);
		ASSERT_STATUS(status, 1, order[i], 0, 0);
		ASSERT_NULL(requests[index]);
	}
	ASSERT_EQ(-ENOENT, vicqp_waitany(requests, ARRAY_SIZE(requests), &index, NULL));
}

JOB_TEST(waitall_goes_on_past_an_error, 1)
{
	struct vicqp_request *requests[2];
	struct vicqp_status statuses[2];
	uint8_t bytes[2][8];

	for (int tag = 0; tag < 2; tag++) {
		ASSERT_EQ(0, vicqp_irecv(world, bytes[tag], 8, 0, tag, &requests[tag]));
		send_pattern(CHECKED, world, 9 - tag, 0, tag);
	}
	ASSERT_EQ(-EMSGSIZE, vicqp_waitall(requests, 2, statuses));
	ASSERT_STATUS(statuses[0], 0, 0, 9, -EMSGSIZE);
	ASSERT_STATUS(statuses[1], 0, 1, 8, 0);
}

JOB_TEST(a_freed_receive_still_takes_its_message, 2)
{
	uint8_t *bytes = scratch(100);
	struct vicqp_request *request;

	ASSERT_EQ(0, vicqp_irecv(world, bytes, 100, !rank, 1, &request));
	ASSERT_EQ(0, vicqp_request_free(&request));
	greet(CHECKED, world, !rank, 8);
	send_pattern(CHECKED, world, 100, !rank, 1);
	send_pattern(CHECKED, world, 50, !rank, 1);
	receive_pattern(CHECKED, world, 50, !rank, 1);
	ASSERT_PATTERN(bytes, 100, 1);
}

RANKS_TEST(finalize_delivers_a_freed_send, 2)
{
	struct vicqp_comm *world = join(CHECKED);

	if (rank == 0) {
		struct vicqp_request *request = isend_pattern(CHECKED, world, MIB, 1, 1);

		ASSERT_EQ(0, vicqp_request_free(&request));
	}
	ranks_barrier();
	if (rank == 1)
		receive_pattern(CHECKED, world, MIB, 0, 1);
	ASSERT_EQ(0, vicqp_finalize(world));
}

static void leave_a_send_unreceived(CHECKS, int to)
{
	struct vicqp_comm *world = join(CHECKED);
	struct vicqp_request *request = isend_pattern(CHECKED, world, MIB, to, 1);

	ASSERT_EQ(0, vicqp_request_free(&request));
	ranks_barrier();
	ASSERT_EQ(-ECONNRESET, vicqp_finalize(world));
}

RANKS_TEST(finalize_fails_freed_sends_that_nobody_receives, 2)
{
	leave_a_send_unreceived(CHECKED, !rank);
	leave_a_send_unreceived(CHECKED, rank);
}

/* The failed send is freed before it ends, or after, and its request then serves another. */
static void reuse_a_failed_send(CHECKS, int rank, bool is_freed_first)
{
	struct vicqp_comm *world = join(CHECKED);
	struct vicqp_request *request = NULL;

	if (!rank)
		request = isend_pattern(CHECKED, world, MIB, 1, 1);
	if (is_freed_first)
		ASSERT_EQ(0, vicqp_request_free(&request));
	if (rank)
		ASSERT_EQ(0, vicqp_probe(world, 0, 1, NULL));
	ranks_barrier();
	if (!rank) {
		ASSERT_EQ(-ECONNRESET, vicqp_recv(world, NULL, 0, 1, 0, NULL));
		ASSERT_EQ(0, vicqp_request_free(&request));
		greet(CHECKED, world, rank, 8);
	}
	ASSERT_EQ(rank ? 0 : -ECONNRESET, vicqp_finalize(world));
}

RANKS_TEST(finalize_remembers_a_freed_send_that_failed_long_ago, 2)
{
	reuse_a_failed_send(CHECKED, rank, true);
	reuse_a_failed_send(CHECKED, rank, false);
}

#define THREADS 4
#define ROUNDS 150

struct worker {
	struct vicqp_comm *world;
	int tag;
	int right; /* how many messages were as expected */
};

static void run_workers(CHECKS, struct vicqp_comm *world, void *(*work)(void *), int *right)
{
	struct worker workers[THREADS];
	pthread_t threads[THREADS];

	pattern(0); /* made on first use */
	for (int i = 0; i < THREADS; i++) {
		workers[i] = (struct worker){ world, i, 0 };
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, work, &workers[i]));
	}
	for (int i = 0; i < THREADS; i++) {
		ASSERT_EQ(0, pthread_join(threads[i], NULL));
		*right += workers[i].right;
	}
}

static size_t size_of_round(int round)
{
	return round % 10 ? (size_t)round : 100 * KIB;
}

static void *converse(void *argument)
{
	struct worker *worker = argument;
	const int other = !vicqp_comm_rank(worker->world);
	uint8_t *bytes = scratch(MIB);

	for (int round = 0; round < ROUNDS; round++) {
		const uint8_t *expected = pattern(round * THREADS + worker->tag);
		const size_t size = size_of_round(round);
		struct vicqp_request *request;

		worker->right +=
			!vicqp_isend(worker->world, expected, size, other, worker->tag, &request) &&
			!vicqp_recv(worker->world, bytes, size, other, worker->tag, NULL) &&
			!vicqp_wait(&request, NULL) && !memcmp(bytes, expected, size);
	}
	return NULL;
}

JOB_TEST(threads_converse_at_once, 2)
{
	int right = 0;

	run_workers(CHECKED, world, converse, &right);
	ASSERT_EQ(THREADS * ROUNDS, right);
}

static void *claim_messages(void *argument)
{
	struct worker *worker = argument;
	uint8_t *bytes = scratch(MIB);

	for (int round = 0; round < ROUNDS; round++) {
		struct vicqp_message *message;
		struct vicqp_status status;

		worker->right +=
			!vicqp_mprobe(worker->world, 1, VICQP_ANY_TAG, &message, &status) &&
			!vicqp_mrecv(&message, bytes, status.size, NULL) &&
			status.size == size_of_round(status.tag) &&
			!memcmp(bytes, pattern(status.tag), status.size);
	}
	return NULL;
}

JOB_TEST(threads_share_out_messages_by_matched_probes, 2)
{
	int right = 0;

	if (rank == 1) {
		for (int tag = 0; tag < THREADS * ROUNDS; tag++)
			send_pattern(CHECKED, world, size_of_round(tag), 0, tag);
		return;
	}
	run_workers(CHECKED, world, claim_messages, &right);
	ASSERT_EQ(THREADS * ROUNDS, right);
}

JOB_TEST(bad_arguments_are_refused_and_send_nothing, 1)
{
	struct vicqp_request *request = NULL;
	struct vicqp_message *message = NULL;
	char byte = 0;

	ASSERT_EQ(-EINVAL, vicqp_send(NULL, &byte, 1, 0, 0));
	ASSERT_EQ(-EINVAL, vicqp_send(world, NULL, 1, 0, 0));
	ASSERT_EQ(-EINVAL, vicqp_send(world, &byte, (size_t)-1, 0, 0));
	ASSERT_EQ(-EINVAL, vicqp_send(world, &byte, 1, 1, 0));
	ASSERT_EQ(-EINVAL, vicqp_send(world, &byte, 1, VICQP_ANY_SOURCE, 0));
	ASSERT_EQ(-EINVAL, vicqp_ssend(world, &byte, 1, 0, VICQP_ANY_TAG));
	ASSERT_EQ(-EINVAL, vicqp_isend(world, &byte, 1, 0, 0, NULL));
	ASSERT_EQ(-EINVAL, vicqp_recv(world, &byte, 1, -2, 0, NULL));
	ASSERT_EQ(-EINVAL, vicqp_irecv(world, &byte, 1, 0, -2, &request));
	ASSERT_EQ(-EINVAL, vicqp_recv_init(world, NULL, 1, 0, 0, &request));
	ASSERT_EQ(-EINVAL, vicqp_probe(world, 1, 0, NULL));
	ASSERT_EQ(-EINVAL, vicqp_mprobe(world, 0, 0, NULL, NULL));
	ASSERT_EQ(-EINVAL, vicqp_mrecv(&message, &byte, 1, NULL));
	ASSERT_EQ(-EINVAL, vicqp_wait(NULL, NULL));
	ASSERT_EQ(-EINVAL, vicqp_waitany(&request, 1, NULL, NULL));
	ASSERT_EQ(-EINVAL, vicqp_waitall(NULL, 1, NULL));
	ASSERT_EQ(-EINVAL, vicqp_start(NULL));
	ASSERT_EQ(-EINVAL, vicqp_cancel(NULL));
	ASSERT_EQ(-EINVAL, vicqp_request_free(NULL));
	ASSERT_EQ(-EINVAL, vicqp_comm_rank(NULL));
	ASSERT_EQ(-EINVAL, vicqp_finalize(NULL));
	ASSERT_NULL(request);
	ASSERT_EQ(-EAGAIN, vicqp_iprobe(world, VICQP_ANY_SOURCE, VICQP_ANY_TAG, NULL));

	ASSERT_EQ(0, vicqp_irecv(world, &byte, 1, 0, 0, &request));
	ASSERT_EQ(-EINVAL, vicqp_start(request));
}

TEST_HARNESS_MAIN
