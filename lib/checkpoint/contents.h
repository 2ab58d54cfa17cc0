/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Every item's bytes in one version, and the calls that pack and unpack them. */
#ifndef VICQP_CHECKPOINT_CONTENTS_H
#define VICQP_CHECKPOINT_CONTENTS_H

#include "checkpoint/fault.h"
#include "checkpoint/items.h"

/* In the order of the items. */
struct contents {
	uint8_t **bytes;
	uint64_t *sizes;
	void **owned; /* the packed ones' */
	uint32_t count;
};

/* Points at the regions, and leaves the rest empty. It must be destroyed even after an error. */
int contents_init(struct contents *contents, const struct items *items);
void contents_destroy(struct contents *contents);

/* These call every item of @stage, even after a fault, since the calls may be collective. */
void contents_pack(struct contents *contents, const struct items *items, enum stage stage,
		   struct fault *fault);
void contents_unpack(const struct contents *contents, const struct items *items, enum stage stage,
		     struct fault *fault);

#endif
