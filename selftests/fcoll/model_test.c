// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Random views, memory layouts, hints, components and rank counts, against a serial model. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "expanded.h"
#include "files.h"
#include "selftests/unit/seeded_harness.h"

#define MOST_RANKS 7
#define FILES 6
#define CALLS 4
#define LARGEST_FILE (3 * MIB)

/* Every rank draws every rank's share, and so can keep the model. */
struct share {
	struct expanded view;
	struct expanded memory;
	int64_t displacement;
	uint64_t position;
	uint64_t size;
};

static uint8_t *model;
static int64_t model_size;

static int64_t offset_of(const struct share *share, uint64_t byte)
{
	return share->displacement + expanded_offset(&share->view, share->position + byte);
}

static void draw_transfer(struct share *share, uint64_t size, bool is_aligned)
{
	share->memory = expanded_draw(DISJOINT, 300);
	if (!share->memory.size || draw_chance(0.5) ||
	    (uint64_t)(share->memory.upper - share->memory.lower) > 30 * share->memory.size) {
		expanded_free(&share->memory);
		share->memory = (struct expanded){ NULL, must_allocate(sizeof(int64_t)), 1, 0, 1 };
	}
	share->position = is_aligned ? 0 : draw_magnitude(10);
	share->size = share->view.size && !draw_chance(0.1) ? size : 0;
	while (share->size && offset_of(share, share->size - 1) >= (int64_t)LARGEST_FILE)
		share->size /= 2;
	share->size -= share->size % share->memory.size;
}

static void draw_shares(struct share *shares)
{
	const uint64_t way = draw_below(3), size = draw_magnitude(draw_chance(0.7) ? 14 : 19);
	const int64_t displacement = (int64_t)draw_magnitude(16);
	const int64_t apart = draw_chance(0.3) ? (int64_t)draw_magnitude(18) : 0;
	struct expanded dealt[MOST_RANKS];

	if (way)
		expanded_deal(dealt, ranks);
	for (int i = 0; i < ranks; i++) {
		shares[i].view = way ? dealt[i] : expanded_draw(ASCENDING, 3000);
		shares[i].displacement = displacement + apart * (way == 1 ? i % 2 : i);
		draw_transfer(&shares[i], way == 1 ? size : draw_below(size + 1), way == 1);
	}
}

/* Overlapping writes agree, so the order among ranks does not count. */
static uint8_t written(int64_t offset, uint64_t salt)
{
	return byte_at(offset + (int64_t)salt);
}

static void transfer(struct vicqp_file *file, const struct share *own, bool write, uint64_t salt)
{
	const struct expanded *memory = &own->memory;
	const uint64_t count = own->size / vicqp_layout_size(memory->layout);
	const size_t span = count * (memory->upper - memory->lower);
	uint8_t *buffer = memset(must_allocate(span), OLD, span);
	uint8_t *expected = memset(must_allocate(span), OLD, span);
	void *base = (void *)((uintptr_t)buffer - memory->lower);
	struct vicqp_file_status status;
	uint64_t size = 0;

	for (; size < own->size && (write || offset_of(own, size) < model_size); size++)
		expected[expanded_offset(memory, size) - memory->lower] =
			write ? written(offset_of(own, size), salt) : model[offset_of(own, size)];
	if (write)
		memcpy(buffer, expected, span);
	CHECK_THAT(vicqp_file_set_view(file, own->displacement, own->view.layout), ==, 0);
	if (write)
		vicqp_file_write_all(file, own->position, base, count, memory->layout, &status);
	else
		vicqp_file_read_all(file, own->position, base, count, memory->layout, &status);
	CHECK_THAT(status.error, ==, 0);
	CHECK_THAT(status.size, ==, size);
	CHECK(!memcmp(buffer, expected, span));
	free(buffer);
	free(expected);
}

static void compare_file(void)
{
	uint8_t *contents = file_contents(0, model_size);
	struct stat status;

	CHECK(!stat(PATH, &status));
	CHECK_THAT(status.st_size, ==, model_size);
	for (int64_t i = memcmp(contents, model, model_size) ? 0 : model_size; i < model_size;
	     i++) {
		if (contents[i] != model[i])
			FAIL_SEED("byte %" PRId64 " is %d, not %d", i, contents[i], model[i]);
	}
	free(contents);
}

static void call(struct vicqp_file *file)
{
	const uint64_t salt = draw_below(1000);
	const bool write = draw_chance(0.6);
	struct share shares[MOST_RANKS] = { 0 };

	draw_shares(shares);
	transfer(file, &shares[rank], write, salt);
	for (int i = 0; i < ranks; i++) {
		for (uint64_t byte = 0; write && byte < shares[i].size; byte++) {
			const int64_t offset = offset_of(&shares[i], byte);

			model[offset] = written(offset, salt);
			model_size = offset < model_size ? model_size : offset + 1;
		}
		expanded_free(&shares[i].view);
		expanded_free(&shares[i].memory);
	}
	if (rank == ranks - 1)
		compare_file();
}

static struct vicqp_file *open_with_random_hints(void)
{
	static const char *const choices[][5] = {
		{ "fcoll", "individual", "dynamic", "two_phase", "two_phase" },
		{ "cb_buffer_size", "333", "4096", "10000", "64k" },
		{ "cb_nodes", "1", "3", "4", "99" },
		{ "striping_unit", "1", "100", "8k", "1m" },
		{ "romio_cb_write", "enable", "enable", "automatic", "disable" },
		{ "romio_cb_read", "enable", "enable", "automatic", "disable" },
		{ "romio_ds_write", "enable", "enable", "automatic", "disable" },
		{ "romio_ds_read", "enable", "enable", "automatic", "disable" },
	};
	struct vicqp_hint hints[ARRAY_SIZE(choices) + 1] = { 0 }, *next = hints;

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
		if (draw_chance(0.6))
			*next++ = (struct vicqp_hint){ choices[i][0],
						       choices[i][draw_between(1, 4)] };
	}
	return file_open(hints);
}

static void use_files(void)
{
	for (int i = 0; i < FILES; i++) {
		struct vicqp_file *file;

		model = must_allocate(LARGEST_FILE);
		model_size = (int64_t)draw_magnitude(20);
		memset(model, OLD, model_size);
		file_fill(model_size);
		faults.stutter = draw_chance(0.3);
		faults.is_remote = draw_chance(0.3);
		faults.no_locks = draw_chance(0.15);
		file = open_with_random_hints();
		for (int j = 0; j < CALLS; j++)
			call(file);
		file_close(file);
		free(model);
	}
}

SEEDED_TEST(collective_calls_equal_a_serial_model, 24)
{
	CHECK(job_run((int)draw_between(1, MOST_RANKS), use_files));
}

TEST_HARNESS_MAIN
