// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Making layouts. Each is simplified as it is built, so that a regular list becomes a stride. */
#include "io/layout.h"

#include <errno.h>
#include <stdlib.h>

static const struct vicqp_layout *or_byte(const struct vicqp_layout *layout)
{
	static const struct vicqp_layout byte = { .size = 1, .extent = 1 };

	return layout ? layout : &byte;
}

/* Gives @base + @count * @step; or, past the limit, sets @error and gives 0. */
static int64_t advance(int64_t base, uint64_t count, int64_t step, int *error)
{
	int64_t sum;

	if (!__builtin_mul_overflow(count, step, &sum) && sum > -LAYOUT_LIMIT &&
	    sum < LAYOUT_LIMIT && !__builtin_add_overflow(sum, base, &sum) && sum > -LAYOUT_LIMIT &&
	    sum < LAYOUT_LIMIT)
		return sum;
	*error = -EOVERFLOW;
	return 0;
}

static int64_t lesser(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static int64_t greater(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

static enum order worse(enum order a, enum order b)
{
	return a > b ? a : b;
}

static enum order order_after(const struct outline *earlier, int64_t start)
{
	if (start >= earlier->high)
		return ORDER_ASCENDING;
	return start >= earlier->last ? ORDER_OVERLAPPING : ORDER_NONE;
}

struct outline part_outline(const struct part *part)
{
	struct outline outline = { .high = (int64_t)part->size, .pieces = 1 };
	const int64_t reach = (int64_t)(part->count - 1) * part->stride;

	if (part->item)
		outline = part->item->outline;
	if (part->count > 1)
		outline.order =
			worse(outline.order, order_after(&outline, outline.low + part->stride));
	outline.low += part->offset + lesser(reach, 0);
	outline.high += part->offset + greater(reach, 0);
	outline.last += part->offset + reach;
	outline.pieces *= part->count;
	return outline;
}

static bool continues(const struct part *part, int64_t offset)
{
	int64_t distance;

	return !__builtin_mul_overflow(part->count, part->stride, &distance) &&
	       offset - part->offset == distance;
}

/* The simplest part for @count copies of @item, which has data. */
static int repeat(int64_t offset, uint64_t count, int64_t stride, const struct vicqp_layout *item,
		  struct part *part)
{
	int error = 0;
	const int64_t last = advance(offset, count - 1, stride, &error);

	*part = (struct part){ offset, stride, count, vicqp_layout_size(item), item, 0, 0 };
	advance(0, count, (int64_t)part->size, &error);
	advance(lesser(offset, last), 1, item ? item->outline.low : 0, &error);
	advance(greater(offset, last), 1, item ? item->outline.high : 1, &error);
	while (!error && part->item && part->item->count == 1) {
		const struct part *inner = part->item->parts;

		if (part->count > 1 && inner->count > 1 &&
		    !continues(inner, inner->offset + part->stride))
			break;
		part->offset = advance(part->offset, 1, inner->offset, &error);
		part->stride = inner->count > 1 ? inner->stride : part->stride;
		part->count *= inner->count;
		part->size = inner->size;
		part->item = inner->item;
	}
	if (!part->item && part->stride == (int64_t)part->size) {
		part->size *= part->count;
		part->count = 1;
	}
	if (part->count == 1)
		part->stride = 0;
	advance(0, part->count - 1, part->stride, &error);
	return error;
}

int layout_copies(const struct vicqp_layout *layout, uint64_t size, struct part *copies)
{
	if (!vicqp_layout_size(layout))
		return -EINVAL;
	return repeat(0, (size - 1) / vicqp_layout_size(layout) + 1, vicqp_layout_extent(layout),
		      layout, copies);
}

/* After an error, all calls but builder_end() do nothing. */
struct builder {
	struct vicqp_layout *layout;
	struct part pending; /* if it has a count: it may still grow by a piece that adjoins it */
	int64_t lower;
	int64_t upper;
	bool is_bounded;
	int error;
};

static size_t size_for(size_t parts)
{
	return sizeof(struct vicqp_layout) + parts * sizeof(struct part);
}

static struct builder builder_begin(size_t most_parts)
{
	struct vicqp_layout *layout = NULL;

	if (most_parts < PTRDIFF_MAX / 2 / sizeof(struct part))
		layout = malloc(size_for(most_parts));
	if (!layout)
		return (struct builder){ .error = -ENOMEM };
	*layout = (struct vicqp_layout){ .references = 1 };
	return (struct builder){ .layout = layout };
}

/* Makes @part more copies of @previous, if it can. */
static bool prolong(struct part *previous, const struct part *part)
{
	struct part joined = *previous;
	int error = 0;

	if (previous->item != part->item || previous->size != part->size)
		return false;
	if (previous->count == 1)
		joined.stride = part->offset - previous->offset;
	if (!continues(&joined, part->offset) || (part->count > 1 && part->stride != joined.stride))
		return false;
	joined.count += part->count;
	advance(0, joined.count - 1, joined.stride, &error);
	if (!error)
		*previous = joined;
	return !error;
}

static void builder_flush(struct builder *builder)
{
	struct vicqp_layout *layout = builder->layout;

	if (builder->pending.count &&
	    (!layout->count || !prolong(&layout->parts[layout->count - 1], &builder->pending)))
		layout->parts[layout->count++] = builder->pending;
}

static void builder_bound(struct builder *builder, int64_t offset, uint64_t count, int64_t stride,
			  const struct vicqp_layout *item)
{
	int *error = &builder->error;
	const int64_t last = advance(offset, count - 1, stride, error);
	const int64_t lower = advance(lesser(offset, last), 1, item->lower, error);
	const int64_t upper = advance(greater(offset, last), 1, item->lower + item->extent, error);

	builder->lower = builder->is_bounded ? lesser(builder->lower, lower) : lower;
	builder->upper = builder->is_bounded ? greater(builder->upper, upper) : upper;
	builder->is_bounded = true;
}

static void builder_add(struct builder *builder, int64_t offset, uint64_t count, int64_t stride,
			const struct vicqp_layout *item)
{
	const struct vicqp_layout *facts = or_byte(item);
	struct part *pending = &builder->pending, part;

	if (builder->error || !count || (!facts->size && !facts->extent))
		return;
	advance(offset, 0, 0, &builder->error);
	builder_bound(builder, offset, count, stride, facts);
	builder->layout->size = (uint64_t)advance((int64_t)builder->layout->size, count,
						  (int64_t)facts->size, &builder->error);
	if (builder->error || !facts->size)
		return;
	builder->error = repeat(offset, count, stride, item, &part);
	if (builder->error)
		return;
	if (pending->count == 1 && part.count == 1 && !pending->item && !part.item &&
	    pending->offset + (int64_t)pending->size == part.offset) {
		pending->size += part.size;
	} else {
		builder_flush(builder);
		*pending = part;
	}
}

static int survey(struct vicqp_layout *layout)
{
	struct outline *all = &layout->outline;
	uint64_t bytes = 0;
	int error = 0;

	for (size_t i = 0; i < layout->count; i++) {
		struct part *part = &layout->parts[i];
		struct outline one = part_outline(part);

		part->bytes_before = bytes;
		part->pieces_before = all->pieces;
		bytes += part->count * part->size;
		layout->depth = max_u32(layout->depth, part->item ? part->item->depth + 1 : 1);
		if (i) {
			one.order = worse(worse(one.order, all->order), order_after(all, one.low));
			one.low = lesser(one.low, all->low);
			one.high = greater(one.high, all->high);
			one.pieces += all->pieces;
		}
		*all = one;
	}
	advance(all->high, 1, -all->low, &error);
	return layout->depth > VICQP_LAYOUT_DEPTH ? -E2BIG : error;
}

static int builder_end(struct builder *builder, struct vicqp_layout **result)
{
	struct vicqp_layout *layout = builder->layout, *shrunk;
	int error = result ? builder->error : -EINVAL;

	if (!error) {
		builder_flush(builder);
		error = survey(layout);
		layout->lower = builder->lower;
		layout->extent = advance(builder->upper, 1, -builder->lower, &error);
	}
	if (error) {
		free(layout);
		return error;
	}
	for (size_t i = 0; i < layout->count; i++)
		vicqp_layout_hold(layout->parts[i].item);
	shrunk = realloc(layout, size_for(layout->count));
	*result = shrunk ? shrunk : layout;
	return 0;
}

EXPORT int vicqp_layout_stride(uint64_t count, int64_t stride, const struct vicqp_layout *item,
			       struct vicqp_layout **layout)
{
	struct builder builder = builder_begin(1);

	builder_add(&builder, 0, count, stride, item);
	return builder_end(&builder, layout);
}

EXPORT int vicqp_layout_bytes(uint64_t size, struct vicqp_layout **layout)
{
	return vicqp_layout_stride(size, 1, NULL, layout);
}

EXPORT int vicqp_layout_list(size_t count, const struct vicqp_layout_part *parts,
			     struct vicqp_layout **layout)
{
	struct builder builder;

	if (count && !parts)
		return -EINVAL;
	builder = builder_begin(count);
	for (size_t i = 0; i < count && !builder.error; i++)
		builder_add(&builder, parts[i].offset, parts[i].repeats,
			    vicqp_layout_extent(parts[i].item), parts[i].item);
	return builder_end(&builder, layout);
}

EXPORT int vicqp_layout_index(size_t count, const int64_t *offsets, const uint64_t *repeats,
			      const struct vicqp_layout *item, struct vicqp_layout **layout)
{
	struct builder builder;

	if (count && !offsets)
		return -EINVAL;
	builder = builder_begin(count);
	for (size_t i = 0; i < count && !builder.error; i++)
		builder_add(&builder, offsets[i], repeats ? repeats[i] : 1,
			    vicqp_layout_extent(item), item);
	return builder_end(&builder, layout);
}

/* @count copies of @item, from the one numbered @start on, within the bounds 0 and @extent. */
static int frame(const struct vicqp_layout *item, uint64_t start, uint64_t count, int64_t extent,
		 struct vicqp_layout **layout)
{
	const int64_t step = vicqp_layout_extent(item);
	struct builder builder = builder_begin(1);

	builder_add(&builder, advance(0, start, step, &builder.error), count, step, item);
	builder.lower = 0;
	builder.upper = extent;
	return builder_end(&builder, layout);
}

EXPORT int vicqp_layout_resize(const struct vicqp_layout *item, int64_t extent,
			       struct vicqp_layout **layout)
{
	return frame(item, 0, 1, extent, layout);
}

EXPORT int vicqp_layout_subarray(size_t count, const struct vicqp_layout_dimension *dimensions,
				 const struct vicqp_layout *item, struct vicqp_layout **layout)
{
	struct vicqp_layout *block;

	if (!count || !dimensions || !layout)
		return -EINVAL;
	block = vicqp_layout_hold(item);
	while (count--) {
		const struct vicqp_layout_dimension *along = &dimensions[count];
		struct vicqp_layout *inner = block;
		int error = 0;
		int64_t extent = advance(0, along->size, vicqp_layout_extent(inner), &error);

		if (along->start > along->size || along->count > along->size - along->start)
			error = -EINVAL;
		if (!error)
			error = frame(inner, along->start, along->count, extent, &block);
		vicqp_layout_free(&inner);
		if (error)
			return error;
	}
	*layout = block;
	return 0;
}

EXPORT struct vicqp_layout *vicqp_layout_hold(const struct vicqp_layout *layout)
{
	struct vicqp_layout *held = (struct vicqp_layout *)layout;

	if (held)
		atomic_fetch_add(&held->references, 1);
	return held;
}

/* NOLINTNEXTLINE(misc-no-recursion): VICQP_LAYOUT_DEPTH bounds it */
static void drop(struct vicqp_layout *layout)
{
	if (!layout || atomic_fetch_sub(&layout->references, 1) > 1)
		return;
	for (size_t i = 0; i < layout->count; i++)
		drop((struct vicqp_layout *)layout->parts[i].item);
	free(layout);
}

EXPORT void vicqp_layout_free(struct vicqp_layout **layout)
{
	if (layout) {
		drop(*layout);
		*layout = NULL;
	}
}

EXPORT uint64_t vicqp_layout_size(const struct vicqp_layout *layout)
{
	return or_byte(layout)->size;
}

EXPORT int64_t vicqp_layout_extent(const struct vicqp_layout *layout)
{
	return or_byte(layout)->extent;
}
