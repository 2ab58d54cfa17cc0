// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The time that a collective call takes, in a run of them.
 *
 * usage: coll SECONDS CASE:BYTES...     e.g. coll 0.2 barrier:0 xcast:16M allreduce:8
 *
 * The other cases are allgather and alltoall, whose BYTES are for each rank.
 *
 * Prints "CASE:BYTES VALUE us" for each: the median of five batches, which take SECONDS in all.
 * The root of an xcast moves on at every call, so that no rank can run ahead of the others.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "bench/percentile.h"
#include "calls.h"

#define BATCHES 5
#define ROOM (160 << 20)

static double out[ROOM / sizeof(double)], in[ARRAY_SIZE(out)];
static int rank, ranks;

static void barrier(size_t size)
{
	job_barrier();
}

static void xcast(size_t size)
{
	static unsigned int calls;
	int root = (int)(++calls % (unsigned int)ranks);
	unsigned char *bytes = (unsigned char *)in;

	if (rank == root)
		bytes[size - 1] = (unsigned char)calls;
	if (((const unsigned char *)job_xcast(bytes, size, root))[size - 1] != (unsigned char)calls)
		errx(EXIT_FAILURE, "an xcast gave wrong data");
}

static void allreduce(size_t size)
{
	job_sum(out, in, size / sizeof(double));
	if (in[size / sizeof(double) - 1] != ranks)
		errx(EXIT_FAILURE, "an allreduce gave a wrong sum");
}

static void allgather(size_t size)
{
	job_allgather(out, in, size);
}

static void alltoall(size_t size)
{
	job_alltoall(out, in, size);
}

static const struct kind {
	const char *prefix;
	void (*step)(size_t size);
	size_t smallest;
	bool is_per_rank;
} kinds[] = {
	{ "barrier:", barrier, 0, false },
	{ "xcast:", xcast, 1, false },
	{ "allreduce:", allreduce, sizeof(double), false },
	{ "allgather:", allgather, 0, true },
	{ "alltoall:", alltoall, 0, true },
};

/* The mean over the ranks, which is the same on all. */
static double batch_seconds(const struct kind *kind, size_t size, long steps)
{
	double seconds, sum;
	uint64_t start;

	job_barrier();
	start = clock_now();
	for (long i = 0; i < steps; i++)
		kind->step(size);
	job_barrier();
	seconds = (double)(clock_now() - start) / SECOND;
	job_sum(&seconds, &sum, 1);
	return sum / ranks;
}

static double step_seconds(const struct kind *kind, size_t size, double seconds)
{
	double times[BATCHES];
	long steps = 2;

	/* The first steps connect, from every root. */
	batch_seconds(kind, size, ranks);
	while (batch_seconds(kind, size, steps) < seconds / BATCHES * 0.7)
		steps *= 2;
	for (int i = 0; i < BATCHES; i++)
		times[i] = batch_seconds(kind, size, steps);
	return median(times, BATCHES) / (double)steps;
}

static void fill(size_t size)
{
	for (size_t i = 0; i < DIV_ROUND_UP(size, sizeof(double)); i++)
		out[i] = in[i] = 1;
}

static void run_case(const char *name, double seconds)
{
	for (const struct kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		size_t size;
		char *unit;

		if (strncmp(name, kind->prefix, strlen(kind->prefix)) != 0)
			continue;
		size = strtoul(name + strlen(kind->prefix), &unit, 10);
		size <<= *unit == 'M' ? 20 : *unit == 'K' ? 10 : 0;
		if (size < kind->smallest || size > ROOM / (size_t)(kind->is_per_rank ? ranks : 1))
			break;
		fill(size * (size_t)(kind->is_per_rank ? ranks : 1));
		seconds = step_seconds(kind, size, seconds);
		if (!rank)
			dprintf(1, "%s %.3f us\n", name, seconds * 1e6);
		return;
	}
	errx(2, "cannot run '%s' on %d ranks", name, ranks);
}

int main(int argc, char **argv)
{
	job_join(&rank, &ranks);
	for (int i = 2; i < argc; i++)
		run_case(argv[i], strtod(argv[1], NULL));
	job_leave();
	return 0;
}
