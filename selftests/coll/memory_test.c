// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What is allocated, and what the other ranks see when one cannot allocate. */
#include "coll_harness.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* The calloc() that counts this down to 0 fails. */
static _Thread_local int callocs_left;
static _Thread_local size_t smallest_refused = SIZE_MAX;
static _Thread_local size_t mallocs;

EXPORT void *malloc(size_t size)
{
	mallocs++;
	return size < smallest_refused ? __libc_malloc(size) : NULL;
}

EXPORT void *calloc(size_t nmemb, size_t size)
{
	if (callocs_left && !--callocs_left) {
		errno = ENOMEM;
		return NULL;
	}
	return __libc_calloc(nmemb, size);
}

EXPORT void *realloc(void *ptr, size_t size)
{
	return size < smallest_refused ? __libc_realloc(ptr, size) : NULL;
}

RANKS_TEST(no_rank_hangs_when_one_has_no_memory_to_join, 2)
{
	int failures = 0;

	for (int nth = 1; nth < 30; nth++) {
		struct vicqp_comm *world;
		int error;

		callocs_left = rank ? nth : 0;
		error = ranks_join(&world);
		callocs_left = 0;
		ranks_barrier();
		failures += error == -ENOMEM;
		if (!error)
			ASSERT_EQ(0, vicqp_finalize(world));
	}
	/* The job, the port, the cards and the tables, at the least. */
	ASSERT_GE(failures, 4);
	ASSERT_LT(failures, 29);
}

RANKS_TEST(all_fail_when_one_has_no_memory_for_a_communicator, 3)
{
	struct vicqp_comm *world = join(CHECKED), *comm;
	const struct vicqp_options options = options_over(world);

	ASSERT_EQ(0, vicqp_comm_dup(world, &comm));
	for (int nth = 1; nth <= 3; nth++) {
		callocs_left = rank == 1 ? nth : 0;
		ASSERT_EQ(-ENOMEM, vicqp_comm_dup(world, &comm));
		callocs_left = rank == 1 ? nth : 0;
		ASSERT_EQ(-ENOMEM, vicqp_comm_create(world, &options, &comm));
	}
	leave_together(CHECKED, world);
}

static int gather_and_run_out(void *comm, const void *mine, void *all, size_t size)
{
	int error = vicqp_allgather(comm, mine, all, size);

	smallest_refused = vicqp_comm_rank(comm) == 1 ? 1 : SIZE_MAX;
	return error;
}

/* The others could no longer be told of a failure. */
JOB_TEST(a_communicator_needs_no_memory_after_its_allgather, 6)
{
	struct vicqp_comm *alone = join_alone(CHECKED, rank, NULL, NULL), *comm;
	struct vicqp_options options = options_over(world);
	int error;

	options.allgather = gather_and_run_out;
	error = vicqp_comm_create(alone, &options, &comm);
	smallest_refused = SIZE_MAX;
	ASSERT_EQ(0, error);
	ASSERT_EQ(0, vicqp_barrier(comm));
	leave_together(CHECKED, alone);
}

/* Rank 0 stays in the job, and must tell rank 1 that nothing will come. */
static void check_unsent_message(CHECKS, int rank, bool is_connected)
{
	uint8_t *bytes = scratch(EAGER_LIMIT);
	struct vicqp_comm *world;
	int error;

	world = join(CHECKED);
	if (is_connected)
		ASSERT_EQ(0, vicqp_barrier(world));
	ranks_barrier();
	if (!rank) {
		smallest_refused = 1;
		callocs_left = !is_connected;
		error = vicqp_bcast(world, bytes, EAGER_LIMIT, 0);
		smallest_refused = SIZE_MAX;
		ASSERT_EQ(-ECONNRESET, error);
	}
	ranks_barrier();
	if (rank)
		ASSERT_EQ(-ECONNRESET, vicqp_bcast(world, bytes, EAGER_LIMIT, 0));
	ranks_barrier();
	vicqp_finalize(world);
}

RANKS_TEST(no_rank_waits_for_a_message_that_had_no_memory, 2)
{
	check_unsent_message(CHECKED, rank, true);
}

RANKS_TEST(no_rank_waits_for_a_connection_that_had_no_memory, 2)
{
	check_unsent_message(CHECKED, rank, false);
}

JOB_TEST(a_rank_without_memory_fails_those_that_depend_on_it, 4)
{
	void *bytes = scratch(32 * MIB), *data = bytes;
	size_t size = 8 * MIB;

	smallest_refused = rank == 1 ? size : SIZE_MAX;
	ASSERT_EQ(rank % 2 ? -ENOMEM : 0, vicqp_xcast(world, &data, &size, 0));
	ASSERT_EQ(-ENOMEM, vicqp_allreduce(world, bytes, bytes, size, VICQP_U8, VICQP_SUM));
	ASSERT_EQ(-ENOMEM, vicqp_alltoall(world, bytes, bytes, size / 4));
	check_xcast(CHECKED, world, MIB, 0);
}

/* With one rank there are no packets, so whatever is allocated is the collectives' own. */
JOB_TEST(small_calls_allocate_nothing, 1)
{
	uint64_t words[128] = { 0 };
	size_t before = mallocs;

	ASSERT_GT(before, 0);
	ASSERT_EQ(0, vicqp_barrier(world));
	ASSERT_EQ(0, vicqp_bcast(world, words, sizeof(words), 0));
	ASSERT_EQ(0, vicqp_allgather(world, words, words, sizeof(words)));
	ASSERT_EQ(0, vicqp_alltoall(world, words, words, sizeof(words)));
	ASSERT_EQ(0, vicqp_allreduce(world, words, words, ARRAY_SIZE(words), VICQP_U64, VICQP_SUM));
	ASSERT_EQ(0, vicqp_exscan(world, words, words, ARRAY_SIZE(words), VICQP_U64, VICQP_SUM));
	ASSERT_EQ(before, mallocs);
}

TEST_HARNESS_MAIN
