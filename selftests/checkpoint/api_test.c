// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Saving and restoring when all goes well, and the mistakes that a program can make. */
#include <semaphore.h>
#include <signal.h>
#include <sys/resource.h>
#include <vicqp/dss.h>
#include <vicqp/io.h>

#include "disk.h"
#include "state.h"

STATE_TEST(an_empty_folder_starts_afresh_and_a_used_one_restarts, 3)
{
	ASSERT_EQ(0, state_restart(CHECKED, state, "a/deep/folder/"));
	for (uint64_t step = 1; step <= 5; step++)
		ASSERT_EQ(0, state_save(state, step));
	ASSERT_EQ(5, state_restart(CHECKED, state, "a/deep/folder"));
	ASSERT_EQ(2, count_files("a/deep/folder/*.commit", NULL));
	ASSERT_STREQ("", rank_reports());
}

STATE_TEST(the_newest_n_are_kept, 2)
{
	state_build(CHECKED, state, "shared", OPTIONS(.keep = 5), 9);
	ASSERT_EQ(5, count_files("shared/*.commit", NULL));
	ASSERT_EQ(5, count_files("shared/0000000[5-9]-*.commit", NULL));
	ONCE(state, COMMAND " verify shared >/dev/null", VICQP);
}

static sem_t disk_may_work;

static int await_permission(void)
{
	sem_wait(&disk_may_work);
	sem_post(&disk_may_work);
	return 0;
}

STATE_TEST(the_program_goes_on_while_its_captured_state_is_written, 2)
{
	struct vicqp_checkpoint_info info;

	state_open(CHECKED, state, own_host(state), OPTIONS(.interval = 1e-9));
	sem_init(&disk_may_work, 0, 0);
	disk.before = await_permission;
	state_fill(state->bytes, rank, 7);
	ASSERT_EQ(0, vicqp_checkpoint_save(state->checkpoint, 7));
	state_fill(state->bytes, rank, 8);
	greet(CHECKED, state->world, !rank, MIB);
	ASSERT_EQ(0, count_files("*/*.commit", NULL));
	ASSERT_EQ(VICQP_NOT_DUE, vicqp_checkpoint_due(state->checkpoint));

	sem_post(&disk_may_work);
	ASSERT_EQ(0, vicqp_checkpoint_wait(state->checkpoint, &info));
	ASSERT_EQ(1, info.number);
	ASSERT_EQ(2, count_files("*/*.commit", NULL));
	ASSERT_EQ(VICQP_DUE, vicqp_checkpoint_due(state->checkpoint));
	ASSERT_EQ(7, state_restart(CHECKED, state, own_host(state)));
}

static long peak_memory(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss * (long)KIB;
}

STATE_TEST(blocking_saves_make_no_copy_and_others_one, 2)
{
	const long size = 32 * MIB;
	uint8_t *large = memset(scratch(size), 1, size);
	const long before = peak_memory();

	for (int copies = 0; copies < 2; copies++) {
		state_open(CHECKED, state, copies ? "copied" : own_host(state),
			   OPTIONS(.flags = copies ? 0 : VICQP_CHECKPOINT_BLOCKING));
		ASSERT_EQ(0, vicqp_checkpoint_add_region(state->checkpoint, "large", large, size));
		for (uint64_t step = 1; step <= 3; step++)
			ASSERT_EQ(0, vicqp_checkpoint_save(state->checkpoint, step));
		ASSERT_EQ(2, count_files("node?/00000003-*.commit", NULL));
		ASSERT_EQ(0, vicqp_checkpoint_close(&state->checkpoint));
		ASSERT_LT(peak_memory() - before, copies * size + size / 2);
	}
	ONCE(state, "rm -r node? copied");
}

STATE_TEST(unchanged_blocks_are_written_once_in_each_chain, 2)
{
	struct vicqp_checkpoint_info info;

	state_open(CHECKED, state, "shared", NULL);
	for (uint64_t step = 1; step <= 6; step++) {
		if (step == 5)
			ASSERT_EQ(4, state_restart(CHECKED, state, "shared"));
		ASSERT_EQ(0, state_save(state, step));
		ASSERT_EQ(0, vicqp_checkpoint_wait(state->checkpoint, &info));
		ASSERT_EQ(step, info.number);
		/* A job borrows only from what it has written or checked itself. */
		ASSERT_EQ(step <= 2 || step == 5 ? 3 : 1, info.written / BLOCK);
	}
	ASSERT_EQ(6, state_restart(CHECKED, state, "shared"));
}

/* The build tree is likelier than $TMPDIR to be on a file system with direct writes. */
STATE_TEST(large_regions_come_back_from_any_alignment, 2)
{
	const size_t size = 9 * MIB + 123;
	uint8_t *bytes = scratch(2 * size + 64), *regions[] = { bytes + 17, bytes + size + 40 };
	struct vicqp_checkpoint_info info;
	char folder[PATH_MAX + 32];

	snprintf(folder, sizeof(folder), "%s.%s", built_program("../selftests/checkpoint/saved"),
		 own_host(state));
	if (access(built_program("."), W_OK))
		snprintf(folder, sizeof(folder), "%s", own_host(state));
	ASSERT_TRUE(shell("rm -rf '%s'", folder));
	for (uint32_t run = 0; run < 3; run++) {
		state_open(CHECKED, state, folder,
			   OPTIONS(.flags = run ? 0 : VICQP_CHECKPOINT_BLOCKING));
		ASSERT_EQ(0, vicqp_checkpoint_add_region(state->checkpoint, "a", regions[0], size));
		ASSERT_EQ(0, vicqp_checkpoint_add_region(state->checkpoint, "b", regions[1], size));
		ASSERT_EQ(0, vicqp_checkpoint_restore(state->checkpoint, &info));
		ASSERT_EQ(run, info.step);
		for (size_t at = 0; at < size; at += MIB) {
			const size_t some = size - at < MIB ? size - at : MIB;

			for (int i = 0; i < 2; i++) {
				if (run)
					ASSERT_PATTERN(regions[i] + at, some, at + i + run - 1);
				memcpy(regions[i] + at, pattern(at + i + run), some);
			}
		}
		if (run < 2)
			ASSERT_EQ(0, vicqp_checkpoint_save(state->checkpoint, run + 1));
		memset(bytes, 0, 2 * size + 64);
	}
	ASSERT_EQ(0, vicqp_checkpoint_close(&state->checkpoint));
	ASSERT_TRUE(shell(COMMAND " verify '%s' >/dev/null && rm -r '%s'", VICQP, folder, folder));
}

/* Changes @changes blocks at random before each save, and gives the share that was written. */
static double churn(CHECKS, struct state *state, size_t blocks, int changes, int saves)
{
	const size_t size = blocks * BLOCK;
	uint8_t *bytes = scratch(size), *restored = scratch(size);
	struct vicqp_checkpoint_info info;
	unsigned int seed = 1;
	uint64_t written = 0;

	state_open(CHECKED, state, "only", OPTIONS(.flags = VICQP_CHECKPOINT_BLOCKING));
	ASSERT_EQ(0, vicqp_checkpoint_add_region(state->checkpoint, "state", bytes, size));
	for (int step = 1; step <= saves; step++) {
		uint64_t used = 0;

		for (int i = 0; i < changes; i++)
			memcpy(bytes + rand_r(&seed) % blocks * BLOCK, &step, sizeof(step));
		ASSERT_EQ(0, vicqp_checkpoint_save(state->checkpoint, step));
		ASSERT_EQ(0, vicqp_checkpoint_wait(state->checkpoint, &info));
		written += step > 2 ? info.written : 0;
		if (step % 16)
			continue;
		/* Two chains, and what may not have been tidied away yet. */
		ASSERT_LE(count_files("only/*/*.piece", &used), 3 * 128);
		ASSERT_LE(used, 7 * size);
	}
	state_open(CHECKED, state, "only", NULL);
	ASSERT_LE(count_files("only/*/*.piece", NULL), 2 * 128);
	ASSERT_EQ(0, vicqp_checkpoint_add_region(state->checkpoint, "state", restored, size));
	ASSERT_EQ(0, vicqp_checkpoint_restore(state->checkpoint, &info));
	ASSERT_EQ(0, memcmp(bytes, restored, size));
	ONCE(state, COMMAND " verify only >/dev/null && rm -r only", VICQP);
	return (double)written / (saves - 2) / (double)size;
}

STATE_TEST(disk_use_stays_bounded_over_many_increments, 1)
{
	const int saves = getenv("LONG") ? 5000 : 400;

	ASSERT_TRUE(churn(CHECKED, state, 32, 4, saves) < 0.35);
	ASSERT_TRUE(churn(CHECKED, state, 100, 1, saves) < 0.03);
	if (getenv("LONG"))
		ASSERT_TRUE(churn(CHECKED, state, 600, 1, saves / 2) < 0.01);
}

static int save_word(void *word, struct vicqp_dss *into)
{
	return *(char *)word == '!' ? -EDOM : vicqp_dss_pack_string(into, word);
}

static int restore_word(void *word, struct vicqp_dss *from)
{
	const char *saved;
	int error = vicqp_dss_view_string(from, &saved);

	if (!error)
		snprintf(word, 16, "%s", saved);
	return error;
}

STATE_TEST(buffers_callbacks_and_empty_regions_come_back, 2)
{
	char word[16] = "first";
	struct vicqp_dss *buffer;
	int32_t value = 0;

	for (int run = 0; run < 2; run++) {
		struct vicqp_checkpoint_info info;
		struct vicqp_checkpoint *checkpoint;

		ASSERT_EQ(0,
			  vicqp_dss_create(run ? VICQP_DSS_DESCRIBED : VICQP_DSS_PLAIN, &buffer));
		state_open(CHECKED, state, "shared", NULL);
		checkpoint = state->checkpoint;
		ASSERT_EQ(0, vicqp_checkpoint_remove(checkpoint, "state"));
		ASSERT_EQ(0, vicqp_checkpoint_add_region(checkpoint, "nothing", NULL, 0));
		ASSERT_EQ(0, vicqp_checkpoint_add_buffer(checkpoint, "queue", buffer));
		ASSERT_EQ(0, vicqp_checkpoint_add_callbacks(checkpoint, "word", save_word,
							    restore_word, word));
		ASSERT_EQ(0, vicqp_checkpoint_restore(checkpoint, &info));
		if (run)
			break;
		for (int32_t i = 0; i < 50000; i++)
			ASSERT_EQ(0, vicqp_dss_pack_int32(buffer, i + rank));
		ASSERT_EQ(0, vicqp_dss_unpack_int32(buffer, &value));
		ASSERT_EQ(0, vicqp_checkpoint_save(checkpoint, 1));
		snprintf(word, sizeof(word), "%s", rank ? "!" : "second");
		ASSERT_EQ(-EDOM, vicqp_checkpoint_save(checkpoint, 2));
		ASSERT_TRUE(any_reported(state, "cannot save \"word\""));
		vicqp_dss_free(&buffer);
	}
	ASSERT_STREQ("first", word);
	ASSERT_EQ(VICQP_DSS_PLAIN, vicqp_dss_get_mode(buffer));
	for (int32_t i = 1; i < 50000; i++) {
		ASSERT_EQ(0, vicqp_dss_unpack_int32(buffer, &value));
		ASSERT_EQ(i + rank, value);
	}
	ASSERT_EQ(0, vicqp_dss_remaining(buffer));
	vicqp_dss_free(&buffer);
}

STATE_TEST(open_files_keep_their_pointers, 2)
{
	for (int run = 0; run < 2; run++) {
		struct vicqp_file *file;
		int64_t own, shared;

		ASSERT_EQ(0, vicqp_file_open(state->world, "log",
					     VICQP_FILE_WRITE | VICQP_FILE_CREATE, NULL, &file));
		ASSERT_EQ(run, state_restart(CHECKED, state, "shared"));
		ASSERT_EQ(0, vicqp_file_position(file, &own));
		ASSERT_EQ(0, vicqp_file_position_shared(file, &shared));
		ASSERT_EQ(run * (100 + rank), own);
		ASSERT_EQ(run * 8, shared);
		ranks_barrier();

		ASSERT_EQ(0, vicqp_file_seek(file, 100 + rank, SEEK_SET));
		ASSERT_EQ(0, vicqp_file_write(file, VICQP_AT_SHARED, "1234", 4, NULL, NULL));
		ASSERT_EQ(0, state_save(state, 1));
		ASSERT_EQ(0, vicqp_file_write(file, VICQP_AT_SHARED, "lost", 4, NULL, NULL));
		ASSERT_EQ(0, vicqp_file_close(&file));
	}
	ASSERT_STREQ("", rank_reports());
	ASSERT_EQ(1, state_restart(CHECKED, state, "shared"));
	ASSERT_TRUE(rank_reported("are not open now"));
}

static void expect_misfit(CHECKS, struct state *state, const char *message)
{
	struct vicqp_checkpoint_info info;

	memset(state->bytes, 0, STATE_SIZE);
	ASSERT_EQ(-EINVAL, vicqp_checkpoint_restore(state->checkpoint, &info));
	ASSERT_TRUE(any_reported(state, message));
	ASSERT_EQ(0, state->bytes[0] | state->bytes[1]);
	ASSERT_EQ(-EEXIST, vicqp_checkpoint_save(state->checkpoint, 9));
}

STATE_TEST(other_items_or_sizes_are_an_error_that_says_so, 2)
{
	struct vicqp_checkpoint_info info;
	struct vicqp_checkpoint *checkpoint;

	state_build(CHECKED, state, "shared", NULL, 2);
	state_open(CHECKED, state, "shared", NULL);
	checkpoint = state->checkpoint;
	ASSERT_EQ(0, vicqp_checkpoint_add_region(checkpoint, "state", state->bytes,
						 STATE_SIZE - rank));
	expect_misfit(CHECKED, state, "size of 197608 bytes, but the program's has 197607");
	ASSERT_EQ(0, vicqp_checkpoint_remove(checkpoint, "state"));
	expect_misfit(CHECKED, state, "\"state\" that the program has not added");
	ASSERT_EQ(0, vicqp_checkpoint_add_region(checkpoint, "state", state->bytes, STATE_SIZE));
	ASSERT_EQ(0, vicqp_checkpoint_add_region(checkpoint, "extra", &info, 1));
	expect_misfit(CHECKED, state, "no region \"extra\"");

	ASSERT_EQ(0, vicqp_checkpoint_remove(checkpoint, "extra"));
	ASSERT_EQ(0, vicqp_checkpoint_restore(checkpoint, &info));
	ASSERT_EQ(2, info.step);
	ASSERT_EQ(-EALREADY, vicqp_checkpoint_restore(checkpoint, &info));
}

STATE_TEST(another_number_of_ranks_is_an_error_that_says_so, 2)
{
	struct vicqp_checkpoint *checkpoint;
	struct vicqp_checkpoint_info info;
	struct vicqp_comm *alone;

	state_build(CHECKED, state, "two", NULL, 1);
	if (!rank) {
		ASSERT_EQ(0, vicqp_init(NULL, &alone));
		ASSERT_EQ(0, vicqp_checkpoint_open(alone, "two", NULL, &checkpoint));
		ASSERT_EQ(-EINVAL, vicqp_checkpoint_restore(checkpoint, &info));
		ASSERT_TRUE(rank_reported("taken by 2 ranks, but this job has 1"));
		ASSERT_EQ(0, vicqp_checkpoint_close(&checkpoint));
		ASSERT_EQ(0, vicqp_checkpoint_open(alone, "one", NULL, &checkpoint));
		ASSERT_EQ(0, vicqp_checkpoint_save(checkpoint, 1));
		ASSERT_EQ(0, vicqp_checkpoint_close(&checkpoint));
		ASSERT_EQ(0, vicqp_finalize(alone));
	}
	ASSERT_EQ(-EINVAL, state_restart(CHECKED, state, "one"));
	ASSERT_TRUE(any_reported(state, "taken by 1 rank, but this job has 2"));
}

STATE_TEST(bad_arguments_are_refused, 2)
{
	const struct vicqp_checkpoint_options *bad[] = { OPTIONS(.keep = 1), OPTIONS(.keep = 10001),
							 OPTIONS(.interval = -1),
							 &(struct vicqp_checkpoint_options){ 0 } };
	struct vicqp_comm *world = state->world, *other;
	struct vicqp_checkpoint *checkpoint = NULL;
	char name[VICQP_CHECKPOINT_MAX_NAME + 2] = "";

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		ASSERT_EQ(-EINVAL,
			  vicqp_checkpoint_open(world, "x", rank ? bad[i] : NULL, &checkpoint));
	ASSERT_EQ(-E2BIG, vicqp_checkpoint_open(world, "x", OPTIONS(.flags = 4), &checkpoint));
	ASSERT_EQ(-EINVAL, vicqp_checkpoint_open(world, rank ? "" : "x", NULL, &checkpoint));
	ASSERT_EQ(-ENOTDIR,
		  vicqp_checkpoint_open(world, rank ? "/dev/null/x" : "x", NULL, &checkpoint));
	ASSERT_TRUE(any_reported(state, "/dev/null/x: Not a directory"));
	ASSERT_EQ(0, vicqp_comm_dup(world, &other));
	ASSERT_EQ(-EINVAL, vicqp_checkpoint_open(other, "x", NULL, &checkpoint));
	ASSERT_EQ(NULL, checkpoint);

	state_open(CHECKED, state, "x", NULL);
	checkpoint = state->checkpoint;
	memset(name, 'n', sizeof(name) - 1);
	ASSERT_EQ(-ENAMETOOLONG, vicqp_checkpoint_add_region(checkpoint, name, name, 1));
	ASSERT_EQ(0, vicqp_checkpoint_add_region(checkpoint, name + 1, name, 1));
	ASSERT_EQ(-EINVAL, vicqp_checkpoint_add_region(checkpoint, "", name, 1));
	ASSERT_EQ(-EINVAL, vicqp_checkpoint_add_region(checkpoint, "null", NULL, 1));
	ASSERT_EQ(-EINVAL, vicqp_checkpoint_remove(checkpoint, "vicqp.files"));
	ASSERT_EQ(-ENOENT, vicqp_checkpoint_remove(checkpoint, "absent"));
	ASSERT_EQ(-EINVAL, vicqp_checkpoint_on_signal(checkpoint, SIGKILL, VICQP_DUE));
	ASSERT_EQ(-EINVAL, vicqp_checkpoint_on_signal(checkpoint, NSIG, VICQP_DUE));
}

STATE_TEST(a_signal_on_one_rank_makes_one_due_on_all, 3)
{
	struct vicqp_checkpoint *checkpoint;

	state_open(CHECKED, state, "shared", OPTIONS(.interval = 3600));
	checkpoint = state->checkpoint;
	ASSERT_EQ(0, vicqp_checkpoint_on_signal(checkpoint, SIGUSR1, VICQP_DUE_THEN_EXIT));
	ASSERT_EQ(0, vicqp_checkpoint_on_signal(checkpoint, SIGUSR2, VICQP_DUE));
	ASSERT_EQ(VICQP_NOT_DUE, vicqp_checkpoint_due(checkpoint));
	if (rank == 1)
		raise(SIGUSR2);
	ASSERT_EQ(VICQP_DUE, vicqp_checkpoint_due(checkpoint));
	ASSERT_EQ(VICQP_DUE, vicqp_checkpoint_due(checkpoint));
	ASSERT_EQ(0, state_save(state, 1));
	ASSERT_EQ(VICQP_NOT_DUE, vicqp_checkpoint_due(checkpoint));

	/* A save that the program would have made anyway must not swallow the order to exit. */
	if (rank == 2)
		raise(SIGUSR1);
	ASSERT_EQ(0, state_save(state, 2));
	ASSERT_EQ(VICQP_DUE_THEN_EXIT, vicqp_checkpoint_due(checkpoint));
	ASSERT_EQ(0, vicqp_checkpoint_save(checkpoint, 3));
	ASSERT_EQ(1, count_files("shared/00000003-*.commit", NULL));

	ASSERT_EQ(0, vicqp_checkpoint_close(&state->checkpoint));
	ASSERT_EQ(SIG_DFL, signal(SIGUSR1, SIG_DFL));
}

STATE_TEST(a_second_job_and_prune_are_refused, 2)
{
	struct vicqp_checkpoint *second;

	state_open(CHECKED, state, "shared", NULL);
	ASSERT_EQ(0, state_save(state, 1));
	ASSERT_EQ(-EBUSY,
		  vicqp_checkpoint_open(state->world, rank ? "shared" : "free", NULL, &second));
	ASSERT_TRUE(any_reported(state, "shared is in use by another job"));
	ONCE(state, "! " COMMAND " prune shared", VICQP);
	ASSERT_TRUE(any_reported(state, "a job is using it"));
	ASSERT_EQ(0, state_save(state, 2));
}

STATE_TEST(without_locks_the_later_job_takes_the_folder, 2)
{
	struct vicqp_checkpoint *first;

	disk.has_no_locks = true;
	state_build(CHECKED, state, "shared", NULL, 1);
	ASSERT_EQ(1, state_restart(CHECKED, state, "shared"));
	first = state->checkpoint;
	state->checkpoint = NULL;
	ASSERT_EQ(1, state_restart(CHECKED, state, "shared"));
	ASSERT_EQ(0, state_save(state, 2));

	ASSERT_EQ(0, vicqp_checkpoint_save(first, 99));
	ASSERT_EQ(-EBUSY, vicqp_checkpoint_close(&first));
	ASSERT_TRUE(any_reported(state, "another job has taken shared"));
	ASSERT_EQ(2, state_restart(CHECKED, state, "shared"));
}

TEST_HARNESS_MAIN
