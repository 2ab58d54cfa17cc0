/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The inside of a layout: a tree of strided parts, which is searched and walked, never expanded. */
#ifndef VICQP_IO_LAYOUT_H
#define VICQP_IO_LAYOUT_H

#include <stdatomic.h>
#include <vicqp/layout.h>

#include "base/compiler.h"

/* Sizes and offsets stay below this, so that the sum of two cannot overflow. */
#define LAYOUT_LIMIT (INT64_C(1) << 62)

enum order {
	ORDER_ASCENDING,
	ORDER_OVERLAPPING, /* no piece starts before the previous one */
	ORDER_NONE
};

/* @count copies, @stride apart, of @item or, if that is NULL, of a piece. Neither size is 0. */
struct part {
	int64_t offset;
	int64_t stride;
	uint64_t count;
	uint64_t size; /* of one copy's data */
	const struct vicqp_layout *item;
	uint64_t bytes_before; /* in the earlier parts of its layout */
	uint64_t pieces_before;
};

/* Where some data lies. */
struct outline {
	int64_t low; /* if there is any order, the first piece starts here */
	int64_t high;
	int64_t last; /* where the last piece starts */
	uint64_t pieces;
	enum order order;
};

struct vicqp_layout {
	atomic_size_t references;
	uint64_t size;
	int64_t lower; /* the bounds, which the data need not keep to */
	int64_t extent;
	struct outline outline;
	unsigned int depth;
	size_t count;
	struct part parts[];
};

/* Whether the copies of @layout are every byte from 0 on, as those of NULL are. */
static inline bool layout_is_bytes(const struct vicqp_layout *layout)
{
	return !layout || (layout->outline.pieces == 1 && !layout->outline.low &&
			   layout->extent == (int64_t)layout->size);
}

typedef int (*visit_t)(void *context, const struct vicqp_run *run);

/* The copies of @layout, which may be NULL, that hold its first @size bytes. @size is not 0. */
int layout_copies(const struct vicqp_layout *layout, uint64_t size, struct part *copies);
struct outline part_outline(const struct part *part);

/* Where a byte of data lies, and in which piece. */
struct place {
	int64_t offset;
	uint64_t piece;
};

struct place part_locate(const struct part *part, uint64_t position);
/* How many bytes of an ascending @part lie before @offset. */
uint64_t part_position(const struct part *part, int64_t offset);
/* As vicqp_layout_walk(), with @base added to each offset. @size is not 0. */
int part_walk(const struct part *part, int64_t base, uint64_t first, uint64_t size, visit_t visit,
	      void *context);

/* Visitors that copy between the pieces, at their offsets from @base, and @packed, which moves. */
struct copier {
	uintptr_t base;
	char *packed;
	/* Optional: where a gather's data ends. It may then read COPIER_SLACK bytes past a piece.
	 */
	char *end;
};

#define COPIER_SLACK 96

int copier_gather(void *context, const struct vicqp_run *run);
int copier_scatter(void *copier, const struct vicqp_run *run);

#endif
