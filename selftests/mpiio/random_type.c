// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "random_type.h"

#include <stdlib.h>

#define MOST_PARTS 4
#define MOST_AXES 3
#define MOST_LEVELS 4
/* A type of more basic elements than this, gaps included, is not nested further. */
#define MOST_ELEMENTS 3000

/*
 * Where MPI_Pack is no judge. Open MPI 5 misplaces complex numbers whose stride is not a multiple
 * of their size, and MPICH copies of what has a negative extent within it.
 */
#ifdef OPEN_MPI
#define PACKS_COMPLEX (OMPI_MAJOR_VERSION < 5)
#define PACKS_NEGATIVE_EXTENTS true
#else
#define PACKS_COMPLEX true
#define PACKS_NEGATIVE_EXTENTS false
#endif

static struct type_rules rules;
static unsigned short state[3];

static int draw(int least, int most)
{
	return least + (int)(nrand48(state) % (most - least + 1));
}

/* Sometimes 0. */
static int draw_count(void)
{
	return draw(0, 11) ? draw(1, MOST_PARTS) : 0;
}

/* An array of a constructor's, in each of the types that its forms take. */
struct numbers {
	int ints[MOST_PARTS];
	MPI_Aint addresses[MOST_PARTS];
	MPI_Count counts[MOST_PARTS];
};

static void put(struct numbers *numbers, int i, MPI_Aint value)
{
	numbers->ints[i] = numbers->addresses[i] = numbers->counts[i] = value;
}

/* MPI 4 has a second form of each constructor, which it describes in another way. */
#if MPI_VERSION >= 4
#define MAKE(name, small, large) (draw(0, 1) ? MPI_Type_##name small : MPI_Type_##name##_c large)
#else
#define MAKE(name, small, large) MPI_Type_##name small
#endif
#define MAKE_ALIKE(name, ...) MAKE(name, (__VA_ARGS__), (__VA_ARGS__))

static MPI_Aint extent_of(MPI_Datatype type)
{
	MPI_Aint lower, extent;

	MPI_Type_get_extent(type, &lower, &extent);
	return extent;
}

/* There is no long double, of whose bytes MPI_Pack need not copy all. */
static MPI_Datatype draw_basic(void)
{
	MPI_Datatype types[13] = { MPI_BYTE,	 MPI_SHORT,	MPI_INT,
				   MPI_DOUBLE,	 MPI_SHORT_INT, MPI_2INT,
				   MPI_LONG_INT, MPI_FLOAT_INT, MPI_DOUBLE_INT };

	MPI_Type_create_f90_integer(4, &types[9]);
	MPI_Type_create_f90_real(12, 100, &types[10]);
	MPI_Type_create_f90_complex(5, 30, &types[11]);
	types[12] = MPI_C_DOUBLE_COMPLEX;
	return rules.portable ?: types[draw(0, PACKS_COMPLEX ? 12 : 10)];
}

/* Open MPI takes a stride of -1 byte to mean the extent. */
static MPI_Aint draw_stride(MPI_Aint length, bool in_bytes)
{
	MPI_Aint stride = length + draw(0, in_bytes ? 9 : 2);

	if (!rules.ordered && !draw(0, 2))
		stride = draw(0, 3) ? -stride : stride / 2;
	return stride == -1 ? -2 : stride;
}

static void make_vector(MPI_Datatype item, MPI_Datatype *type)
{
	bool in_bytes = !rules.portable && draw(0, 1);
	int count = draw_count(), length = draw_count();
	MPI_Aint stride = draw_stride(in_bytes ? length * extent_of(item) : length, in_bytes);

	if (!draw(0, 3))
		MAKE_ALIKE(contiguous, count, item, type);
	else if (in_bytes)
		MAKE_ALIKE(create_hvector, count, length, stride, item, type);
	else
		MAKE_ALIKE(vector, count, length, stride, item, type);
}

static void make_index(MPI_Datatype item, MPI_Datatype *type)
{
	bool in_bytes = !rules.portable && draw(0, 1), one_length = draw(0, 1);
	int count = draw_count(), length = draw_count();
	struct numbers lengths = { 0 }, at = { 0 };
	MPI_Aint next = draw(0, 2);

	for (int i = 0; i < count; i++) {
		put(&lengths, i, one_length ? length : draw_count());
		put(&at, i, next);
		next += draw_stride(lengths.ints[i] * (in_bytes ? extent_of(item) : 1), in_bytes);
	}
	if (in_bytes && one_length)
		MAKE(create_hindexed_block, (count, length, at.addresses, item, type),
		     (count, length, at.counts, item, type));
	else if (in_bytes)
		MAKE(create_hindexed, (count, lengths.ints, at.addresses, item, type),
		     (count, lengths.counts, at.counts, item, type));
	else if (one_length)
		MAKE(create_indexed_block, (count, length, at.ints, item, type),
		     (count, length, at.counts, item, type));
	else
		MAKE(indexed, (count, lengths.ints, at.ints, item, type),
		     (count, lengths.counts, at.counts, item, type));
}

static void make_subarray(MPI_Datatype item, MPI_Datatype *type)
{
	int axes = draw(1, MOST_AXES), order = draw(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
	struct numbers sizes, lengths, starts;

	for (int i = 0; i < axes; i++) {
		put(&sizes, i, draw(1, 4));
		put(&lengths, i, draw(1, sizes.ints[i]));
		put(&starts, i, draw(0, sizes.ints[i] - lengths.ints[i]));
	}
	MAKE(create_subarray, (axes, sizes.ints, lengths.ints, starts.ints, order, item, type),
	     (axes, sizes.counts, lengths.counts, starts.counts, order, item, type));
}

static void make_darray(MPI_Datatype item, MPI_Datatype *type)
{
	static const int ways[] = { MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK,
				    MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_CYCLIC };
	int axes = draw(1, MOST_AXES), order = draw(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
	int way[MOST_AXES], lengths[MOST_AXES], grid[MOST_AXES], members = 1, member;
	struct numbers sizes;

	for (int i = 0; i < axes; i++) {
		put(&sizes, i, draw(2, 18 / axes));
		way[i] = ways[draw(0, ARRAY_SIZE(ways) - 1)];
		grid[i] = way[i] == MPI_DISTRIBUTE_NONE ? 1 : draw(1, 3);
		members *= grid[i];
		lengths[i] = draw(1, 3);
		if (way[i] == MPI_DISTRIBUTE_BLOCK)
			lengths[i] += DIV_ROUND_UP(sizes.ints[i], grid[i]) - 1;
		if (way[i] == MPI_DISTRIBUTE_NONE || draw(0, 1))
			lengths[i] = MPI_DISTRIBUTE_DFLT_DARG;
	}
	member = draw(0, members - 1);
	MAKE(create_darray,
	     (members, member, axes, sizes.ints, way, lengths, grid, order, item, type),
	     (members, member, axes, sizes.counts, way, lengths, grid, order, item, type));
}

static void make_resized(MPI_Datatype item, MPI_Datatype *type)
{
	MPI_Aint start, span, lower;

	MPI_Type_get_true_extent(item, &start, &span);
	if (span <= 0 || labs(start) > INT32_MAX)
		start = span = 0;
	if (rules.ordered) {
		lower = draw(0, start);
		span += start - lower + draw(0, 9);
	} else {
		lower = start + draw(-9, 9);
		span = draw_stride(span, true);
		span = PACKS_NEGATIVE_EXTENTS ? span : labs(span);
	}
	MAKE_ALIKE(create_resized, item, lower, span, type);
}

/* Open MPI refuses a darray of an empty type, and no MPI_Pack is sound on a struct with one. */
static bool is_empty(MPI_Datatype item)
{
	int size;

	MPI_Type_size(item, &size);
	return !size;
}

static void release(MPI_Datatype *type, int levels)
{
	if (levels)
		MPI_Type_free(type);
}

/* NOLINTBEGIN(misc-no-recursion): datatypes are trees. */
static MPI_Datatype make_type(int levels);

static void make_struct(int levels, MPI_Datatype *type)
{
	int count = draw_count(), depths[MOST_PARTS];
	struct numbers lengths = { 0 }, at = { 0 };
	MPI_Aint next = draw(0, 9), lower, extent;
	MPI_Datatype items[MOST_PARTS] = { 0 };

	for (int i = 0; i < count; i++) {
		depths[i] = draw(0, levels - 1);
		items[i] = make_type(depths[i]);
		MPI_Type_get_extent(items[i], &lower, &extent);
		put(&lengths, i, is_empty(items[i]) ? 0 : draw_count());
		put(&at, i, next - lower);
		next += draw_stride(lengths.ints[i] * extent, true);
	}
	MAKE(create_struct, (count, lengths.ints, at.addresses, items, type),
	     (count, lengths.counts, at.counts, items, type));
	for (int i = 0; i < count; i++)
		release(&items[i], depths[i]);
}

/* Resized members can leave data outside the bounds, where the next copy would overlap it. */
static void enclose_data(MPI_Datatype *type)
{
	MPI_Aint lower, extent, start, span;
	MPI_Datatype loose = *type;

	MPI_Type_get_extent(loose, &lower, &extent);
	MPI_Type_get_true_extent(loose, &start, &span);
	if (lower >= 0 && start >= lower && start + span <= lower + extent)
		return;
	make_resized(loose, type);
	MPI_Type_free(&loose);
}

static void make_dup(MPI_Datatype item, MPI_Datatype *type)
{
	MPI_Type_dup(item, type);
}

static MPI_Datatype make_type(int levels)
{
	/* The portable ones come first. */
	static void (*const makers[])(MPI_Datatype, MPI_Datatype *) = {
		make_vector,   make_vector, make_index, make_index,
		make_subarray, make_darray, make_dup,	make_resized,
	};
	int choice = draw(0, rules.portable ? ARRAY_SIZE(makers) - 2 : ARRAY_SIZE(makers) + 1);
	MPI_Datatype item, type;

	if (!levels)
		return draw_basic();
	if (choice >= (int)ARRAY_SIZE(makers)) {
		make_struct(levels, &type);
	} else {
		item = make_type(levels - 1);
		if (labs(extent_of(item)) > MOST_ELEMENTS * extent_of(rules.portable ?: MPI_INT))
			return item;
		makers[is_empty(item) ? 0 : choice](item, &type);
		release(&item, levels - 1);
	}
	if (rules.ordered && !rules.portable)
		enclose_data(&type);
	return type;
}
/* NOLINTEND(misc-no-recursion) */

MPI_Datatype random_type(unsigned int seed, struct type_rules wanted)
{
	MPI_Datatype type;

	rules = wanted;
	seed *= 2654435761U;
	state[0] = 0x330e;
	state[1] = seed;
	state[2] = seed >> 16;
	type = make_type(draw(1, MOST_LEVELS));
	return committed(&type);
}
