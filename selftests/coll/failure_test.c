// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Ranks that disagree, give bad arguments or die. It needs six hosts. */
#include "coll_harness.h"

#define RANKS 11
#define HOSTS 6
#define SMALL 16
#define LARGE (288 * KIB)

/* Each gives what the call returned, where this rank has @size bytes at @bytes for each rank. */
static int allgather(struct vicqp_comm *comm, void *bytes, size_t size)
{
	return vicqp_allgather(comm, bytes, bytes, size);
}

static int allgatherv(struct vicqp_comm *comm, void *bytes, size_t size)
{
	const size_t sizes[RANKS] = { 1, size };

	return vicqp_allgatherv(comm, bytes, bytes, sizes);
}

static int alltoall(struct vicqp_comm *comm, void *bytes, size_t size)
{
	return vicqp_alltoall(comm, bytes, bytes, size);
}

static int alltoallv(struct vicqp_comm *comm, void *bytes, size_t size)
{
	size_t sizes[RANKS];

	for (int i = 0; i < RANKS; i++)
		sizes[i] = size;
	return vicqp_alltoallv(comm, bytes, sizes, NULL, bytes, sizes, NULL);
}

static int allreduce(struct vicqp_comm *comm, void *bytes, size_t size)
{
	return vicqp_allreduce(comm, bytes, bytes, size, VICQP_U8, VICQP_SUM);
}

/* In these, every rank depends on every other. */
static int (*const symmetric[])(struct vicqp_comm *comm, void *bytes, size_t size) = {
	allgather, allgatherv, alltoall, alltoallv, allreduce,
};

static void check_still_works(CHECKS, struct vicqp_comm *comm)
{
	int32_t count = 1;

	ASSERT_EQ(0, vicqp_allreduce(comm, &count, &count, 1, VICQP_I32, VICQP_SUM));
	ASSERT_EQ(vicqp_comm_size(comm), count);
}

/* Finalizing waits until what this rank sent has arrived, but may well tell of the dead one. */
static void leave_as_survivor(CHECKS, struct vicqp_comm *survivors, struct vicqp_comm *world)
{
	check_still_works(CHECKED, survivors);
	vicqp_finalize(world);
}

static void check_odd_one_out(CHECKS, struct vicqp_comm *comm, bool is_odd, void *bytes)
{
	static const size_t sizes[] = { 0, SMALL, LARGE };

	for (size_t call = 0; call < ARRAY_SIZE(symmetric); call++) {
		for (size_t usual = 0; usual < ARRAY_SIZE(sizes); usual++) {
			for (size_t odd = 0; odd < ARRAY_SIZE(sizes); odd++) {
				if (odd != usual)
					ASSERT_EQ(-EMSGSIZE,
						  symmetric[call](comm, bytes,
								  sizes[is_odd ? odd : usual]));
			}
		}
		ASSERT_EQ(-EINVAL, symmetric[call](comm, is_odd ? NULL : bytes, LARGE));
		ASSERT_EQ(-EINVAL, symmetric[call](comm, bytes, is_odd ? SIZE_MAX : SMALL));
		check_still_works(CHECKED, comm);
	}
}

RANKS_TEST(one_rank_with_another_size_or_a_bad_argument_fails_all, RANKS)
{
	static const int counts[] = { 2, 4, RANKS };
	struct vicqp_comm *world = join_on(CHECKED, rank, HOSTS);
	void *bytes = scratch(RANKS * LARGE);

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		struct vicqp_comm *comm = first_ranks(CHECKED, world, counts[i]);

		if (!comm)
			continue;
		check_odd_one_out(CHECKED, comm, rank == 0, bytes);
		check_odd_one_out(CHECKED, comm, rank == counts[i] / 2, bytes);
	}
	leave_together(CHECKED, world);
}

JOB_TEST(another_type_or_operation_is_an_error, 3)
{
	uint64_t value = 1;

	ASSERT_EQ(-EMSGSIZE, vicqp_allreduce(world, &value, &value, 1,
					     rank ? VICQP_U64 : VICQP_DOUBLE, VICQP_SUM));
	ASSERT_EQ(-EMSGSIZE, vicqp_allreduce(world, &value, &value, 1, VICQP_U64,
					     rank ? VICQP_MAX : VICQP_SUM));
	ASSERT_EQ(-EINVAL,
		  vicqp_allreduce(world, &value, &value, 1, rank ? VICQP_U64 : 99, VICQP_SUM));
	ASSERT_EQ(rank ? -EMSGSIZE : 0,
		  vicqp_exscan(world, &value, &value, rank == 1 ? 1 : 2, VICQP_U8, VICQP_SUM));
	check_still_works(CHECKED, world);
}

JOB_TEST(a_bad_communicator_or_root_is_not_a_call, 2)
{
	void *data = NULL;
	size_t size = 0;

	if (rank) {
		ASSERT_EQ(-EINVAL, vicqp_bcast(world, NULL, 0, -1));
		ASSERT_EQ(-EINVAL, vicqp_xcast(world, &data, &size, 2));
		ASSERT_EQ(-EINVAL, vicqp_bcast(NULL, NULL, 0, 0));
		ASSERT_EQ(-EINVAL, vicqp_exscan(NULL, NULL, NULL, 0, VICQP_U8, VICQP_SUM));
		for (size_t call = 0; call < ARRAY_SIZE(symmetric); call++)
			ASSERT_EQ(-EINVAL, symmetric[call](NULL, NULL, 0));
	}
	check_still_works(CHECKED, world);
}

/* One job for each mode, with a rank on each host. */
static void join_in_all_modes(CHECKS, int rank, struct vicqp_comm **worlds)
{
	for (size_t mode = 0; mode < ARRAY_SIZE(xcast_modes); mode++) {
		ASSERT_EQ(0, setenv("VICQP_XCAST_MODE", xcast_modes[mode], 1));
		worlds[mode] = join_on(CHECKED, rank, HOSTS);
	}
}

static void check_bcast_sizes(CHECKS, struct vicqp_comm *world, int rank, size_t usual, size_t odd)
{
	uint8_t *bytes = scratch(LARGE + 1);
	int error;

	if (!rank)
		memcpy(bytes, pattern(1), usual);
	error = vicqp_bcast(world, bytes, rank == 1 ? odd : usual, 0);
	if (rank == 1 || (rank && error)) {
		ASSERT_EQ(-EMSGSIZE, error);
		ASSERT_EQ(0, bytes[rank == 1 ? odd : usual]);
	} else {
		ASSERT_EQ(0, error);
		ASSERT_PATTERN(bytes, usual, 1);
	}
}

RANKS_TEST(a_broadcast_into_another_size_is_an_error, HOSTS)
{
	struct vicqp_comm *worlds[ARRAY_SIZE(xcast_modes)];

	join_in_all_modes(CHECKED, rank, worlds);
	for (size_t mode = 0; mode < ARRAY_SIZE(xcast_modes); mode++) {
		void *data = NULL;
		size_t size = LARGE;

		check_bcast_sizes(CHECKED, worlds[mode], rank, SMALL, LARGE);
		check_bcast_sizes(CHECKED, worlds[mode], rank, LARGE, SMALL);
		check_bcast_sizes(CHECKED, worlds[mode], rank, LARGE, LARGE - 1);
		check_bcast_sizes(CHECKED, worlds[mode], rank, 0, 1);
		ASSERT_EQ(-EINVAL, vicqp_xcast(worlds[mode], &data, &size, 2));
		ASSERT_EQ(NULL, data);
		check_xcast(CHECKED, worlds[mode], LARGE, 3);
		leave_together(CHECKED, worlds[mode]);
	}
}

/* The survivors stay until all are through, so that no error comes from one of them leaving. */
static void die_or_regroup(CHECKS, struct vicqp_comm *world, int victim,
			   struct vicqp_comm **survivors)
{
	int rank = vicqp_comm_rank(world);

	ASSERT_EQ(0, vicqp_comm_split(world, rank == victim, 0, survivors));
	ranks_barrier();
	if (rank == victim)
		rank_crash();
	rank_await_exit(victim);
}

static void check_death_fails_all(CHECKS, int rank, int victim)
{
	struct vicqp_comm *world = join_on(CHECKED, rank, HOSTS), *survivors, *copy;
	void *bytes = scratch(RANKS * LARGE);

	ASSERT_EQ(0, alltoallv(world, bytes, 0));
	die_or_regroup(CHECKED, world, victim, &survivors);
	ASSERT_EQ(-ECONNRESET, vicqp_barrier(world));
	ASSERT_EQ(-ECONNRESET, vicqp_comm_dup(world, &copy));
	for (size_t call = 0; call < ARRAY_SIZE(symmetric); call++) {
		ASSERT_EQ(-ECONNRESET, symmetric[call](world, bytes, SMALL));
		ASSERT_EQ(-ECONNRESET, symmetric[call](world, bytes, LARGE));
		ASSERT_NE(0, symmetric[call](world, bytes, rank % 3 ? SMALL : LARGE));
	}
	if (vicqp_exscan(world, bytes, bytes, 1, VICQP_U8, VICQP_SUM) != -ECONNRESET)
		ASSERT_LT(rank, victim);
	leave_as_survivor(CHECKED, survivors, world);
}

RANKS_TEST(a_dead_leader_fails_all, RANKS)
{
	check_death_fails_all(CHECKED, rank, 0);
}

RANKS_TEST(a_dead_follower_fails_all, RANKS)
{
	check_death_fails_all(CHECKED, rank, HOSTS + 2);
}

/* Rank 1 relays to ranks 3 and 5 in the binomial tree, and to all after it in the pipeline. */
RANKS_TEST(a_dead_relay_fails_those_below_it, HOSTS)
{
	static const unsigned int cut_off[][2] = {
		{ 0, 0x3c }, { 0, 0 }, { 0x28, 0x28 }, { 0x3c, 0x3c }
	};
	struct vicqp_comm *worlds[ARRAY_SIZE(xcast_modes)], *survivors;

	join_in_all_modes(CHECKED, rank, worlds);
	for (size_t mode = 0; mode < ARRAY_SIZE(xcast_modes); mode++)
		ASSERT_EQ(0, alltoallv(worlds[mode], NULL, 0));
	die_or_regroup(CHECKED, worlds[0], 1, &survivors);
	for (size_t mode = 0; mode < ARRAY_SIZE(xcast_modes); mode++) {
		for (int is_large = 0; is_large < 2; is_large++) {
			size_t size = is_large ? LARGE : SMALL;
			void *data = (void *)pattern(0);
			int error = vicqp_xcast(worlds[mode], &data, &size, 0);

			if (rank)
				ASSERT_EQ(cut_off[mode][is_large] >> rank & 1 ? -ECONNRESET : 0,
					  error);
			if (!error)
				ASSERT_PATTERN(data, size, 0);
			if (!error && rank)
				free(data);
		}
	}
	leave_as_survivor(CHECKED, survivors, worlds[0]);
	for (size_t mode = 1; mode < ARRAY_SIZE(xcast_modes); mode++)
		vicqp_finalize(worlds[mode]);
}

static uint8_t *relayed;

/* As an idle function, this holds the stream up, so the rank cannot finish first. */
static void die_once_data_comes(void *context)
{
	if (relayed && relayed[0])
		rank_crash();
}

RANKS_TEST(a_relay_that_dies_in_midstream_fails_those_after_it, HOSTS)
{
	const size_t size = 48 * MIB;
	struct vicqp_comm *world = join_on(CHECKED, rank, HOSTS), *alone, *comm, *survivors;
	uint8_t *bytes = scratch(size);

	alone = join_alone(CHECKED, rank, die_once_data_comes, NULL);
	comm = create_over(CHECKED, alone, world);
	ASSERT_EQ(0, vicqp_comm_split(comm, rank == 2, 0, &survivors));
	ranks_barrier();
	bytes[0] = !rank;
	relayed = rank == 2 ? bytes : NULL;
	ASSERT_EQ(rank ? -ECONNRESET : 0, vicqp_bcast(comm, bytes, size, 0));
	leave_as_survivor(CHECKED, survivors, alone);
	vicqp_finalize(world);
}

TEST_HARNESS_MAIN
