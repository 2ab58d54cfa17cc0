/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A posted send, receive or peek, from its call until its completion has been read. */
#ifndef VICQP_FABRIC_OPERATION_H
#define VICQP_FABRIC_OPERATION_H

#include <stdlib.h>

#include "msg/request.h"

struct operation {
	struct request request;
	void *context;
	/* Those of its completion, with FI_COMPLETION if success is to be reported. */
	uint64_t flags;
	struct operation *next_spare;
	struct operation *next_made;
};

/* An endpoint's operations, guarded by its port's lock. They are freed only with the endpoint. */
struct operation_pool {
	struct operation *spare;
	struct operation *made;
};

static inline struct operation *operation_get(struct operation_pool *pool)
{
	struct operation *operation = pool->spare;

	if (likely(operation)) {
		pool->spare = operation->next_spare;
		return operation;
	}
	operation = calloc(1, sizeof(*operation));
	if (operation) {
		operation->next_made = pool->made;
		pool->made = operation;
	}
	return operation;
}

static inline void operation_put(struct operation_pool *pool, struct operation *operation)
{
	operation->next_spare = pool->spare;
	pool->spare = operation;
}

static inline void operation_pool_destroy(struct operation_pool *pool)
{
	while (pool->made) {
		struct operation *operation = pool->made;

		pool->made = operation->next_made;
		free(operation);
	}
}

#endif
