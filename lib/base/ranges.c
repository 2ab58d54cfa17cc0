// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/ranges.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* The index of the first range that ends at or after @value. */
static uint32_t find(const struct ranges *ranges, uint64_t value)
{
	uint32_t low = 0, high = ranges->count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (ranges->items[middle].end < value)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Slides the ranges from index @from on, so that they begin at index @to. */
static void slide(struct ranges *ranges, uint32_t from, uint32_t to)
{
	memmove(&ranges->items[to], &ranges->items[from],
		(ranges->count - from) * sizeof(*ranges->items));
	ranges->count += to - from;
}

int ranges_add(struct ranges *ranges, uint64_t start, uint64_t end)
{
	uint32_t first = find(ranges, start), after = first;

	if (start == end)
		return 0;
	for (; after < ranges->count && ranges->items[after].start <= end; after++) {
		start = min_u64(start, ranges->items[after].start);
		end = max_u64(end, ranges->items[after].end);
	}
	if (after == first && ARRAY_RESERVE(ranges->items, ranges->capacity, ranges->count + 1))
		return -ENOMEM;
	slide(ranges, after, first + 1);
	ranges->items[first] = (struct range){ start, end };
	return 0;
}

bool ranges_contain(const struct ranges *ranges, uint64_t start, uint64_t end)
{
	uint32_t at = find(ranges, end);

	return at < ranges->count && ranges->items[at].start <= start;
}

bool ranges_overlap(const struct ranges *ranges, uint64_t start, uint64_t end)
{
	uint32_t at = find(ranges, start + 1);

	return at < ranges->count && ranges->items[at].start < end;
}

void ranges_remove_below(struct ranges *ranges, uint64_t limit)
{
	uint32_t first = find(ranges, limit + 1);

	if (first == ranges->count) {
		ranges_clear(ranges);
		return;
	}
	if (first)
		slide(ranges, first, 0);
	ranges->items[0].start = max_u64(ranges->items[0].start, limit);
}

void ranges_clear(struct ranges *ranges)
{
	free(ranges->items);
	*ranges = (struct ranges){ 0 };
}

int coverage_add_slowly(struct coverage *coverage, uint64_t start, uint64_t end)
{
	struct ranges *ahead = &coverage->ahead;
	uint32_t at;

	if (start > coverage->front)
		return ranges_add(ahead, start, end);
	coverage->front = max_u64(coverage->front, end);
	at = find(ahead, coverage->front);
	if (at < ahead->count && ahead->items[at].start <= coverage->front)
		coverage->front = ahead->items[at].end;
	ranges_remove_below(ahead, coverage->front);
	return 0;
}
