/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Stands between the library and each call that gives it memory, a descriptor or a thread. */
#ifndef VICQP_SELFTESTS_SHORTAGE_H
#define VICQP_SELFTESTS_SHORTAGE_H

#include <stdatomic.h>
#include <stddef.h>

/* Counting from 1, @length calls are refused from @first on. */
struct shortage {
	unsigned int first, length;
	size_t smallest_malloc; /* smaller ones are not counted */
	atomic_uint calls;
	_Atomic(const char *) refused; /* the first call's name, once it has been refused */
	_Atomic(void *) caller;
};

/* Applies @shortage to all threads of this process. NULL ends it. */
void shortage_set(struct shortage *shortage);
/* The bytes that were mapped and not unmapped, in whole pages. */
size_t shortage_mapped(void);

#endif
