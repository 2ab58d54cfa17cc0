/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which bytes of a window have been supplied: one bit for each, so overlaps cannot hide a gap. */
#ifndef VICQP_IO_FCOLL_COVER_H
#define VICQP_IO_FCOLL_COVER_H

#include "io/layout.h"

static inline size_t cover_size(uint64_t window)
{
	return (window / 64 + 2) * sizeof(uint64_t);
}

/* All that is marked afterwards must lie in [@low, @high). */
void cover_clear(uint64_t *bits, uint64_t low, uint64_t high);
/* A visitor, whose context is the bits. */
int cover_mark(void *bits, const struct vicqp_run *run);
/* The number of unbroken stretches of supplied bytes. */
uint64_t cover_count(const uint64_t *bits, uint64_t low, uint64_t high);
/* The first byte from @from on that is @supplied, or is not; @high if there is none before that. */
uint64_t cover_find(const uint64_t *bits, uint64_t from, uint64_t high, bool supplied);

#endif
