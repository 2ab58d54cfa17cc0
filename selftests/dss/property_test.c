// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Random sequences of items: whole, cut, with bits flipped, and without memory. */
#include <endian.h>
#include <errno.h>

#include "selftests/dss/heap.h"
#include "selftests/dss/values.h"
#include "selftests/unit/seeded_harness.h"

#define HEADER_SIZE 16
#define MOST_ITEMS 40
#define UNTOUCHED 0xa5

/* The bound that docs/dss.md gives, for a byte of input. */
#define ALLOCATION_PER_BYTE 32

struct sequence {
	struct item items[MOST_ITEMS];
	size_t ends[MOST_ITEMS]; /* of each item in @bytes */
	size_t count;
	bool described;
	unsigned char *bytes;
	size_t size;
};

static int pack(struct vicqp_dss *dss, const struct item *item)
{
	if (item->count == 1 && draw_below(2)) {
		if (item->type == VICQP_DSS_INT16)
			return vicqp_dss_pack_int16(dss, *(int16_t *)item->values);
		if (item->type == VICQP_DSS_UINT8)
			return vicqp_dss_pack_uint8(dss, *(uint8_t *)item->values);
		if (item->type == VICQP_DSS_DOUBLE)
			return vicqp_dss_pack_double(dss, *(double *)item->values);
	}
	return vicqp_dss_pack(dss, item->type, item->values, item->count);
}

static void sequence_draw(struct sequence *sequence, size_t most_items)
{
	struct vicqp_dss *dss;
	void *bytes;

	sequence->described = draw_below(2);
	sequence->count = draw_between(1, most_items);
	dss = must_create(sequence->described);
	for (size_t i = 0; i < sequence->count; i++) {
		const struct item item = sequence->items[i] = item_draw(3);
		const size_t before = vicqp_dss_remaining(dss);
		size_t size;

		CHECK(!vicqp_dss_size(vicqp_dss_get_mode(dss), item.type, item.values, item.count,
				      &size));
		CHECK(!pack(dss, &item));
		CHECK_THAT(vicqp_dss_remaining(dss), ==, before + size);
		sequence->ends[i] = HEADER_SIZE + before + size;
	}
	CHECK(!vicqp_dss_unload(dss, &bytes, &sequence->size));
	sequence->bytes = bytes;
	vicqp_dss_free(&dss);
}

static void sequence_free(struct sequence *sequence)
{
	for (size_t i = 0; i < sequence->count; i++)
		item_free(&sequence->items[i]);
	free(sequence->bytes);
}

enum way {
	COPIED,
	VIEWED, /* where the type allows */
};

/* Unpacks what should be @item, and says in @same whether it was. A failure must change nothing. */
static int take(struct vicqp_dss *dss, const struct item *item, enum way way, bool *same)
{
	const size_t size = item->count * vicqp_dss_type_size(item->type);
	const size_t remaining = vicqp_dss_remaining(dss);
	const bool has_view = item->type == VICQP_DSS_STRING || item->type == VICQP_DSS_BLOB;
	const bool viewed = way == VIEWED && has_view;
	static uint64_t room[512];
	unsigned char *values = memset(room, UNTOUCHED, size + 1);
	size_t count = item->count;
	const void *array;
	int error;

	if (way == VIEWED && !has_view) {
		error = vicqp_dss_view_array(dss, item->type, &array, &count);
		if (!error) {
			*same = count == item->count && !memcmp(array, item->values, size);
			return 0;
		}
	}
	error = (viewed ? vicqp_dss_view : vicqp_dss_unpack)(dss, item->type, values, &count);
	CHECK(values[size] == UNTOUCHED);
	*same = !error && count == item->count && item_equals(item, values);
	if (!error)
		return viewed ? 0 : vicqp_dss_release(item->type, values, count);
	CHECK_THAT(vicqp_dss_remaining(dss), ==, remaining);
	CHECK(error == -EMSGSIZE ? count > item->count : count == item->count);
	CHECK(!memcmp(values, values + 1, size) && *vicqp_dss_error(dss));
	return error;
}

static void must_take(struct vicqp_dss *dss, const struct item *item, enum way way)
{
	bool same;

	CHECK_THAT(take(dss, item, way, &same), ==, 0);
	CHECK(same);
}

/* Described buffers can also be read without knowing what is in them. */
static int read_blindly(struct vicqp_dss *dss, bool print)
{
	static FILE *sink;
	int error;

	sink = sink ?: fopen("/dev/null", "w");
	vicqp_dss_rewind(dss);
	while (!(error = vicqp_dss_skip(dss)))
		continue;
	if (print)
		CHECK_THAT(vicqp_dss_dump(sink, dss, draw_below(2)), ==,
			   error == -ENODATA ? 0 : error);
	return error;
}

SEEDED_TEST(any_sequence_round_trips, 400)
{
	struct vicqp_dss *dss = must_create(draw_below(2)), *rest;
	struct sequence sequence;
	size_t count, first;
	uint32_t type;

	sequence_draw(&sequence, MOST_ITEMS);
	CHECK(!(draw_below(2) ? vicqp_dss_load : vicqp_dss_borrow)(dss, sequence.bytes,
								   sequence.size));
	rest = must_create(sequence.described);
	first = draw_below(sequence.count);
	for (size_t i = 0; i < sequence.count; i++) {
		if (i == first)
			CHECK(!vicqp_dss_copy_payload(rest, dss));
		CHECK(!vicqp_dss_peek(dss, &type, &count));
		CHECK_THAT(type, ==, sequence.described ? sequence.items[i].type : 0);
		CHECK_THAT(count, ==, sequence.items[i].count);
		must_take(dss, &sequence.items[i], draw_below(2));
	}
	CHECK_THAT(vicqp_dss_peek(dss, NULL, NULL), ==, -ENODATA);
	for (size_t i = first; i < sequence.count; i++)
		must_take(rest, &sequence.items[i], draw_below(2));
	CHECK_THAT(read_blindly(dss, true), ==, sequence.described ? -ENODATA : -ENOTSUP);
	vicqp_dss_free(&rest);
	vicqp_dss_free(&dss);
	sequence_free(&sequence);
}

SEEDED_TEST(every_truncation_is_noticed, 150)
{
	struct vicqp_dss *dss = must_create(false);
	struct sequence sequence;

	sequence_draw(&sequence, 6);
	for (size_t size = 0; size < sequence.size; size++)
		CHECK_THAT(load_exactly(dss, sequence.bytes, size), ==, -EBADMSG);

	/* Even under a header that agrees with it, a cut item is damage, and not the end. */
	for (size_t size = HEADER_SIZE; size < sequence.size; size++) {
		const uint64_t stated = htole64(size - HEADER_SIZE);
		const enum way way = draw_below(2);
		size_t i = 0;
		bool same;
		int expected;

		memcpy(sequence.bytes + 8, &stated, sizeof(stated));
		CHECK(!load_exactly(dss, sequence.bytes, size));
		for (; sequence.ends[i] <= size; i++)
			must_take(dss, &sequence.items[i], way);
		expected = size == (i ? sequence.ends[i - 1] : HEADER_SIZE) ? -ENODATA : -EBADMSG;
		CHECK_THAT(take(dss, &sequence.items[i], way, &same), ==, expected);
		CHECK_THAT(read_blindly(dss, false), ==, sequence.described ? expected : -ENOTSUP);
	}
	vicqp_dss_free(&dss);
	sequence_free(&sequence);
}

static void read_damaged(struct vicqp_dss *dss, const struct sequence *sequence)
{
	const enum way way = draw_below(2);
	bool same;
	int error;

	heap = (struct heap){ 0 };
	error = load_exactly(dss, sequence->bytes, sequence->size);
	for (size_t i = 0; !error && i < sequence->count; i++)
		error = take(dss, &sequence->items[i], way, &same);
	CHECK_THAT(heap.requested, <=, ALLOCATION_PER_BYTE * sequence->size);
	CHECK(error <= 0 && error != -EINVAL && error != -ENOMEM);
	read_blindly(dss, draw_chance(0.03));
}

SEEDED_TEST(every_bit_flip_gives_an_error_or_a_value, 150)
{
	struct vicqp_dss *dss = must_create(false);
	struct sequence sequence;

	sequence_draw(&sequence, 6);
	for (size_t bit = 0; bit < 8 * sequence.size; bit++) {
		sequence.bytes[bit / 8] ^= 1 << bit % 8;
		read_damaged(dss, &sequence);
		sequence.bytes[bit / 8] ^= 1 << bit % 8;
	}
	/* Then damage that adds up, with runs that read as huge numbers. */
	for (int round = 0; round < 50; round++) {
		const size_t at = draw_between(HEADER_SIZE, sequence.size - 1);

		memset(sequence.bytes + at, draw_below(2) ? 0xff : (int)draw_below(24),
		       min_u64(draw_between(1, 10), sequence.size - at));
		read_damaged(dss, &sequence);
	}
	vicqp_dss_free(&dss);
	sequence_free(&sequence);
}

/* LeakSanitizer checks that the failures free what they had made. */
SEEDED_TEST(running_out_of_memory_changes_nothing, 200)
{
	struct sequence sequence;
	struct vicqp_dss *dss;
	const void *bytes;
	size_t size;
	bool same;
	int error;

	sequence_draw(&sequence, 12);
	dss = must_create(sequence.described);
	for (size_t i = 0; i < sequence.count; i++) {
		heap.failing_call = 0;
		do {
			heap = (struct heap){ .failing_call = heap.failing_call + 1 };
			error = pack(dss, &sequence.items[i]);
		} while (error == -ENOMEM);
		CHECK(!error && heap.calls < heap.failing_call);
	}
	heap.failing_call = 0;
	CHECK(!vicqp_dss_bytes(dss, &bytes, &size));
	CHECK(size == sequence.size && !memcmp(bytes, sequence.bytes, size));
	for (size_t i = 0; i < sequence.count; i++) {
		do {
			heap = (struct heap){ .failing_call = heap.failing_call + 1 };
			error = take(dss, &sequence.items[i], COPIED, &same);
		} while (error == -ENOMEM);
		CHECK(!error && same && heap.calls < heap.failing_call);
		heap.failing_call = 0;
	}
	vicqp_dss_free(&dss);
	sequence_free(&sequence);
}

static int order_of(const struct item *left, const void *right, size_t count)
{
	int order;

	CHECK(!vicqp_dss_compare(left->type, left->values, right, count, &order));
	return order;
}

SEEDED_TEST(copies_are_equal_and_others_are_ordered, 1000)
{
	struct item item = item_draw(3), copy = item, other = item_draw(3);

	copy.values = must_allocate(item.count * vicqp_dss_type_size(item.type));
	CHECK(!vicqp_dss_copy(item.type, copy.values, item.values, item.count));
	CHECK(item_equals(&item, copy.values));
	CHECK_THAT(order_of(&item, copy.values, item.count), ==, 0);
	item_free(&item);

	while (other.type != copy.type) {
		item_free(&other);
		other = item_draw(3);
	}
	item = copy;
	item.count = min_u64(copy.count, other.count);
	CHECK_THAT(order_of(&item, other.values, item.count), ==,
		   -order_of(&other, item.values, item.count));
	CHECK_THAT(!order_of(&item, other.values, item.count), ==,
		   item_equals(&item, other.values));
	item_free(&other);
	item_free(&copy);
}

TEST_HARNESS_MAIN
