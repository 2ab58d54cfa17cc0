/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Random layouts, each beside a model of it that lists the offset of every byte. */
#ifndef VICQP_SELFTESTS_FCOLL_EXPANDED_H
#define VICQP_SELFTESTS_FCOLL_EXPANDED_H

#include <vicqp/layout.h>

#include "selftests/unit/seeds.h"

struct expanded {
	struct vicqp_layout *layout;
	int64_t *offsets;
	uint64_t size;
	int64_t lower;
	int64_t upper;
};

enum freedom {
	ASCENDING, /* from 0 on, and through its copies too */
	DISJOINT, /* the same, but each level in any order */
	ANYTHING
};

/* It has at most about @budget bytes, and may have none. */
struct expanded expanded_draw(enum freedom freedom, uint64_t budget);
/* Deals one row of pieces out to @count layouts, which share an extent and often fill it. */
void expanded_deal(struct expanded *hands, int count);
void expanded_free(struct expanded *expanded);

static inline int64_t expanded_offset(const struct expanded *expanded, uint64_t position)
{
	CHECK(expanded->size);
	return expanded->offsets[position % expanded->size] +
	       (int64_t)(position / expanded->size) * (expanded->upper - expanded->lower);
}

#endif
