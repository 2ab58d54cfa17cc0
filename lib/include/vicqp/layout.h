/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Layouts say where the bytes of some data lie, in memory or in a file. Like an MPI datatype, a
 * layout has a size, which counts its data, and an extent, at which its copies follow one another.
 * Its data is numbered from 0 in the order of its parts, and on through the following copies.
 *
 * A layout never changes, so threads may share it. Whatever uses one keeps its own reference: the
 * caller may free an item as soon as the call that took it returns. A NULL @item is one byte.
 *
 * The calls that make a layout give -EINVAL, -ENOMEM, -EOVERFLOW if a size or an offset reaches
 * 2^62, and -E2BIG if it would still nest deeper than VICQP_LAYOUT_DEPTH once simplified.
 */
#ifndef VICQP_LAYOUT_H
#define VICQP_LAYOUT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define VICQP_LAYOUT_DEPTH 64

struct vicqp_layout;

/* @repeats copies of @item, one extent apart, from byte @offset on. */
struct vicqp_layout_part {
	int64_t offset;
	uint64_t repeats;
	const struct vicqp_layout *item;
};

/* Along one dimension of @size items, the @count from @start on. */
struct vicqp_layout_dimension {
	uint64_t size;
	uint64_t start;
	uint64_t count;
};

/* @count pieces of @length bytes, @stride bytes apart. Neither @count nor @length is 0. */
struct vicqp_run {
	int64_t offset;
	uint64_t length;
	int64_t stride;
	uint64_t count;
};

/* For these four the extent reaches from the lowest bound of an item to the highest. */
int vicqp_layout_bytes(uint64_t size, struct vicqp_layout **layout);
/* @count copies of @item, @stride bytes apart. */
int vicqp_layout_stride(uint64_t count, int64_t stride, const struct vicqp_layout *item,
			struct vicqp_layout **layout);
int vicqp_layout_list(size_t count, const struct vicqp_layout_part *parts,
		      struct vicqp_layout **layout);
/* A list with one item throughout. @offsets are in bytes. If @repeats is NULL, each is 1. */
int vicqp_layout_index(size_t count, const int64_t *offsets, const uint64_t *repeats,
		       const struct vicqp_layout *item, struct vicqp_layout **layout);

/* A block of an array of @item whose last dimension varies fastest. Its extent is the array's. */
int vicqp_layout_subarray(size_t count, const struct vicqp_layout_dimension *dimensions,
			  const struct vicqp_layout *item, struct vicqp_layout **layout);
/* The data of @item, where it was, with the bounds 0 and @extent. */
int vicqp_layout_resize(const struct vicqp_layout *item, int64_t extent,
			struct vicqp_layout **layout);

/* Takes another reference to @layout, which may be NULL, and returns it. */
struct vicqp_layout *vicqp_layout_hold(const struct vicqp_layout *layout);
/* Drops a reference, if *@layout is not NULL, and sets it to NULL. */
void vicqp_layout_free(struct vicqp_layout **layout);

/* Both are 1 for NULL. */
uint64_t vicqp_layout_size(const struct vicqp_layout *layout);
int64_t vicqp_layout_extent(const struct vicqp_layout *layout);

/*
 * These copy @size bytes of data, from byte @first on, between @packed and the copies of @layout
 * that begin at @buffer. @buffer may be NULL if the offsets are addresses. They give -EINVAL if
 * the layout has no data to give, and -EOVERFLOW.
 */
int vicqp_layout_pack(const struct vicqp_layout *layout, const void *buffer, uint64_t first,
		      uint64_t size, void *packed);
int vicqp_layout_unpack(const struct vicqp_layout *layout, void *buffer, uint64_t first,
			uint64_t size, const void *packed);
/* Shows the same data to @visit, in order, until that returns other than 0. Returns that value. */
int vicqp_layout_walk(const struct vicqp_layout *layout, uint64_t first, uint64_t size,
		      int (*visit)(void *context, const struct vicqp_run *run), void *context);

#ifdef __cplusplus
}
#endif

#endif
