// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What only the component "individual" does: it logs appends, and merges the logs later. */
#include "file_harness.h"
#include "permissions.h"

FILE_TEST(individual_writes_with_the_network_down, 2)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, "individual");

	ASSERT_EQ(1, count_entries("."));
	ranks_barrier();
	host_drop_packets();
	ranks_barrier();
	append_records(CHECKED, file, rank, 0, 10000);
	ranks_barrier();
	host_pass_packets();
	close_cleanly(CHECKED, file);
	expect_records(CHECKED, 2, 10000);
}

FILE_TEST(individual_follows_messages_not_clocks, 3)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, "individual");
	const char mine[] = { (char)('a' + rank), '\0' };

	for (int turn = 0; turn < 3; turn++) {
		/* Each clock is behind the one before, and steps back with every lap. */
		clock_skew_seconds = 1000 - 100 * rank - 500 * turn;
		if (rank || turn)
			receive_pattern(CHECKED, world, 1, (rank + 2) % 3, 0);
		append_text(CHECKED, file, mine);
		if (rank < 2 || turn < 2)
			send_pattern(CHECKED, world, 1, (rank + 1) % 3, 0);
	}
	for (int turn = 2; turn >= 0; turn--) {
		clock_skew_seconds = 5000 + 1000 * rank;
		ASSERT_EQ(0, vicqp_barrier(world));
		if (rank == turn)
			append_text(CHECKED, file, mine);
	}
	close_cleanly(CHECKED, file);
	ASSERT_CONTENTS("abcabcabccba");
}

FILE_TEST(individual_never_gives_a_wrong_position, 2)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, "individual");
	int64_t position;
	char byte;

	if (rank)
		append_text(CHECKED, file, "abc");
	ranks_barrier();
	ASSERT_EQ(-ESPIPE, vicqp_file_position_shared(file, &position));
	ASSERT_EQ(-ESPIPE, vicqp_file_read(file, VICQP_AT_SHARED, &byte, 1, NULL, NULL));
	ASSERT_EQ(-ESPIPE, vicqp_file_seek(file, 0, SEEK_END));
	ASSERT_TRUE(rank_reported("sync the file first"));
	ASSERT_EQ(0, vicqp_file_sync(file));
	ASSERT_EQ(0, vicqp_file_seek(file, 0, SEEK_END));
	expect_position(CHECKED, file, 3);
	close_cleanly(CHECKED, file);
}

FILE_TEST(individual_writes_through_in_atomic_mode, 2)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, "individual");

	append_text(CHECKED, file, "a");
	ASSERT_EQ(0, vicqp_file_set_atomic(file, true));
	append_text(CHECKED, file, "b");
	ranks_barrier();
	ASSERT_CONTENTS("aabb");
	close_cleanly(CHECKED, file);
}

FILE_TEST(individual_shares_a_large_merge, 4)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, "individual");

	append_records(CHECKED, file, rank, 0, 90000);
	close_cleanly(CHECKED, file);
	if (!rank)
		expect_records(CHECKED, 4, 90000);
}

/* Sizes around those of the buffers, in a view with gaps. Barriers fix the order. */
FILE_TEST(individual_logs_records_of_any_size, 3)
{
	static const size_t sizes[] = { 1, 256 * KIB, 256 * KIB + 1, 4 * MIB, 3, MIB - 1, 4 * MIB };
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, "individual");
	char *bytes = scratch(4 * MIB);

	view_comb(CHECKED, file, 7, 100000, 100003);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		if (i % 2 == (size_t)rank)
			ASSERT_EQ(0, vicqp_file_write(file, VICQP_AT_SHARED, pattern(i), sizes[i],
						      NULL, NULL));
		ASSERT_EQ(0, vicqp_barrier(world));
	}
	ASSERT_EQ(0, vicqp_file_sync(file));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		ASSERT_EQ(0, vicqp_file_read(file, VICQP_AT_OWN, bytes, sizes[i], NULL, NULL));
		ASSERT_PATTERN(bytes, sizes[i], i);
	}
	close_cleanly(CHECKED, file);
}

FILE_TEST(individual_keeps_its_logs_until_the_file_is_durable, 2)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, "individual");

	append_records(CHECKED, file, rank, 0, 10);
	faults.full = FILE_NAME;
	ASSERT_EQ(-ENOSPC, vicqp_file_sync(file));
	ASSERT_EQ(!rank, rank_reported("cannot merge the logs"));
	append_records(CHECKED, file, rank, 10, 10);
	faults = (struct faults){ .sync_fails = true };
	ASSERT_EQ(-EIO, vicqp_file_seek_shared(file, 0, SEEK_SET));
	append_records(CHECKED, file, rank, 20, 10);
	ASSERT_EQ(-EIO, vicqp_file_close(&file));
	ASSERT_EQ(2, count_entries("."));

	faults.sync_fails = false;
	file = open_file(CHECKED, world, BOTH_WAYS | VICQP_FILE_RECOVER, NULL);
	close_cleanly(CHECKED, file);
	expect_records(CHECKED, 2, 30);
}

FILE_TEST(individual_loses_no_accepted_record_to_a_full_disk, 2)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, "individual");
	uint8_t record[RECORD_LIMIT];
	uint64_t accepted = 1;
	int error;

	append_records(CHECKED, file, rank, 0, 1);
	faults.full = rank ? ".index" : ".data";
	while (!(error = vicqp_file_write(file, VICQP_AT_SHARED, record,
					  make_record(record, rank, accepted), NULL, NULL)))
		ASSERT_LT(++accepted, 10000U);
	ASSERT_EQ(-ENOSPC, error);
	ASSERT_EQ(-ENOSPC, vicqp_file_sync(file));
	faults.full = NULL;
	append_records(CHECKED, file, rank, accepted, 10000 - accepted);
	close_cleanly(CHECKED, file);
	expect_records(CHECKED, 2, 10000);
}

FILE_TEST(individual_keeps_nothing_of_a_refused_record, 1)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, "individual");

	faults.full = ".data";
	ASSERT_EQ(-ENOSPC, vicqp_file_write(file, VICQP_AT_SHARED, "x", 1, NULL, NULL));
	faults.full = NULL;
	append_text(CHECKED, file, "a");
	faults.full = ".index";
	ASSERT_EQ(-ENOSPC, vicqp_file_write(file, VICQP_AT_SHARED, pattern(0), MIB, NULL, NULL));
	faults.full = NULL;
	append_text(CHECKED, file, "b");
	close_cleanly(CHECKED, file);
	ASSERT_CONTENTS("ab");
}

FILE_TEST(individual_goes_on_with_a_round_whose_end_was_not_stored, 2)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, "individual");

	ASSERT_EQ(0, vicqp_file_sync(file));
	append_records(CHECKED, file, rank, 0, 10);
	faults.folder_sync_fails = true;
	ASSERT_EQ(-EIO, vicqp_file_sync(file));
	faults.folder_sync_fails = false;
	append_records(CHECKED, file, rank, 10, 10);
	close_cleanly(CHECKED, file);
	expect_records(CHECKED, 2, 20);
}

FILE_TEST(individual_merges_nothing_from_a_damaged_log, 2)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, "individual");

	append_text(CHECKED, file, "abc");
	if (rank)
		ASSERT_TRUE(shell("printf x | dd of=$(echo .*.vicqp-*/*/1.data) bs=1 seek=57 "
				  "conv=notrunc status=none"));
	ASSERT_EQ(-EBADMSG, vicqp_file_close(&file));
	ASSERT_CONTENTS("");
	ASSERT_EQ(2, count_entries("."));
}

FILE_TEST(individual_takes_any_name, 2)
{
	const struct vicqp_hint hints[] = { { "sharedfp", "individual" }, { 0 } };
	char names[][NAME_MAX + 1] = { "-a b\n%s\033\xff*", "", "", "link" };
	struct vicqp_file *files[ARRAY_SIZE(names)];
	struct stat status;

	memset(names[1], 'x', NAME_MAX);
	memset(names[2], 'x', NAME_MAX - 1);
	ASSERT_TRUE(rank || !symlink(FILE_NAME, "link"));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		ASSERT_EQ(0, vicqp_file_open(world, names[i], NEW_FILE, hints, &files[i]));
		append_text(CHECKED, files[i], &"abcd"[i]);
	}
	ASSERT_EQ(9, count_entries("."));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		ASSERT_EQ(0, vicqp_file_close(&files[i]));
		ASSERT_EQ(0, stat(names[i], &status));
		ASSERT_EQ(2 * (4 - i), (size_t)status.st_size);
	}
	ASSERT_EQ(5, count_entries("."));
	ASSERT_STREQ("", rank_reports());
}

/* A user's file takes the very name that the logs' folder had a moment ago. */
FILE_TEST(individual_yields_to_a_users_file, 2)
{
	const struct vicqp_hint hints[] = { { "sharedfp", "individual" }, { 0 } };
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, "individual");

	append_text(CHECKED, file, "a");
	ASSERT_TRUE(rank || shell("echo .*.vicqp-* >name"));
	ASSERT_EQ(0, vicqp_file_close(&file));
	ASSERT_TRUE(rank || shell("echo mine >$(cat name)"));
	ASSERT_EQ(0,
		  vicqp_file_open(world, FILE_NAME, BOTH_WAYS | VICQP_FILE_APPEND, hints, &file));
	ASSERT_EQ(!rank, rank_reported("is not a folder"));
	append_text(CHECKED, file, "b");
	ASSERT_EQ(0, vicqp_file_close(&file));
	ASSERT_CONTENTS("aabb");
	ASSERT_TRUE(shell("grep -qx mine $(cat name)"));
}

FILE_TEST(individual_yields_in_a_folder_that_cannot_be_written, 2)
{
	const struct vicqp_hint hints[] = { { "sharedfp", "individual" }, { 0 } };
	struct vicqp_file_totals totals;
	struct vicqp_file *file;

	prefill(CHECKED, rank, "");
	ASSERT_TRUE(obey_permissions());
	ASSERT_EQ(0, chmod(".", S_IRUSR | S_IXUSR));
	ASSERT_EQ(0, vicqp_file_open(world, FILE_NAME, BOTH_WAYS, hints, &file));
	ASSERT_EQ(!rank, rank_reported("no logs can be made beside the file: Permission denied"));
	ASSERT_EQ(0, vicqp_file_totals(file, &totals));
	ASSERT_STREQ("strict", totals.sharedfp);
	append_records(CHECKED, file, rank, 0, 10);
	close_cleanly(CHECKED, file);
	expect_records(CHECKED, 2, 10);
}

/* If a power loss undid the renaming, recovery would merge torn logs over the synced records. */
FILE_TEST(individual_stores_the_end_of_a_round, 1)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, "individual");

	ASSERT_EQ(0, vicqp_file_sync(file));
	append_text(CHECKED, file, "abc");
	faults.folders_synced = 0;
	ASSERT_EQ(0, vicqp_file_sync(file));
	ASSERT_EQ(1U, faults.folders_synced);
	close_cleanly(CHECKED, file);
}

/* As when each host has a folder of its own under one name. */
FILE_TEST(individual_keeps_a_log_that_the_merger_cannot_see, 2)
{
	struct vicqp_file *file;

	ASSERT_TRUE(shell("mkdir %d && touch %d/" FILE_NAME, rank, rank));
	ASSERT_EQ(0, chdir(rank ? "1" : "0"));
	file = open_file(CHECKED, world, BOTH_WAYS, "individual");
	append_text(CHECKED, file, "abc");
	ASSERT_EQ(-ESTALE, vicqp_file_close(&file));
	ASSERT_EQ(!rank, rank_reported("do all hosts share"));
	ASSERT_CONTENTS("");
	ASSERT_EQ(2, count_entries("."));

	/* Nor does it see the round, if it has logged nothing itself. */
	ASSERT_TRUE(shell("rm -r .*.vicqp-*"));
	file = open_file(CHECKED, world, BOTH_WAYS, "individual");
	append_text(CHECKED, file, rank ? "abc" : "");
	ASSERT_EQ(-ESTALE, vicqp_file_close(&file));
}

TEST_HARNESS_MAIN
