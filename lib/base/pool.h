/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Objects of one size, of which a bounded number are kept for reuse. */
#ifndef VICQP_BASE_POOL_H
#define VICQP_BASE_POOL_H

#include <stdlib.h>

#include "base/compiler.h"

struct pool_spare {
	struct pool_spare *next;
};

struct pool {
	struct pool_spare *spares;
	uint32_t vacancies;
	uint32_t object_size;
};

static inline void pool_init(struct pool *pool, uint32_t object_size, uint32_t most_spares)
{
	*pool = (struct pool){ .vacancies = most_spares, .object_size = object_size };
}

static inline void *pool_get(struct pool *pool)
{
	struct pool_spare *spare = pool->spares;

	if (unlikely(!spare))
		return malloc(pool->object_size);
	pool->spares = spare->next;
	pool->vacancies++;
	return spare;
}

static inline void pool_put(struct pool *pool, void *object)
{
	struct pool_spare *spare = object;

	if (unlikely(!pool->vacancies)) {
		free(object);
		return;
	}
	spare->next = pool->spares;
	pool->spares = spare;
	pool->vacancies--;
}

static inline void pool_destroy(struct pool *pool)
{
	while (pool->spares)
		free(pool_get(pool));
}

#endif
