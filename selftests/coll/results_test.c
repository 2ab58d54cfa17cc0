// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Every collective gives the right result at every count of ranks.
 *
 * usage: [RANKS=7] [HOSTS=3] [LOSS=0] results_test
 *
 * It runs under selftests/cluster/hosts with that many hosts. Two drop LOSS percent of their UDP.
 */
#include <math.h>

#include "coll_harness.h"

#define MOST_RANKS 33
#define GUARD 0xa5

/* The buffer of a case: dirty, and followed by a byte that must survive. */
static uint8_t *fresh(size_t size)
{
	static uint8_t bytes[PATTERN_SIZE] __attribute__((aligned(8)));

	return memset(bytes, GUARD, size + 1);
}

static int number_from(const char *variable, int fallback)
{
	const char *text = getenv(variable);

	return text ? (int)strtol(text, NULL, 10) : fallback;
}

static void check_bcast(CHECKS, struct vicqp_comm *comm, size_t size, int root)
{
	uint8_t *bytes = fresh(size);

	if (vicqp_comm_rank(comm) == root)
		memcpy(bytes, pattern(root), size);
	ASSERT_EQ(0, vicqp_bcast(comm, bytes, size, root));
	ASSERT_PATTERN(bytes, size, root);
	ASSERT_EQ(GUARD, bytes[size]);
}

static void check_broadcasts(CHECKS, struct vicqp_comm *comm, int rank, int ranks)
{
	for (int root = 0; root < ranks; root++) {
		check_xcast(CHECKED, comm, 0, root);
		check_xcast(CHECKED, comm, 100, root);
		check_xcast(CHECKED, comm, 300 * KIB + 1, root);
		check_bcast(CHECKED, comm, 9, root);
	}
	check_bcast(CHECKED, comm, 0, 0);
	check_bcast(CHECKED, comm, 70 * KIB, ranks / 2);
	check_bcast(CHECKED, comm, 2 * MIB + 3, ranks - 1);
}

static void check_allgather(CHECKS, struct vicqp_comm *comm, size_t size, bool in_place)
{
	int rank = vicqp_comm_rank(comm), ranks = vicqp_comm_size(comm);
	uint8_t *all = fresh(ranks * size);
	const void *mine =
		in_place ? memcpy(all + rank * size, pattern(rank), size) : pattern(rank);

	ASSERT_EQ(0, vicqp_allgather(comm, mine, all, size));
	for (int i = 0; i < ranks; i++)
		ASSERT_PATTERN(all + i * size, size, i);
	ASSERT_EQ(GUARD, all[ranks * size]);
}

/* Some are empty, and some too large to send eagerly. */
static size_t uneven_size(int from, int to)
{
	static const size_t sizes[] = { 5, 0, 1, 3000, 0, 66 * KIB, 17 };

	return sizes[(from * 3 + to) % ARRAY_SIZE(sizes)];
}

static void check_allgathers(CHECKS, struct vicqp_comm *comm, int rank, int ranks)
{
	size_t sizes[MOST_RANKS], total = 0;
	uint8_t *all;

	check_allgather(CHECKED, comm, 0, false);
	check_allgather(CHECKED, comm, 3, false);
	check_allgather(CHECKED, comm, 70 * KIB, true);

	for (int i = 0; i < ranks; i++) {
		sizes[i] = uneven_size(i, ranks);
		total += sizes[i];
	}
	all = fresh(total);
	ASSERT_EQ(0, vicqp_allgatherv(comm, pattern(rank), all, sizes));
	for (int i = 0; i < ranks; all += sizes[i++])
		ASSERT_PATTERN(all, sizes[i], i);
	ASSERT_EQ(GUARD, *all);
}

static void check_alltoall(CHECKS, struct vicqp_comm *comm, size_t size, bool in_place)
{
	int rank = vicqp_comm_rank(comm), ranks = vicqp_comm_size(comm);
	uint8_t *in = fresh(ranks * size);
	const void *out = in_place ? memcpy(in, pattern(rank), ranks * size) : pattern(rank);

	ASSERT_EQ(0, vicqp_alltoall(comm, out, in, size));
	for (int i = 0; i < ranks; i++)
		ASSERT_EQ(0, memcmp(in + i * size, pattern(i) + rank * size, size));
	ASSERT_EQ(GUARD, in[ranks * size]);
}

/* The blocks that are sent overlap, and those received lie end to end. */
static void check_alltoallv(CHECKS, struct vicqp_comm *comm, bool in_place)
{
	size_t out_sizes[MOST_RANKS], out_offsets[MOST_RANKS], in_sizes[MOST_RANKS], total = 0;
	int rank = vicqp_comm_rank(comm), ranks = vicqp_comm_size(comm);
	const void *out = pattern(rank);
	uint8_t *in;

	for (int i = 0; i < ranks; i++) {
		out_sizes[i] = uneven_size(rank, i);
		out_offsets[i] = 100 - i;
		in_sizes[i] = uneven_size(i, rank);
		total += in_sizes[i];
	}
	in = fresh(total);
	if (in_place)
		out = memcpy(in, out, 67 * KIB);
	ASSERT_EQ(0, vicqp_alltoallv(comm, out, out_sizes, out_offsets, in, in_sizes, NULL));
	for (int i = 0; i < ranks; in += in_sizes[i++])
		ASSERT_EQ(0, memcmp(in, pattern(i) + 100 - rank, in_sizes[i]));
	ASSERT_TRUE(in_place || *in == GUARD);
}

static void check_alltoalls(CHECKS, struct vicqp_comm *comm, int rank, int ranks)
{
	for (int in_place = 0; in_place < 2; in_place++) {
		check_alltoall(CHECKED, comm, 0, in_place);
		check_alltoall(CHECKED, comm, 7, in_place);
		check_alltoall(CHECKED, comm, 512, in_place);
		check_alltoall(CHECKED, comm, in_place ? 513 : 65 * KIB, in_place);
		check_alltoallv(CHECKED, comm, in_place);
	}
}

static const uint64_t *words_of(int rank)
{
	return (const uint64_t *)pattern(0) + rank;
}

static void check_sum(CHECKS, struct vicqp_comm *comm, size_t count, bool is_scan, bool in_place)
{
	int rank = vicqp_comm_rank(comm), end = is_scan ? rank : vicqp_comm_size(comm);
	size_t size = count * sizeof(uint64_t);
	uint64_t *out = (uint64_t *)fresh(size);
	const void *in = in_place ? memcpy(out, words_of(rank), size) : words_of(rank);
	const uint64_t *words = words_of(0);

	ASSERT_EQ(0, (is_scan ? vicqp_exscan : vicqp_allreduce)(comm, in, out, count, VICQP_U64,
								VICQP_SUM));
	for (size_t i = 0; i < count; i++) {
		uint64_t sum = 0;

		for (int each = 0; each < end; each++)
			sum += words[each + i];
		ASSERT_EQ(sum, out[i]);
	}
	ASSERT_EQ(GUARD, *(uint8_t *)&out[count]);
}

/* These sums round differently in every order, and which NaN or zero wins depends on it too. */
static void check_same_bits(CHECKS, struct vicqp_comm *comm, size_t count,
			    enum vicqp_operation operation)
{
	double *mine = (double *)fresh(2 * count * sizeof(double)), *roots = mine + count;
	int rank = vicqp_comm_rank(comm);

	for (size_t i = 0; i < count; i++)
		mine[i] = 1.0 / (double)words_of(rank)[i];
	memcpy(&mine[0], &(uint64_t){ UINT64_C(0x7ff8000000000001) + rank }, sizeof(double));
	mine[1] = rank % 2 ? 0.0 : -0.0;
	ASSERT_EQ(0, vicqp_allreduce(comm, mine, mine, count, VICQP_DOUBLE, operation));
	memcpy(roots, mine, count * sizeof(double));
	ASSERT_EQ(0, vicqp_bcast(comm, roots, count * sizeof(double), 0));
	ASSERT_EQ(0, memcmp((void *)mine, (void *)roots, count * sizeof(double)));
	ASSERT_TRUE(isnan(mine[0]));
}

static void check_reductions(CHECKS, struct vicqp_comm *comm, int rank, int ranks)
{
	static const size_t counts[] = { 0, 1, 1031, 20011 };

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		for (int form = 0; form < 4; form++)
			check_sum(CHECKED, comm, counts[i], form & 1, form & 2);
	}
	check_same_bits(CHECKED, comm, 50, VICQP_SUM);
	check_same_bits(CHECKED, comm, 50, VICQP_MIN);
	check_same_bits(CHECKED, comm, 20011, VICQP_SUM);
}

/* Each rank in turn comes last: it waits until it has heard from all that they are about to enter.
 */
static void check_barriers(CHECKS, struct vicqp_comm *comm, int rank, int ranks)
{
	for (int last = 0; last < ranks; last++) {
		double entered, left;

		if (rank != last)
			ASSERT_EQ(0, vicqp_send(comm, NULL, 0, last, 0));
		for (int i = 1; rank == last && i < ranks; i++)
			ASSERT_EQ(0, vicqp_recv(comm, NULL, 0, VICQP_ANY_SOURCE, 0, NULL));
		entered = seconds_now();
		ASSERT_EQ(0, vicqp_barrier(comm));
		left = seconds_now();
		ASSERT_EQ(0, vicqp_bcast(comm, &entered, sizeof(entered), last));
		ASSERT_TRUE(left >= entered);
	}
}

struct sweep {
	CHECKS;
	void (*check)(CHECKS, struct vicqp_comm *comm, int rank, int ranks);
};

/* Turning the ranks round puts a different mix of them on each host at each count. */
static int sweep_counts(void *argument, int rank)
{
	const struct sweep *sweep = argument;

	CHECKS = sweep->_metadata;
	struct vicqp_comm *world = join_on(CHECKED, rank, number_from("HOSTS", 3)), *comm;

	if (number_from("LOSS", 0) && rank < 2)
		host_lose_packets(number_from("LOSS", 0));
	for (int count = vicqp_comm_size(world); count; count--) {
		ASSERT_EQ(0, vicqp_comm_split(world, rank < count ? 0 : VICQP_NO_COLOUR,
					      (rank + count / 3) % count, &comm));
		if (comm)
			sweep->check(CHECKED, comm, vicqp_comm_rank(comm), count);
		ASSERT_EQ(0, vicqp_comm_free(&comm));
		ranks_barrier();
	}
	leave_quietly(CHECKED, world);
	return _metadata->exit_code;
}

#define SWEEP(name, mode, check)                                             \
	TEST(name)                                                           \
	{                                                                    \
		ASSERT_EQ(0, setenv("VICQP_XCAST_MODE", mode, 1));           \
		ASSERT_TRUE(ranks_run(number_from("RANKS", 7), sweep_counts, \
				      &(struct sweep){ CHECKED, check }));   \
	}

SWEEP(xcast_auto, "auto", check_broadcasts)
SWEEP(xcast_linear, "linear", check_broadcasts)
SWEEP(xcast_binomial, " Binomial\r\n", check_broadcasts)
SWEEP(xcast_pipelined, "PIPELINED", check_broadcasts)
SWEEP(allgather, "", check_allgathers)
SWEEP(alltoall, "", check_alltoalls)
SWEEP(allreduce_and_exscan, "", check_reductions)
SWEEP(barrier, "", check_barriers)

TEST_HARNESS_MAIN
