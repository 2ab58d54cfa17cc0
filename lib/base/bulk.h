/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Memory that may be large, and is about to be filled. */
#ifndef VICQP_BASE_BULK_H
#define VICQP_BASE_BULK_H

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)

/* malloc(), on huge pages: a fault for each small one costs more than receiving its bytes. */
static inline void *bulk_alloc(size_t size)
{
	char *bytes = malloc(size);
	const size_t lead = -(uintptr_t)bytes % HUGE_PAGE;

	if (bytes && size >= 2 * HUGE_PAGE)
		madvise(bytes + lead, (size - lead) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
	return bytes;
}

#endif
