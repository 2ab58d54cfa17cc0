// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "io/fcoll/cover.h"

#include <string.h>

#define LONGEST_STENCIL 256

void cover_clear(uint64_t *bits, uint64_t low, uint64_t high)
{
	memset(bits + low / 64, 0, (high / 64 - low / 64 + 2) * sizeof(*bits));
}

static inline void mark_piece(uint64_t *bits, uint64_t start, uint64_t length)
{
	const uint64_t last = start + length - 1;
	const uint64_t head = UINT64_MAX << start % 64, tail = UINT64_MAX >> (63 - last % 64);
	const uint64_t words = last / 64 - start / 64;

	bits += start / 64;
	bits[0] |= words ? head : head & tail;
	bits[words] |= words ? tail : 0;
	if (words > 1)
		memset(bits + 1, 0xff, (words - 1) * sizeof(*bits));
}

/* 64 pieces advance by whole words, so one stencil of them serves for each of @times repeats. */
static void mark_by_stencil(uint64_t *bits, const struct vicqp_run *run, uint64_t times)
{
	const uint64_t stride = (uint64_t)run->stride, shift = (uint64_t)run->offset % 64;
	const uint64_t words = DIV_ROUND_UP(shift + 63 * stride + run->length, 64);
	uint64_t stencil[LONGEST_STENCIL + 1];

	memset(stencil, 0, words * sizeof(*stencil));
	for (uint64_t i = 0; i < 64; i++)
		mark_piece(stencil, shift + i * stride, run->length);
	for (bits += run->offset / 64; times; times--, bits += stride) {
		for (uint64_t i = 0; i < words; i++)
			bits[i] |= stencil[i];
	}
}

int cover_mark(void *bits, const struct vicqp_run *run)
{
	const uint64_t length = run->length, stride = (uint64_t)run->stride;
	uint64_t done = 0;

	if (run->count >= 128 && stride <= LONGEST_STENCIL) {
		mark_by_stencil(bits, run, run->count / 64);
		done = run->count / 64 * 64;
	}
	for (; done < run->count; done++)
		mark_piece(bits, (uint64_t)run->offset + done * stride, length);
	return 0;
}

uint64_t cover_count(const uint64_t *bits, uint64_t low, uint64_t high)
{
	uint64_t count = 0, carry = 0;

	for (uint64_t word = low / 64; word <= high / 64; word++) {
		const uint64_t starts = bits[word] & ~(bits[word] << 1 | carry);

		if (starts)
			count += (uint64_t)__builtin_popcountll(starts);
		carry = bits[word] >> 63;
	}
	return count;
}

uint64_t cover_find(const uint64_t *bits, uint64_t from, uint64_t high, bool supplied)
{
	for (; from < high; from = (from / 64 + 1) * 64) {
		const uint64_t word = (supplied ? bits[from / 64] : ~bits[from / 64]) >> from % 64;

		if (word)
			return min_u64(from + (uint64_t)__builtin_ctzll(word), high);
	}
	return high;
}
