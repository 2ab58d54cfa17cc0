/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The cost of an operation, for benchmarks whose steps time themselves. */
#ifndef VICQP_BENCH_BATCHES_H
#define VICQP_BENCH_BATCHES_H

#include "base/clock.h"
#include "bench/percentile.h"

#define BATCHES 5
#define BATCH_TIME (40 * MILLISECOND)

struct work {
	uint64_t time;
	uint64_t operations;
};

static inline double batch_cost(struct work (*step)(void))
{
	const uint64_t end = clock_now() + BATCH_TIME;
	struct work total = { 0 };

	do {
		const struct work work = step();

		total.time += work.time;
		total.operations += work.operations;
	} while (clock_now() < end);
	return (double)total.time / (double)total.operations;
}

/* In nanoseconds. One more batch comes first, to warm up. */
static inline double median_cost(struct work (*step)(void))
{
	double costs[BATCHES];

	batch_cost(step);
	for (int i = 0; i < BATCHES; i++)
		costs[i] = batch_cost(step);
	return median(costs, BATCHES);
}

#endif
