/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The operations of reductions, on arrays of each type of number. */
#ifndef VICQP_COLL_ARITHMETIC_H
#define VICQP_COLL_ARITHMETIC_H

#include <vicqp/coll.h>

#include "base/compiler.h"

struct arithmetic {
	size_t width;
	/* Each element of @left becomes itself combined with that of @right. */
	void (*combine)(void *restrict left, const void *restrict right, size_t count);
	void (*set_identity)(void *array, size_t count);
};

/* Gives NULL if there is no such type, or it lacks the operation. */
const struct arithmetic *arithmetic_find(enum vicqp_number type, enum vicqp_operation operation);

#endif
