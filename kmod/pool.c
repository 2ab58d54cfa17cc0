// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A fresh page costs a trip to the allocator, a cgroup charge and, with init_on_alloc, a memset as
 * dear as the copy that follows. So pages are used again once their skbs have gone.
 */
#include "pool.h"

static struct page *allocate(void)
{
	const gfp_t opportunistic = (GFP_KERNEL_ACCOUNT & ~__GFP_DIRECT_RECLAIM) | __GFP_COMP |
				    __GFP_NOWARN | __GFP_NORETRY;

	return alloc_pages(opportunistic, get_order(SZ_32K)) ?: alloc_page(GFP_KERNEL_ACCOUNT);
}

static struct page *take_oldest(struct vicqp_pool *pool)
{
	pool->count--;
	return pool->pages[pool->oldest++ % VICQP_POOL_PAGES];
}

int vicqp_pool_advance(struct vicqp_pool *pool)
{
	struct page *page;

	if (pool->count && page_ref_count(pool->pages[pool->oldest % VICQP_POOL_PAGES]) == 1) {
		page = take_oldest(pool);
	} else {
		page = allocate();
		if (!page)
			return -ENOMEM;
		if (pool->count == VICQP_POOL_PAGES)
			put_page(take_oldest(pool));
	}
	pool->pages[(pool->oldest + pool->count++) % VICQP_POOL_PAGES] = page;
	pool->page = page;
	pool->offset = 0;
	pool->size = page_size(page);
	return 0;
}

void vicqp_pool_free(struct vicqp_pool *pool)
{
	while (pool->count)
		put_page(take_oldest(pool));
}
