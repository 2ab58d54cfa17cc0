// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Finding a byte in a layout, and going through its pieces as strided runs. */
#include <errno.h>

#include "io/layout.h"

static const struct part *part_at_position(const struct vicqp_layout *layout, uint64_t position)
{
	const struct part *part = layout->parts;

	for (size_t count = position ? layout->count : 1; count > 1; count -= count / 2) {
		if (part[count / 2].bytes_before <= position)
			part += count / 2;
	}
	return part;
}

static int64_t part_start(const struct part *part)
{
	return part->offset + (part->item ? part->item->outline.low : 0);
}

static const struct part *part_at_offset(const struct vicqp_layout *layout, int64_t offset)
{
	const struct part *part = layout->parts;

	for (size_t count = layout->count; count > 1; count -= count / 2) {
		if (part_start(&part[count / 2]) <= offset)
			part += count / 2;
	}
	return part;
}

struct place part_locate(const struct part *part, uint64_t position)
{
	struct place place = { 0, 0 };

	for (;;) {
		const uint64_t copy = position / part->size;

		position %= part->size;
		place.offset += part->offset + (int64_t)copy * part->stride;
		if (!part->item)
			return (struct place){ place.offset + (int64_t)position,
					       place.piece + copy };
		place.piece += copy * part->item->outline.pieces;
		part = part_at_position(part->item, position);
		place.piece += part->pieces_before;
		position -= part->bytes_before;
	}
}

uint64_t part_position(const struct part *part, int64_t offset)
{
	uint64_t position = 0;

	if (offset > LAYOUT_LIMIT)
		offset = LAYOUT_LIMIT;
	while (offset > part_start(part)) {
		const uint64_t distance = (uint64_t)offset - (uint64_t)part_start(part);
		uint64_t copy = 0;

		if (part->stride > 0)
			copy = min_u64(distance / (uint64_t)part->stride, part->count - 1);
		position += copy * part->size;
		if (!part->item)
			return position +
			       min_u64(distance - copy * (uint64_t)part->stride, part->size);
		offset -= part->offset + (int64_t)copy * part->stride;
		part = part_at_offset(part->item, offset);
		position += part->bytes_before;
	}
	return position;
}

static int walk_pieces(const struct part *part, int64_t at, uint64_t skip, uint64_t size,
		       visit_t visit, void *context)
{
	uint64_t count;
	int stop = 0;

	if (skip) {
		const uint64_t length = min_u64(size, part->size - skip);

		stop = visit(context, &(struct vicqp_run){ at + (int64_t)skip, length, 0, 1 });
		size -= length;
		at += part->stride;
	}
	count = size / part->size;
	if (count && !stop)
		stop = visit(context, &(struct vicqp_run){ at, part->size, part->stride, count });
	if (size % part->size && !stop)
		stop = visit(context, &(struct vicqp_run){ at + (int64_t)count * part->stride,
							   size % part->size, 0, 1 });
	return stop;
}

/* NOLINTBEGIN(misc-no-recursion): VICQP_LAYOUT_DEPTH bounds it */
static int walk_layout(const struct vicqp_layout *layout, int64_t base, uint64_t first,
		       uint64_t size, visit_t visit, void *context)
{
	const struct part *part = part_at_position(layout, first);
	int stop = 0;

	for (first -= part->bytes_before; size && !stop; part++, first = 0) {
		const uint64_t whole = part->count * part->size;
		const uint64_t some = min_u64(size, whole - first);

		if (some == whole && !part->item)
			stop = visit(context, &(struct vicqp_run){ base + part->offset, part->size,
								   part->stride, part->count });
		else
			stop = part_walk(part, base, first, some, visit, context);
		size -= some;
	}
	return stop;
}

int part_walk(const struct part *part, int64_t base, uint64_t first, uint64_t size, visit_t visit,
	      void *context)
{
	int64_t at = base + part->offset;

	if (first) {
		at += (int64_t)(first / part->size) * part->stride;
		first %= part->size;
	}
	if (!part->item)
		return walk_pieces(part, at, first, size, visit, context);
	for (;; at += part->stride, first = 0) {
		const uint64_t some = min_u64(size, part->size - first);
		const int stop = walk_layout(part->item, at, first, some, visit, context);

		size -= some;
		if (stop || !size)
			return stop;
	}
}
/* NOLINTEND(misc-no-recursion) */

EXPORT int vicqp_layout_walk(const struct vicqp_layout *layout, uint64_t first, uint64_t size,
			     int (*visit)(void *context, const struct vicqp_run *run),
			     void *context)
{
	struct part copies;
	int error;

	if (!visit)
		return -EINVAL;
	if (!size)
		return 0;
	if (first + size < first)
		return -EOVERFLOW;
	error = layout_copies(layout, first + size, &copies);
	return error ? error : part_walk(&copies, 0, first, size, visit, context);
}
