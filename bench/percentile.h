/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_BENCH_PERCENTILE_H
#define VICQP_BENCH_PERCENTILE_H

#include <stdlib.h>

static inline int compare_doubles(const void *first, const void *second)
{
	const double a = *(const double *)first, b = *(const double *)second;

	return (a > b) - (a < b);
}

/* Both sort the @samples. */
static inline double percentile(double *samples, int count, int percent)
{
	qsort(samples, count, sizeof(*samples), compare_doubles);
	return samples[count * percent / 100];
}

static inline double median(double *samples, int count)
{
	return percentile(samples, count, 50);
}

#endif
