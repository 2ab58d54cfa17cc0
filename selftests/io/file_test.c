// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Opening, closing and the rest of a file's life, and transfers with its own pointer. */
#include <semaphore.h>

#include <stdatomic.h>
#include <sys/resource.h>

#include "file_harness.h"
#include "permissions.h"

static int try_open(struct vicqp_comm *world, const char *path, unsigned int mode)
{
	struct vicqp_file *file;

	return vicqp_file_open(world, path, mode, NULL, &file) ?: vicqp_file_close(&file);
}

FILE_TEST(open_obeys_its_mode, 3)
{
	ASSERT_EQ(-ENOENT, try_open(world, FILE_NAME, BOTH_WAYS));
	ASSERT_EQ(-ENOENT, try_open(world, "", NEW_FILE));
	ASSERT_EQ(-EISDIR, try_open(world, ".", VICQP_FILE_READ));
	ASSERT_EQ(-EINVAL, try_open(world, FILE_NAME, VICQP_FILE_CREATE));
	ASSERT_EQ(-EINVAL, try_open(world, FILE_NAME, VICQP_FILE_READ | VICQP_FILE_CREATE));
	ASSERT_EQ(-EINVAL, try_open(world, FILE_NAME, NEW_FILE | 1U << 20));
	ASSERT_EQ(0, try_open(world, FILE_NAME, NEW_FILE | VICQP_FILE_EXCLUSIVE));
	ASSERT_EQ(-EEXIST, try_open(world, FILE_NAME, NEW_FILE | VICQP_FILE_EXCLUSIVE));
	prefill(CHECKED, rank, "kept");
	ASSERT_EQ(0, try_open(world, FILE_NAME, NEW_FILE));
	ASSERT_CONTENTS("kept");
	ASSERT_EQ(0, try_open(world, FILE_NAME, BOTH_WAYS | VICQP_FILE_TRUNCATE));
	ASSERT_CONTENTS("");
	ASSERT_EQ(0, try_open(world, FILE_NAME, VICQP_FILE_READ | VICQP_FILE_DELETE_ON_CLOSE));
	ASSERT_EQ(0, count_entries("."));
	ASSERT_EQ(-ENOENT, vicqp_file_delete(FILE_NAME));
}

FILE_TEST(failed_open_fails_everywhere_and_leaves_nothing, 3)
{
	int descriptors;

	ASSERT_EQ(-EINVAL, try_open(world, rank == 2 ? NULL : FILE_NAME, NEW_FILE));
	descriptors = count_entries("/proc/self/fd");
	ASSERT_EQ(-ENOENT, try_open(world, rank == 1 ? "elsewhere" : FILE_NAME, NEW_FILE));
	ASSERT_EQ(rank == 1, rank_reported("a file system that all hosts share"));
	ASSERT_EQ(-EINVAL, try_open(world, FILE_NAME, NEW_FILE | (rank ? VICQP_FILE_APPEND : 0)));
	ASSERT_EQ(0, count_entries("."));
	ASSERT_EQ(descriptors, count_entries("/proc/self/fd"));

	ranks_barrier();
	prefill(CHECKED, rank, "kept");
	ASSERT_EQ(-ENOENT,
		  try_open(world, rank ? "elsewhere" : FILE_NAME, NEW_FILE | VICQP_FILE_TRUNCATE));
	ASSERT_CONTENTS("kept");
}

FILE_TEST(relative_name_survives_chdir, 2)
{
	struct vicqp_file *kept = open_file(CHECKED, world, NEW_FILE, "individual"), *deleted;
	int folder = open(".", O_PATH);

	ASSERT_EQ(0, vicqp_file_open(world, "passing", NEW_FILE | VICQP_FILE_DELETE_ON_CLOSE, NULL,
				     &deleted));
	ASSERT_EQ(0, chdir("/"));
	append_records(CHECKED, kept, rank, 0, 10);
	ASSERT_EQ(0, vicqp_file_close(&kept));
	ASSERT_EQ(0, vicqp_file_close(&deleted));
	ASSERT_EQ(NULL, deleted);
	ASSERT_EQ(0, fchdir(folder));
	expect_records(CHECKED, 2, 10);
	ASSERT_EQ(1, count_entries("."));
}

FILE_TEST(wrong_direction_is_refused, 2)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE & ~VICQP_FILE_READ, NULL);
	char byte;

	ASSERT_EQ(-EBADF, vicqp_file_read(file, 0, &byte, 1, NULL, NULL));
	ASSERT_EQ(-EBADF, vicqp_file_read_all(file, VICQP_AT_SHARED, &byte, 1, NULL, NULL));
	ASSERT_EQ(0, vicqp_file_close(&file));
	file = open_file(CHECKED, world, VICQP_FILE_READ, NULL);
	ASSERT_EQ(-EBADF, vicqp_file_write_all(file, 0, "x", 1, NULL, NULL));
	ASSERT_EQ(-EBADF, vicqp_file_resize(file, 1));
	ASSERT_EQ(0, vicqp_file_sync(file));
	ASSERT_EQ(0, vicqp_file_close(&file));
}

FILE_TEST(writing_needs_no_permission_to_read, 2)
{
	struct vicqp_file *file;

	prefill(CHECKED, rank, "..........");
	ASSERT_TRUE(obey_permissions());
	ASSERT_EQ(0, chmod(FILE_NAME, S_IWUSR));
	ASSERT_EQ(-EACCES, try_open(world, FILE_NAME, BOTH_WAYS));
	file = open_file(CHECKED, world, VICQP_FILE_WRITE, NULL);
	/* The gaps cannot be read, so a write must not cover them. */
	view_comb(CHECKED, file, rank, 1, 3);
	ASSERT_EQ(0, vicqp_file_write_all(file, 0, rank ? "AB" : "ab", 2, NULL, NULL));
	ASSERT_EQ(0, vicqp_file_write(file, 2, rank ? "CD" : "cd", 2, NULL, NULL));
	ASSERT_EQ(0, vicqp_file_close(&file));
	ASSERT_EQ(0, chmod(FILE_NAME, S_IRUSR));
	ASSERT_CONTENTS("aA.bB.cC.dD");
	ASSERT_EQ(-EACCES, try_open(world, FILE_NAME, VICQP_FILE_WRITE));
}

static uint64_t size_of(CHECKS, struct vicqp_file *file)
{
	uint64_t size = UINT64_MAX;

	ASSERT_EQ(0, vicqp_file_size(file, &size));
	return size;
}

static int64_t position_of(CHECKS, struct vicqp_file *file)
{
	int64_t position = -1;

	ASSERT_EQ(0, vicqp_file_position(file, &position));
	return position;
}

FILE_TEST(size_changes, 3)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, NULL);
	struct stat status;

	ASSERT_EQ(0, vicqp_file_write(file, rank * 2, "ab", 2, NULL, NULL));
	ASSERT_EQ(0, vicqp_file_resize(file, 3));
	ASSERT_CONTENTS("aba");
	ASSERT_EQ(-EINVAL, vicqp_file_resize(file, rank));
	ASSERT_EQ(-EOVERFLOW, vicqp_file_resize(file, UINT64_MAX));
	ASSERT_EQ(0, vicqp_file_preallocate(file, 0));
	ASSERT_EQ(0, vicqp_file_preallocate(file, 1));
	ASSERT_CONTENTS("aba");
	ASSERT_EQ(0, vicqp_file_preallocate(file, MIB));
	ASSERT_EQ(MIB, size_of(CHECKED, file));
	ASSERT_EQ(0, stat(FILE_NAME, &status));
	ASSERT_LE(MIB, (size_t)status.st_blocks * 512);
	ASSERT_EQ(0, vicqp_file_close(&file));
}

FILE_TEST(own_pointer_counts_the_views_bytes, 2)
{
	struct vicqp_file *file;
	struct vicqp_file_status status;
	char text[8] = "-------";
	uint64_t offset;

	prefill(CHECKED, rank, "..........");
	file = open_file(CHECKED, world, BOTH_WAYS | VICQP_FILE_APPEND, NULL);
	ASSERT_EQ(10, position_of(CHECKED, file));
	view_comb(CHECKED, file, 1 + 2 * rank, 2, 5);
	ASSERT_EQ(0, position_of(CHECKED, file));
	ASSERT_EQ(0, vicqp_file_write(file, VICQP_AT_OWN, rank ? "A" : "a", 1, NULL, NULL));
	ASSERT_EQ(0, vicqp_file_write_all(file, VICQP_AT_OWN, rank ? "BC" : "bc", 2, NULL, NULL));
	ASSERT_CONTENTS(".abAB.c.C.");
	ASSERT_EQ(0, vicqp_file_byte_offset(file, position_of(CHECKED, file), &offset));
	ASSERT_EQ(7U + 2 * rank, offset);

	ASSERT_EQ(0, vicqp_file_seek(file, -3, SEEK_END));
	ASSERT_EQ(0, vicqp_file_read(file, VICQP_AT_OWN, text, 7, NULL, &status));
	ASSERT_EQ(3U, status.size);
	ASSERT_STREQ(rank ? "BC.----" : "bc.----", text);
	ASSERT_EQ(-EINVAL, vicqp_file_seek(file, -9, SEEK_CUR));
	ASSERT_EQ(-EOVERFLOW, vicqp_file_seek(file, INT64_MAX, SEEK_CUR));
	ASSERT_EQ(-EINVAL, vicqp_file_seek(file, 0, SEEK_HOLE));
	ASSERT_EQ(-EOVERFLOW, vicqp_file_write(file, VICQP_AT_OWN, "", UINT64_MAX, NULL, NULL));
	ASSERT_EQ(-EINVAL, vicqp_file_write(file, -3, "x", 1, NULL, NULL));
	ASSERT_EQ(8, position_of(CHECKED, file));
	ASSERT_EQ(0, vicqp_file_close(&file));
}

FILE_TEST(one_ranks_error_is_everyones, 3)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, NULL);
	struct vicqp_file_request *request = NULL;

	ASSERT_EQ(-EOVERFLOW, vicqp_file_set_view(file, rank == 1 ? UINT64_MAX : 5, NULL));
	ASSERT_EQ(-EINVAL, vicqp_file_write_all(file, rank == 2 ? -7 : 0, "x", 1, NULL, NULL));
	ASSERT_EQ(-EINVAL, vicqp_file_iwrite_all(file, 0, "x", 1, NULL, rank ? &request : NULL) ?:
				   vicqp_file_wait(&request, NULL));
	ASSERT_EQ(-EINVAL, vicqp_file_set_atomic(file, rank));
	faults.sync_fails = rank == 1;
	ASSERT_EQ(-EIO, vicqp_file_sync(file));
	ASSERT_EQ(0, vicqp_file_write_all(file, rank, "x", 1, NULL, NULL));
	ASSERT_CONTENTS("xxx");
	ASSERT_EQ(0, vicqp_file_close(&file));

	ASSERT_EQ(0, vicqp_file_open(world, "/dev/full", VICQP_FILE_WRITE, NULL, &file));
	ASSERT_EQ(-ENOSPC, vicqp_file_write_all(file, 0, "x", rank == 1, NULL, NULL));
	ASSERT_EQ(0, vicqp_file_close(&file));
}

static int note_hint(void *context, const char *key, const char *value)
{
	char *text = context;

	sprintf(text + strlen(text), "%s=%s;", key, value);
	return 0;
}

static bool has_hint(struct vicqp_file *file, const char *hint)
{
	char text[1024] = "";

	return !vicqp_file_get_hints(file, note_hint, text) && strstr(text, hint);
}

FILE_TEST(hints_and_totals_tell_what_is_in_force, 2)
{
	const struct vicqp_hint first[] = { { " SharedFP", "Individual\n" },
					    { "cb_buffer_size", "2M" },
					    { "cb_nodes", "many" },
					    { "colour", "blue" },
					    { 0 } };
	const struct vicqp_hint second[] = { { "fcoll", "two_phase" },
					     { "sharedfp", "strict" },
					     { 0 } };
	struct vicqp_file_totals totals;
	struct vicqp_file_status status;
	struct vicqp_file *file;
	char text[4];

	ASSERT_EQ(0, vicqp_file_open(world, FILE_NAME, NEW_FILE, first, &file));
	ASSERT_EQ(!rank, rank_reported("cb_nodes"));
	ASSERT_FALSE(rank_reported("colour"));
	ASSERT_EQ(0, vicqp_file_set_hints(file, second));
	ASSERT_TRUE(has_hint(file, "cb_buffer_size=2097152;"));
	ASSERT_TRUE(has_hint(file, "sharedfp=individual;"));

	ASSERT_EQ(0, vicqp_file_write_all(file, 2 * rank, "ab", 2, NULL, &status));
	ASSERT_STREQ("two_phase", status.component);
	ASSERT_NE(NULL, status.reason);
	ASSERT_EQ(0, vicqp_file_read(file, 1, text, 4, NULL, &status));
	ASSERT_EQ(NULL, status.component);
	ASSERT_EQ(0, vicqp_file_totals(file, &totals));
	ASSERT_TRUE(totals.reads == 1 && totals.bytes_read == 3 && !totals.collective_reads);
	ASSERT_TRUE(totals.writes == 1 && totals.bytes_written == 2 &&
		    totals.collective_writes == 1);
	ASSERT_STREQ("two_phase", totals.fcoll[0].name);
	ASSERT_TRUE(totals.fcoll[0].calls == 1 && !totals.fcoll[1].name);
	ASSERT_EQ(0, vicqp_file_close(&file));
}

/* Rank 1 starts its calls only once rank 0 has left them all, and has done other work. */
FILE_TEST(collectives_run_in_the_background_in_order, 2)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, NULL);
	struct vicqp_layout *memory = comb(CHECKED, 1, 2);
	struct vicqp_file_request *write, *read, *alone;
	const int threads = count_entries("/proc/self/task");
	struct vicqp_file_status status;
	char text[5] = "";

	if (rank)
		ranks_barrier();
	ASSERT_EQ(0, vicqp_file_seek(file, 2 * rank, SEEK_SET));
	ASSERT_EQ(0, vicqp_file_iwrite_all(file, VICQP_AT_OWN, rank ? "c-d" : "a-b", 2, memory,
					   &write));
	vicqp_layout_free(&memory);
	ASSERT_EQ(2 * rank + 2, position_of(CHECKED, file));
	ASSERT_EQ(0, vicqp_file_iread_all(file, 0, text, 4, NULL, &read));
	ASSERT_EQ(threads + 1, count_entries("/proc/self/task"));
	if (!rank) {
		ASSERT_EQ(0, vicqp_file_iwrite(file, 4, "e", 1, NULL, &alone));
		ASSERT_EQ(0, vicqp_file_wait(&alone, NULL));
		ASSERT_EQ(-EINPROGRESS, vicqp_file_test(&write, NULL));
		ranks_barrier();
	}
	ASSERT_EQ(0, vicqp_file_write_all(file, 5 + rank, "f", 1, NULL, NULL));
	ASSERT_EQ(0, vicqp_file_test(&write, &status));
	ASSERT_EQ(2U, status.size);
	ASSERT_EQ(0, vicqp_file_close(&file));
	ASSERT_EQ(0, vicqp_file_wait(&read, NULL));
	ASSERT_EQ(NULL, read);
	ASSERT_STREQ("abcd", text);
	ASSERT_CONTENTS("abcdeff");
}

FILE_TEST(without_threads_a_call_completes_alone, 2)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE | VICQP_FILE_NO_THREADS, NULL);
	const int threads = count_entries("/proc/self/task");
	struct vicqp_file_request *request;
	struct vicqp_file_status status;

	if (rank)
		ranks_barrier();
	ASSERT_EQ(0, vicqp_file_iwrite_all(file, rank, rank ? "b" : "a", 1, NULL, &request));
	ASSERT_EQ(0, vicqp_file_test(&request, &status));
	ASSERT_STREQ("individual", status.component);
	ASSERT_CONTENTS(rank ? "ab" : "a");
	if (!rank)
		ranks_barrier();
	ranks_barrier();
	ASSERT_EQ(0, vicqp_file_write_all_begin(file, 2 + rank, "c", 1, NULL));
	ASSERT_CONTENTS("abcc");
	ASSERT_EQ(0, vicqp_file_write_all_end(file, NULL));
	ASSERT_EQ(threads, count_entries("/proc/self/task"));
	ASSERT_EQ(0, vicqp_file_close(&file));
}

FILE_TEST(one_split_collective_at_a_time, 2)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, NULL);
	struct vicqp_file_status status;
	char text[3] = "";

	ASSERT_EQ(-EINVAL, vicqp_file_write_all_end(file, NULL));
	ASSERT_EQ(0, vicqp_file_write_all_begin(file, rank, rank ? "b" : "a", 1, NULL));
	ASSERT_EQ(-EBUSY, vicqp_file_read_all_begin(file, 0, text, 2, NULL));
	ASSERT_EQ(-EINVAL, vicqp_file_read_all_end(file, NULL));
	ASSERT_EQ(0, vicqp_file_write_all_end(file, NULL));
	ASSERT_EQ(0, vicqp_file_read_all_begin(file, 0, text, 2, NULL));
	ASSERT_EQ(0, vicqp_file_read_all_end(file, &status));
	ASSERT_EQ(2U, status.size);
	ASSERT_STREQ("ab", text);
	ASSERT_EQ(0, vicqp_file_write_all_begin(file, 2 + rank, "c", 1, NULL));
	ASSERT_EQ(0, vicqp_file_close(&file));
	ASSERT_CONTENTS("abcc");
}

struct notice {
	sem_t given;
	struct vicqp_file_status status;
	bool takes_signals;
};

static void give_notice(void *context, const struct vicqp_file_status *status)
{
	struct notice *notice = context;
	sigset_t blocked;

	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	notice->takes_signals = !sigismember(&blocked, SIGUSR1);
	notice->status = *status;
	sem_post(&notice->given);
}

FILE_TEST(notice_comes_from_whoever_is_last, 2)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, NULL);
	struct vicqp_file_request *request;
	struct notice notice;

	sem_init(&notice.given, 0, 0);
	if (rank)
		ranks_barrier();
	ASSERT_EQ(0, vicqp_file_iwrite_all(file, 3 * rank, "abc", 3, NULL, &request));
	if (rank)
		ASSERT_EQ(0, vicqp_file_sync(file));
	ASSERT_EQ(0, vicqp_file_notify(&request, give_notice, &notice));
	ASSERT_EQ(NULL, request);
	if (!rank) {
		ranks_barrier();
		ASSERT_EQ(0, vicqp_file_sync(file));
	}
	ASSERT_EQ(0, sem_trywait(&notice.given));
	ASSERT_EQ(3U, notice.status.size);
	ASSERT_EQ(rank == 1, notice.takes_signals);
	ASSERT_EQ(0, vicqp_file_close(&file));
}

/* The pieces lie far apart, so that each takes a system call of its own. */
FILE_TEST(atomic_mode_never_shows_half_a_write, 3)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, NULL);
	char bytes[64];

	view_comb(CHECKED, file, 0, 1, 64 * KIB);
	ASSERT_EQ(0, vicqp_file_resize(file, sizeof(bytes) * 64 * KIB));
	ASSERT_EQ(0, vicqp_file_is_atomic(file));
	ASSERT_EQ(0, vicqp_file_set_atomic(file, true));
	ASSERT_EQ(1, vicqp_file_is_atomic(file));
	for (int turn = 0; turn < 300; turn++) {
		memset(bytes, rank + turn * 3, sizeof(bytes));
		ASSERT_EQ(0, vicqp_file_write(file, 0, bytes, sizeof(bytes), NULL, NULL));
		ASSERT_EQ(0, vicqp_file_read(file, 0, bytes, sizeof(bytes), NULL, NULL));
		ASSERT_EQ(0, memcmp(bytes, bytes + 1, sizeof(bytes) - 1));
	}
	ASSERT_EQ(0, vicqp_file_close(&file));
}

FILE_TEST(only_atomic_mode_needs_locks, 2)
{
	struct vicqp_file *file;

	faults.no_locks = true;
	file = open_file(CHECKED, world, NEW_FILE, "individual");
	append_text(CHECKED, file, "...");
	view_comb(CHECKED, file, rank, 1, 3);
	ASSERT_EQ(0, vicqp_file_write(file, 0, rank ? "AB" : "ab", 2, NULL, NULL));
	ASSERT_EQ(0, vicqp_file_set_atomic(file, true));
	ASSERT_EQ(-ENOSYS, vicqp_file_write(file, 0, "x", 1, NULL, NULL));
	ASSERT_EQ(0, vicqp_file_close(&file));
	ASSERT_CONTENTS("aA.bB.");
}

/* By then the number may be that of another thread's file, which would lose its lock. */
FILE_TEST(close_unlocks_no_closed_descriptor, 1)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, NULL);

	ASSERT_EQ(0, vicqp_file_write(file, 0, "abc", 3, NULL, NULL));
	ASSERT_EQ(0, vicqp_file_close(&file));
	ASSERT_EQ(0U, faults.bad_descriptors);
}

FILE_TEST(sync_fails_if_a_new_name_cannot_be_stored, 1)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, NULL);
	struct rlimit usual;

	ASSERT_EQ(0, getrlimit(RLIMIT_NOFILE, &usual));
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 4, usual.rlim_max }));
	ASSERT_EQ(-EMFILE, vicqp_file_sync(file));
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &usual));
	ASSERT_EQ(0, vicqp_file_sync(file));
	ASSERT_EQ(1U, faults.folders_synced);
	ASSERT_EQ(0, vicqp_file_close(&file));
}

/* Another library, in which rank 1 is held up until rank 0 has made progress. */
static struct {
	struct vicqp_comm *world;
	bool is_awaited;
	atomic_int strange_calls; /* from a thread that is not the program's */
} other;

static void let_other_progress(void *context)
{
	if (gettid() != getpid()) {
		other.strange_calls++;
	} else if (other.is_awaited) {
		other.is_awaited = false;
		vicqp_send(other.world, NULL, 0, 1, 0);
	}
}

static int gather_by_other(void *context, const void *mine, void *all, size_t size)
{
	return vicqp_allgather(other.world, mine, all, size);
}

static void begin_once_other_progresses(CHECKS, struct vicqp_file *file, int rank,
					struct vicqp_file_request **request)
{
	other.is_awaited = !rank;
	if (rank)
		ASSERT_EQ(0, vicqp_recv(other.world, NULL, 0, 0, 0, NULL));
	ASSERT_EQ(0, vicqp_file_iwrite_all(file, rank, "a", 1, NULL, request));
}

FILE_TEST(waits_for_requests_run_the_idle_function, 2)
{
	const struct vicqp_options options = { .struct_size = sizeof(options),
					       .allgather = gather_by_other,
					       .rank = rank,
					       .size = 2,
					       .idle = let_other_progress };
	struct vicqp_file_request *request;
	struct vicqp_comm *comm;
	struct vicqp_file *file;

	other.world = world;
	ASSERT_EQ(0, vicqp_init(&options, &comm));
	file = open_file(CHECKED, comm, NEW_FILE, NULL);
	begin_once_other_progresses(CHECKED, file, rank, &request);
	ASSERT_EQ(0, vicqp_file_wait(&request, NULL));
	begin_once_other_progresses(CHECKED, file, rank, &request);
	ASSERT_EQ(0, vicqp_file_sync(file));
	ASSERT_EQ(0, vicqp_file_wait(&request, NULL));
	begin_once_other_progresses(CHECKED, file, rank, &request);
	ASSERT_EQ(0, vicqp_file_close(&file));
	ASSERT_EQ(0, vicqp_file_wait(&request, NULL));
	ASSERT_EQ(0, (int)other.strange_calls);
	leave_together(CHECKED, comm);
}

TEST_HARNESS_MAIN
