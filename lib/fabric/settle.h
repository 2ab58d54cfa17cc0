/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The slow way from the port to a completion queue. A plain message goes straight there. An
 * operation that is counted, has stagings or parts, or is a part, is settled on the way, by the
 * next read of a queue or counter. All these calls are made under the port's lock.
 */
#ifndef VICQP_FABRIC_SETTLE_H
#define VICQP_FABRIC_SETTLE_H

#include "fabric/endpoint.h"
#include "fabric/staging.h"

static inline void settle_later(struct endpoint *endpoint, struct operation *operation)
{
	operation->request.done_queue = &endpoint->settling;
	endpoint->has_chores = true;
}

/*
 * Starts a part of @whole, or with NULL, of nothing. With no @flags it has no completion, and its
 * error becomes the whole's. NULL if out of memory.
 */
struct operation *settle_start_part(struct endpoint *endpoint, struct operation *whole,
				    uint64_t flags);
/* As staging_begin(), for the life of @operation. */
int settle_stage(struct endpoint *endpoint, struct operation *operation, struct vector vector,
		 enum staging_use use, void **buffer);
/* Gives back an operation that will not be posted after all. Returns @error. */
int settle_abandon(struct endpoint *endpoint, struct operation *operation, int error);

/* Settles an operation that the port does not have. */
void settle(struct endpoint *endpoint, struct operation *operation);
void settle_all(struct endpoint *endpoint);
/* Wakes threads that may wait for an entry or a count that the port knows nothing of. */
void settle_announce(struct endpoint *endpoint);

#endif
