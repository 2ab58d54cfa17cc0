// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The shared pointer, under each component. Even ranks are on one host and odd ones on another. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mount.h>

#include "file_harness.h"

/* Makes the cases strict_NAME and individual_NAME. The body also sees @sharedfp. */
#define POINTER_TEST(name, count)                                                           \
	static void name(CHECKS, struct vicqp_comm *world, int rank, const char *sharedfp); \
	FILE_TEST(strict_##name, count)                                                     \
	{                                                                                   \
		name(CHECKED, world, rank, "strict");                                       \
	}                                                                                   \
	FILE_TEST(individual_##name, count)                                                 \
	{                                                                                   \
		name(CHECKED, world, rank, "individual");                                   \
	}                                                                                   \
	static void name(CHECKS, struct vicqp_comm *world, int rank, const char *sharedfp)

POINTER_TEST(appends_lose_nothing, 3)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, sharedfp);

	append_records(CHECKED, file, rank, 0, 200);
	ASSERT_EQ(0, vicqp_file_sync(file));
	expect_records(CHECKED, 3, 200);
	ranks_barrier();
	append_records(CHECKED, file, rank, 200, 300);
	close_cleanly(CHECKED, file);
	expect_records(CHECKED, 3, 500);
	ASSERT_STREQ("", rank_reports());
}

struct appender {
	CHECKS;
	struct vicqp_file *file;
	int number;
	atomic_bool is_done;
};

static void *append_beside(void *argument)
{
	struct appender *appender = argument;

	append_records(appender->CHECKED, appender->file, appender->number, 0, 1000);
	return NULL;
}

POINTER_TEST(serves_threads, 3)
{
	struct appender other = { CHECKED, open_file(CHECKED, world, NEW_FILE, sharedfp), rank + 3,
				  false };
	pthread_t thread;

	pattern(0);
	ASSERT_EQ(0, pthread_create(&thread, NULL, append_beside, &other));
	append_records(CHECKED, other.file, rank, 0, 1000);
	ASSERT_EQ(0, pthread_join(thread, NULL));
	close_cleanly(CHECKED, other.file);
	expect_records(CHECKED, 6, 1000);
}

#define INTERRUPTIONS 3000

/* Each waking preempts the other thread at some point, even if the two share a core. */
static void *append_fitfully(void *argument)
{
	struct appender *appender = argument;

	for (uint64_t number = 0; number < INTERRUPTIONS; number++) {
		usleep(1);
		append_records(appender->CHECKED, appender->file, appender->number, number, 1);
	}
	appender->is_done = true;
	return NULL;
}

FILE_TEST(strict_orders_beside_a_thread_that_appends, 1)
{
	struct appender other = { CHECKED, open_file(CHECKED, world, NEW_FILE, NULL), 1, false };
	uint64_t ordered = 0, counts[2];
	uint8_t record[RECORD_LIMIT];
	pthread_t thread;

	pattern(0);
	ASSERT_EQ(0, pthread_create(&thread, NULL, append_fitfully, &other));
	for (; !other.is_done && ordered < 100 * INTERRUPTIONS; ordered++)
		ASSERT_EQ(0, vicqp_file_write_all(other.file, VICQP_AT_SHARED, record,
						  make_record(record, 0, ordered), NULL, NULL));
	ASSERT_EQ(0, pthread_join(thread, NULL));
	close_cleanly(CHECKED, other.file);
	count_records(CHECKED, counts, 2);
	ASSERT_TRUE(counts[0] == ordered && counts[1] == INTERRUPTIONS);
}

POINTER_TEST(appends_at_the_end, 2)
{
	struct vicqp_file *file;

	prefill(CHECKED, rank, "old");
	file = open_file(CHECKED, world, VICQP_FILE_WRITE | VICQP_FILE_APPEND, sharedfp);
	expect_position(CHECKED, file, 3);
	append_text(CHECKED, file, "+");
	append_text(CHECKED, file, "");
	close_cleanly(CHECKED, file);
	ASSERT_CONTENTS("old++");
}

POINTER_TEST(orders_by_rank_after_earlier_writes, 4)
{
	static const char *const texts[] = { "a", "", "ccc", "dd" };
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, sharedfp);
	const size_t size = strlen(texts[rank]);
	char text[4] = "";

	append_text(CHECKED, file, "-");
	ASSERT_EQ(0, vicqp_file_write_all(file, VICQP_AT_SHARED, texts[rank], size, NULL, NULL));
	append_text(CHECKED, file, "+");
	ASSERT_EQ(0, vicqp_file_write_all_begin(file, VICQP_AT_SHARED, texts[rank], size, NULL));
	expect_position(CHECKED, file, 20);
	ASSERT_EQ(0, vicqp_file_write_all_end(file, NULL));
	ASSERT_CONTENTS("----acccdd++++acccdd");

	ASSERT_EQ(0, vicqp_file_seek_shared(file, 4, SEEK_SET));
	ASSERT_EQ(0, vicqp_file_read_all(file, VICQP_AT_SHARED, text, size, NULL, NULL));
	ASSERT_STREQ(texts[rank], text);
	memset(text, 0, sizeof(text));
	ASSERT_EQ(0, vicqp_file_seek_shared(file, 4, SEEK_CUR));
	ASSERT_EQ(0, vicqp_file_read_all_begin(file, VICQP_AT_SHARED, text, size, NULL));
	ASSERT_EQ(0, vicqp_file_read_all_end(file, NULL));
	ASSERT_STREQ(texts[rank], text);
	close_cleanly(CHECKED, file);
}

POINTER_TEST(stays_after_a_bad_call, 2)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, sharedfp);

	append_text(CHECKED, file, "x");
	ASSERT_EQ(-EOVERFLOW,
		  vicqp_file_write_all(file, VICQP_AT_SHARED, "", rank ? -1 : 1, NULL, NULL));
	ASSERT_EQ(-EOVERFLOW, vicqp_file_write(file, VICQP_AT_SHARED, "", -1, NULL, NULL));
	ASSERT_EQ(-EINVAL, vicqp_file_seek_shared(file, rank, SEEK_SET));
	ASSERT_EQ(-EINVAL, vicqp_file_seek_shared(file, -3, SEEK_END));
	ASSERT_EQ(-EOVERFLOW, vicqp_file_seek_shared(file, INT64_MAX, SEEK_CUR));
	expect_position(CHECKED, file, 2);
	close_cleanly(CHECKED, file);
}

FILE_TEST(strict_stays_where_a_transfer_would_pass_the_last_position, 2)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, NULL);
	char text[] = "ab";

	ASSERT_EQ(0, vicqp_file_seek_shared(file, INT64_MAX - 1, SEEK_SET));
	ASSERT_EQ(-EOVERFLOW, vicqp_file_write(file, VICQP_AT_SHARED, text, 2, NULL, NULL));
	ASSERT_EQ(-EOVERFLOW, vicqp_file_read(file, VICQP_AT_SHARED, text, 2, NULL, NULL));
	ranks_barrier();
	expect_position(CHECKED, file, INT64_MAX - 1);
	ASSERT_EQ(-EOVERFLOW, vicqp_file_write_all(file, VICQP_AT_SHARED, text, 1, NULL, NULL));
	expect_position(CHECKED, file, INT64_MAX - 1);
	close_cleanly(CHECKED, file);
	ASSERT_CONTENTS("");
}

POINTER_TEST(follows_the_view, 2)
{
	struct vicqp_layout *memory = comb(CHECKED, 1, 2);
	struct vicqp_file_request *request;
	struct vicqp_file *file;

	prefill(CHECKED, rank, "...............");
	file = open_file(CHECKED, world, BOTH_WAYS, sharedfp);
	append_text(CHECKED, file, "<");
	view_comb(CHECKED, file, 3, 2, 3);
	expect_position(CHECKED, file, 0);
	ASSERT_EQ(0, vicqp_file_iwrite(file, VICQP_AT_SHARED, "a-b-c", 3, memory, &request));
	ASSERT_EQ(0, vicqp_file_wait(&request, NULL));
	ASSERT_EQ(0, vicqp_file_seek_shared(file, 0, SEEK_END));
	expect_position(CHECKED, file, 8);
	append_text(CHECKED, file, ">");
	close_cleanly(CHECKED, file);
	ASSERT_CONTENTS("<<.ab.ca.bc....>>");
	vicqp_layout_free(&memory);
}

POINTER_TEST(lets_each_rank_keep_its_view, 2)
{
	struct vicqp_file *file;

	prefill(CHECKED, rank, "....");
	file = open_file(CHECKED, world, BOTH_WAYS, sharedfp);
	view_comb(CHECKED, file, rank, 1, 2);
	for (int turn = 0; turn < 2; turn++) {
		if (turn == rank)
			append_text(CHECKED, file, rank ? "b" : "a");
		ASSERT_EQ(0, vicqp_barrier(world));
	}
	close_cleanly(CHECKED, file);
	ASSERT_CONTENTS("a..b");
}

POINTER_TEST(refuses_a_write_past_a_view_that_cannot_repeat, 1)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, sharedfp);

	view_comb(CHECKED, file, 0, 4, 2);
	append_text(CHECKED, file, "abc");
	ASSERT_EQ(-EINVAL, vicqp_file_write(file, VICQP_AT_SHARED, "def", 3, NULL, NULL));
	close_cleanly(CHECKED, file);
	ASSERT_CONTENTS("abc");
}

static void read_each_byte_once(CHECKS, struct vicqp_comm *world, struct vicqp_file *file)
{
	uint64_t seen[10] = { 0 };
	struct vicqp_file_status status;
	struct vicqp_file_request *request;
	char digit;

	do {
		ASSERT_EQ(0, vicqp_file_iread(file, VICQP_AT_SHARED, &digit, 1, NULL, &request));
		ASSERT_EQ(0, vicqp_file_wait(&request, &status));
		if (status.size)
			seen[digit - '0']++;
	} while (status.size);
	ASSERT_EQ(0, vicqp_allreduce(world, seen, seen, 10, VICQP_U64, VICQP_SUM));
	for (int i = 0; i < 10; i++)
		ASSERT_EQ(3U, seen[i]);
}

POINTER_TEST(reads_each_byte_once, 3)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, sharedfp);

	append_text(CHECKED, file, "0123456789");
	ASSERT_EQ(0, vicqp_file_seek_shared(file, 0, SEEK_SET));
	read_each_byte_once(CHECKED, world, file);
	close_cleanly(CHECKED, file);
	file = open_file(CHECKED, world, VICQP_FILE_READ, sharedfp);
	read_each_byte_once(CHECKED, world, file);
	close_cleanly(CHECKED, file);
}

POINTER_TEST(writes_on_from_where_it_has_read, 2)
{
	struct vicqp_file *file;
	char byte;

	prefill(CHECKED, rank, "......");
	file = open_file(CHECKED, world, BOTH_WAYS, sharedfp);
	if (rank)
		ASSERT_EQ(0, vicqp_file_read(file, VICQP_AT_SHARED, &byte, 1, NULL, NULL));
	ranks_barrier();
	append_text(CHECKED, file, "a");
	ranks_barrier();
	expect_position(CHECKED, file, 3);
	ASSERT_EQ(0, vicqp_file_sync(file));
	append_text(CHECKED, file, "b");
	close_cleanly(CHECKED, file);
	ASSERT_CONTENTS(".aabb.");
}

/* Rank 0 is outside the library all the while. */
FILE_TEST(strict_advances_while_its_owner_computes, 2)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, NULL);

	if (rank)
		append_text(CHECKED, file, "abc");
	ranks_barrier();
	expect_position(CHECKED, file, 3);
	ASSERT_EQ(1, count_entries("."));
	close_cleanly(CHECKED, file);
}

FILE_TEST(strict_needs_nothing_of_its_owner_on_one_host, 3)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, NULL);

	ranks_barrier();
	if (rank == 2) {
		ASSERT_EQ(0, kill(rank_pid(0), SIGSTOP));
		append_text(CHECKED, file, "abc");
		ASSERT_EQ(0, kill(rank_pid(0), SIGCONT));
	}
	ranks_barrier();
	expect_position(CHECKED, file, 3);
	ASSERT_EQ(0, count_entries("/dev/shm"));
	close_cleanly(CHECKED, file);
}

/* Rank 2 cannot see the owner's process, as in a container of its own; rank 4 can. */
RANKS_TEST(strict_works_where_its_owner_is_hidden, 5)
{
	struct vicqp_comm *world;
	struct vicqp_file *file;

	if (rank == 2) {
		ASSERT_EQ(0, unshare(CLONE_NEWNS));
		ASSERT_EQ(0, mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
		ASSERT_TRUE(shell("mount -n -t tmpfs hidden /proc/%d", rank_pid(0)));
	}
	world = join(CHECKED);
	enter_folder(CHECKED, getppid());
	file = open_file(CHECKED, world, NEW_FILE, NULL);
	append_records(CHECKED, file, rank, 0, 300);
	close_cleanly(CHECKED, file);
	expect_records(CHECKED, 5, 300);
	leave_together(CHECKED, world);
}

RANKS_TEST(setting_forces_a_component, 2)
{
	struct vicqp_file_totals totals;
	struct vicqp_comm *world;
	struct vicqp_file *file;

	setenv("VICQP_SHAREDFP", " Individual\n", 1);
	world = join(CHECKED);
	enter_folder(CHECKED, getppid());
	ASSERT_EQ(0, vicqp_file_open(world, FILE_NAME, NEW_FILE, NULL, &file));
	ASSERT_EQ(0, vicqp_file_totals(file, &totals));
	ASSERT_STREQ("individual", totals.sharedfp);
	close_cleanly(CHECKED, file);
	ASSERT_EQ(-EINVAL, vicqp_file_open(world, "/dev/null", BOTH_WAYS, NULL, &file));
	ASSERT_EQ(!rank, rank_reported("not a regular file"));
	leave_together(CHECKED, world);

	setenv("VICQP_SHAREDFP", "lockedfile", 1);
	world = join(CHECKED);
	ASSERT_EQ(-EINVAL, vicqp_file_open(world, "other", NEW_FILE, NULL, &file));
	ASSERT_EQ(!rank, rank_reported("the choices are strict, individual"));
	ASSERT_EQ(1, count_entries("."));
	leave_together(CHECKED, world);
}

TEST_HARNESS_MAIN
