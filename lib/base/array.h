/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_BASE_ARRAY_H
#define VICQP_BASE_ARRAY_H

#include "base/compiler.h"

/*
 * Makes room for @count items in the heap array whose pointer is at @array, growing geometrically.
 * New items are zero. On -ENOMEM nothing changes.
 */
int array_reserve(void *array, uint32_t *capacity, uint64_t count, size_t item_size);

#define ARRAY_RESERVE(array, capacity, count) \
	array_reserve(&(array), &(capacity), count, sizeof(__typeof__(*(array))))

#endif
