// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* <vicqp/rma.h> in real processes. Ranks 0 and 2 share a host, and rank 1 is on another. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>
#include <vicqp/rma.h>

#include "selftests/api/job_harness.h"

#define BOTH (VICQP_REGION_READ | VICQP_REGION_WRITE)
#define AREA (3 * MIB)

static const size_t sizes[] = { 0, 1, 24, 25, 3000, 9000, EAGER_LIMIT, EAGER_LIMIT + 1, MIB + 5 };

struct window {
	struct vicqp_region *region;
	uint8_t *memory;
	_Atomic uint64_t *words; /* the same */
	uint64_t key;
};

/* Rank 0 exposes zeros, and tells the others the key. */
static struct window open_window(CHECKS, struct vicqp_comm *world, unsigned int rights)
{
	struct window window = { 0 };

	if (vicqp_comm_rank(world)) {
		ASSERT_EQ(0, vicqp_recv(world, &window.key, sizeof(window.key), 0, 0, NULL));
		return window;
	}
	window.memory = scratch(AREA);
	window.words = (void *)window.memory;
	ASSERT_EQ(0, vicqp_region_expose(world, window.memory, AREA, rights, &window.region));
	window.key = vicqp_region_key(window.region);
	for (int rank = 1; rank < vicqp_comm_size(world); rank++)
		ASSERT_EQ(0, vicqp_send(world, &window.key, sizeof(window.key), rank, 0));
	return window;
}

/* Collective. The call also orders the library's writes before rank 0's reads, where TSan sees it.
 */
static void close_window(CHECKS, struct vicqp_region *region)
{
	ranks_barrier();
	if (region)
		ASSERT_EQ(0, vicqp_region_withdraw(&region));
}

static void put_and_get_all_sizes(CHECKS, struct vicqp_comm *world, uint64_t key, int rank)
{
	const uint64_t offset = rank == 1 ? 3 : AREA / 2;
	uint8_t *bytes = scratch(AREA);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		ASSERT_EQ(0, vicqp_put(world, pattern(i + rank), sizes[i], 0, key, offset));
		ASSERT_EQ(0, vicqp_get(world, bytes, sizes[i] + 1, 0, key, offset));
		ASSERT_PATTERN(bytes, sizes[i], i + rank);
		ASSERT_EQ(0, bytes[sizes[i]]);
	}
}

/* A rank in ranks_barrier() makes no call, as if it computed. */
JOB_TEST(puts_and_gets_of_all_sizes_complete_while_the_target_computes, 3)
{
	const struct window window = open_window(CHECKED, world, BOTH);
	const size_t last = ARRAY_SIZE(sizes) - 1;

	if (rank)
		put_and_get_all_sizes(CHECKED, world, window.key, rank);
	close_window(CHECKED, window.region);
	if (rank == 0) {
		ASSERT_PATTERN(window.memory + 3, sizes[last], last + 1);
		ASSERT_PATTERN(window.memory + AREA / 2, sizes[last], last + 2);
	}
}

JOB_TEST(a_rank_is_its_own_target, 1)
{
	put_and_get_all_sizes(CHECKED, world, open_window(CHECKED, world, BOTH).key, rank);
}

#define TICKETS 600

static void take_tickets(CHECKS, struct vicqp_comm *world, const struct window *window)
{
	struct vicqp_request *requests[20] = { NULL };
	uint64_t tickets[ARRAY_SIZE(requests)];

	for (size_t taken = 0; taken < TICKETS; taken += ARRAY_SIZE(requests)) {
		for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
			ASSERT_EQ(0, vicqp_ifetch_add(world, 0, window->key, 0, 1, &tickets[i],
						      &requests[i]));
		ASSERT_EQ(0, vicqp_waitall(requests, ARRAY_SIZE(requests), NULL));
		for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
			ASSERT_TRUE(!i || tickets[i] > tickets[i - 1]);
			ASSERT_EQ(0, vicqp_fetch_add(world, 0, window->key, 8 + 8 * tickets[i], 1,
						     NULL));
		}
	}
}

JOB_TEST(each_ticket_is_taken_once_under_loss_and_beside_local_atomics, 3)
{
	struct window window;

	if (rank < 2)
		host_lose_packets(5);
	ranks_barrier();
	window = open_window(CHECKED, world, BOTH);
	if (rank)
		take_tickets(CHECKED, world, &window);
	for (uint64_t taken = 0; rank == 0 && taken < TICKETS; taken++) {
		while (window.words[0] < 2 * taken)
			sleep_seconds(0.0001);
		window.words[1 + window.words[0]++]++;
	}
	ranks_barrier();
	for (int ticket = 0; rank == 0 && ticket <= 3 * TICKETS; ticket++)
		ASSERT_EQ((uint64_t)(ticket < 3 * TICKETS), (uint64_t)window.words[1 + ticket]);
}

JOB_TEST(compare_swap_makes_a_lock, 3)
{
	const struct window window = open_window(CHECKED, world, BOTH);
	struct vicqp_request *request = NULL;
	uint64_t holder, count;

	for (int round = 0; round < 30; round++) {
		do {
			ASSERT_EQ(0, vicqp_compare_swap(world, 0, window.key, 0, 0, rank + 1,
							&holder));
		} while (holder);
		ASSERT_EQ(0, vicqp_get(world, &count, sizeof(count), 0, window.key, 8));
		count++;
		ASSERT_EQ(0, vicqp_put_nowait(world, &count, sizeof(count), 0, window.key, 8));
		ASSERT_EQ(0, vicqp_icompare_swap(world, 0, window.key, 0, rank + 1, 0, &holder,
						 &request));
		ASSERT_EQ(0, vicqp_wait(&request, NULL));
		ASSERT_EQ((uint64_t)rank + 1, holder);
	}
	close_window(CHECKED, window.region);
	ASSERT_TRUE(rank || window.words[1] == 90);
}

/* Ever shorter puts over one another, with a get after each, all started at once. */
static void overwrite(CHECKS, struct vicqp_comm *world, uint64_t key, uint64_t offset)
{
	struct vicqp_request *requests[2 * ARRAY_SIZE(sizes)] = { NULL };
	uint8_t *seen[ARRAY_SIZE(sizes)];

	for (size_t i = ARRAY_SIZE(sizes); i--;) {
		seen[i] = scratch(sizes[i] + 1);
		ASSERT_EQ(0, vicqp_iput(world, pattern(i), sizes[i], 0, key, offset,
					&requests[2 * i]));
		ASSERT_EQ(0, vicqp_iget(world, seen[i], sizes[i] + 1, 0, key, offset,
					&requests[2 * i + 1]));
	}
	ASSERT_EQ(0, vicqp_flush(world, VICQP_ALL_RANKS));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		ASSERT_EQ(0, vicqp_test(&requests[2 * i], NULL));
		ASSERT_EQ(0, vicqp_test(&requests[2 * i + 1], NULL));
		ASSERT_PATTERN(seen[i], sizes[i], i);
		ASSERT_EQ(i + 1 < ARRAY_SIZE(sizes) ? pattern(i + 1)[sizes[i]] : 0,
			  seen[i][sizes[i]]);
	}
}

JOB_TEST(operations_keep_their_order_under_loss, 3)
{
	struct window window;

	if (rank < 2)
		host_lose_packets(10);
	ranks_barrier();
	window = open_window(CHECKED, world, BOTH);
	if (rank)
		overwrite(CHECKED, world, window.key, rank == 1 ? 0 : AREA / 2);
}

JOB_TEST(a_flush_follows_more_puts_than_any_window_holds, 3)
{
	const struct window window = open_window(CHECKED, world, BOTH);
	const size_t size = 24, share = 20000 * size;

	for (size_t at = 0; rank && at < share; at += size)
		ASSERT_EQ(0, vicqp_put_nowait(world, pattern(rank) + at, size, 0, window.key,
					      rank * share + at));
	ASSERT_EQ(0, vicqp_flush(world, 0));
	close_window(CHECKED, window.region);
	for (int other = 1; rank == 0 && other < 3; other++)
		ASSERT_PATTERN(window.memory + other * share, share, other);
}

static bool is_zero(const uint8_t *bytes, size_t size)
{
	return !bytes[0] && !memcmp(bytes, bytes + 1, size - 1);
}

static void try_what_is_forbidden(CHECKS, struct vicqp_comm *world, uint64_t key, uint64_t read_key)
{
	uint8_t *bytes = memcpy(scratch(MIB), pattern(1), MIB);
	uint64_t old = 5;

	for (size_t size = 8; size <= MIB; size *= MIB / 8) {
		ASSERT_EQ(-ENOKEY, vicqp_put(world, bytes, size, 0, key + 1, 0));
		ASSERT_EQ(-ENOKEY, vicqp_get(world, bytes, size, 0, key + 1, 0));
		ASSERT_EQ(-ERANGE, vicqp_put(world, bytes, size, 0, key, AREA - size + 1));
		ASSERT_EQ(-ERANGE, vicqp_get(world, bytes, size, 0, key, UINT64_MAX - 3));
		ASSERT_EQ(-EACCES, vicqp_put(world, bytes, size, 0, read_key, 0));
	}
	ASSERT_EQ(-EACCES, vicqp_fetch_add(world, 0, read_key, 0, 1, &old));
	ASSERT_EQ(-EINVAL, vicqp_fetch_add(world, 0, key, 4, 1, &old));
	ASSERT_EQ(-ERANGE, vicqp_compare_swap(world, 0, key, AREA, 0, 1, &old));
	ASSERT_EQ(0, vicqp_put_nowait(world, bytes, 8, 0, key, AREA));
	ASSERT_EQ(-ERANGE, vicqp_flush(world, 0));
	ASSERT_EQ(0, vicqp_flush(world, 0));
	ASSERT_EQ(5U, old);
	ASSERT_PATTERN(bytes, MIB, 1);
}

JOB_TEST(a_wrong_key_range_or_right_touches_nothing, 3)
{
	const struct window window = open_window(CHECKED, world, BOTH);
	const struct window readable = open_window(CHECKED, world, VICQP_REGION_READ);

	try_what_is_forbidden(CHECKED, world, window.key, readable.key);
	ranks_barrier();
	ASSERT_TRUE(rank || (is_zero(window.memory, AREA) && is_zero(readable.memory, AREA)));
}

JOB_TEST(bad_arguments_are_refused, 1)
{
	struct vicqp_region *region = NULL;
	uint64_t word = 0;

	ASSERT_EQ(-EINVAL, vicqp_region_expose(NULL, &word, 8, BOTH, &region));
	ASSERT_EQ(-EINVAL, vicqp_region_expose(world, NULL, 8, BOTH, &region));
	ASSERT_EQ(-EINVAL, vicqp_region_expose(world, &word, SIZE_MAX, BOTH, &region));
	ASSERT_EQ(-EINVAL, vicqp_region_expose(world, &word, 8, 0, &region));
	ASSERT_EQ(-EINVAL, vicqp_region_expose(world, &word, 8, 4, &region));
	ASSERT_EQ(0, vicqp_region_withdraw(&region));
	ASSERT_EQ(-EINVAL, vicqp_put(world, NULL, 8, 0, 1, 0));
	ASSERT_EQ(-EINVAL, vicqp_get(world, &word, 8, 1, 1, 0));
	ASSERT_EQ(-EINVAL, vicqp_fetch_add(world, -1, 1, 0, 1, NULL));
	ASSERT_EQ(-EINVAL, vicqp_iput(world, &word, 8, 0, 1, 0, NULL));
	ASSERT_EQ(-EINVAL, vicqp_flush(world, 1));
}

JOB_TEST(memory_may_be_unmapped_once_it_is_withdrawn, 3)
{
	struct window window = open_window(CHECKED, world, BOTH);
	uint8_t *bytes = scratch(MIB);
	int error = 0;

	while (rank && !error) {
		error = vicqp_put(world, pattern(0), MIB, 0, window.key, 4 * KIB);
		if (!error)
			error = vicqp_get(world, bytes, MIB, 0, window.key, 4 * KIB);
		if (!error)
			error = vicqp_fetch_add(world, 0, window.key, 8 * (size_t)rank, 1, NULL);
	}
	if (rank) {
		ASSERT_EQ(-ENOKEY, error);
		return;
	}
	while (!window.words[1] || !window.words[2])
		sleep_seconds(0.001);
	ASSERT_EQ(0, vicqp_region_withdraw(&window.region));
	ASSERT_EQ(0, mprotect(window.memory, AREA, PROT_NONE));
}

RANKS_TEST(operations_on_a_rank_that_dies_fail, 3)
{
	struct vicqp_comm *world = join(CHECKED);
	const struct window window = open_window(CHECKED, world, BOTH);
	int error;

	if (rank == 0) {
		while (!window.words[1] || !window.words[2])
			sleep_seconds(0.001);
		rank_crash();
	}
	do
		error = vicqp_fetch_add(world, 0, window.key, 8 * (size_t)rank, 1, NULL);
	while (!error);
	ASSERT_EQ(-ECONNRESET, error);
	ASSERT_EQ(-ECONNRESET, vicqp_put(world, pattern(0), MIB, 0, window.key, 0));
	ASSERT_TRUE(rank_reported("rank 0"));
	ASSERT_EQ(0, vicqp_finalize(world));
}

RANKS_TEST(finalize_reports_a_put_that_no_flush_did, 2)
{
	struct vicqp_comm *world = join(CHECKED);

	if (rank == 1) {
		ASSERT_EQ(0, vicqp_put_nowait(world, "x", 1, 0, 1, 0));
		ASSERT_EQ(-ENOKEY, vicqp_finalize(world));
		ranks_barrier();
	} else {
		leave_together(CHECKED, world);
	}
}

static time_t clock_lead;

/* Stands in for the C library's, so that a rank's host can seem to have the wrong time. */
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	static int (*_Atomic real)(clockid_t, struct timespec *);
	int result;

	if (!real)
		real = dlsym(RTLD_NEXT, "clock_gettime");
	result = real(clock_id, tp);
	if (clock_id == CLOCK_REALTIME)
		tp->tv_sec += clock_lead;
	return result;
}

JOB_TEST(a_stamp_exceeds_those_before_it_through_a_relay_and_shared_memory, 3)
{
	const uint64_t now = (uint64_t)time(NULL);
	uint64_t first = 0;

	if (rank == 1) {
		clock_lead = 3600;
		first = vicqp_stamp(world);
		clock_lead = 0;
		ASSERT_LE(now + 3600, first / 1000000000);
		ASSERT_GT(now + 3600 + RANK_SECONDS, first / 1000000000);
		ASSERT_LT(first, vicqp_stamp(world));
	} else {
		ASSERT_EQ(0, vicqp_recv(world, &first, sizeof(first), VICQP_ANY_SOURCE, 0, NULL));
	}
	if (rank == 2) {
		ASSERT_LT(first, vicqp_stamp(world));
	} else {
		ASSERT_EQ(0, vicqp_send(world, &first, sizeof(first), rank ? 0 : 2, 0));
	}
}

TEST_HARNESS_MAIN
