// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a quiesce settles, what it holds back, and how it fails. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "crcp_harness.h"
#include "selftests/unit/heap_in_use.h"

#define DRAINED_SIZE (16 * MIB)

SITUATION(offers_are_drained_but_a_synchronous_send_awaits_its_receive, 2)
{
	struct vicqp_request *large = NULL, *syncs[2] = { NULL, NULL };

	if (rank) {
		large = isend_pattern(CHECKED, *world, LARGE, 0, 1);
		ASSERT_EQ(0, vicqp_issend(*world, pattern(2), LARGE, 0, 2, &syncs[0]));
		ASSERT_EQ(0, vicqp_issend(*world, NULL, 0, 0, 3, &syncs[1]));
	}
	for (int round = 0; round < 2; round++) {
		ASSERT_EQ(0, vicqp_quiesce_start(*world));
		ASSERT_EQ(0, vicqp_test(&large, NULL));
		for (size_t i = 0; i < ARRAY_SIZE(syncs) && rank; i++)
			ASSERT_EQ(-EAGAIN, vicqp_test(&syncs[i], NULL));
		ASSERT_EQ(0, vicqp_quiesce_end(*world));
	}
	ranks_barrier();
	for (int tag = 1; tag <= 3 && !rank; tag++)
		expect_next(CHECKED, *world, tag < 3 ? LARGE : 0, 1, tag);
	ASSERT_EQ(0, vicqp_waitall(syncs, ARRAY_SIZE(syncs), NULL));
}

JOB_TEST(receives_in_a_quiesce_need_no_network, 2)
{
	struct vicqp_request *request = NULL;

	if (rank)
		ASSERT_EQ(0, vicqp_issend(world, pattern(1), LARGE, 0, 1, &request));
	ASSERT_EQ(0, vicqp_quiesce_start(world));
	ranks_barrier();
	if (!rank) {
		host_drop_packets();
		expect_next(CHECKED, world, LARGE, 1, 1);
		host_pass_packets();
	}
	ASSERT_EQ(0, vicqp_wait(&request, NULL));
	ASSERT_EQ(0, vicqp_quiesce_end(world));
}

SITUATION(a_peer_that_was_never_heard_of_is_waited_for, 7)
{
	/* Ranks 3 apart do not meet in the barriers. */
	const int to = (rank + 3) % 7, from = (rank + 4) % 7;
	struct vicqp_request *request = isend_pattern(CHECKED, *world, LARGE, to, 1);

	ASSERT_EQ(0, vicqp_quiesce_start(*world));
	ASSERT_EQ(0, vicqp_test(&request, NULL));
	ASSERT_EQ(0, vicqp_irecv(*world, scratch(LARGE), LARGE, from, 1, &request));
	ASSERT_EQ(0, vicqp_test(&request, NULL));
	ASSERT_EQ(0, vicqp_quiesce_end(*world));
}

JOB_TEST(a_rank_talks_to_few_that_it_had_not_talked_to, 16)
{
	char text[4 * KIB] = "";
	FILE *stream = fmemopen(text, sizeof(text), "w");
	int lines = 0;

	expect_no_more(CHECKED, world, world);
	ASSERT_EQ(0, vicqp_crcp_dump(world, stream));
	fclose(stream);
	for (const char *at = text; *at; at++)
		lines += *at == '\n';
	/* Itself, and those 1, 2, 4 and 8 away on either side. */
	ASSERT_EQ(1 + 7, lines);
}

SITUATION(one_sided_calls_take_effect, 2)
{
	uint8_t *memory = scratch(2 * LARGE + 8), *fetched = scratch(LARGE);
	struct vicqp_request *put, *get;
	struct vicqp_region *region;
	uint64_t keys[2], key;

	memcpy(memory + LARGE, pattern(2), LARGE);
	ASSERT_EQ(0, vicqp_region_expose(*world, memory, 2 * LARGE + 8,
					 VICQP_REGION_READ | VICQP_REGION_WRITE, &region));
	key = vicqp_region_key(region);
	ASSERT_EQ(0, vicqp_allgather(*world, &key, keys, sizeof(key)));
	key = keys[!rank];
	ASSERT_EQ(0, vicqp_put_nowait(*world, pattern(3), 8, !rank, key, 2 * LARGE));
	ASSERT_EQ(0, vicqp_iput(*world, pattern(1), LARGE, !rank, key, 0, &put));
	ASSERT_EQ(0, vicqp_iget(*world, fetched, LARGE, !rank, key, LARGE, &get));
	ASSERT_EQ(0, vicqp_quiesce_start(*world));
	ASSERT_PATTERN(memory, LARGE, 1);
	ASSERT_PATTERN(fetched, LARGE, 2);
	ASSERT_PATTERN(memory + 2 * LARGE, 8, 3);
	ASSERT_EQ(-EDEADLK, vicqp_put(*world, fetched, 8, !rank, key, 0));
	ASSERT_EQ(0, vicqp_quiesce_end(*world));
}

RANKS_TEST(paused_and_creditless_senders_do_not_block_it, 2)
{
	const int count = 3000;
	struct vicqp_comm *world;

	setenv("VICQP_UNEXPECTED_LIMIT", "0", 1);
	world = join(CHECKED);
	for (int tag = 0; tag < count; tag++)
		isend_pattern(CHECKED, world, 2 * KIB, !rank, tag);
	restart(CHECKED, &world, checkpoint(CHECKED, world));
	for (int tag = 0; tag < count; tag++)
		expect_next(CHECKED, world, 2 * KIB, !rank, tag);
	expect_no_more(CHECKED, world, world);
	leave_together(CHECKED, world);
}

struct helper {
	struct vicqp_comm *world;
	struct vicqp_request *requests[2];
	size_t index;
	int result;
	int count;
	atomic_bool must_stop;
};

static void *wait_for_any(void *argument)
{
	struct helper *helper = argument;

	helper->result = vicqp_waitany(helper->requests, 2, &helper->index, NULL);
	return NULL;
}

SITUATION(a_request_completes_in_the_drain_while_a_thread_waits_for_any, 2)
{
	struct helper helper = { .world = *world };
	uint8_t *bytes = scratch(PATTERN_SIZE);
	struct vicqp_dss *saved = new_buffer(CHECKED);
	pthread_t thread;

	if (rank) {
		ranks_barrier();
		isend_pattern(CHECKED, *world, PATTERN_SIZE, 0, 1);
		send_pattern(CHECKED, *world, 8, 0, 2);
	} else {
		ASSERT_EQ(0, vicqp_irecv(*world, NULL, 0, 1, 9, &helper.requests[0]));
		ASSERT_EQ(0, vicqp_irecv(*world, bytes, PATTERN_SIZE, VICQP_ANY_SOURCE, 1,
					 &helper.requests[1]));
		ASSERT_EQ(0, pthread_create(&thread, NULL, wait_for_any, &helper));
		ranks_barrier();
	}
	ASSERT_EQ(0, vicqp_quiesce_start(*world));
	if (!rank) {
		pthread_join(thread, NULL);
		ASSERT_EQ(0, helper.result);
		ASSERT_EQ(1, helper.index);
		ASSERT_PATTERN(bytes, PATTERN_SIZE, 1);
	}
	ASSERT_EQ(0, crcp_save_messages(*world, saved));
	ASSERT_EQ(0, vicqp_quiesce_end(*world));
	restart(CHECKED, world, saved);
	if (!rank)
		expect_next(CHECKED, *world, 8, 1, 2);
	expect_no_more(CHECKED, *world, *world);
}

static size_t streamed_size(int number)
{
	return number % 3 ? 8 : MIB;
}

static void *stream_to_rank_0(void *argument)
{
	struct helper *helper = argument;

	while (!helper->must_stop && !helper->result) {
		const int number = helper->count;

		helper->result = (number % 2 ? vicqp_send : vicqp_ssend)(
			helper->world, pattern(number), streamed_size(number), 0, number);
		helper->count++;
	}
	helper->result = helper->result ?: vicqp_send(helper->world, NULL, 0, 0, INT32_MAX);
	return NULL;
}

/* Returns false at the end of the stream, or if nothing is there and it may not @block. */
static bool take_streamed(CHECKS, struct vicqp_comm *world, bool block, int *count)
{
	struct vicqp_status status;

	if ((block ? vicqp_probe : vicqp_iprobe)(world, 1, VICQP_ANY_TAG, &status) ||
	    status.tag == INT32_MAX)
		return false;
	expect_next(CHECKED, world, streamed_size(*count), 1, *count);
	++*count;
	return true;
}

SITUATION(sends_of_other_threads_wait_for_the_end, 2)
{
	struct helper helper = { .world = *world };
	pthread_t thread;
	int count = 0;

	if (rank)
		ASSERT_EQ(0, pthread_create(&thread, NULL, stream_to_rank_0, &helper));
	for (int round = 0; round < 8; round++) {
		if (!rank)
			ASSERT_TRUE(take_streamed(CHECKED, *world, true, &count));
		ASSERT_EQ(0, vicqp_quiesce_start(*world));
		ASSERT_EQ(-EDEADLK, vicqp_send(*world, NULL, 0, 0, 0));
		while (!rank && take_streamed(CHECKED, *world, false, &count))
			;
		for (int i = 0; i < 3; i++)
			ASSERT_EQ(0, vicqp_barrier(*world));
		ASSERT_EQ(-EAGAIN, vicqp_iprobe(*world, VICQP_ANY_SOURCE, VICQP_ANY_TAG, NULL));
		ASSERT_EQ(0, vicqp_quiesce_end(*world));
	}
	helper.must_stop = true;
	while (!rank && take_streamed(CHECKED, *world, true, &count))
		;
	if (rank)
		pthread_join(thread, NULL);
	ASSERT_EQ(0, helper.result);
}

static void *receive_while_draining(void *argument)
{
	struct helper *helper = argument;
	uint8_t *bytes = scratch(DRAINED_SIZE);

	/* The drain has begun once it has taken its memory. */
	while (heap_in_use() < DRAINED_SIZE)
		sched_yield();
	helper->result = vicqp_recv(helper->world, bytes, DRAINED_SIZE, 1, 0, NULL);
	return bytes;
}

SITUATION(a_receive_takes_a_message_that_is_being_drained, 2)
{
	struct helper helper = { .world = *world };
	uint8_t *bytes = scratch(DRAINED_SIZE);
	struct vicqp_request *request = NULL;
	pthread_t thread;

	if (rank) {
		memcpy(bytes + DRAINED_SIZE - KIB, pattern(1), KIB);
		ASSERT_EQ(0, vicqp_issend(*world, bytes, DRAINED_SIZE, 0, 0, &request));
	} else {
		ASSERT_EQ(0, pthread_create(&thread, NULL, receive_while_draining, &helper));
	}
	ASSERT_EQ(0, vicqp_quiesce_start(*world));
	if (!rank)
		pthread_join(thread, (void **)&bytes);
	ASSERT_EQ(0, helper.result);
	ASSERT_PATTERN(bytes + DRAINED_SIZE - KIB, KIB, 1);
	ASSERT_EQ(0, vicqp_wait(&request, NULL));
	ASSERT_EQ(0, vicqp_quiesce_end(*world));
}

JOB_TEST(calls_out_of_turn_are_refused, 2)
{
	struct vicqp_comm *comm;

	ASSERT_EQ(0, vicqp_comm_dup(world, &comm));
	ASSERT_EQ(-EINVAL, vicqp_quiesce_start(NULL));
	ASSERT_EQ(-EINVAL, vicqp_quiesce_start(comm));
	ASSERT_EQ(-EINVAL, vicqp_quiesce_end(world));
	ASSERT_EQ(0, vicqp_quiesce_start(world));
	ASSERT_EQ(-EINVAL, vicqp_quiesce_start(world));
	ASSERT_EQ(0, vicqp_quiesce_end(world));
}

/* The timeout is for the quiesce alone: the link has its own copy, which stays long. */
static void set_timeout(struct vicqp_comm *world, uint64_t nanoseconds)
{
	((struct settings *)port_settings(world->job->port))->timeout = nanoseconds;
}

static void be_late(CHECKS, struct vicqp_comm *world, int rank, int (*call)(struct vicqp_comm *))
{
	const int late = 2;

	/* The others must all be there in time, however loaded the machine is. */
	ASSERT_EQ(0, vicqp_barrier(world));
	set_timeout(world, rank == late + 1 ? 100000000 : 0);
	if (rank == late)
		ranks_barrier();
	ASSERT_EQ(-ETIMEDOUT, call(world));
	ASSERT_TRUE(rank_reported("rank 2 did not arrive in time"));
	if (rank != late)
		ranks_barrier();
}

RANKS_TEST(a_rank_that_does_not_arrive_is_named_and_the_job_goes_on, 5)
{
	struct vicqp_comm *world = join(CHECKED);
	const int count = 5;

	be_late(CHECKED, world, rank, vicqp_quiesce_start);
	set_timeout(world, 0);
	send_pattern(CHECKED, world, KIB, (rank + 1) % count, 1);
	ASSERT_EQ(0, vicqp_quiesce_start(world));
	expect_next(CHECKED, world, KIB, (rank + count - 1) % count, 1);
	be_late(CHECKED, world, rank, vicqp_quiesce_end);
	set_timeout(world, 0);
	expect_no_more(CHECKED, world, world);
	leave_together(CHECKED, world);
}

RANKS_TEST(a_rank_that_has_died_is_named, 4)
{
	struct vicqp_comm *world = join(CHECKED);

	expect_no_more(CHECKED, world, world);
	ranks_barrier();
	if (rank == 1)
		rank_crash();
	ASSERT_EQ(-ECONNRESET, vicqp_quiesce_start(world));
	ASSERT_TRUE(rank_reported("the quiesce cannot start, because of rank 1"));
	vicqp_finalize(world);
}

/* A sanitizer's shadow alone is past any fixed limit. */
static void limit_growth(CHECKS, size_t bytes)
{
	ASSERT_TRUE(shell(
		"prlimit -p %d --data=$(($(awk '/^VmData/ { print $2 }' /proc/%d/status) * 1024 + %zu))",
		getpid(), getpid(), bytes));
}

RANKS_TEST(a_receiver_without_the_memory_fails_it_and_loses_nothing, 2)
{
	const size_t size = 1024 * MIB;
	struct vicqp_comm *world = join(CHECKED);
	struct vicqp_request *request = NULL;
	uint8_t first[8];

	if (rank)
		ASSERT_EQ(0, vicqp_isend(world, memcpy(scratch(size), pattern(1), 8), size, 0, 1,
					 &request));
	if (!rank)
		limit_growth(CHECKED, size / 2);
	ASSERT_EQ(-ENOMEM, vicqp_quiesce_start(world));
	ASSERT_TRUE(rank_reported("because of rank 0: Cannot allocate memory"));
	if (!rank) {
		ASSERT_EQ(-EMSGSIZE, vicqp_recv(world, first, sizeof(first), 1, 1, NULL));
		ASSERT_PATTERN(first, sizeof(first), 1);
	}
	ASSERT_EQ(0, vicqp_wait(&request, NULL));
	expect_no_more(CHECKED, world, world);
	leave_together(CHECKED, world);
}

TEST_HARNESS_MAIN
