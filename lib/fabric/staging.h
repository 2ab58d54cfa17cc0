/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The port moves single buffers. A list of several passes through a copy: a staging. */
#ifndef VICQP_FABRIC_STAGING_H
#define VICQP_FABRIC_STAGING_H

#include <sys/uio.h>

#include "base/compiler.h"

#define VECTOR_LIMIT 16

struct staging;

struct vector {
	const struct iovec *pieces;
	size_t count;
};

enum staging_use {
	STAGE_SOURCE,
	STAGE_SOURCE_NOW, /* the program may reuse it at once, so even one piece is copied */
	STAGE_DESTINATION,
};

/* Gives -FI_EINVAL for too many pieces, and -FI_EMSGSIZE for too many bytes. */
int vector_size(struct vector vector, uint64_t *size);
/* Gives one buffer that stands for @vector. If that takes a copy, the copy joins @stagings. */
int staging_begin(struct staging **stagings, struct vector vector, enum staging_use use,
		  void **buffer);
/* Scatters the first @arrived bytes of a destination, and frees all. */
void staging_end(struct staging **stagings, uint64_t arrived);

#endif
