// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The patterns that go to aggregators, and what these make of them. */
#include <stdlib.h>
#include <string.h>

#include "expanded.h"
#include "io/fcoll/cover.h"
#include "io/fcoll/slice.h"
#include "selftests/unit/seeded_harness.h"

#define WINDOW 4096

static int count_bytes(void *context, const struct vicqp_run *run)
{
	uint8_t *counts = context;

	for (uint64_t i = 0; i < run->count * run->length; i++) {
		const uint64_t offset =
			run->offset + i / run->length * run->stride + i % run->length;

		CHECK_THAT(offset, <, WINDOW);
		counts[offset]++;
	}
	return 0;
}

/* Also adds its bytes to @counts. */
static struct slice *draw_slice(uint8_t counts[WINDOW])
{
	struct expanded view = expanded_draw(ASCENDING, 500);
	const struct access access = { .view.layout = view.layout,
				       .buffer = counts,
				       .size = view.size ? 100000 : 0 };
	const int64_t origin = (int64_t)draw_below(20000);
	struct footprint footprint;
	uint64_t first, size;
	struct slice *slice;

	CHECK(!footprint_init(&footprint, &access));
	first = footprint_position(&footprint, origin);
	size = footprint_position(&footprint, origin + WINDOW) - first;
	slice = must_allocate(slice_bound(WINDOW, WINDOW));
	slice_encode(slice, &footprint, first, size, origin);
	CHECK_THAT(slice_size(slice), <=, slice_bound(WINDOW, size));
	for (uint64_t i = 0; i < size; i++)
		counts[expanded_offset(&view, first + i) - origin]++;
	expanded_free(&view);
	return slice;
}

SEEDED_TEST(slices_keep_their_bytes_and_overlaps_hide_no_gap, 1000)
{
	uint8_t expected[WINDOW] = { 0 }, counts[WINDOW] = { 0 };
	uint64_t *cover = memset(must_allocate(cover_size(WINDOW)), 0xff, cover_size(WINDOW));
	uint64_t stretches = 0, edge = 0;

	cover_clear(cover, 0, WINDOW);
	for (uint64_t left = draw_between(1, 4); left; left--) {
		struct slice *slice = draw_slice(expected);

		CHECK(slice_fits(slice, slice_size(slice), WINDOW));
		CHECK(!slice_walk(slice, count_bytes, counts));
		CHECK(!slice_walk(slice, cover_mark, cover));
		free(slice);
	}
	CHECK(!memcmp(counts, expected, WINDOW));
	for (uint64_t i = 0; i < WINDOW; i++) {
		if (!expected[i] == (!i || !expected[i - 1]))
			continue;
		edge = cover_find(cover, edge, WINDOW, expected[i]);
		CHECK_THAT(edge, ==, i);
		stretches += !!expected[i];
	}
	CHECK_THAT(cover_count(cover, 0, WINDOW), ==, stretches);
	free(cover);
}

SEEDED_TEST(a_mangled_slice_stays_within_its_window_and_data, 3000)
{
	uint8_t counts[WINDOW] = { 0 };
	struct slice *slice = draw_slice(counts);
	const size_t size = slice_size(slice);
	uint64_t visited = 0;
	int error;

	for (uint64_t left = draw_between(1, 4); left; left--)
		((uint8_t *)slice)[draw_below(size)] = (uint8_t)(draw_chance(0.3) ? 0xff : draw());
	memset(counts, 0, sizeof(counts));
	if (slice_fits(slice, size, WINDOW)) {
		error = slice_walk(slice, count_bytes, counts);
		for (size_t i = 0; i < WINDOW; i++)
			visited += counts[i];
		CHECK(error ? visited <= slice->size : visited == slice->size);
	}
	free(slice);
}

TEST_HARNESS_MAIN
