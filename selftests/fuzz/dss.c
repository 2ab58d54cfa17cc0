// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A typed buffer: its header, the types that a plain one is read as, and its items. */
#include <endian.h>
#include <errno.h>

#include "selftests/dss/heap.h"
#include "selftests/dss/values.h"
#include "selftests/fuzz/fuzz.h"

#define HEADER_SIZE 16
#define SIZE_OFFSET 8

/* For values.c. Nothing here watches the allocator. */
struct heap heap;

static void check_printable(const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		CHECK(text[i] == '\n' || ((uint8_t)text[i] >= ' ' && text[i] != 0x7f));
}

/* Prints @item, or else @dss in @format. */
static void print(struct vicqp_dss *dss, enum vicqp_dss_format format, const struct item *item)
{
	char *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);
	int error;

	CHECK(stream);
	error = item ? vicqp_dss_print(stream, item->type, item->values, item->count) :
		       vicqp_dss_dump(stream, dss, format);
	CHECK(!fclose(stream) && !(dss && error && size));
	check_printable(text, size);
	free(text);
}

static void check_equal(const struct item *item, void *other)
{
	int order;

	CHECK(!vicqp_dss_compare(item->type, item->values, other, item->count, &order) && !order);
	CHECK(!vicqp_dss_release(item->type, other, item->count));
}

/* What has been unpacked can be copied and packed, and comes out the same. */
static void use(const struct item *item, enum vicqp_dss_mode mode)
{
	struct vicqp_dss *dss = must_create(mode == VICQP_DSS_DESCRIBED);
	void *other = must_allocate(item->count * vicqp_dss_type_size(item->type));
	size_t count = item->count, size;

	print(NULL, VICQP_DSS_TEXT, item);
	CHECK_THAT(vicqp_dss_copy(item->type, other, item->values, count), ==, 0);
	check_equal(item, other);
	CHECK_THAT(vicqp_dss_pack(dss, item->type, item->values, count), ==, 0);
	CHECK(!vicqp_dss_size(mode, item->type, item->values, count, &size));
	CHECK_THAT(size, ==, vicqp_dss_remaining(dss));
	CHECK_THAT(vicqp_dss_unpack(dss, item->type, other, &count), ==, 0);
	check_equal(item, other);
	free(other);
	vicqp_dss_free(&dss);
}

/* The other ways to take an item. Each that works must end where unpacking does. */
static size_t take_otherwise(struct vicqp_dss *dss, struct item item, uint64_t way)
{
	const unsigned char *start = dss->next;
	const void *array;
	const char *string;
	size_t remaining;
	int error;

	if (way % 4 == 0)
		error = vicqp_dss_skip(dss);
	else if (way % 4 == 1)
		error = vicqp_dss_view(dss, item.type, item.values, &item.count);
	else if (way % 4 == 2)
		error = vicqp_dss_view_array(dss, item.type, &array, &item.count);
	else
		error = item.type == VICQP_DSS_STRING ? vicqp_dss_view_string(dss, &string) : -1;
	CHECK(!error || dss->next == start);
	remaining = error ? SIZE_MAX : vicqp_dss_remaining(dss);
	dss->next = start;
	return remaining;
}

static int take_item(struct vicqp_dss *dss, struct input *script)
{
	const size_t before = vicqp_dss_remaining(dss);
	const uint64_t type = take(script, 2);
	struct item item;
	size_t after;
	int error = vicqp_dss_peek(dss, &item.type, &item.count);

	if (error)
		return error;
	CHECK_THAT(item.count, <=, before);
	item.type = item.type ?: (uint32_t)type;
	item.values = must_allocate(item.count * vicqp_dss_type_size(item.type));
	after = take_otherwise(dss, item, take(script, 1));
	error = vicqp_dss_unpack(dss, item.type, item.values, &item.count);
	if (error) {
		CHECK_THAT(vicqp_dss_remaining(dss), ==, before);
		check_printable(vicqp_dss_error(dss), strlen(vicqp_dss_error(dss)));
	} else {
		CHECK(after == SIZE_MAX || after == vicqp_dss_remaining(dss));
		use(&item, vicqp_dss_get_mode(dss));
		CHECK(!vicqp_dss_release(item.type, item.values, item.count));
	}
	free(item.values);
	return error;
}

static bool run_dss(struct input input)
{
	const bool fits_size = take(&input, 1);
	struct input script = take_chunk(&input);
	struct vicqp_dss *dss = must_create(false);
	const uint64_t size = htole64(input.size - HEADER_SIZE);
	uint8_t *bytes = copy_padded(input, input.size);
	int error;

	if (fits_size && input.size >= HEADER_SIZE)
		memcpy(bytes + SIZE_OFFSET, &size, sizeof(size));
	error = vicqp_dss_borrow(dss, bytes, input.size);
	print(dss, VICQP_DSS_TEXT, NULL);
	print(dss, VICQP_DSS_JSON, NULL);
	while (!error && vicqp_dss_remaining(dss))
		error = take_item(dss, &script);
	vicqp_dss_free(&dss);
	free(bytes);
	return !error;
}

static void draw_dss(struct sample *sample)
{
	struct vicqp_dss *dss = must_create(draw_chance(0.6));
	const uint64_t count = draw_between(1, 4);
	const void *bytes;
	size_t size;

	put(sample, true, 1);
	put(sample, 3 * count, 2);
	for (uint64_t i = 0; i < count; i++) {
		struct item item = item_draw(3);

		CHECK(!vicqp_dss_size(VICQP_DSS_DESCRIBED, item.type, item.values, item.count,
				      &size));
		CHECK(!vicqp_dss_pack(dss, item.type, item.values,
				      size < LARGEST_INPUT / 8 ? item.count : 0));
		put(sample, item.type, 2);
		put(sample, draw(), 1);
		item_free(&item);
	}
	CHECK(!vicqp_dss_bytes(dss, &bytes, &size));
	put_bytes(sample, bytes, size);
	vicqp_dss_free(&dss);
}

const struct parser dss_parser = { "dss", run_dss, draw_dss };
