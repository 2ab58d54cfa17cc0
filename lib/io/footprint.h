/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a checked access touches, in the file and in memory. Positions count from its first byte. */
#ifndef VICQP_IO_FOOTPRINT_H
#define VICQP_IO_FOOTPRINT_H

#include "io/access.h"
#include "io/layout.h"

/* Pieces that lie closer than this, start to start, are cheaper to sieve than to move singly. */
#define READ_STEP (UINT64_C(16) << 10)
#define WRITE_STEP (UINT64_C(32) << 10)

static inline bool sieve_pays(bool write, uint64_t span, uint64_t pieces)
{
	/* A write's locks and its read cost as much as a few pieces. */
	return write ? pieces > 4 && span / WRITE_STEP < pieces :
		       pieces > 1 && span / READ_STEP < pieces;
}

/* Of an empty access, all but @access is zero. */
struct footprint {
	const struct access *access;
	struct part copies; /* of the view's layout, from the one in which the access begins */
	int64_t base; /* where in the file that one lies */
	uint64_t skipped; /* its bytes before the access */
	int64_t start;
	int64_t end;
	uint64_t pieces;
	bool overlaps; /* only a read may; then footprint_position() means nothing */
	bool is_fine; /* it, or its view as a whole, has pieces small enough to sieve */
	bool is_contended; /* other processes of this host are writing the file too */
	char *flat; /* the data, if that is contiguous in memory */
};

int footprint_init(struct footprint *footprint, const struct access *access);

struct place footprint_locate(const struct footprint *footprint, uint64_t position);
/* How many of its bytes lie before @offset. */
uint64_t footprint_position(const struct footprint *footprint, int64_t offset);
/* Visits its @size bytes from @first on, with offsets that count from @origin in the file. */
int footprint_walk(const struct footprint *footprint, uint64_t first, uint64_t size, int64_t origin,
		   visit_t visit, void *context);

/* Where those bytes are, or are to go, in one piece: in the caller's buffer, or else at @stage. */
char *footprint_stage(const struct footprint *footprint, uint64_t first, uint64_t size,
		      char *stage);
/* After a read into that place, brings them to the caller's buffer. */
void footprint_unstage(const struct footprint *footprint, uint64_t first, uint64_t size,
		       const char *stage);

/* As access_run(). */
int footprint_run(const struct footprint *footprint, uint64_t *count);

/* The data and the pieces in one copy of @view's layout. Both are 0 if it has no gap. */
void view_grain(const struct view *view, uint64_t *bytes, uint64_t *pieces);

/* Whether @access is just bytes, and plainly valid. Small appends cannot afford a footprint. */
static inline bool access_is_plain(const struct access *access)
{
	return layout_is_bytes(access->view.layout) && layout_is_bytes(access->memory) &&
	       !access->atomic && access->buffer && access->size &&
	       !(((uint64_t)access->view.displacement | access->position | access->size) >> 60);
}

#endif
