/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A slice tells an aggregator which bytes of one window a rank touches: a header, and then the
 * strided runs as variable-length numbers.
 */
#ifndef VICQP_IO_FCOLL_SLICE_H
#define VICQP_IO_FCOLL_SLICE_H

#include "io/footprint.h"

#define LARGEST_WINDOW (UINT32_C(1) << 28)
#define NO_WINDOW UINT64_MAX

/* Offsets count from the start of the window. */
struct slice {
	uint64_t next; /* the next of this aggregator's windows that the rank touches */
	uint32_t size; /* of the data */
	uint32_t low;
	uint32_t high;
	uint32_t code_size;
	uint8_t code[];
};

/* The most that a slice can take, padding included, with @size bytes in a window of @window. */
static inline size_t slice_bound(uint64_t window, uint64_t size)
{
	return sizeof(struct slice) + min_u64(2 * window, 20 * min_u64(size, window)) + 8;
}

static inline size_t slice_size(const struct slice *slice)
{
	return sizeof(*slice) + DIV_ROUND_UP((size_t)slice->code_size, 8) * 8;
}

/* Describes @size bytes of @footprint, from @first on, in the window that starts at @origin. */
void slice_encode(struct slice *slice, const struct footprint *footprint, uint64_t first,
		  uint64_t size, int64_t origin);
/* Whether the header of a slice that came in @received bytes suits a window of @window. */
bool slice_fits(const struct slice *slice, size_t received, uint64_t window);
/* Visits the runs of a slice that fits. Stops with -EPROTO before any that belies its header. */
int slice_walk(const struct slice *slice, visit_t visit, void *context);

#endif
