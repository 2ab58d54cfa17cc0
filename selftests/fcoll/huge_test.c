// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Calls, and single pieces, of more than 2 GiB. It needs 5 GiB of memory. */
#include <stdlib.h>
#include <string.h>

#include "files.h"
#include "kselftest_harness.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT (RANK_SECONDS + 10)

#define HUGE_SIZE ((UINT64_C(1) << 31) + 4096)

/* Rank 1's few bytes lie just after rank 0's pieces of @length. */
static void move_pieces_of(uint64_t length)
{
	const struct comb comb = { rank ? (int64_t)length : 0, rank ? 8 : length,
				   (int64_t)length + 8, HUGE_SIZE / length };
	const uint64_t size = comb.count * comb.length;
	uint8_t *data = comb_data(comb);

	for (int i = 0; i < COMPONENTS; i++) {
		const int64_t last = comb.start + (int64_t)(comb.count - 1) * comb.stride;
		struct vicqp_file_status status;
		struct vicqp_file *file;
		uint8_t *next = data;

		file_fill(0);
		file = file_open(HINTS({ "fcoll", components[i] }));
		comb_view(file, comb);
		CHECK(!vicqp_file_write_all(file, 0, data, size, NULL, &status));
		CHECK_THAT(status.size, ==, size);
		comb_check((struct comb){ last + (int64_t)comb.length - 8, 8, 8, 1 }, 8);
		memset(data, 0, size);
		CHECK(!vicqp_file_read_all(file, 0, data, size, NULL, &status));
		CHECK_THAT(status.size, ==, size);
		for (int64_t piece = comb.start; piece <= last; piece += comb.stride) {
			for (uint64_t byte = 0; byte < comb.length; byte++)
				CHECK(*next++ == byte_at(piece + (int64_t)byte));
		}
		file_close(file);
	}
	free(data);
}

FILE_TEST(one_piece_exceeds_2_gib, 2)
{
	move_pieces_of(HUGE_SIZE);
}

FILE_TEST(one_call_exceeds_2_gib, 2)
{
	move_pieces_of(2048);
}

TEST_HARNESS_MAIN
