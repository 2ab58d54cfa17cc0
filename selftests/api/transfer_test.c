// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Messages of every size arrive whole, in order, and within the receiver's means. */
#include "job_harness.h"
#include "selftests/unit/heap_in_use.h"

#define GIB ((size_t)1 << 30)
#define GUARD 64
/* The payload of as many packets as one datagram can be cut into, at an MTU of 1500. */
#define BURST ((size_t)44 * 1448)

struct sizes {
	size_t first;
	size_t last;
	size_t step;
};

/* The ranges are wide enough to hold each boundary, whatever the length of a message's header. */
static const struct sizes boundaries[] = {
	{ 0, 3000, 1 }, /* one packet, and two */
	{ 8 * KIB - 2, 8 * KIB + 2, 1 }, /* the largest send that is copied */
	{ BURST - 100, BURST + 2, 1 },
	{ EAGER_LIMIT - 200, EAGER_LIMIT + 50, 1 }, /* the largest datagram and eager message */
	{ 2 * BURST - 2, 2 * BURST + 2, 1 },
	{ MIB - 1, PATTERN_SIZE, MIB + 1 },
};

/* Rank 1 receives one message before it has arrived, and one after. */
static void transfer_both_ways(CHECKS, struct vicqp_comm *world, int rank, size_t size)
{
	static uint8_t bytes[PATTERN_SIZE + GUARD];
	static const uint8_t untouched[GUARD];
	struct vicqp_request *request;
	struct vicqp_status status;
	int tag = 2 * (int)size;

	if (rank == 0) {
		receive_pattern(CHECKED, world, 0, 1, tag);
		send_pattern(CHECKED, world, size, 1, tag);
		send_pattern(CHECKED, world, size, 1, tag + 1);
		return;
	}
	memset(bytes, 0, size + GUARD);
	ASSERT_EQ(0, vicqp_irecv(world, bytes, size + GUARD, 0, tag, &request));
	send_pattern(CHECKED, world, 0, 0, tag);
	ASSERT_EQ(0, vicqp_wait(&request, &status));
	ASSERT_STATUS(status, 0, tag, size, 0);
	ASSERT_PATTERN(bytes, size, tag);
	ASSERT_EQ(0, memcmp(bytes + size, untouched, GUARD));

	ASSERT_EQ(0, vicqp_probe(world, 0, tag + 1, NULL));
	receive_pattern(CHECKED, world, size, 0, tag + 1);
}

static void transfer_sizes(CHECKS, struct vicqp_comm *world, int rank, const struct sizes *ranges,
			   size_t count)
{
	for (const struct sizes *range = ranges; range < ranges + count; range++) {
		for (size_t size = range->first; size <= range->last; size += range->step)
			transfer_both_ways(CHECKED, world, rank, size);
	}
}

JOB_TEST(every_size_near_a_boundary_between_hosts, 2)
{
	transfer_sizes(CHECKED, world, rank, boundaries, ARRAY_SIZE(boundaries));
}

static void transfer_on_one_host(CHECKS, int rank, const char *shm)
{
	struct vicqp_comm *world;

	rank_move_to("node1");
	setenv("VICQP_SHM", shm, 1);
	world = join(CHECKED);
	transfer_sizes(CHECKED, world, rank, boundaries, ARRAY_SIZE(boundaries));
	leave_together(CHECKED, world);
}

RANKS_TEST(every_size_near_a_boundary_in_shared_memory, 2)
{
	transfer_on_one_host(CHECKED, rank, "1");
}

RANKS_TEST(every_size_near_a_boundary_over_loopback, 2)
{
	transfer_on_one_host(CHECKED, rank, "0");
}

/* A long exchange with one peer gives it a socket of its own, which a child inherits. */
JOB_TEST(a_child_forked_after_a_long_exchange_swallows_nothing, 2)
{
	int alive[2];

	for (int i = 0; i < 1000; i++)
		greet(CHECKED, world, !rank, 8);
	ASSERT_EQ(0, pipe(alive));
	if (fork() == 0) {
		char end;

		close(alive[1]);
		exit_unchecked((int)read(alive[0], &end, 1));
	}
	/* The background thread takes over meanwhile, and closes that socket. */
	sleep_seconds(0.05);
	greet(CHECKED, world, !rank, 8);
	close(alive[1]);
}

static size_t mixed_size(int index)
{
	static const size_t sizes[] = { 8, 200 * KIB, 0, 1400, EAGER_LIMIT, 1, 9000, 70 * KIB, 64 };

	return sizes[index % ARRAY_SIZE(sizes)];
}

JOB_TEST(small_messages_do_not_overtake_large_ones, 2)
{
	struct vicqp_request *requests[200];
	uint8_t *bytes = scratch(MIB);
	struct vicqp_status status;

	if (rank == 0) {
		for (int i = 0; i < (int)ARRAY_SIZE(requests); i++)
			requests[i] = isend_pattern(CHECKED, world, mixed_size(i), 1, i);
		ASSERT_EQ(0, vicqp_waitall(requests, ARRAY_SIZE(requests), NULL));
		return;
	}
	for (int i = 0; i < (int)ARRAY_SIZE(requests); i++) {
		ASSERT_EQ(0, vicqp_recv(world, bytes, MIB, 0, VICQP_ANY_TAG, &status));
		ASSERT_STATUS(status, 0, i, mixed_size(i), 0);
		ASSERT_PATTERN(bytes, status.size, i);
	}
}

JOB_TEST(a_flood_of_small_messages_keeps_its_order, 2)
{
	for (int i = 0; i < 50000; i++) {
		int number = i;

		if (rank == 0) {
			ASSERT_EQ(0, vicqp_send(world, &number, sizeof(number), 1, 0));
		} else {
			ASSERT_EQ(0, vicqp_recv(world, &number, sizeof(number), 0, 0, NULL));
			ASSERT_EQ(i, number);
		}
	}
}

JOB_TEST(every_rank_reaches_every_rank_and_itself, 5)
{
	const int size = vicqp_comm_size(world);

	ASSERT_EQ(5, size);
	ASSERT_EQ(rank, vicqp_comm_rank(world));
	for (int round = 0; round < size; round++) {
		greet(CHECKED, world, (round + size - rank) % size, 8);
		greet(CHECKED, world, (round + size - rank) % size, MIB);
	}
}

JOB_TEST(an_eager_send_does_not_wait_for_its_receive, 2)
{
	for (int to = 0; to < 2; to++)
		send_pattern(CHECKED, world, EAGER_LIMIT, to, rank);
	ranks_barrier();
	for (int from = 0; from < 2; from++)
		receive_pattern(CHECKED, world, EAGER_LIMIT, from, from);
}

JOB_TEST(a_buffer_is_free_once_its_send_returns, 2)
{
	uint8_t *bytes = scratch(MIB);

	for (int i = 0; i < 50; i++) {
		if (rank == 1) {
			receive_pattern(CHECKED, world, mixed_size(i), 0, i);
			continue;
		}
		memcpy(bytes, pattern(i), mixed_size(i));
		ASSERT_EQ(0, vicqp_send(world, bytes, mixed_size(i), 1, i));
		memset(bytes, 0xff, mixed_size(i));
	}
}

static void truncate_message(CHECKS, struct vicqp_comm *world, int rank, size_t size,
			     size_t capacity, bool posted_first)
{
	const int sender = vicqp_comm_size(world) - 1;
	struct vicqp_request *send = NULL, *receive = NULL;
	uint8_t *bytes = scratch(size), *zeros = scratch(size);
	struct vicqp_status status;

	if (rank == 0 && posted_first) {
		ASSERT_EQ(0, vicqp_irecv(world, bytes, capacity, sender, 1, &receive));
	}
	ranks_barrier();
	if (rank == sender) {
		send = isend_pattern(CHECKED, world, size, 0, 1);
		send_pattern(CHECKED, world, 100, 0, 2);
	}
	if (rank == 0) {
		receive_pattern(CHECKED, world, 100, sender, 2);
		if (!posted_first) {
			ASSERT_EQ(0, vicqp_irecv(world, bytes, capacity, sender, 1, &receive));
		}
		ASSERT_EQ(-EMSGSIZE, vicqp_wait(&receive, &status));
		ASSERT_STATUS(status, sender, 1, size, -EMSGSIZE);
		ASSERT_PATTERN(bytes, capacity, 1);
		ASSERT_EQ(0, memcmp(bytes + capacity, zeros, size - capacity));
	}
	ASSERT_EQ(0, vicqp_wait(&send, NULL));
}

static void truncate_messages(CHECKS, struct vicqp_comm *world, int rank, size_t size)
{
	const size_t capacities[] = { 0, 1, size / 2, size - 1 };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(capacities); i++)
		truncate_message(CHECKED, world, rank, size, capacities[i / 2], i % 2);
}

JOB_TEST(an_eager_message_is_truncated_with_an_error, 2)
{
	truncate_messages(CHECKED, world, rank, 100);
	truncate_messages(CHECKED, world, rank, EAGER_LIMIT);
}

JOB_TEST(a_large_message_is_truncated_with_an_error, 2)
{
	truncate_messages(CHECKED, world, rank, MIB);
}

JOB_TEST(a_message_to_oneself_is_truncated_with_an_error, 1)
{
	truncate_messages(CHECKED, world, rank, 100);
	truncate_messages(CHECKED, world, rank, MIB);
}

/* A buffer whose first and last @ends bytes are its own. All between is one small file, repeated.
 */
static uint8_t *map_hollow(CHECKS, size_t size, size_t ends)
{
	uint8_t *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	int file = memfd_create("filling", 0);

	ASSERT_NE(MAP_FAILED, bytes);
	ASSERT_EQ(0, ftruncate(file, ends));
	for (size_t offset = ends; offset + 2 * ends <= size; offset += ends) {
		ASSERT_NE(MAP_FAILED, mmap(bytes + offset, ends, PROT_READ | PROT_WRITE,
					   MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0));
	}
	return bytes;
}

static void transfer_beyond_4_gib(CHECKS, int rank, const char *shm)
{
	/* The last end lies across the 4 GiB mark. An offset that wrapped would spoil the first. */
	const size_t ends = 2 * MIB, size = 4 * GIB + MIB + 123;
	uint8_t *bytes = map_hollow(CHECKED, size, ends);
	struct vicqp_status status;
	struct vicqp_comm *world;

	rank_move_to("node1");
	setenv("VICQP_SHM", shm, 1);
	world = join(CHECKED);
	if (rank == 0) {
		memcpy(bytes, pattern(1), ends);
		memcpy(bytes + ends, pattern(2), ends);
		memcpy(bytes + size - ends, pattern(3), ends);
		ASSERT_EQ(0, vicqp_send(world, bytes, size, 1, 0));
	} else {
		ASSERT_EQ(0, vicqp_recv(world, bytes, size, 0, 0, &status));
		ASSERT_STATUS(status, 0, 0, size, 0);
		ASSERT_PATTERN(bytes, ends, 1);
		ASSERT_PATTERN(bytes + ends, ends, 2);
		ASSERT_PATTERN(bytes + size - ends, ends, 3);
	}
	leave_together(CHECKED, world);
}

RANKS_TEST(a_message_beyond_4_gib_in_shared_memory, 2)
{
	transfer_beyond_4_gib(CHECKED, rank, "1");
}

RANKS_TEST(a_message_beyond_4_gib_over_loopback, 2)
{
	transfer_beyond_4_gib(CHECKED, rank, "0");
}

static void overflow_and_receive_in_reverse(CHECKS, int rank, int count, size_t size)
{
	struct vicqp_request **requests = scratch(count * sizeof(void *));
	const size_t spare = 128 * KIB; /* messages are kept in slabs, and tables grow in steps */
	const size_t allowed = MIB + 64 * KIB + count * (size_t)128 + spare;
	struct vicqp_comm *world;
	size_t heap_before;

	setenv("VICQP_UNEXPECTED_LIMIT", "1 MiB", 1);
	world = join(CHECKED);
	greet(CHECKED, world, !rank, MIB);
	heap_before = heap_in_use();
	ranks_barrier();

	if (rank == 0) {
		for (int i = 0; i < count; i++)
			requests[i] = isend_pattern(CHECKED, world, size, 1, i);
		ASSERT_EQ(0, vicqp_waitall(requests, count, NULL));
	} else {
		ASSERT_EQ(0, vicqp_probe(world, 0, count - 1, NULL));
		ASSERT_LE(heap_in_use(), heap_before + allowed);
		for (int i = count - 1; i >= 0; i--)
			receive_pattern(CHECKED, world, size, 0, i);
	}
	leave_together(CHECKED, world);
}

RANKS_TEST(many_messages_past_the_unexpected_limit_stay_at_the_sender, 2)
{
	overflow_and_receive_in_reverse(CHECKED, rank, 10000, 1000);
}

RANKS_TEST(long_messages_past_the_unexpected_limit_stay_at_the_sender, 2)
{
	overflow_and_receive_in_reverse(CHECKED, rank, 600, 60 * KIB);
}

RANKS_TEST(receiving_makes_room_for_more_unexpected_messages, 2)
{
	struct vicqp_comm *world;

	setenv("VICQP_UNEXPECTED_LIMIT", "1 MiB", 1);
	world = join(CHECKED);
	for (int round = 0; round < 40; round++) {
		for (int tag = 0; tag < 4 && rank == 0; tag++)
			send_pattern(CHECKED, world, 32 * KIB, 1, tag);
		ranks_barrier();
		for (int tag = 0; tag < 4 && rank == 1; tag++)
			receive_pattern(CHECKED, world, 32 * KIB, 0, tag);
		greet(CHECKED, world, !rank, 0);
	}
	leave_together(CHECKED, world);
}

TEST_HARNESS_MAIN
