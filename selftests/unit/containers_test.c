// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Ranges, coverage, the hash index and receipts, each against an array that does the same job. */
#include "base/hash.h"
#include "base/ranges.h"
#include "link/receipts.h"
#include "seeded_harness.h"

#define SPAN 256

static struct range draw_range(void)
{
	uint64_t start = draw_below(SPAN);

	return (struct range){ start, min_u64(start + draw_magnitude(5), SPAN) };
}

static void mark(bool *model, uint64_t start, uint64_t end, bool value)
{
	memset(model + start, value, end - start);
}

/* The ranges must be exactly the runs of @model from @at on. */
static void check_runs(const struct ranges *ranges, const bool *model, uint64_t at, uint64_t base)
{
	uint32_t count = 0;

	for (; at < SPAN; at++) {
		if (!model[at])
			continue;
		CHECK_THAT(count, <, ranges->count);
		CHECK_THAT(ranges->items[count].start - base, ==, at);
		while (at < SPAN && model[at])
			at++;
		CHECK_THAT(ranges->items[count++].end - base, ==, at);
	}
	CHECK_THAT(ranges->count, ==, count);
	CHECK(count || !ranges->items);
}

SEEDED_TEST(ranges_equal_a_bitmap, 300)
{
	const uint64_t base = draw_chance(0.5) ? UINT32_MAX - SPAN / 2 : draw_magnitude(62);
	struct ranges ranges = { 0 };
	bool model[SPAN] = { 0 };

	for (int step = 0; step < 200; step++) {
		struct range range = draw_range();

		if (range.start < range.end)
			CHECK_THAT(ranges_contain(&ranges, base + range.start, base + range.end), ==
				   , !memchr(model + range.start, false, range.end - range.start));
		if (draw_chance(0.05)) {
			ranges_remove_below(&ranges, base + range.end);
			mark(model, 0, range.end, false);
		} else {
			CHECK(!ranges_add(&ranges, base + range.start, base + range.end));
			mark(model, range.start, range.end, true);
		}
		check_runs(&ranges, model, 0, base);
	}
	ranges_clear(&ranges);
}

SEEDED_TEST(coverage_equals_a_bitmap, 300)
{
	const uint64_t base = draw_magnitude(62);
	struct coverage coverage = { .front = base };
	bool model[SPAN + 1] = { 0 };
	uint64_t front = 0;

	while (front < SPAN) {
		struct range range = draw_range();

		if (draw_chance(0.1))
			range = (struct range){ front, min_u64(front + draw_magnitude(4), SPAN) };
		CHECK(!coverage_add(&coverage, base + range.start, base + range.end));
		mark(model, range.start, range.end, true);
		while (model[front])
			front++;
		CHECK_THAT(coverage.front - base, ==, front);
		check_runs(&coverage.ahead, model, front, base);
	}
}

SEEDED_TEST(hash_index_finds_just_its_items, 100)
{
	const uint64_t spread = 1 + draw_magnitude(12);
	struct hash_index index = { 0 };
	bool is_there[SPAN] = { 0 };
	uint32_t hashes[SPAN];

	/* Clustered about zero, so that runs of slots are long and wrap around the table. */
	for (uint32_t item = 0; item < SPAN; item++)
		hashes[item] = (uint32_t)(draw_below(spread) - spread / 2);
	for (int turn = 0; turn < 2000; turn++) {
		uint32_t item = (uint32_t)draw_below(SPAN), hash = DRAW_FROM(hashes), step = 0;
		uint32_t times_found[SPAN] = { 0 };

		if (is_there[item])
			hash_remove(&index, hashes[item], item);
		else
			CHECK(!hash_add(&index, hashes[item], item));
		is_there[item] = !is_there[item];
		while ((item = hash_next(&index, hash, &step)) != HASH_NONE)
			times_found[item]++;
		for (item = 0; item < SPAN; item++)
			CHECK_THAT(times_found[item], ==, is_there[item] && hashes[item] == hash);
	}
	hash_destroy(&index);
}

/* Receipts must list the newest runs of @model, which forgets the others as they do. */
static void check_receipts(const struct receipts *receipts, bool *model, uint32_t base)
{
	uint32_t count = 0;

	for (uint32_t at = SPAN; at; at--) {
		if (!model[at - 1])
			continue;
		if (count == WIRE_ACK_RANGES) {
			mark(model, 0, at, false);
			break;
		}
		CHECK_THAT(count, <, receipts->count);
		CHECK_THAT(receipts->ranges[count].end - base, ==, at);
		while (model[at - 1] && --at)
			;
		CHECK_THAT(receipts->ranges[count++].start - base, ==, at);
		if (!at)
			break;
	}
	CHECK_THAT(receipts->count, ==, count);
}

SEEDED_TEST(receipts_keep_the_newest_runs_across_the_wrap, 500)
{
	const uint32_t base = (draw_chance(0.5) ? 0 : 1U << 31) - (uint32_t)draw_below(SPAN);
	struct receipts receipts;
	bool model[SPAN] = { true };
	uint32_t newest = 1;

	receipts_init(&receipts, base);
	CHECK_THAT(receipts_add(&receipts, base, base + 1), ==, RECEIPT_NEXT);
	while (newest < SPAN - 8) {
		uint32_t start =
			(uint32_t)(draw_chance(0.3) ? draw_below(newest) : newest + draw_below(3));
		uint32_t end = start + 1 + (uint32_t)draw_magnitude(2);
		enum receipt_order order = start == newest ? RECEIPT_NEXT : RECEIPT_AFTER_GAP;

		if (start < newest)
			order = memchr(model + start, false, end - start) ? RECEIPT_LATE :
									    RECEIPT_REPEATED;
		CHECK_THAT(receipts_add(&receipts, base + start, base + end), ==, order);
		mark(model, start, end, true);
		newest = max_u32(newest, end);
		check_receipts(&receipts, model, base);
	}
}

SEEDED_TEST(receipts_stay_comparable_over_many_wraps, 10)
{
	uint32_t next = (uint32_t)draw();
	struct receipts receipts;

	receipts_init(&receipts, next);
	for (int step = 0; step < 300000; step++) {
		uint32_t gap = draw_chance(0.0001), start = next + gap;

		next = start + (uint32_t)draw_between(1, 1 << 16);
		CHECK_THAT(receipts_add(&receipts, start, next), ==,
			   gap ? RECEIPT_AFTER_GAP : RECEIPT_NEXT);
		CHECK_THAT(receipts.ranges[0].end, ==, next);
		CHECK(!number_before(start, receipts.ranges[0].start));
		CHECK_THAT(next - receipts.ranges[receipts.count - 1].start, <=, 2 * RECEIPTS_SPAN);
	}
}

TEST_HARNESS_MAIN
