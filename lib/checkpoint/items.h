/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a rank saves and restores: regions as they are, and all else packed into buffers. */
#ifndef VICQP_CHECKPOINT_ITEMS_H
#define VICQP_CHECKPOINT_ITEMS_H

#include <vicqp/dss.h>

#include "checkpoint/index.h"

#define LIBRARY_PREFIX "vicqp."

/* The program's calls may send, so they are made while the job runs; the library's, once quiet. */
enum stage {
	STAGE_RUNNING,
	STAGE_QUIET,
};

struct item {
	char name[NAME_SIZE];
	void *base; /* of a region, or the context of the two calls */
	size_t size;
	int (*save)(void *context, struct vicqp_dss *into);
	int (*restore)(void *context, struct vicqp_dss *from);
	enum stage stage;
};

struct items {
	struct item *list; /* in the order of their names */
	uint32_t count;
	uint32_t capacity;
};

static inline enum item_kind item_kind(const struct item *item)
{
	return item->save ? ITEM_PACKED : ITEM_REGION;
}

/* Adds those of the library: the job's messages and file pointers. */
int items_init(struct items *items, struct vicqp_comm *world);

#endif
