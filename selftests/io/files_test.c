// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the library does with files for its own ends: checkpoints and recovery. */
#include "file_harness.h"
#include "io/files.h"
#include "io/sharedfp/orphans.h"
#include "job/job.h"

static void expect_pointers(CHECKS, struct vicqp_file *file, int64_t own, int64_t shared)
{
	int64_t position = -1;

	ASSERT_EQ(0, vicqp_file_position(file, &position));
	ASSERT_EQ(own, position);
	ASSERT_EQ(0, vicqp_file_position_shared(file, &position));
	ASSERT_EQ(shared, position);
}

FILE_TEST(pointers_come_back, 3)
{
	struct vicqp_file *log = open_file(CHECKED, world, NEW_FILE, "individual"), *again, *other;
	struct file_pointers *saved;
	struct vicqp_comm *part;
	size_t count, missing;

	ASSERT_EQ(0, vicqp_comm_split(world, rank % 2, 0, &part));
	again = open_file(CHECKED, part, BOTH_WAYS, NULL);
	ASSERT_EQ(0, vicqp_file_open(world, "closed", NEW_FILE, NULL, &other));
	append_text(CHECKED, log, "ab");
	ASSERT_EQ(0, vicqp_file_seek(log, 10 + rank, SEEK_SET));
	ASSERT_EQ(0, vicqp_file_seek_shared(again, 20 + rank % 2, SEEK_SET));
	ASSERT_EQ(0, files_save(world->job, &saved, &count));
	ASSERT_EQ(3U, count);
	ASSERT_CONTENTS("ababab");
	ASSERT_EQ(0, vicqp_file_close(&log)	      ?:
			     vicqp_file_close(&again) ?:
							vicqp_file_close(&other));

	ASSERT_EQ(0, vicqp_file_open(world, "new", NEW_FILE, NULL, &other));
	log = open_file(CHECKED, world, BOTH_WAYS, "individual");
	again = open_file(CHECKED, part, BOTH_WAYS, NULL);
	ASSERT_EQ(0, files_restore(world->job, saved, count, &missing));
	ASSERT_EQ(1U, missing);
	expect_pointers(CHECKED, log, 10 + rank, 6);
	expect_pointers(CHECKED, again, 0, 20 + rank % 2);
	expect_pointers(CHECKED, other, 0, 0);
	ranks_barrier();
	append_text(CHECKED, log, "c");
	ASSERT_EQ(0, vicqp_file_close(&log)	      ?:
			     vicqp_file_close(&again) ?:
							vicqp_file_close(&other));
	ASSERT_CONTENTS("abababccc");
	free(saved);
}

FILE_TEST(failed_sync_fails_the_save, 2)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, NULL);
	struct file_pointers *saved;
	size_t count;

	faults.sync_fails = rank;
	ASSERT_EQ(-EIO, files_save(world->job, &saved, &count));
	ASSERT_EQ(0, vicqp_file_close(&file));
}

FILE_TEST(force_recovers_without_locks, 1)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, "individual");
	struct recovery recovery = { .path = FILE_NAME };

	append_text(CHECKED, file, "abc");
	faults = (struct faults){ .no_locks = true, .full = FILE_NAME };
	ASSERT_EQ(-ENOSPC, vicqp_file_close(&file));
	ASSERT_EQ(-ENOLCK, orphans_recover(&recovery));
	recovery.force = true;
	ASSERT_EQ(-ENOSPC, orphans_recover(&recovery));
	faults.full = NULL;
	ASSERT_EQ(0, orphans_recover(&recovery));
	ASSERT_CONTENTS("abc");
	ASSERT_EQ(1, count_entries("."));
}

TEST_HARNESS_MAIN
