/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_LINK_TRANSFER_H
#define VICQP_LINK_TRANSFER_H

#include "base/list.h"

/* The memory that bytes @start to @end of a stream come from, or go to. */
struct transfer {
	struct list node;
	uint64_t start;
	uint64_t end;
	uint8_t *bytes;
};

static inline void transfer_append(struct list *transfers, uint64_t *stream_end,
				   struct transfer *transfer, void *bytes, uint64_t size)
{
	transfer->bytes = bytes;
	transfer->start = *stream_end;
	*stream_end += size;
	transfer->end = *stream_end;
	list_append(transfers, &transfer->node);
}

#endif
