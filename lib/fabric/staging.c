// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/staging.h"

#include <rdma/fi_errno.h>
#include <stdlib.h>
#include <string.h>

struct staging {
	struct staging *next;
	size_t count; /* 0 for a source */
	struct iovec destination[VECTOR_LIMIT];
	uint8_t bytes[];
};

int vector_size(struct vector vector, uint64_t *size)
{
	uint64_t total = 0;

	if (vector.count > VECTOR_LIMIT)
		return -FI_EINVAL;
	for (size_t i = 0; i < vector.count; i++) {
		if (vector.pieces[i].iov_len > INT64_MAX - total)
			return -FI_EMSGSIZE;
		total += vector.pieces[i].iov_len;
	}
	*size = total;
	return 0;
}

static void gather(uint8_t *to, struct vector vector)
{
	for (size_t i = 0; i < vector.count; i++) {
		if (vector.pieces[i].iov_len)
			to = mempcpy(to, vector.pieces[i].iov_base, vector.pieces[i].iov_len);
	}
}

int staging_begin(struct staging **stagings, struct vector vector, enum staging_use use,
		  void **buffer)
{
	struct staging *staging;
	uint64_t size;
	int error;

	if (!vector.count || (vector.count == 1 && use != STAGE_SOURCE_NOW)) {
		*buffer = vector.count ? vector.pieces->iov_base : NULL;
		return 0;
	}
	error = vector_size(vector, &size);
	if (error)
		return error;
	staging = malloc(sizeof(*staging) + size);
	if (!staging)
		return -FI_ENOMEM;
	if (use == STAGE_DESTINATION) {
		staging->count = vector.count;
		memcpy(staging->destination, vector.pieces, vector.count * sizeof(*vector.pieces));
	} else {
		staging->count = 0;
		gather(staging->bytes, vector);
	}
	staging->next = *stagings;
	*stagings = staging;
	*buffer = staging->bytes;
	return 0;
}

static void scatter(const struct staging *staging, uint64_t arrived)
{
	uint64_t done = 0;

	for (size_t i = 0; i < staging->count; i++) {
		uint64_t size = min_u64(staging->destination[i].iov_len, arrived - done);

		if (size)
			memcpy(staging->destination[i].iov_base, staging->bytes + done, size);
		done += size;
	}
}

void staging_end(struct staging **stagings, uint64_t arrived)
{
	while (*stagings) {
		struct staging *staging = *stagings;

		*stagings = staging->next;
		scatter(staging, arrived);
		free(staging);
	}
}
