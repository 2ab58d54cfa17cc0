// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "mpiio/datatype.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "mpiio/errors.h"
#include "mpiio/external32.h"

/* Layouts drop most levels, so this only spares the stack. */
#define MOST_LEVELS 4096

/* In order of precedence: the bounds of a resized part hide those of the plain ones. */
enum bounds {
	BOUNDS_NONE,
	BOUNDS_PLAIN,
	BOUNDS_RESIZED,
};

/* A type being decoded. MPI knows its bounds in memory, but not in external32. */
struct shape {
	struct vicqp_layout *layout;
	int64_t lower, upper;
	enum bounds bounds;
};

struct decoder {
	bool external;
	unsigned int level;
};

static int decode(struct decoder decoder, MPI_Datatype type, struct shape *shape);

static int64_t extent_of(const struct shape *shape)
{
	return shape->upper - shape->lower;
}

static void set_bounds(struct shape *shape, enum bounds bounds, int64_t lower, int64_t extent)
{
	shape->bounds = bounds;
	shape->lower = lower;
	shape->upper = lower + extent;
}

/* Widens @shape's bounds to hold @count of @item, @stride apart from @offset on. */
static void enclose(struct shape *shape, const struct shape *item, int64_t offset, int64_t count,
		    int64_t stride)
{
	int64_t reach = (count - 1) * stride;
	int64_t lower = offset + item->lower + (reach < 0 ? reach : 0);
	int64_t upper = offset + item->upper + (reach > 0 ? reach : 0);

	if (!count || item->bounds == BOUNDS_NONE || item->bounds < shape->bounds)
		return;
	if (item->bounds > shape->bounds)
		set_bounds(shape, item->bounds, lower, upper - lower);
	if (lower < shape->lower)
		shape->lower = lower;
	if (upper > shape->upper)
		shape->upper = upper;
}

/* Gives the layout the extent of the bounds, at which MPI repeats it. */
static int settle(struct shape *shape)
{
	struct vicqp_layout *loose = shape->layout;
	int error;

	if (vicqp_layout_extent(loose) == extent_of(shape))
		return 0;
	shape->layout = NULL;
	error = vicqp_layout_resize(loose, extent_of(shape), &shape->layout);
	vicqp_layout_free(&loose);
	return error;
}

static int repeat(int64_t count, int64_t stride, const struct shape *item, struct shape *shape)
{
	enclose(shape, item, 0, count, stride);
	return vicqp_layout_stride(count, stride, item->layout, &shape->layout);
}

static int make_vector(int64_t count, int64_t length, int64_t stride, const struct shape *item,
		       struct shape *shape)
{
	struct shape block = { 0 };
	int error = repeat(length, extent_of(item), item, &block);

	if (!error)
		error = repeat(count, stride, &block, shape);
	vicqp_layout_free(&block.layout);
	return error;
}

/* Scales @offsets by @unit, in place. Without @lengths, each is 1. */
static int make_index(int64_t count, const int64_t *lengths, int64_t *offsets, int64_t unit,
		      const struct shape *item, struct shape *shape)
{
	for (int64_t i = 0; i < count; i++) {
		offsets[i] *= unit;
		enclose(shape, item, offsets[i], lengths ? lengths[i] : 1, extent_of(item));
	}
	return vicqp_layout_index(count, offsets, (const uint64_t *)lengths, item->layout,
				  &shape->layout);
}

static int make_block_index(int64_t count, int64_t length, int64_t *offsets, int64_t unit,
			    const struct shape *item, struct shape *shape)
{
	struct shape block = { 0 };
	int error = repeat(length, extent_of(item), item, &block);

	if (!error)
		error = make_index(count, NULL, offsets, unit, &block, shape);
	vicqp_layout_free(&block.layout);
	return error;
}

/* Of the indices below @size, a process owns @length from @first on, and again every @period. */
struct axis {
	int64_t size, first, length, period;
};

/* Turns @shape into an array of what it was, of which it keeps the part that @axis owns. */
static int add_axis(struct shape *shape, struct axis axis)
{
	int64_t extent = extent_of(shape);
	int64_t left = axis.size > axis.first ? axis.size - axis.first : 0;
	int64_t periods = axis.period ? left / axis.period : 0;
	int64_t rest = left - periods * axis.period;
	struct shape item = *shape, blocks = { 0 };
	int error = make_vector(periods, axis.length, axis.period * extent, &item, &blocks);
	const struct vicqp_layout_part parts[] = {
		{ axis.first * extent, 1, blocks.layout },
		{ (axis.size - rest) * extent, min_u64(rest, axis.length), item.layout },
	};

	shape->layout = NULL;
	set_bounds(shape, BOUNDS_RESIZED, 0, axis.size * extent);
	if (!error)
		error = vicqp_layout_list(ARRAY_SIZE(parts), parts, &shape->layout);
	vicqp_layout_free(&blocks.layout);
	vicqp_layout_free(&item.layout);
	return error ?: settle(shape);
}

static int make_subarray(const int64_t *numbers, struct shape *shape)
{
	int64_t count = numbers[0];
	const int64_t *sizes = numbers + 1, *lengths = sizes + count, *starts = lengths + count;
	bool last_is_fastest = starts[count] == MPI_ORDER_C;
	int error = 0;

	for (int64_t step = 0; step < count && !error; step++) {
		int64_t i = last_is_fastest ? count - 1 - step : step;

		error = add_axis(shape, (struct axis){ sizes[i], starts[i], lengths[i], 0 });
	}
	return error;
}

static int make_darray(const int64_t *numbers, struct shape *shape)
{
	int64_t rank = numbers[1], count = numbers[2];
	const int64_t *sizes = numbers + 3, *distributions = sizes + count;
	const int64_t *lengths = distributions + count, *grid = lengths + count;
	bool last_is_fastest = grid[count] == MPI_ORDER_C;
	int error = 0;

	for (int64_t step = 0; step < count && !error; step++) {
		int64_t i = last_is_fastest ? count - 1 - step : step;
		int64_t length = lengths[i], place = rank;

		/* The grid of processes is in C's order, whatever the array's. */
		for (int64_t later = count - 1; later > i; later--)
			place /= grid[later];
		place %= grid[i];
		if (distributions[i] == MPI_DISTRIBUTE_NONE || length == MPI_DISTRIBUTE_DFLT_DARG)
			length = distributions[i] == MPI_DISTRIBUTE_CYCLIC ?
					 1 :
					 DIV_ROUND_UP(sizes[i], grid[i]);
		error = add_axis(
			shape, (struct axis){ sizes[i], place * length, length, grid[i] * length });
	}
	return error;
}

/* For the constructors that take one type. */
static int construct(int combiner, int64_t *numbers, const struct shape *item, struct shape *shape)
{
	int64_t count = numbers[0], extent = extent_of(item);

	switch (combiner) {
	case MPI_COMBINER_CONTIGUOUS:
		return repeat(count, extent, item, shape);
	case MPI_COMBINER_VECTOR:
		return make_vector(count, numbers[1], numbers[2] * extent, item, shape);
	case MPI_COMBINER_HVECTOR:
		return make_vector(count, numbers[1], numbers[2], item, shape);
	case MPI_COMBINER_INDEXED:
		return make_index(count, numbers + 1, numbers + 1 + count, extent, item, shape);
	case MPI_COMBINER_HINDEXED:
		return make_index(count, numbers + 1, numbers + 1 + count, 1, item, shape);
	case MPI_COMBINER_INDEXED_BLOCK:
		return make_block_index(count, numbers[1], numbers + 2, extent, item, shape);
	case MPI_COMBINER_HINDEXED_BLOCK:
		return make_block_index(count, numbers[1], numbers + 2, 1, item, shape);
	}

	*shape = *item;
	vicqp_layout_hold(shape->layout);
	switch (combiner) {
	case MPI_COMBINER_SUBARRAY:
		return make_subarray(numbers, shape);
	case MPI_COMBINER_DARRAY:
		return make_darray(numbers, shape);
	case MPI_COMBINER_RESIZED:
		set_bounds(shape, BOUNDS_RESIZED, numbers[0], numbers[1]);
		return 0;
	case MPI_COMBINER_DUP:
		return 0;
	}
	return -EOPNOTSUPP;
}

static int make_bytes(uint64_t size, struct shape *shape)
{
	set_bounds(shape, size ? BOUNDS_PLAIN : BOUNDS_NONE, 0, size);
	return vicqp_layout_bytes(size, &shape->layout);
}

static int decode_external_basic(MPI_Datatype type, struct shape *shape)
{
	struct signature *signature;
	int error = signature_decode(type, &signature);

	if (error)
		return error;
	error = error_class(make_bytes(signature_external_size(signature), shape));
	signature_free(signature);
	return error;
}

/* The only predefined types with a hole are pairs whose index is aligned, such as MPI_SHORT_INT. */
static int make_native_basic(MPI_Datatype type, struct shape *shape)
{
	MPI_Count size = type_size(type), start, span;
	struct vicqp_layout_part parts[2] = { { 0 } };

	PMPI_Type_get_true_extent_x(type, &start, &span);
	if (span <= size || !size)
		return make_bytes(size, shape);
	parts[0].repeats = size - sizeof(int);
	parts[1].offset = span - sizeof(int);
	parts[1].repeats = sizeof(int);
	return vicqp_layout_list(ARRAY_SIZE(parts), parts, &shape->layout);
}

/* NOLINTBEGIN(misc-no-recursion): datatypes are trees. */
static int decode_struct(struct decoder decoder, const struct contents *contents,
			 struct shape *shape)
{
	size_t count = contents->type_count;
	const int64_t *lengths = contents->numbers + 1, *offsets = lengths + count;
	struct vicqp_layout_part *parts = calloc(count + 1, sizeof(*parts));
	struct shape member = { 0 };
	int error = MPI_SUCCESS;

	if (!parts)
		return MPI_ERR_NO_MEM;
	for (size_t i = 0; i < count && !error; i++) {
		if (i && contents->types[i] == contents->types[i - 1])
			vicqp_layout_hold(member.layout);
		else
			error = decode(decoder, contents->types[i], &member);
		parts[i] = (struct vicqp_layout_part){ offsets[i], lengths[i], member.layout };
		enclose(shape, &member, offsets[i], lengths[i], extent_of(&member));
	}
	if (!error)
		error = error_class(vicqp_layout_list(count, parts, &shape->layout));
	for (size_t i = 0; i < count; i++) {
		struct vicqp_layout *item = (struct vicqp_layout *)parts[i].item;

		vicqp_layout_free(&item);
	}
	free(parts);
	return error;
}

static int decode_contents(struct decoder decoder, MPI_Datatype type,
			   const struct contents *contents, struct shape *shape)
{
	struct shape item;
	int error;

	if (contents->combiner == MPI_COMBINER_STRUCT)
		return decode_struct(decoder, contents, shape);
	if (!contents->type_count && decoder.external)
		return decode_external_basic(type, shape);
	if (!contents->type_count)
		return error_class(make_native_basic(type, shape));
	error = decode(decoder, contents->types[0], &item);
	if (!error)
		error = error_class(construct(contents->combiner, contents->numbers, &item, shape));
	vicqp_layout_free(&item.layout);
	return error;
}

/* After an error @shape has no layout. */
static int decode(struct decoder decoder, MPI_Datatype type, struct shape *shape)
{
	struct contents contents;
	MPI_Count lower, extent;
	int error;

	*shape = (struct shape){ 0 };
	if (++decoder.level > MOST_LEVELS)
		return error_class(-E2BIG);
	error = contents_get(type, &contents);
	if (error)
		return error;
	error = decode_contents(decoder, type, &contents, shape);
	contents_free(&contents);
	if (!decoder.external && !PMPI_Type_get_extent_x(type, &lower, &extent))
		set_bounds(shape, BOUNDS_PLAIN, lower, extent);
	if (!error)
		error = error_class(settle(shape));
	if (error)
		vicqp_layout_free(&shape->layout);
	return error;
}
/* NOLINTEND(misc-no-recursion) */

static int decode_layout(MPI_Datatype type, bool external, struct vicqp_layout **layout)
{
	struct shape shape;
	int error;

	if (!type || type == MPI_DATATYPE_NULL)
		return MPI_ERR_TYPE;
	error = decode((struct decoder){ .external = external }, type, &shape);
	if (!error)
		*layout = shape.layout;
	return error;
}

int datatype_external_layout(MPI_Datatype type, struct vicqp_layout **layout)
{
	return decode_layout(type, true, layout);
}

/* Layouts are kept as attributes. Those of predefined types are found faster here. */
static struct {
	MPI_Datatype type;
	struct vicqp_layout *layout;
} predefined[16];
static _Atomic size_t predefined_count;
static _Atomic int layout_key = MPI_KEYVAL_INVALID;

static int forget_layout(MPI_Datatype type, int key, void *attribute, void *context)
{
	struct vicqp_layout *layout = attribute;

	vicqp_layout_free(&layout);
	return MPI_SUCCESS;
}

static bool recall_layout(MPI_Datatype type, const struct vicqp_layout **layout)
{
	int found = 0;

	for (size_t i = 0, count = predefined_count; i < count; i++) {
		if (predefined[i].type == type) {
			*layout = predefined[i].layout;
			return true;
		}
	}
	if (type && type != MPI_DATATYPE_NULL && layout_key != MPI_KEYVAL_INVALID)
		PMPI_Type_get_attr(type, layout_key, layout, &found);
	return found;
}

static int keep_layout(MPI_Datatype type, struct vicqp_layout *layout)
{
	int key = layout_key, error = MPI_SUCCESS;

	if (predefined_count < ARRAY_SIZE(predefined) && type_is_predefined(type)) {
		predefined[predefined_count].type = type;
		predefined[predefined_count].layout = layout;
		predefined_count++;
		return MPI_SUCCESS;
	}
	if (key == MPI_KEYVAL_INVALID)
		error = PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget_layout, &key, NULL);
	layout_key = key;
	return error ?: PMPI_Type_set_attr(type, key, layout);
}

static int learn_layout(MPI_Datatype type, const struct vicqp_layout **layout)
{
	struct vicqp_layout *decoded = NULL;
	int error = decode_layout(type, false, &decoded) ?: keep_layout(type, decoded);

	if (error)
		vicqp_layout_free(&decoded);
	else
		*layout = decoded;
	return error;
}

int datatype_layout(MPI_Datatype type, const struct vicqp_layout **layout)
{
	/* A second thread's attribute would free the layout that the first is using. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	int error;

	if (recall_layout(type, layout))
		return MPI_SUCCESS;
	pthread_mutex_lock(&lock);
	error = recall_layout(type, layout) ? MPI_SUCCESS : learn_layout(type, layout);
	pthread_mutex_unlock(&lock);
	return error;
}
