// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Checking views and accesses, and going between positions in them and offsets in the file. */
#include "io/footprint.h"

#include <errno.h>

int view_check(const struct view *view, bool writable, const char **why)
{
	const struct outline outline = view->layout ? view->layout->outline : (struct outline){ 0 };

	if (view->displacement < 0 || outline.low < -view->displacement)
		*why = "the view begins before the start of the file";
	else if (view->displacement >= LAYOUT_LIMIT - (outline.high > 0 ? outline.high : 0))
		*why = "the view reaches past offset 2^62";
	else if (outline.order == ORDER_NONE)
		*why = "the view's offsets decrease";
	else if (outline.order == ORDER_OVERLAPPING && writable)
		*why = "the view's pieces overlap, which only a read-only file allows";
	else
		return 0;
	return -EINVAL;
}

/* Finds the copies of the layout that hold @size bytes, and checks that they are in reach. */
static int find_copies(struct footprint *footprint, const struct view *view, uint64_t position,
		       uint64_t size)
{
	const uint64_t unit = vicqp_layout_size(view->layout);
	const int64_t extent = vicqp_layout_extent(view->layout);
	struct outline outline;
	int error;

	if (!unit || (position >= unit && extent <= 0))
		return -EINVAL;
	if (size >= LAYOUT_LIMIT ||
	    __builtin_mul_overflow(position / unit, extent, &footprint->base) ||
	    __builtin_add_overflow(footprint->base, view->displacement, &footprint->base) ||
	    footprint->base >= LAYOUT_LIMIT)
		return -EOVERFLOW;
	footprint->skipped = position % unit;
	error = layout_copies(view->layout, footprint->skipped + size, &footprint->copies);
	if (error)
		return error;
	outline = part_outline(&footprint->copies);
	if (outline.order == ORDER_NONE || view->displacement < 0 ||
	    footprint->base + outline.low < 0)
		return -EINVAL;
	footprint->overlaps = outline.order == ORDER_OVERLAPPING;
	return footprint->base + outline.high >= LAYOUT_LIMIT ? -EOVERFLOW : 0;
}

bool view_repeats(const struct view *view)
{
	struct footprint footprint;

	return !find_copies(&footprint, view, 0, vicqp_layout_size(view->layout) + 1) &&
	       !footprint.overlaps;
}

int view_offset(const struct view *view, uint64_t position, int64_t *offset)
{
	struct footprint footprint;
	int error;

	if (!vicqp_layout_size(view->layout)) {
		*offset = view->displacement;
		return 0;
	}
	error = find_copies(&footprint, view, position, 1);
	if (!error)
		*offset = footprint_locate(&footprint, 0).offset;
	return error;
}

uint64_t view_position(const struct view *view, int64_t offset)
{
	const struct vicqp_layout *layout = view->layout;
	struct part copies;

	if (offset <= view->displacement && !layout)
		return 0;
	if (!layout)
		return (uint64_t)(offset - view->displacement);
	if (!layout->size)
		return 0;
	copies = (struct part){ .stride = layout->extent,
				.count = LAYOUT_LIMIT / layout->size,
				.size = layout->size,
				.item = layout };
	return part_position(&copies, offset - view->displacement);
}

void view_grain(const struct view *view, uint64_t *bytes, uint64_t *pieces)
{
	const struct vicqp_layout *layout = view->layout;
	const bool has_gaps =
		layout && layout->size &&
		(layout->outline.pieces > 1 || layout->extent != (int64_t)layout->size);

	*bytes = has_gaps ? layout->size : 0;
	*pieces = has_gaps ? layout->outline.pieces : 0;
}

static int find_memory(struct footprint *footprint, const struct access *access)
{
	struct part copies;
	int error;

	if (!access->buffer && !access->memory)
		return -EINVAL;
	error = layout_copies(access->memory, access->size, &copies);
	if (!error && !copies.item && copies.count == 1)
		footprint->flat = (char *)((uintptr_t)access->buffer + (uintptr_t)copies.offset);
	return error;
}

int footprint_init(struct footprint *footprint, const struct access *access)
{
	struct place first, last;
	uint64_t bytes, pieces;
	int error;

	*footprint = (struct footprint){ .access = access };
	if (!access->size)
		return 0;
	error = find_copies(footprint, &access->view, access->position, access->size);
	if (!error)
		error = access->write && footprint->overlaps ? -EINVAL :
							       find_memory(footprint, access);
	if (error)
		return error;
	first = footprint_locate(footprint, 0);
	last = footprint_locate(footprint, access->size - 1);
	footprint->start = first.offset;
	footprint->end = footprint->overlaps ?
				 footprint->base + part_outline(&footprint->copies).high :
				 last.offset + 1;
	footprint->pieces = last.piece - first.piece + 1;
	if ((uint64_t)(footprint->end - footprint->start) == access->size && !footprint->overlaps)
		footprint->pieces = 1;
	view_grain(&access->view, &bytes, &pieces);
	footprint->is_fine =
		bytes / WRITE_STEP < pieces ||
		(footprint->pieces > 2 && access->size / WRITE_STEP < footprint->pieces);
	return 0;
}

int access_check(const struct access *access)
{
	struct footprint footprint;

	return access_is_plain(access) ? 0 : footprint_init(&footprint, access);
}

struct place footprint_locate(const struct footprint *footprint, uint64_t position)
{
	struct place place = part_locate(&footprint->copies, footprint->skipped + position);

	place.offset += footprint->base;
	return place;
}

uint64_t footprint_position(const struct footprint *footprint, int64_t offset)
{
	if (offset <= footprint->start)
		return 0;
	if (offset >= footprint->end)
		return footprint->access->size;
	return part_position(&footprint->copies, offset - footprint->base) - footprint->skipped;
}

int footprint_walk(const struct footprint *footprint, uint64_t first, uint64_t size, int64_t origin,
		   visit_t visit, void *context)
{
	if (!size)
		return 0;
	return part_walk(&footprint->copies, footprint->base - origin, footprint->skipped + first,
			 size, visit, context);
}

char *footprint_stage(const struct footprint *footprint, uint64_t first, uint64_t size, char *stage)
{
	const struct access *access = footprint->access;

	if (footprint->flat)
		return footprint->flat + first;
	if (access->write)
		vicqp_layout_pack(access->memory, access->buffer, first, size, stage);
	return stage;
}

void footprint_unstage(const struct footprint *footprint, uint64_t first, uint64_t size,
		       const char *stage)
{
	const struct access *access = footprint->access;

	if (!footprint->flat && !access->write)
		vicqp_layout_unpack(access->memory, access->buffer, first, size, stage);
}
