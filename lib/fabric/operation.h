/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A posted send, receive, peek or remote access, from its call until its completion is read. */
#ifndef VICQP_FABRIC_OPERATION_H
#define VICQP_FABRIC_OPERATION_H

#include <stdlib.h>

#include "msg/request.h"

struct staging;

struct operation {
	struct request request; /* done, unless the port has it */
	void *context;
	/* Those of its completion, with FI_COMPLETION if success is to be reported. */
	uint64_t flags;
	struct operation *next_spare;
	struct operation *next_made;
	/* Of a send that awaits its acknowledgement. */
	uint64_t mark;
	uint32_t waits_since;

	/* The rest is zero, except in an operation that will be settled. */
	struct staging *stagings;
	struct operation *whole; /* which waits for this one */
	uint32_t parts; /* that this one waits for */
	int part_error;
	bool wants_receipt; /* a send that is complete only once its peer has it */
};

/* An endpoint's operations, guarded by its port's lock. They are freed only with the endpoint. */
struct operation_pool {
	struct operation *spare;
	struct operation *made;
};

COLD struct operation *operation_make(struct operation_pool *pool);
void operation_pool_destroy(struct operation_pool *pool);

static inline struct operation *operation_get(struct operation_pool *pool)
{
	struct operation *operation = pool->spare;

	if (unlikely(!operation))
		return operation_make(pool);
	pool->spare = operation->next_spare;
	return operation;
}

static inline void operation_put(struct operation_pool *pool, struct operation *operation)
{
	operation->next_spare = pool->spare;
	pool->spare = operation;
}

#endif
