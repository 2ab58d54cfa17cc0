/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Public structures that begin with their own size, so that later versions can add fields. */
#ifndef VICQP_BASE_EXTENSIBLE_H
#define VICQP_BASE_EXTENSIBLE_H

#include <errno.h>
#include <string.h>

#include "base/compiler.h"

/*
 * Fills the @size bytes of @own from @given, which may be NULL. A program built on earlier headers
 * passes a shorter structure, down to @least. One built on later headers passes a longer one, which
 * serves if the rest is unset.
 */
static inline int extensible_read(void *own, size_t size, const void *given, size_t least)
{
	const size_t *given_size = given;

	memset(own, 0, size);
	if (!given)
		return 0;
	if (*given_size < least)
		return -EINVAL;
	for (size_t i = size; i < *given_size; i++) {
		if (((const char *)given)[i])
			return -E2BIG;
	}
	memcpy(own, given, min_u64(*given_size, size));
	return 0;
}

#endif
