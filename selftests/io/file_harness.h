/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the tests of files share. Each case works in a folder of its own, on the file FILE_NAME. */
#ifndef VICQP_SELFTESTS_IO_FILE_HARNESS_H
#define VICQP_SELFTESTS_IO_FILE_HARNESS_H

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <vicqp/coll.h>
#include <vicqp/io.h>
#include <vicqp/layout.h>

#include "base/compiler.h"
#include "faults.h"
#include "selftests/api/job_harness.h"

#define FILE_NAME "output"
#define BOTH_WAYS (VICQP_FILE_READ | VICQP_FILE_WRITE)
#define NEW_FILE (BOTH_WAYS | VICQP_FILE_CREATE)
#define RECORD_LIMIT 100

/* The body sees @world and @rank. The job must end in good order. */
#define FILE_TEST(name, count)                                              \
	static void name##_job(CHECKS, struct vicqp_comm *world, int rank); \
	RANKS_TEST(name, count)                                             \
	{                                                                   \
		struct vicqp_comm *world = join(CHECKED);                   \
                                                                            \
		enter_folder(CHECKED, getppid());                           \
		name##_job(CHECKED, world, rank);                           \
		leave_together(CHECKED, world);                             \
	}                                                                   \
	static void name##_job(CHECKS, struct vicqp_comm *world, int rank)

#define ASSERT_CONTENTS(expected)                        \
	do {                                             \
		size_t size_;                            \
		char *text_ = contents(CHECKED, &size_); \
                                                         \
		ASSERT_STREQ(expected, text_);           \
		ASSERT_EQ(strlen(expected), size_);      \
		free(text_);                             \
	} while (0)

/* The cluster's temporary folder ends with it. */
static inline void enter_folder(CHECKS, pid_t owner)
{
	char path[64];

	snprintf(path, sizeof(path), "/run/tmp/io-%d", owner);
	mkdir(path, ACCESSPERMS);
	ASSERT_EQ(0, chdir(path));
}

/* To free. A NUL follows it. */
static inline char *contents(CHECKS, size_t *size)
{
	int fd = open(FILE_NAME, O_RDONLY | O_CLOEXEC);
	char *bytes;

	ASSERT_LE(0, fd);
	*size = (size_t)lseek(fd, 0, SEEK_END);
	bytes = calloc(1, *size + 1);
	ASSERT_EQ((ssize_t)*size, pread(fd, bytes, *size, 0));
	close(fd);
	return bytes;
}

/* Collective. */
static inline void prefill(CHECKS, int rank, const char *text)
{
	if (!rank)
		ASSERT_TRUE(shell("printf %%s '%s' >" FILE_NAME, text));
	ranks_barrier();
}

static inline struct vicqp_file *open_file(CHECKS, struct vicqp_comm *comm, unsigned int mode,
					   const char *sharedfp)
{
	const struct vicqp_hint hints[] = { { "sharedfp", sharedfp }, { 0 } };
	struct vicqp_file_totals totals;
	struct vicqp_file *file = NULL;

	ASSERT_EQ(0, vicqp_file_open(comm, FILE_NAME, mode, sharedfp ? hints : NULL, &file));
	ASSERT_EQ(0, vicqp_file_totals(file, &totals));
	ASSERT_STREQ(sharedfp ?: "strict", totals.sharedfp);
	return file;
}

/* Collective. */
static inline void expect_position(CHECKS, struct vicqp_file *file, int64_t expected)
{
	int64_t position = -1;

	ASSERT_EQ(0, vicqp_file_position_shared(file, &position));
	ASSERT_EQ(expected, position);
	ranks_barrier();
}

static inline void close_cleanly(CHECKS, struct vicqp_file *file)
{
	ASSERT_EQ(0, vicqp_file_close(&file));
	ASSERT_EQ(1, count_entries("."));
}

static inline void append_text(CHECKS, struct vicqp_file *file, const char *text)
{
	struct vicqp_file_status status;

	ASSERT_EQ(0, vicqp_file_write(file, VICQP_AT_SHARED, text, strlen(text), NULL, &status));
	ASSERT_EQ(strlen(text), status.size);
}

/* The first @length bytes of every @period. */
static inline struct vicqp_layout *comb(CHECKS, uint64_t length, int64_t period)
{
	struct vicqp_layout *tooth = NULL, *layout = NULL;

	ASSERT_EQ(0, vicqp_layout_bytes(length, &tooth));
	ASSERT_EQ(0, vicqp_layout_resize(tooth, period, &layout));
	vicqp_layout_free(&tooth);
	return layout;
}

static inline void view_comb(CHECKS, struct vicqp_file *file, uint64_t displacement,
			     uint64_t length, int64_t period)
{
	struct vicqp_layout *layout = comb(CHECKED, length, period);

	ASSERT_EQ(0, vicqp_file_set_view(file, displacement, layout));
	vicqp_layout_free(&layout);
}

/* A record is its writer's rank, and then bytes and a length that follow from its number. */
static inline size_t make_record(uint8_t record[RECORD_LIMIT], int rank, uint64_t number)
{
	const size_t size = 1 + sizeof(number) + number * 7 % (RECORD_LIMIT - 9);

	memcpy(record, pattern(number * 8 + rank), size);
	record[0] = (uint8_t)rank;
	memcpy(record + 1, &number, sizeof(number));
	return size;
}

static inline void append_records(CHECKS, struct vicqp_file *file, int rank, uint64_t first,
				  uint64_t count)
{
	uint8_t record[RECORD_LIMIT];

	for (uint64_t number = first; number < first + count; number++)
		ASSERT_EQ(0, vicqp_file_write(file, VICQP_AT_SHARED, record,
					      make_record(record, rank, number), NULL, NULL));
}

/* The file must hold nothing but each rank's first records, once and in order. Counts them. */
static inline void count_records(CHECKS, uint64_t *counts, int ranks)
{
	size_t size;
	char *bytes = contents(CHECKED, &size);

	memset(counts, 0, ranks * sizeof(*counts));
	for (size_t at = 0, length; at < size; at += length) {
		const int rank = (uint8_t)bytes[at];
		uint8_t record[RECORD_LIMIT];

		ASSERT_LT(rank, ranks);
		length = make_record(record, rank, counts[rank]++);
		ASSERT_LE(length, size - at);
		ASSERT_EQ(0, memcmp(record, bytes + at, length));
	}
	free(bytes);
}

static inline void expect_records(CHECKS, int ranks, uint64_t each)
{
	uint64_t counts[8];

	count_records(CHECKED, counts, ranks);
	for (int rank = 0; rank < ranks; rank++)
		ASSERT_EQ(each, counts[rank]);
}

#endif
