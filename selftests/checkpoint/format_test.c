// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The parsers of indexes and names, on any bytes. */
#include <errno.h>

#include "checkpoint/folder.h"
#include "selftests/unit/seeded_harness.h"

static uint8_t *draw_index(size_t *size)
{
	struct index index = { .ranks = draw_between(1, 9),
			       .folders = 1,
			       .chain = draw_below(2),
			       .step = draw(),
			       .source_count = draw_between(1, 4),
			       .item_count = draw_below(5) };
	uint8_t *bytes;

	index.sources = must_allocate(index.source_count * sizeof(*index.sources));
	index.items = must_allocate((index.item_count + 1) * sizeof(*index.items));
	for (uint32_t i = 0; i < index.source_count; i++)
		index.sources[i] = (struct source){ { 100 - i, draw() }, 1 << 20 };
	for (uint32_t i = 0; i < index.item_count; i++)
		index.items[i] =
			(struct index_item){ .name = { (char)('a' + i) },
					     .kind = draw_between(ITEM_REGION, ITEM_PACKED),
					     .size = draw_magnitude(18) };
	CHECK(!index_cut_blocks(&index));
	for (uint64_t i = 0; i < index.block_count; i++) {
		digest_bytes(&i, sizeof(i), index.blocks[i].digest);
		index.blocks[i].source = draw_below(index.source_count);
		index.blocks[i].offset = draw_magnitude(19);
	}
	*size = index_encoded_size(&index);
	bytes = must_allocate(*size);
	index_encode(&index, bytes);
	index_destroy(&index);
	return bytes;
}

/* What parses has one encoding, and takes memory in proportion to it. */
static int parse(const uint8_t *bytes, size_t size)
{
	const size_t before = heap_in_use();
	struct index index;
	int error = index_parse(bytes, size, &index);
	uint8_t *again;

	if (error)
		return error;
	CHECK(heap_in_use() < before + 2 * size + 256);
	CHECK_THAT(index_encoded_size(&index), ==, size);
	again = must_allocate(size);
	index_encode(&index, again);
	CHECK(!memcmp(bytes, again, size));
	free(again);
	index_destroy(&index);
	return 0;
}

static void reseal(uint8_t *bytes, size_t size)
{
	digest_bytes(bytes, size - TRAILER_SIZE, bytes + size - TRAILER_SIZE);
}

SEEDED_TEST(every_flipped_bit_and_every_cut_is_noticed, 5)
{
	size_t size;
	uint8_t *bytes = draw_index(&size);

	CHECK_THAT(parse(bytes, size), ==, 0);
	for (size_t bit = 0; bit < 8 * size; bit++) {
		bytes[bit / 8] ^= 1 << bit % 8;
		CHECK_THAT(parse(bytes, size), ==, -EBADMSG);
		bytes[bit / 8] ^= 1 << bit % 8;
	}
	for (size_t cut = 1; cut <= size; cut++) {
		CHECK_THAT(parse(bytes, size - cut), ==, -EBADMSG);
		CHECK_THAT(parse(bytes + cut, size - cut), ==, -EBADMSG);
	}
	free(bytes);
}

SEEDED_TEST(any_bytes_with_a_right_checksum_are_safe, 5)
{
	for (int i = 0; i < 1000; i++) {
		size_t size;
		uint8_t *bytes = draw_index(&size);
		int error;

		for (uint64_t changes = draw_between(1, 3); changes--;)
			bytes[draw_between(4, size - 1)] = draw_magnitude(8);
		reseal(bytes, size);
		error = parse(bytes, size);
		CHECK(!error || error == -EBADMSG);
		free(bytes);
	}
}

SEEDED_TEST(a_later_format_is_told_from_damage, 1)
{
	size_t size;
	uint8_t *bytes = draw_index(&size);

	bytes[0] = 2;
	reseal(bytes, size);
	CHECK_THAT(parse(bytes, size), ==, -EPROTONOSUPPORT);
	free(bytes);
}

TEST(a_version_has_one_name)
{
	static const char *const others[] = {
		"",
		"7",
		"7-00000000000000ab.commit",
		"00000007-00000000000000AB.commit",
		"00000007-00000000000000ab.commit~",
		"00000007-00000000000000ab.piece",
		"00000000-00000000000000ab.commit",
		"-0000007-00000000000000ab.commit",
		"18446744073709551615-00000000000000ab.commit",
	};
	struct version version;

	ASSERT_TRUE(version_parse("00000007-00000000000000ab.commit", ".commit", &version));
	ASSERT_EQ(7, version.number);
	ASSERT_EQ(0xab, version.time);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		ASSERT_FALSE(version_parse(others[i], ".commit", &version));
}

TEST_HARNESS_MAIN
