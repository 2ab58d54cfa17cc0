// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A run is its distance from the end of the previous one, and twice its length. If 1 is added to
 * that, the gap between its pieces and their count follow. Each number has 7 bits to a byte.
 */
#include "io/fcoll/slice.h"

#include <errno.h>
#include <string.h>

#define MORE 0x80

struct encoder {
	uint8_t *at;
	uint64_t end; /* of the previous run */
};

static uint8_t *put_number(uint8_t *at, uint64_t number)
{
	for (; number >= MORE; number >>= 7)
		*at++ = (uint8_t)(number | MORE);
	*at = (uint8_t)number;
	return at + 1;
}

static int put_run(void *context, const struct vicqp_run *run)
{
	struct encoder *encoder = context;
	uint8_t *at = put_number(encoder->at, (uint64_t)run->offset - encoder->end);

	at = put_number(at, 2 * run->length + (run->count > 1));
	if (run->count > 1)
		at = put_number(put_number(at, (uint64_t)run->stride - run->length), run->count);
	encoder->at = at;
	encoder->end =
		(uint64_t)(run->offset + (int64_t)(run->count - 1) * run->stride) + run->length;
	return 0;
}

void slice_encode(struct slice *slice, const struct footprint *footprint, uint64_t first,
		  uint64_t size, int64_t origin)
{
	struct encoder encoder = { slice->code, 0 };

	if (size)
		encoder.end = (uint64_t)(footprint_locate(footprint, first).offset - origin);
	slice->size = (uint32_t)size;
	slice->low = (uint32_t)encoder.end;
	footprint_walk(footprint, first, size, origin, put_run, &encoder);
	slice->high = (uint32_t)encoder.end;
	slice->code_size = (uint32_t)(encoder.at - slice->code);
	memset(encoder.at, 0, slice_size(slice) - sizeof(*slice) - slice->code_size);
}

bool slice_fits(const struct slice *slice, size_t received, uint64_t window)
{
	return received >= sizeof(*slice) && received == slice_size(slice) &&
	       slice->low <= slice->high && slice->high <= window &&
	       slice->size <= slice->high - slice->low;
}

/* A number that is cut off, or too long, comes out larger than any window. */
static inline uint64_t get_number(const uint8_t **at, const uint8_t *end)
{
	uint64_t number = 0;

	for (unsigned int shift = 0; *at < end && shift <= 28; shift += 7) {
		const uint8_t byte = *(*at)++;

		number |= (uint64_t)(byte & ~MORE) << shift;
		if (!(byte & MORE))
			return min_u64(number, INT32_MAX);
	}
	return INT32_MAX;
}

int slice_walk(const struct slice *slice, visit_t visit, void *context)
{
	const uint8_t *at = slice->code, *end = at + slice->code_size;
	uint64_t offset = slice->low, size = 0;

	while (at < end) {
		struct vicqp_run run = { (int64_t)(offset + get_number(&at, end)), 0, 0, 1 };
		const uint64_t word = get_number(&at, end);

		run.length = word / 2;
		if (word % 2) {
			run.stride = (int64_t)(run.length + get_number(&at, end));
			run.count = get_number(&at, end);
		}
		if (!run.length || !run.count)
			return -EPROTO;
		offset = (uint64_t)run.offset + (run.count - 1) * (uint64_t)run.stride + run.length;
		size += run.count * run.length;
		if (offset > slice->high || size > slice->size)
			return -EPROTO;
		visit(context, &run);
	}
	return size == slice->size ? 0 : -EPROTO;
}
