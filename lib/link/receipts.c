// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "link/receipts.h"

/* Replaces ranges @first up to @after by one. */
static void replace(struct receipts *receipts, uint32_t first, uint32_t after,
		    struct number_range range)
{
	uint32_t kept;

	if (first == WIRE_ACK_RANGES)
		return;
	kept = min_u32(receipts->count - after, WIRE_ACK_RANGES - first - 1);
	memmove(&receipts->ranges[first + 1], &receipts->ranges[after], kept * sizeof(range));
	receipts->ranges[first] = range;
	receipts->count = first + 1 + kept;
}

enum receipt_order receipts_add_slowly(struct receipts *receipts, uint32_t start, uint32_t end)
{
	struct number_range *ranges = receipts->ranges, merged = { start, end };
	uint32_t first = 0, after, newest_end = ranges[0].end;

	while (first < receipts->count && number_before(end, ranges[first].start))
		first++;
	if (first < receipts->count && !number_before(start, ranges[first].start) &&
	    !number_before(ranges[first].end, end))
		return RECEIPT_REPEATED;
	for (after = first; after < receipts->count && !number_before(ranges[after].end, start);
	     after++) {
		if (number_before(ranges[after].start, merged.start))
			merged.start = ranges[after].start;
		if (number_before(merged.end, ranges[after].end))
			merged.end = ranges[after].end;
	}
	replace(receipts, first, after, merged);

	while (receipts->count > 1 &&
	       ranges[0].end - ranges[receipts->count - 1].start > RECEIPTS_SPAN)
		receipts->count--;
	if (ranges[0].end - ranges[0].start > RECEIPTS_SPAN)
		ranges[0].start = ranges[0].end - RECEIPTS_SPAN / 2;

	if (start == newest_end)
		return RECEIPT_NEXT;
	return number_before(start, newest_end) ? RECEIPT_LATE : RECEIPT_AFTER_GAP;
}
