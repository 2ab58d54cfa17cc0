/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The packet numbers lately received on a rail, which is what an acknowledgement reports. */
#ifndef VICQP_LINK_RECEIPTS_H
#define VICQP_LINK_RECEIPTS_H

#include "link/wire.h"

struct number_range {
	uint32_t start;
	uint32_t end;
};

/* The newest range comes first; before any packet it is empty. Old ranges are forgotten. */
struct receipts {
	uint32_t count;
	struct number_range ranges[WIRE_ACK_RANGES];
};

enum receipt_order {
	RECEIPT_NEXT,
	RECEIPT_AFTER_GAP,
	RECEIPT_LATE,
	RECEIPT_REPEATED
};

enum receipt_order receipts_add_slowly(struct receipts *receipts, uint32_t start, uint32_t end);

/* Longer runs are trimmed, so that all numbers here stay comparable across the wrap. */
#define RECEIPTS_SPAN (1U << 24)

static inline void receipts_init(struct receipts *receipts, uint32_t first_number)
{
	receipts->count = 1;
	receipts->ranges[0] = (struct number_range){ first_number, first_number };
}

static inline enum receipt_order receipts_add(struct receipts *receipts, uint32_t start,
					      uint32_t end)
{
	struct number_range *newest = &receipts->ranges[0];

	if (unlikely(start != newest->end || end - newest->start > RECEIPTS_SPAN))
		return receipts_add_slowly(receipts, start, end);
	newest->end = end;
	return RECEIPT_NEXT;
}

#endif
