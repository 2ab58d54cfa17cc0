// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "expanded.h"

#include <stdlib.h>

#define MOST_PARTS 9
#define MOST_TURNS 40
#define MOST_LEVELS 4

void expanded_free(struct expanded *expanded)
{
	vicqp_layout_free(&expanded->layout);
	free(expanded->offsets);
}

static int64_t extent_of(const struct expanded *item)
{
	return item->upper - item->lower;
}

static struct expanded begin(void)
{
	return (struct expanded){ .lower = INT64_MAX, .upper = INT64_MIN };
}

static void add(struct expanded *whole, const struct expanded *item, int64_t offset, uint64_t count,
		int64_t stride)
{
	whole->offsets = reallocarray(whole->offsets, whole->size + count * item->size + 1,
				      sizeof(*whole->offsets));
	CHECK(whole->offsets);
	for (; count && (item->size || extent_of(item)); count--, offset += stride) {
		for (uint64_t i = 0; i < item->size; i++)
			whole->offsets[whole->size++] = offset + item->offsets[i];
		if (offset + item->lower < whole->lower)
			whole->lower = offset + item->lower;
		if (offset + item->upper > whole->upper)
			whole->upper = offset + item->upper;
	}
}

static int64_t draw_gap(void)
{
	return draw_chance(0.4) ? 0 : (int64_t)draw_magnitude(draw_chance(0.9) ? 6 : 13);
}

static int64_t draw_signed(void)
{
	return (int64_t)draw_magnitude(8) * (draw_chance(0.5) ? 1 : -1);
}

static uint64_t draw_count(const struct expanded *item, uint64_t budget)
{
	const uint64_t most = budget / max_u64(max_u64(item->size, labs(extent_of(item)) / 8), 1);

	return draw_chance(0.02) ? 0 : 1 + min_u64(draw_magnitude(10), most);
}

static struct expanded one_byte(void)
{
	return (struct expanded){ NULL, must_allocate(sizeof(int64_t)), 1, 0, 1 };
}

static void make_stride(struct expanded *whole, const struct expanded *item, enum freedom freedom,
			uint64_t budget)
{
	const uint64_t count = draw_count(item, budget);
	int64_t stride = freedom == ANYTHING ? draw_signed() : extent_of(item) + draw_gap();

	if (freedom == DISJOINT && draw_chance(0.3))
		stride = -stride;
	CHECK(!vicqp_layout_stride(count, stride, item->layout, &whole->layout));
	add(whole, item, 0, count, stride);
}

/* With one item, it is an index. */
static void make_list(struct expanded *whole, const struct expanded *items, size_t kinds,
		      enum freedom freedom, uint64_t budget)
{
	const size_t count = draw_between(1, MOST_PARTS);
	const bool backwards = freedom == DISJOINT && draw_chance(0.5), regular = draw_chance(0.3);
	struct vicqp_layout_part parts[MOST_PARTS];
	int64_t offsets[MOST_PARTS], end = 0, gap = 0;
	uint64_t repeats[MOST_PARTS];

	for (size_t i = 0; i < count; i++) {
		const struct expanded *item = &items[draw_below(kinds)];
		const bool again = regular && i && draw_chance(0.8);
		int64_t length;

		repeats[i] = again ? repeats[i - 1] : draw_count(item, budget / count);
		gap = again ? gap : draw_gap();
		length = (int64_t)repeats[i] * extent_of(item);
		offsets[i] = (backwards ? -(end + gap + length) : end + gap) - item->lower;
		if (freedom == ANYTHING && draw_chance(0.5))
			offsets[i] = draw_signed();
		end += gap + length;
		parts[i] = (struct vicqp_layout_part){ offsets[i], repeats[i], item->layout };
		add(whole, item, offsets[i], repeats[i], extent_of(item));
	}
	if (kinds == 1)
		CHECK(!vicqp_layout_index(count, offsets, repeats, items->layout, &whole->layout));
	else
		CHECK(!vicqp_layout_list(count, parts, &whole->layout));
}

static void make_subarray(struct expanded *whole, const struct expanded *item)
{
	struct vicqp_layout_dimension along[3];
	const size_t count = draw_between(1, ARRAY_SIZE(along));
	uint64_t cells = 1;

	for (size_t i = 0; i < count; i++) {
		along[i].size = draw_between(1, 4);
		along[i].start = draw_below(along[i].size);
		along[i].count = draw_between(1, along[i].size - along[i].start);
		cells *= along[i].size;
	}
	for (uint64_t cell = 0; cell < cells; cell++) {
		uint64_t rest = cell, inside = 1;

		for (size_t i = count; i--; rest /= along[i].size)
			inside &= rest % along[i].size - along[i].start < along[i].count;
		add(whole, item, (int64_t)cell * extent_of(item), inside, 0);
	}
	CHECK(!vicqp_layout_subarray(count, along, item->layout, &whole->layout));
	whole->lower = 0;
	whole->upper = (int64_t)cells * extent_of(item);
}

static void make_resized(struct expanded *whole, const struct expanded *item, enum freedom freedom)
{
	add(whole, item, 0, 1, 0);
	whole->lower = 0;
	whole->upper = freedom == ANYTHING ? draw_signed() : item->upper + draw_gap();
	CHECK(!vicqp_layout_resize(item->layout, whole->upper, &whole->layout));
}

struct expanded expanded_draw(enum freedom freedom, uint64_t budget)
{
	struct expanded items[2] = { one_byte(), begin() };
	const struct expanded byte = one_byte();
	const uint64_t length = 1 + min_u64(draw_magnitude(draw_chance(0.8) ? 8 : 15), budget);

	CHECK(!vicqp_layout_bytes(length, &items[1].layout));
	add(&items[1], &byte, 0, length, 1);
	free(byte.offsets);
	for (uint64_t levels = draw_between(1, MOST_LEVELS); levels; levels--) {
		const struct expanded *item = &items[1];
		const uint64_t way = draw_below(6);
		/* Bounds from 0 on would leave data that lies below 0 outside them. */
		const bool may_frame = freedom == ANYTHING || item->lower == 0;
		struct expanded whole = begin();

		if (way == 0 && may_frame && labs(extent_of(item)) < (int64_t)budget / 8)
			make_subarray(&whole, item);
		else if (way == 1 && may_frame)
			make_resized(&whole, item, freedom);
		else if (way == 2 || way == 3)
			make_list(&whole, items + (way == 2), way - 1, freedom, budget);
		else
			make_stride(&whole, item, freedom, budget);
		if (whole.lower == INT64_MAX)
			whole.lower = whole.upper = 0;
		expanded_free(&items[0]);
		items[0] = items[1];
		items[1] = whole;
	}
	expanded_free(&items[0]);
	return items[1];
}

void expanded_deal(struct expanded *hands, int count)
{
	const bool is_regular = draw_chance(0.5), has_gaps = draw_chance(0.3);
	const size_t turns = is_regular ? (size_t)count : draw_between(1, MOST_TURNS);
	const uint64_t longest = 1 + draw_magnitude(13);
	struct vicqp_layout_part parts[MOST_TURNS], own[MOST_TURNS];
	struct expanded byte = one_byte();
	int owners[MOST_TURNS];
	int64_t end = 0;

	for (size_t turn = 0; turn < turns; turn++) {
		const uint64_t length = is_regular ? longest : draw_between(1, longest);

		owners[turn] = (int)(is_regular ? turn : draw_below(count));
		parts[turn] = (struct vicqp_layout_part){ end, length, NULL };
		end += (int64_t)length + (has_gaps ? draw_gap() : 0);
	}
	for (int i = 0; i < count; i++) {
		struct vicqp_layout *list;
		size_t held = 0;

		hands[i] = begin();
		for (size_t turn = 0; turn < turns; turn++) {
			if (owners[turn] != i)
				continue;
			own[held++] = parts[turn];
			add(&hands[i], &byte, parts[turn].offset, parts[turn].repeats, 1);
		}
		CHECK(!vicqp_layout_list(held, own, &list));
		CHECK(!vicqp_layout_resize(list, end, &hands[i].layout));
		hands[i].lower = 0;
		hands[i].upper = end;
		vicqp_layout_free(&list);
	}
	expanded_free(&byte);
}
