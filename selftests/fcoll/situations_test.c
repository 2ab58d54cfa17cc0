// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What has gone wrong in other libraries' collective calls, under every component. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files.h"
#include "kselftest_harness.h"

#define FOLDER PATH ".d"

/* Runs @body on a file of @size OLD bytes under each component, with one more hint. */
static void with_each(uint64_t size, const char *key, const char *value,
		      void (*body)(struct vicqp_file *file))
{
	for (int i = 0; i < COMPONENTS; i++) {
		struct vicqp_file *file;

		file_fill(size);
		file = file_open(HINTS({ "fcoll", components[i] }, { key, value }));
		body(file);
		file_close(file);
	}
}

static void write_and_read(struct vicqp_file *file, struct comb comb)
{
	struct vicqp_file_status status;

	CHECK_THAT(comb_write(file, comb).error, ==, 0);
	comb_check(comb, comb.count * comb.length);
	status = comb_read(file, comb);
	CHECK_THAT(status.error, ==, 0);
	CHECK_THAT(status.size, ==, comb.count * comb.length);
}

static void write_around_gaps(struct vicqp_file *file)
{
	const size_t period = 7 * (ranks + 1);
	uint8_t *contents;

	write_and_read(file, comb_in_turn(7, ranks + 1, 3000));
	contents = file_contents(0, 3000 * period);
	for (size_t i = 0; i < 3000 * period; i++)
		CHECK_THAT(contents[i], ==, i % period < period - 7 ? byte_at((int64_t)i) : OLD);
	free(contents);
}

FILE_TEST(gaps_keep_their_bytes, 4)
{
	with_each(MIB, "cb_nodes", "3", write_around_gaps);
}

FILE_TEST(all_works_where_locks_give_enosys, 4)
{
	faults.no_locks = true;
	with_each(MIB, "cb_nodes", "3", write_around_gaps);
	CHECK_THAT(faults.bytes_written, >, 0);
}

/* Together they supply as many bytes as they span. */
static void overlap_beside_gaps(struct vicqp_file *file)
{
	uint8_t *contents;

	write_and_read(file, (struct comb){ 0, 10, 20, 1000 });
	contents = file_contents(0, 20000);
	for (int i = 0; i < 20000; i++)
		CHECK_THAT(contents[i], ==, i % 20 < 10 ? byte_at(i) : OLD);
	free(contents);
}

FILE_TEST(overlaps_are_not_taken_for_coverage, 2)
{
	with_each(MIB, "cb_nodes", "1", overlap_beside_gaps);
}

static void all_move_the_same(struct vicqp_file *file)
{
	write_and_read(file, (struct comb){ 0, 99, 100, 1000 });
}

FILE_TEST(overlaps_may_exceed_the_buffer, 7)
{
	with_each(0, "cb_buffer_size", "4k", all_move_the_same);
}

FILE_TEST(four_aggregators_share_adjacent_blocks_exactly, 4)
{
	for (int64_t base = 0; base <= 1 << 30; base += 1 << 30) {
		struct vicqp_file *file;
		int64_t own[2], all[4][2];
		struct stat status;

		file_fill(0);
		file = file_open(HINTS({ "fcoll", "two_phase" }, { "cb_nodes", "4" },
				       { "striping_unit", "1" }));
		faults = (struct faults){ 0 };
		write_and_read(file, (struct comb){ base + 100 * rank, 100, 100, 1 });
		CHECK(!stat(PATH, &status) && status.st_size == base + 400);
		CHECK_THAT(faults.bytes_written, ==, 100);
		own[0] = faults.lowest_written;
		own[1] = faults.highest_written;
		CHECK(!vicqp_allgather(world, own, all, sizeof(own)));
		for (int i = 0; i < ranks; i++)
			CHECK(i == rank || all[i][1] <= own[0] || own[1] <= all[i][0]);
		file_close(file);
	}
}

FILE_TEST(domains_and_windows_keep_to_stripes, 3)
{
	struct comb comb = comb_in_turn(10, ranks, 10000);
	struct vicqp_file *file;

	comb.start += 12345;
	file_fill(0);
	file = file_open(HINTS({ "fcoll", "two_phase" }, { "cb_nodes", "3" },
			       { "striping_unit", "10000" }, { "cb_buffer_size", "15000" }));
	write_and_read(file, comb);
	CHECK(faults.lowest_written == 12345 || faults.lowest_written % 10000 == 0);
	CHECK_THAT(faults.writes, ==,
		   (faults.highest_written - 1) / 10000 - faults.lowest_written / 10000 + 1);
	file_close(file);
}

static void half_have_data(struct vicqp_file *file)
{
	struct comb comb = comb_in_turn(24, ranks, 500);
	uint8_t *data = comb_data(comb);
	const uint64_t size = rank % 4 < 2 ? comb.count * comb.length : 0;
	struct vicqp_file_status status;

	comb.count = rank == 3 ? 0 : comb.count;
	comb_view(file, comb);
	CHECK(!vicqp_file_write_all(file, 0, data, size, NULL, &status) && status.size == size);
	comb_check(comb, size);
	CHECK(!vicqp_file_read_all(file, 0, data, size, NULL, &status) && status.size == size);
	CHECK(!vicqp_file_write_all(file, 0, NULL, 0, NULL, &status) && !status.size);
	free(data);
}

FILE_TEST(ranks_with_no_data_or_no_view_return, 16)
{
	with_each(0, "cb_nodes", "5", half_have_data);
}

static void read_past_the_end(struct vicqp_file *file)
{
	struct vicqp_file_status status;
	uint8_t bytes[100];

	memset(bytes, 1, sizeof(bytes));
	CHECK(!vicqp_file_read_all(file, 0, bytes, sizeof(bytes), NULL, &status));
	CHECK_THAT(status.size, ==, 10);
	for (size_t i = 0; i < sizeof(bytes); i++)
		CHECK_THAT(bytes[i], ==, i < 10 ? OLD : 1);
}

FILE_TEST(a_read_past_the_end_has_a_true_count, 3)
{
	with_each(10, "romio_cb_read", "enable", read_past_the_end);
}

static void read_twice_over(struct vicqp_file *file)
{
	struct vicqp_file *reader;
	struct vicqp_file_status status;

	write_and_read(file, comb_in_turn(10, ranks, 100));
	CHECK(!vicqp_file_open(world, PATH, VICQP_FILE_READ, HINTS({ "fcoll", "two_phase" }),
			       &reader));
	status = comb_read(reader, (struct comb){ rank, 20, rank ? 10 : 20, 90 });
	CHECK(!status.error && status.size == 1800);
	file_close(reader);
}

FILE_TEST(a_view_for_reading_may_overlap_itself, 3)
{
	with_each(0, "cb_nodes", "2", read_twice_over);
}

/* A domain of 8,000 bytes takes two rounds, and only one rank's disk has the fault. */
static void meet_a_bad_byte(struct vicqp_file *file)
{
	const struct comb comb = comb_in_turn(10, ranks, 400);
	struct vicqp_file_status status;

	faults.bad_offset = rank == 0 ? 1005 : 0;
	status = comb_write(file, comb);
	CHECK_THAT(status.error, ==, -EIO);
	comb_check(comb, status.size);
	CHECK(rank || status.size <= 255);
	faults.bad_offset = 0;
	write_and_read(file, comb);

	faults.bad_offset = rank == 0 ? 1005 : 0;
	status = comb_read(file, comb);
	CHECK_THAT(status.error, ==, -EIO);
	CHECK(rank || status.size == 255);
	faults.bad_offset = 0;
}

FILE_TEST(one_ranks_error_in_the_first_round_reaches_all, 4)
{
	with_each(0, "cb_buffer_size", "4k", meet_a_bad_byte);
}

static void give_a_bad_argument(struct vicqp_file *file)
{
	const struct comb comb = comb_in_turn(10, ranks, 400);
	uint8_t *data = comb_data(comb);

	comb_view(file, comb);
	CHECK_THAT(vicqp_file_write_all(file, 0, rank == 1 ? NULL : data, 4000, NULL, NULL), ==,
		   -EINVAL);
	write_and_read(file, comb);
	free(data);
}

FILE_TEST(one_ranks_bad_argument_reaches_all, 3)
{
	with_each(0, "cb_nodes", "2", give_a_bad_argument);
}

FILE_TEST(a_full_disk_is_reported_to_all, 4)
{
	const struct comb comb = comb_in_turn(50, ranks, 10000);

	CHECK(rank || (!mkdir(FOLDER, 0700) && !mount("small", FOLDER, "tmpfs", 0, "size=256k") &&
		       !symlink(FOLDER "/file", PATH)));
	for (int i = 0; i < COMPONENTS; i++) {
		struct vicqp_file_status status;
		struct vicqp_file *file;

		file_fill(0);
		file = file_open(HINTS({ "fcoll", components[i] }));
		status = comb_write(file, comb);
		CHECK_THAT(status.error, ==, -ENOSPC);
		CHECK_THAT(status.size, <, comb.count * comb.length);
		comb_check(comb, status.size);
		file_close(file);
	}
	ranks_barrier();
	CHECK(rank || (!umount(FOLDER) && !rmdir(FOLDER)));
}

FILE_TEST(an_aggregators_death_reaches_all, 3)
{
	const struct comb comb = comb_in_turn(10, ranks, 10000);
	struct vicqp_file *file;

	file_fill(0);
	file = file_open(
		HINTS({ "fcoll", "two_phase" }, { "cb_nodes", "3" }, { "cb_buffer_size", "4k" }));
	CHECK(!comb_write(file, comb).error);
	faults.after_read = rank == 2 ? rank_crash : NULL;
	CHECK_THAT(comb_read(file, comb).error, ==, -ECONNRESET);
	CHECK_THAT(vicqp_file_close(&file), ==, -ECONNRESET);
	/* Neither survivor may need the other's exit to get here. */
	CHECK(!vicqp_send(world, NULL, 0, !rank, 0) && !vicqp_recv(world, NULL, 0, !rank, 0, NULL));
	vicqp_finalize(world);
	_exit(EXIT_SUCCESS);
}

FILE_TEST(one_ranks_lack_of_memory_reaches_all, 3)
{
	const struct comb comb = comb_in_turn(10, ranks, 400);
	struct rlimit before, tight;
	struct vicqp_file *file;

	file_fill(0);
	file = file_open(HINTS({ "fcoll", "two_phase" }, { "striping_unit", "32m" }));
	CHECK(!getrlimit(RLIMIT_AS, &before));
	tight = (struct rlimit){ mapped_bytes() + 32 * MIB, before.rlim_max };
	CHECK(rank != 1 || !setrlimit(RLIMIT_AS, &tight));
	CHECK_THAT(comb_write(file, comb).error, ==, -ENOMEM);
	CHECK(!setrlimit(RLIMIT_AS, &before));
	write_and_read(file, comb);
	file_close(file);
}

FILE_TEST(a_million_pieces_need_no_more_memory_than_the_buffers, 2)
{
	const size_t count = 1000000;
	int64_t *offsets = must_allocate(count * sizeof(*offsets));
	uint8_t *data = must_allocate(count), *contents;
	struct vicqp_layout *view;
	struct vicqp_file *file;
	size_t before;

	for (size_t i = 0; i < count; i++) {
		offsets[i] = (int64_t)(2 * i + ((draw() & 1) ^ rank));
		data[i] = byte_at(offsets[i]);
	}
	CHECK(!vicqp_layout_index(count, offsets, NULL, NULL, &view));
	file_fill(0);
	file = file_open(HINTS({ "cb_buffer_size", "16k" }));
	CHECK(!vicqp_file_set_view(file, 0, view));
	before = heap_in_use();
	CHECK(!vicqp_file_write_all(file, 0, data, count, NULL, NULL));
	CHECK_THAT(heap_in_use(), <, before + 2 * MIB);
	contents = file_contents(0, 2 * count);
	for (size_t i = 0; i < 2 * count; i++)
		CHECK_THAT(contents[i], ==, byte_at((int64_t)i));
	file_close(file);
	vicqp_layout_free(&view);
	free(contents);
	free(offsets);
	free(data);
}

static void write_far_apart(struct vicqp_file *file)
{
	const struct comb comb = { 8 * rank, 8, INT64_C(1) << 50, 100 };

	CHECK(!comb_write(file, comb).error);
	CHECK_THAT(comb_read(file, comb).size, ==, 800);
}

FILE_TEST(untouched_windows_cost_nothing, 3)
{
	with_each(0, "cb_nodes", "2", write_far_apart);
}

FILE_TEST(no_side_file_remains, 3)
{
	struct vicqp_file *file;

	CHECK(rank || !mkdir(FOLDER, 0700));
	ranks_barrier();
	CHECK(!chdir(FOLDER));
	CHECK_THAT(vicqp_file_open(world, "absent", READ_WRITE, NULL, &file), ==, -ENOENT);
	CHECK(!vicqp_file_open(world, "file", READ_WRITE | VICQP_FILE_CREATE, NULL, &file));
	CHECK(!chdir("/"));
	CHECK(!comb_write(file, comb_in_turn(10, ranks, 400)).error);
	file_close(file);
	ranks_barrier();
	CHECK(rank || (!unlink(FOLDER "/file") && !rmdir(FOLDER)));
}

TEST_HARNESS_MAIN
