/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Stands between the library and the allocator. */
#ifndef VICQP_SELFTESTS_DSS_HEAP_H
#define VICQP_SELFTESTS_DSS_HEAP_H

#include <stddef.h>

struct heap {
	size_t calls;
	size_t requested; /* bytes, freed since or not */
	size_t failing_call; /* counted from 1; 0 for none */
};

extern struct heap heap;

#endif
