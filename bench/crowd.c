// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What waiting costs any number of MPI ranks, which may outnumber the cores.
 *
 * usage: crowd CASE...     barrier, allreduce, alltoall, ring, mix or idle
 *
 * Prints "CASE VALUE UNIT" for each: the mean time of a step or, for idle, the largest share of a
 * core that a rank uses while its program sleeps.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/compiler.h"

#define CASE_SECONDS 0.3
#define IDLE_SECONDS 2
#define MOST_RANKS 1024
#define ALLTOALL_SIZE 1024
#define RING_SIZE (128 << 10)

static char out[MOST_RANKS * ALLTOALL_SIZE], in[sizeof(out)];
static int rank, ranks;

static void barrier(void)
{
	MPI_Barrier(MPI_COMM_WORLD);
}

static void allreduce(void)
{
	MPI_Allreduce(out, in, 8, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void alltoall(void)
{
	MPI_Alltoall(out, ALLTOALL_SIZE, MPI_BYTE, in, ALLTOALL_SIZE, MPI_BYTE, MPI_COMM_WORLD);
}

static void ring(void)
{
	MPI_Sendrecv(out, RING_SIZE, MPI_BYTE, (rank + 1) % ranks, 0, in, RING_SIZE, MPI_BYTE,
		     (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void mix(void)
{
	barrier();
	allreduce();
	alltoall();
	ring();
}

static const struct {
	const char *name;
	void (*step)(void);
} cases[] = {
	{ "barrier", barrier },	  { "allreduce", allreduce },
	{ "alltoall", alltoall }, { "ring", ring },
	{ "mix", mix },
};

static double largest(double value)
{
	MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
	return value;
}

/* Batches double until one is long enough to count; those before it warm everything up. */
static double step_microseconds(void (*step)(void))
{
	/* The first step connects. */
	step();
	for (long steps = 4;; steps *= 2) {
		double seconds;

		barrier();
		seconds = MPI_Wtime();
		for (long i = 0; i < steps; i++)
			step();
		seconds = largest(MPI_Wtime() - seconds);
		if (seconds >= CASE_SECONDS / 2)
			return seconds / (double)steps * 1e6;
	}
}

static double idle_percentage(void)
{
	clock_t start;

	mix();
	start = clock();
	sleep(IDLE_SECONDS);
	return largest(100.0 * (double)(clock() - start) / CLOCKS_PER_SEC / IDLE_SECONDS);
}

static void run_case(const char *name)
{
	bool is_idle = strcmp(name, "idle") == 0;
	size_t i = 0;
	double value;

	while (i < ARRAY_SIZE(cases) && strcmp(cases[i].name, name) != 0)
		i++;
	if ((i == ARRAY_SIZE(cases) && !is_idle) || ranks > MOST_RANKS) {
		fprintf(stderr, "crowd: cannot run '%s' on %d ranks\n", name, ranks);
		MPI_Abort(MPI_COMM_WORLD, 2);
		abort();
	}
	value = is_idle ? idle_percentage() : step_microseconds(cases[i].step);
	if (rank == 0) {
		printf("%s %.3f %s\n", name, value, is_idle ? "%" : "us");
		fflush(stdout);
	}
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	memset(out, 0, sizeof(out));
	for (int i = 1; i < argc; i++)
		run_case(argv[i]);
	return MPI_Finalize();
}
