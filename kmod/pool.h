/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef _VICQP_POOL_H
#define _VICQP_POOL_H

#include <linux/mm.h>

#define VICQP_POOL_PAGES 128

/* The pages that copied sends are built in, oldest first. The newest is being filled. */
struct vicqp_pool {
	struct page *page;
	u32 offset;
	u32 size;
	u32 oldest;
	u32 count;
	struct page *pages[VICQP_POOL_PAGES];
};

int vicqp_pool_advance(struct vicqp_pool *pool);
void vicqp_pool_free(struct vicqp_pool *pool);

/* Makes sure that pool->page has @size bytes, at most a page's worth, free at pool->offset. */
static inline int vicqp_pool_reserve(struct vicqp_pool *pool, u32 size)
{
	return pool->size - pool->offset >= size ? 0 : vicqp_pool_advance(pool);
}

#endif /* _VICQP_POOL_H */
