// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Jobs and recoveries that are killed: all that was synced must be there, and nothing twice. */
#include <glob.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "file_harness.h"

#define RANKS 3

/* In memory that the ranks share with the test. */
struct trial {
	CHECKS;
	uint64_t batch; /* records of each rank between two syncs */
	uint64_t syncs;
	double seconds; /* if not 0, the job is killed after so long */
	int victim; /* else at this rank's step */
	unsigned int step;

	atomic_uint_least64_t synced; /* by each rank */
	atomic_bool has_merge_begun;
	atomic_bool has_finished;
};

static struct trial *new_trial(CHECKS)
{
	struct trial *trial = mmap(NULL, sizeof(*trial), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	ASSERT_NE(MAP_FAILED, trial);
	enter_folder(CHECKED, getpid());
	pattern(0);
	*trial = (struct trial){ CHECKED, .batch = 40, .syncs = 2 };
	return trial;
}

static int own_rank, job_size;

static void kill_job(void)
{
	for (int rank = job_size - 1; rank >= 0; rank--) {
		if (rank != own_rank)
			rank_kill(rank);
	}
	rank_crash();
}

static void *kill_later(void *argument)
{
	const struct trial *trial = argument;

	sleep_seconds(trial->seconds);
	kill_job();
	return NULL;
}

/* A survivor may hear of the others' death before it meets its own. */
static void await_death_after(int error)
{
	if (error == -ECONNRESET)
		pause();
}

static int append_until_killed(void *argument, int rank)
{
	struct trial *trial = argument;
	CHECKS = trial->CHECKED;
	struct vicqp_file *file = open_file(CHECKED, join(CHECKED), NEW_FILE, "individual");
	pthread_t killer;

	own_rank = rank;
	job_size = RANKS;
	ranks_barrier();
	if (trial->seconds && !rank)
		ASSERT_EQ(0, pthread_create(&killer, NULL, kill_later, trial));
	if (rank == trial->victim)
		faults = (struct faults){ .fatal_step = trial->step, .crash = kill_job };
	for (uint64_t sync = 0; sync < trial->syncs; sync++) {
		int error;

		append_records(CHECKED, file, rank, sync * trial->batch, trial->batch);
		if (!rank)
			trial->has_merge_begun = true;
		error = vicqp_file_sync(file);
		await_death_after(error);
		ASSERT_EQ(0, error);
		trial->synced = (sync + 1) * trial->batch;
		if (!rank)
			trial->has_merge_begun = false;
	}
	ranks_barrier();
	trial->has_finished = true;
	/* The file is left open, as by the ranks that were killed. */
	exit_unchecked(_metadata->exit_code);
}

static void run_job(CHECKS, struct trial *trial)
{
	unlink(FILE_NAME);
	trial->synced = 0;
	trial->has_merge_begun = false;
	trial->has_finished = false;
	ASSERT_TRUE(ranks_run(RANKS, append_until_killed, trial));
}

static bool recover(const char *options)
{
	return shell("%s recover %s " FILE_NAME " >/dev/null", built_program("vicqp"), options);
}

static void recover_and_check(CHECKS, const struct trial *trial)
{
	uint64_t counts[RANKS];

	ASSERT_TRUE(recover(""));
	ASSERT_EQ(1, count_entries("."));
	count_records(CHECKED, counts, RANKS);
	for (int rank = 0; rank < RANKS; rank++)
		ASSERT_LE((uint64_t)trial->synced, counts[rank]);
}

TEST(job_is_killed_at_every_step)
{
	struct trial *trial = new_trial(CHECKED);

	trial->syncs = getenv("LONG") ? 2 : 1;
	for (trial->victim = 0; trial->victim < 2; trial->victim++) {
		trial->step = 0;
		do {
			trial->step++;
			run_job(CHECKED, trial);
			recover_and_check(CHECKED, trial);
		} while (!trial->has_finished);
		ASSERT_LT(8U, trial->step);
	}
}

static int append_and_exit(void *argument, int rank)
{
	const struct trial *trial = argument;
	CHECKS = trial->CHECKED;
	struct vicqp_file *file = open_file(CHECKED, join(CHECKED), NEW_FILE, "individual");

	append_records(CHECKED, file, rank, 0, trial->batch);
	ranks_barrier();
	exit(_metadata->exit_code);
}

TEST(ranks_that_exit_with_the_file_open_lose_nothing)
{
	struct trial *trial = new_trial(CHECKED);

	ASSERT_TRUE(ranks_run(RANKS, append_and_exit, trial));
	trial->synced = trial->batch;
	recover_and_check(CHECKED, trial);
}

static void kill_recovery(CHECKS, double seconds)
{
	pid_t pid = fork();

	ASSERT_LE(0, pid);
	if (!pid) {
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		_exit(execl(built_program("vicqp"), "vicqp", "recover", FILE_NAME, NULL));
	}
	sleep_seconds(seconds);
	kill(pid, SIGKILL);
	ASSERT_EQ(pid, waitpid(pid, NULL, 0));
}

/* The batches are large enough for ranks to share the merge. */
TEST(job_and_recovery_are_killed_at_random)
{
	struct trial *trial = new_trial(CHECKED);
	const int kills = getenv("LONG") ? 200 : 6;
	unsigned short seed[3] = { 1, 2, 3 };
	int in_merge = 0, after_sync = 0;

	trial->batch = 60000;
	trial->syncs = UINT64_MAX;
	for (int i = 0; i < kills; i++) {
		trial->seconds = 0.001 + 0.12 * erand48(seed);
		run_job(CHECKED, trial);
		in_merge += trial->has_merge_begun;
		after_sync += trial->synced > 0;
		kill_recovery(CHECKED, 0.015 * erand48(seed));
		recover_and_check(CHECKED, trial);
	}
	printf("# %d kills: %d in a sync, %d after one\n", kills, in_merge, after_sync);
}

/* Each rank's records are all in its log, and none is merged. */
static int leave_logs(void *argument, int rank)
{
	const struct trial *trial = argument;
	CHECKS = trial->CHECKED;
	struct vicqp_file *file = open_file(CHECKED, join(CHECKED), NEW_FILE, "individual");

	append_records(CHECKED, file, rank, 0, trial->batch);
	faults.full = FILE_NAME;
	ASSERT_EQ(-ENOSPC, vicqp_file_sync(file));
	ranks_barrier();
	rank_crash();
	return EXIT_FAILURE;
}

static int recover_until_killed(void *argument, int rank)
{
	struct trial *trial = argument;
	CHECKS = trial->CHECKED;
	struct vicqp_comm *world = join(CHECKED);

	faults = (struct faults){ .fatal_step = trial->step, .crash = rank_crash };
	open_file(CHECKED, world, BOTH_WAYS | VICQP_FILE_RECOVER, NULL);
	trial->has_finished = true;
	/* The file is left open, as by the ranks that were killed. */
	exit_unchecked(_metadata->exit_code);
}

TEST(recovery_is_killed_at_every_step)
{
	struct trial *trial = new_trial(CHECKED);

	ASSERT_TRUE(ranks_run(RANKS, leave_logs, trial));
	ASSERT_TRUE(shell("cp -a . ../logs-%d", getpid()));
	trial->synced = trial->batch;
	while (!trial->has_finished) {
		trial->step++;
		ASSERT_TRUE(shell("cp -a ../logs-%d/. .", getpid()));
		ASSERT_TRUE(ranks_run(1, recover_until_killed, trial));
		recover_and_check(CHECKED, trial);
	}
	ASSERT_LT(10U, trial->step);
}

TEST(long_recovery_shows_progress)
{
	struct trial *trial = new_trial(CHECKED);

	trial->batch = 120000;
	ASSERT_TRUE(ranks_run(RANKS, leave_logs, trial));
	ASSERT_TRUE(shell("%s recover " FILE_NAME " 2>&1 | grep -c '^merging: .* of 18.4 MB' "
			  ">/dev/null",
			  built_program("vicqp")));
	expect_records(CHECKED, RANKS, trial->batch);
}

/* The second batch is in the file, but its round has not ended. */
static int stop_within_merge(void *argument, int rank)
{
	const struct trial *trial = argument;
	CHECKS = trial->CHECKED;
	struct vicqp_file *file = open_file(CHECKED, join(CHECKED), NEW_FILE, "individual");

	append_records(CHECKED, file, rank, 0, trial->batch);
	ASSERT_EQ(0, vicqp_file_sync(file));
	append_records(CHECKED, file, rank, trial->batch, trial->batch);
	faults.sync_fails = true;
	ASSERT_EQ(-EIO, vicqp_file_sync(file));
	ranks_barrier();
	rank_crash();
	return EXIT_FAILURE;
}

/* The disk has all of the merge, but not the ends of two logs. */
TEST(power_loss_spares_synced_records_and_repeats_are_pointed_out)
{
	struct trial *trial = new_trial(CHECKED);
	uint64_t counts[RANKS];

	ASSERT_TRUE(ranks_run(RANKS, stop_within_merge, trial));
	ASSERT_TRUE(shell("cd .*.vicqp-*/* && truncate -s 0 0.data && truncate -s 320 1.index"));
	ASSERT_TRUE(shell("truncate -s \"$(%s recover " FILE_NAME " 2>&1 | "
			  "sed -n 's/.*from offset \\([0-9]*\\);.*/\\1/p')\" " FILE_NAME,
			  built_program("vicqp")));
	count_records(CHECKED, counts, RANKS);
	ASSERT_EQ(trial->batch, counts[0]);
	ASSERT_EQ(trial->batch + 10, counts[1]);
	ASSERT_EQ(2 * trial->batch, counts[2]);
}

static int meet_orphans(void *argument, int rank)
{
	const struct trial *trial = argument;
	CHECKS = trial->CHECKED;
	struct vicqp_comm *world = join(CHECKED);
	struct vicqp_file *file = open_file(CHECKED, world, VICQP_FILE_READ, NULL);

	ASSERT_EQ(!rank, rank_reported("has orphaned logs"));
	ASSERT_EQ(0, vicqp_file_close(&file));
	ASSERT_EQ(-EUCLEAN, vicqp_file_open(world, FILE_NAME, NEW_FILE, NULL, &file));
	ASSERT_EQ(!rank, rank_reported("cannot be opened for writing"));
	faults.no_locks = true;
	ASSERT_EQ(-ENOLCK,
		  vicqp_file_open(world, FILE_NAME, BOTH_WAYS | VICQP_FILE_RECOVER, NULL, &file));
	ASSERT_EQ(!rank, rank_reported("vicqp recover --force"));
	faults = (struct faults){ .full = FILE_NAME };
	ASSERT_EQ(-ENOSPC,
		  vicqp_file_open(world, FILE_NAME, BOTH_WAYS | VICQP_FILE_RECOVER, NULL, &file));
	ASSERT_EQ(!rank, rank_reported("No space left"));
	faults.full = NULL;
	ASSERT_EQ(2, count_entries("."));

	file = open_file(CHECKED, world, BOTH_WAYS | VICQP_FILE_TRUNCATE, NULL);
	ASSERT_EQ(!rank, rank_reported("is emptied, with the logs"));
	ASSERT_EQ(1, count_entries("."));
	ASSERT_EQ(0, vicqp_file_close(&file));
	leave_together(CHECKED, world);
	return _metadata->exit_code;
}

TEST(open_tells_of_orphans)
{
	struct trial *trial = new_trial(CHECKED);

	ASSERT_TRUE(ranks_run(RANKS, leave_logs, trial));
	ASSERT_TRUE(ranks_run(2, meet_orphans, trial));
}

static int fail_after_recovery(void *argument, int rank)
{
	const struct trial *trial = argument;
	CHECKS = trial->CHECKED;
	struct vicqp_comm *world = join(CHECKED);
	struct vicqp_file *file;

	ASSERT_EQ(-ENOENT, vicqp_file_open(world, rank ? "absent" : FILE_NAME,
					   NEW_FILE | VICQP_FILE_RECOVER, NULL, &file));
	leave_together(CHECKED, world);
	return _metadata->exit_code;
}

TEST(failed_open_keeps_what_it_has_recovered)
{
	struct trial *trial = new_trial(CHECKED);

	ASSERT_TRUE(ranks_run(RANKS, leave_logs, trial));
	ASSERT_EQ(0, unlink(FILE_NAME));
	ASSERT_TRUE(ranks_run(2, fail_after_recovery, trial));
	expect_records(CHECKED, RANKS, trial->batch);
}

static struct trial *overtaken;
static struct vicqp_comm *overtaker;

/* Runs in the middle of a recovery, as another job might. */
static void overtake(void)
{
	CHECKS = overtaken->CHECKED;
	const unsigned int mode = BOTH_WAYS | VICQP_FILE_APPEND;
	struct vicqp_file *file;

	ASSERT_EQ(-EUCLEAN, vicqp_file_open(overtaker, FILE_NAME, mode, NULL, &file));
	ASSERT_EQ(-EBUSY,
		  vicqp_file_open(overtaker, FILE_NAME, mode | VICQP_FILE_RECOVER, NULL, &file));
	ASSERT_EQ(-EBUSY,
		  vicqp_file_open(overtaker, FILE_NAME, mode | VICQP_FILE_TRUNCATE, NULL, &file));
	overtaken->has_finished = true;
}

static int recover_and_be_overtaken(void *argument, int rank)
{
	struct trial *trial = argument;
	CHECKS = trial->CHECKED;
	struct vicqp_file *file;

	overtaken = trial;
	overtaker = join(CHECKED);
	faults = (struct faults){ .fatal_step = 1, .crash = overtake };
	file = open_file(CHECKED, overtaker, BOTH_WAYS | VICQP_FILE_RECOVER, NULL);
	ASSERT_EQ(0, vicqp_file_close(&file));
	leave_together(CHECKED, overtaker);
	return _metadata->exit_code;
}

TEST(file_is_not_written_during_its_recovery)
{
	struct trial *trial = new_trial(CHECKED);

	ASSERT_TRUE(ranks_run(RANKS, leave_logs, trial));
	ASSERT_TRUE(ranks_run(1, recover_and_be_overtaken, trial));
	ASSERT_TRUE((bool)trial->has_finished);
	expect_records(CHECKED, RANKS, trial->batch);
}

TEST(delete_takes_orphans_along)
{
	ASSERT_TRUE(ranks_run(RANKS, leave_logs, new_trial(CHECKED)));
	ASSERT_EQ(0, vicqp_file_delete(FILE_NAME));
	ASSERT_EQ(0, count_entries("."));
}

FILE_TEST(running_jobs_logs_are_left_alone, 2)
{
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, "individual"), *second;

	append_records(CHECKED, file, rank, 0, 10);
	second = open_file(CHECKED, world, BOTH_WAYS | VICQP_FILE_RECOVER, NULL);
	ASSERT_EQ(0, vicqp_file_close(&second));
	ASSERT_STREQ("", rank_reports());
	ASSERT_FALSE(recover(rank ? "--force" : "--discard"));
	ASSERT_TRUE(rank_reported("a running job is using them"));
	ASSERT_EQ(0, vicqp_file_close(&file));
	expect_records(CHECKED, 2, 10);
}

/* As when a job is restarted while a rank of its last run lingers. */
FILE_TEST(file_with_live_logs_is_not_appended_to_or_emptied, 2)
{
	const unsigned int appending = BOTH_WAYS | VICQP_FILE_APPEND | VICQP_FILE_RECOVER;
	struct vicqp_file *file = open_file(CHECKED, world, NEW_FILE, "individual"), *second;

	append_text(CHECKED, file, "a");
	ASSERT_EQ(0, vicqp_file_sync(file));
	append_text(CHECKED, file, "b");
	ASSERT_EQ(-EBUSY, vicqp_file_open(world, FILE_NAME, appending, NULL, &second));
	ASSERT_EQ(!rank, rank_reported("a running job has records"));
	ASSERT_EQ(-EBUSY, vicqp_file_open(world, FILE_NAME, BOTH_WAYS | VICQP_FILE_TRUNCATE, NULL,
					  &second));
	second = open_file(CHECKED, world, VICQP_FILE_READ | VICQP_FILE_APPEND, NULL);
	ASSERT_EQ(0, vicqp_file_close(&second));

	ASSERT_EQ(0, vicqp_file_sync(file));
	second = open_file(CHECKED, world, appending, NULL);
	append_text(CHECKED, second, "c");
	ASSERT_EQ(0, vicqp_file_close(&second));
	ASSERT_EQ(0, vicqp_file_close(&file));
	ASSERT_CONTENTS("aabbcc");
}

static void crash_once_round_has_ended(void)
{
	glob_t found;

	if (!glob(".*.vicqp-*/*.merged", 0, NULL, &found))
		rank_crash();
	faults.fatal_step = 1;
}

/* Its log would have the ended round's base, and recovery would put it over the merged records. */
RANKS_TEST(survivor_of_a_merge_logs_no_more, 2)
{
	struct vicqp_comm *world = join(CHECKED);
	struct vicqp_file *file;
	int64_t position;

	enter_folder(CHECKED, getppid());
	file = open_file(CHECKED, world, NEW_FILE, "individual");
	if (!rank) {
		append_text(CHECKED, file, "abc");
		faults = (struct faults){ .fatal_step = 1, .crash = crash_once_round_has_ended };
	}
	ASSERT_EQ(-ECONNRESET, vicqp_file_sync(file));
	ASSERT_EQ(-ECONNRESET, vicqp_file_write(file, VICQP_AT_SHARED, "x", 1, NULL, NULL));
	ASSERT_EQ(-ECONNRESET, vicqp_file_position_shared(file, &position));
	ASSERT_EQ(-ECONNRESET, vicqp_file_close(&file));
	vicqp_finalize(world);
	rank_await_exit(0);
	ASSERT_TRUE(recover(""));
	ASSERT_CONTENTS("abc");
}

TEST_HARNESS_MAIN
