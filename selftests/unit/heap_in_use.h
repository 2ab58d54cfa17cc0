/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The bytes that this process has allocated and not freed, whichever allocator it has. */
#ifndef VICQP_SELFTESTS_HEAP_IN_USE_H
#define VICQP_SELFTESTS_HEAP_IN_USE_H

#include <malloc.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
size_t __sanitizer_get_current_allocated_bytes(void);

static inline size_t heap_in_use(void)
{
	return __sanitizer_get_current_allocated_bytes();
}
#else
static inline size_t heap_in_use(void)
{
	enum {
		SIZES = 64,
		EACH = 32
	};
	void *volatile blocks[SIZES][EACH];
	struct mallinfo2 heap;

	/* glibc counts its cache of small blocks as in use, so that is made full every time. */
	for (size_t size = 0; size < SIZES; size++) {
		for (size_t i = 0; i < EACH; i++)
			blocks[size][i] = malloc(24 + 16 * size);
	}
	for (size_t size = 0; size < SIZES; size++) {
		for (size_t i = 0; i < EACH; i++)
			free(blocks[size][i]);
	}
	heap = mallinfo2();
	return heap.uordblks + heap.hblkhd;
}
#endif

#endif
