// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The pattern that a rank sends to an aggregator, used as the aggregator uses it. */
#include "io/fcoll/slice.h"

#include "io/fcoll/cover.h"
#include "selftests/fuzz/fuzz.h"

#define WINDOW 65536

static bool use(const struct slice *slice)
{
	uint64_t *cover = must_allocate(cover_size(slice->high));
	char *window = must_allocate(slice->high), *data = must_allocate(slice->size);
	uint64_t marked = 0, copied = 0;
	int error;

	memset(data, 1, slice->size);
	cover_clear(cover, slice->low, slice->high);
	error = slice_walk(slice, cover_mark, cover);
	CHECK_THAT(slice_walk(slice, copier_scatter,
			      &(struct copier){ (uintptr_t)window, data, NULL }),
		   ==, error);
	slice_walk(slice, copier_gather, &(struct copier){ (uintptr_t)window, data, NULL });
	for (uint64_t at = slice->low, start; at < slice->high; marked += at - start) {
		start = cover_find(cover, at, slice->high, true);
		at = cover_find(cover, start, slice->high, false);
		CHECK(!memchr(window + start, 0, at - start));
	}
	for (uint32_t at = slice->low; at < slice->high; at++)
		copied += window[at];
	CHECK(marked == copied && (error || marked == slice->size));
	CHECK(cover_count(cover, slice->low, slice->high) <= marked);
	free(data);
	free(window);
	free(cover);
	return !error;
}

static bool run_slice(struct input input)
{
	struct slice *slice = copy_padded(input, input.size);
	const bool is_accepted = slice_fits(slice, input.size, WINDOW) && use(slice);

	free(slice);
	return is_accepted;
}

static void draw_slice(struct sample *sample)
{
	const uint64_t length = 1 + draw_magnitude(5);
	struct access access = { .buffer = sample, .size = 1 + draw_magnitude(10) };
	struct slice *slice = must_allocate(slice_bound(WINDOW, access.size));
	struct vicqp_layout *piece, *layout;
	struct footprint footprint;

	CHECK(!vicqp_layout_bytes(length, &piece));
	CHECK(!vicqp_layout_resize(piece, (int64_t)(length + draw_magnitude(5)), &layout));
	access.view = (struct view){ (int64_t)draw_magnitude(10), layout };
	access.position = draw_below(length);
	CHECK(!footprint_init(&footprint, &access));
	slice_encode(slice, &footprint, 0, access.size, 0);
	put_bytes(sample, slice, slice_size(slice));
	vicqp_layout_free(&layout);
	vicqp_layout_free(&piece);
	free(slice);
}

const struct parser slice_parser = { "log", run_slice, draw_slice };
