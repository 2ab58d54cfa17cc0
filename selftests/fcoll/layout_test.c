// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Layouts and views against their expansions, and at their limits. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "expanded.h"
#include "io/footprint.h"
#include "io/hints.h"
#include "selftests/unit/seeded_harness.h"

struct comparison {
	const struct expanded *expanded;
	uint64_t position;
};

static int compare_run(void *context, const struct vicqp_run *run)
{
	struct comparison *comparison = context;

	CHECK(run->count && run->length);
	for (uint64_t i = 0; i < run->count * run->length; i++)
		CHECK_THAT(run->offset + (int64_t)(i / run->length) * run->stride +
				   (int64_t)(i % run->length),
			   ==, expanded_offset(comparison->expanded, comparison->position++));
	return 0;
}

SEEDED_TEST(any_stretch_is_walked_as_expanded, 3000)
{
	struct expanded expanded = expanded_draw(ANYTHING, 2000);
	const uint64_t first = draw_below(3 * expanded.size + 1);
	const uint64_t size = draw_between(1, 3 * expanded.size + 1);
	struct comparison comparison = { &expanded, first };

	CHECK_THAT(vicqp_layout_size(expanded.layout), ==, expanded.size);
	CHECK_THAT(vicqp_layout_extent(expanded.layout), ==, expanded.upper - expanded.lower);
	CHECK_THAT(vicqp_layout_walk(expanded.layout, first, size, compare_run, &comparison), ==,
		   expanded.size ? 0 : -EINVAL);
	CHECK_THAT(comparison.position, ==, first + (expanded.size ? size : 0));
	expanded_free(&expanded);
}

TEST(every_length_is_copied_exactly)
{
	for (uint64_t length = 1; length < 300; length++) {
		uint8_t spread[3 * 303 + 1], packed[3 * 300 + 1] = { 0 },
							      back[sizeof(spread)] = { 0 };
		struct vicqp_layout *piece, *layout;

		for (size_t i = 0; i < sizeof(spread); i++)
			spread[i] = (uint8_t)(1 + i % 251);
		ASSERT_EQ(0, vicqp_layout_bytes(length, &piece));
		ASSERT_EQ(0, vicqp_layout_stride(3, (int64_t)length + 3, piece, &layout));
		ASSERT_EQ(0, vicqp_layout_pack(layout, spread, 0, 3 * length, packed));
		ASSERT_EQ(0, vicqp_layout_unpack(layout, back, 0, 3 * length, packed));
		for (size_t i = 0; i <= 3 * length; i++)
			ASSERT_EQ(i < 3 * length ? spread[i + i / length * 3] : 0, packed[i]);
		for (size_t i = 0; i < sizeof(back); i++)
			ASSERT_EQ(i < 3 * (length + 3) && i % (length + 3) < length ? spread[i] : 0,
				  back[i]);
		vicqp_layout_free(&piece);
		vicqp_layout_free(&layout);
	}
}

SEEDED_TEST(positions_and_offsets_lead_to_each_other, 2000)
{
	struct expanded expanded = expanded_draw(ASCENDING, 2000);
	const struct view view = { (int64_t)draw_magnitude(50), expanded.layout };
	const char *why;

	CHECK(!view_check(&view, true, &why));
	for (int i = 0; i < 50 && expanded.size; i++) {
		const uint64_t position = draw_below(expanded.size << draw_below(12));
		const int64_t gap = position ? expanded_offset(&expanded, position - 1) + 1 : 0;
		int64_t offset;

		CHECK(!view_offset(&view, position, &offset));
		CHECK_THAT(offset, ==, view.displacement + expanded_offset(&expanded, position));
		CHECK_THAT(view_position(&view, offset + 1), ==, position + 1);
		CHECK_THAT(view_position(&view, draw_between(view.displacement + gap, offset)), ==,
			   position);
	}
	expanded_free(&expanded);
}

SEEDED_TEST(only_ascending_views_may_be_written, 3000)
{
	struct expanded expanded = expanded_draw(ANYTHING, 200);
	const struct view view = { 1 << 30, expanded.layout };
	bool ascends = true;
	const char *why;

	for (uint64_t i = 1; i < expanded.size; i++)
		ascends &= expanded.offsets[i] > expanded.offsets[i - 1];
	CHECK_THAT(view_check(&view, true, &why), ==, ascends ? 0 : -EINVAL);
	expanded_free(&expanded);
}

static struct vicqp_layout *two_pieces(int64_t first, int64_t second)
{
	struct vicqp_layout *layout;

	CHECK(!vicqp_layout_index(2, (int64_t[]){ first, second }, (uint64_t[]){ 8, 9 }, NULL,
				  &layout));
	return layout;
}

static int check_two_pieces(int64_t displacement, int64_t first, int64_t second, bool write,
			    const char **why)
{
	struct vicqp_layout *layout = two_pieces(first, second);
	int error = view_check(&(struct view){ displacement, layout }, write, why);

	vicqp_layout_free(&layout);
	return error;
}

TEST(a_bad_view_is_refused_with_its_cause)
{
	const char *why = "";

	ASSERT_EQ(-EINVAL, check_two_pieces(0, 16, 0, false, &why));
	ASSERT_TRUE(strstr(why, "decrease"));
	ASSERT_EQ(-EINVAL, check_two_pieces(0, 0, 4, true, &why));
	ASSERT_TRUE(strstr(why, "overlap"));
	ASSERT_EQ(0, check_two_pieces(0, 0, 4, false, &why));
	ASSERT_EQ(-EINVAL, check_two_pieces(3, -4, 16, false, &why));
	ASSERT_TRUE(strstr(why, "before the start"));
	ASSERT_EQ(-EINVAL, view_check(&(struct view){ INT64_MAX, NULL }, false, &why));
}

TEST(copies_that_mingle_are_refused_only_when_spanned)
{
	struct vicqp_layout *pieces = two_pieces(0, 64), *column;
	char bytes[32];
	struct access access = { .write = true, .buffer = bytes, .size = 17 };

	ASSERT_EQ(0, vicqp_layout_resize(pieces, 8, &column));
	access.view.layout = column;
	ASSERT_EQ(0, access_check(&access));
	access.size++;
	ASSERT_EQ(-EINVAL, access_check(&access));
	vicqp_layout_free(&column);
	vicqp_layout_free(&pieces);
}

static int count_run(void *count, const struct vicqp_run *run)
{
	++*(int *)count;
	return 0;
}

TEST(regular_patterns_become_one_run)
{
	static int64_t offsets[10000];
	struct vicqp_layout *word, *list, *huge;
	int runs = 0;

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
		offsets[i] = (int64_t)(i / 2 * 24 + i % 2 * 4);
	ASSERT_EQ(0, vicqp_layout_bytes(4, &word));
	ASSERT_EQ(0, vicqp_layout_index(ARRAY_SIZE(offsets), offsets, NULL, word, &list));
	ASSERT_EQ(0, vicqp_layout_stride(UINT64_C(1) << 40, 5000 * 24, list, &huge));
	ASSERT_EQ(0, vicqp_layout_walk(huge, 0, vicqp_layout_size(huge), count_run, &runs));
	ASSERT_EQ(1, runs);
	vicqp_layout_free(&huge);
	vicqp_layout_free(&list);
	vicqp_layout_free(&word);
}

TEST(sizes_that_overflow_are_refused)
{
	const struct vicqp_layout_dimension wide[] = { { UINT64_C(1) << 40, 0, 1 },
						       { UINT64_C(1) << 40, 0, 1 } };
	struct vicqp_layout *large, *layout = NULL;
	char byte;

	ASSERT_EQ(0, vicqp_layout_bytes(UINT64_C(1) << 61, &large));
	ASSERT_EQ(-EOVERFLOW, vicqp_layout_bytes(UINT64_MAX, &layout));
	ASSERT_EQ(-EOVERFLOW, vicqp_layout_stride(8, 0, large, &layout));
	ASSERT_EQ(-EOVERFLOW, vicqp_layout_stride(3, INT64_MIN, NULL, &layout));
	ASSERT_EQ(-EOVERFLOW, vicqp_layout_index(1, &(int64_t){ INT64_MAX }, NULL, NULL, &layout));
	ASSERT_EQ(-EOVERFLOW, vicqp_layout_resize(NULL, INT64_MIN, &layout));
	ASSERT_EQ(-EOVERFLOW, vicqp_layout_subarray(2, wide, NULL, &layout));
	ASSERT_EQ(-EINVAL, vicqp_layout_subarray(1, &(struct vicqp_layout_dimension){ 4, 2, 3 },
						 NULL, &layout));
	ASSERT_EQ(-EOVERFLOW, vicqp_layout_pack(large, &byte, UINT64_MAX, 1, &byte));
	ASSERT_EQ(-EOVERFLOW, access_check(&(struct access){
				      .position = INT64_MAX, .buffer = &byte, .size = 1 }));
	ASSERT_EQ(NULL, layout);
	vicqp_layout_free(&large);
}

TEST(nesting_is_limited_and_all_is_freed)
{
	const size_t before = heap_in_use();
	struct vicqp_layout *layout = NULL;

	for (int depth = 1; depth <= VICQP_LAYOUT_DEPTH + 1; depth++) {
		const struct vicqp_layout_part parts[] = { { 0, 2, NULL }, { 3, 1, layout } };
		struct vicqp_layout *inner = layout;

		layout = NULL;
		ASSERT_EQ(depth > VICQP_LAYOUT_DEPTH ? -E2BIG : 0,
			  vicqp_layout_list(2, parts, &layout));
		vicqp_layout_free(&inner);
	}
	ASSERT_EQ(before, heap_in_use());
}

TEST(hints_are_taken_as_people_type_them)
{
	struct hints hints, before;
	char value[WORD_SIZE];

	hints_init(&hints);
	ASSERT_EQ(0, hints_set(&hints, " CB_Buffer_Size\n", " 4 MiB "));
	ASSERT_STREQ("cb_buffer_size", hints_get(&hints, 0, value));
	ASSERT_STREQ("4194304", value);
	ASSERT_EQ(0, hints_set(&hints, "romio_cb_write", "Disable\r\n"));
	ASSERT_EQ(TOGGLE_DISABLE, hints.cb_write);
	before = hints;
	ASSERT_EQ(-ENOENT, hints_set(&hints, "colour", "blue"));
	ASSERT_EQ(-ERANGE, hints_set(&hints, "cb_buffer_size", "0"));
	ASSERT_EQ(-EINVAL, hints_set(&hints, "cb_buffer_size", "-1"));
	ASSERT_EQ(-EINVAL, hints_set(&hints, "romio_cb_write", "perhaps"));
	ASSERT_EQ(before.cb_buffer_size, hints.cb_buffer_size);
	ASSERT_EQ(before.cb_write, hints.cb_write);
}

TEST_HARNESS_MAIN
