/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A set of integers, as sorted ranges that do not touch. An empty one holds no memory. */
#ifndef VICQP_BASE_RANGES_H
#define VICQP_BASE_RANGES_H

#include "base/compiler.h"

struct range {
	uint64_t start;
	uint64_t end;
};

struct ranges {
	struct range *items;
	uint32_t count;
	uint32_t capacity;
};

int ranges_add(struct ranges *ranges, uint64_t start, uint64_t end);
bool ranges_contain(const struct ranges *ranges, uint64_t start, uint64_t end);
bool ranges_overlap(const struct ranges *ranges, uint64_t start, uint64_t end);
void ranges_remove_below(struct ranges *ranges, uint64_t limit);
void ranges_clear(struct ranges *ranges);

/* Everything below @front, and some ranges beyond it. */
struct coverage {
	uint64_t front;
	struct ranges ahead;
};

int coverage_add_slowly(struct coverage *coverage, uint64_t start, uint64_t end);

static inline int coverage_add(struct coverage *coverage, uint64_t start, uint64_t end)
{
	if (unlikely(start != coverage->front || coverage->ahead.count))
		return coverage_add_slowly(coverage, start, end);
	coverage->front = end;
	return 0;
}

#endif
