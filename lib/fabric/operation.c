// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/operation.h"

#include "fabric/staging.h"

struct operation *operation_make(struct operation_pool *pool)
{
	struct operation *operation = calloc(1, sizeof(*operation));

	if (operation) {
		operation->request.done = true;
		operation->next_made = pool->made;
		pool->made = operation;
	}
	return operation;
}

void operation_pool_destroy(struct operation_pool *pool)
{
	while (pool->made) {
		struct operation *operation = pool->made;

		pool->made = operation->next_made;
		staging_end(&operation->stagings, 0);
		free(operation);
	}
}
