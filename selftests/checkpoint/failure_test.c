// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Saves and restores that fail part of the way, on one rank or on all. */
#include <signal.h>
#include <vicqp/dss.h>
#include <vicqp/io.h>

#include "disk.h"
#include "state.h"

static int save_nothing(void *result, struct vicqp_dss *into)
{
	return 0;
}

static int restore_with(void *result, struct vicqp_dss *from)
{
	return *(int *)result;
}

static void open_with_callbacks(CHECKS, struct state *state, int *result)
{
	state_open(CHECKED, state, "shared", NULL);
	ASSERT_EQ(0, vicqp_checkpoint_add_callbacks(state->checkpoint, "extra", save_nothing,
						    restore_with, result));
}

STATE_TEST(a_restore_that_fails_in_a_callback_cannot_bring_its_messages_twice, 2)
{
	struct vicqp_checkpoint_info info;
	int result = rank ? -EDOM : 0;

	open_with_callbacks(CHECKED, state, &result);
	send_pattern(CHECKED, state->world, 8, !rank, 1);
	ASSERT_EQ(0, state_save(state, 1));
	receive_pattern(CHECKED, state->world, 8, !rank, 1);

	open_with_callbacks(CHECKED, state, &result);
	ASSERT_EQ(-EDOM, vicqp_checkpoint_restore(state->checkpoint, &info));
	ASSERT_TRUE(any_reported(state, "cannot restore \"extra\""));
	result = 0;
	ASSERT_EQ(-EALREADY, vicqp_checkpoint_restore(state->checkpoint, &info));
	ASSERT_EQ(-EEXIST, vicqp_checkpoint_save(state->checkpoint, 2));
	receive_pattern(CHECKED, state->world, 8, !rank, 1);
	ASSERT_EQ(-EAGAIN, vicqp_iprobe(state->world, VICQP_ANY_SOURCE, VICQP_ANY_TAG, NULL));
}

STATE_TEST(a_rank_that_does_not_come_is_named_though_a_file_is_open, 2)
{
	struct vicqp_file *file;

	leave_together(CHECKED, state->world);
	ASSERT_EQ(0, setenv("VICQP_TIMEOUT", "1s", 1));
	state->world = join(CHECKED);
	ASSERT_EQ(0, vicqp_file_open(state->world, "log", VICQP_FILE_WRITE | VICQP_FILE_CREATE,
				     NULL, &file));
	state_open(CHECKED, state, "shared", NULL);
	if (rank)
		ranks_barrier();
	ASSERT_EQ(-ETIMEDOUT, state_save(state, 1));
	if (!rank)
		ranks_barrier();
	ASSERT_TRUE(any_reported(state, "rank 1 did not arrive"));
	ASSERT_EQ(0, vicqp_file_close(&file));
}

/* Rank 0 holds the shared pointer, so rank 1's append is a one-sided call. */
STATE_TEST(an_append_in_progress_is_finished_by_the_save, 2)
{
	for (int run = 0; run < 2; run++) {
		struct vicqp_file_request *request;
		struct vicqp_file *file;
		int64_t shared;

		ASSERT_EQ(0, vicqp_file_open(state->world, "log",
					     VICQP_FILE_WRITE | VICQP_FILE_CREATE, NULL, &file));
		ASSERT_EQ(run, state_restart(CHECKED, state, "shared"));
		ASSERT_EQ(0, vicqp_file_position_shared(file, &shared));
		ASSERT_EQ(run * 2 * (int64_t)MIB, shared);
		ranks_barrier();
		ASSERT_EQ(0, vicqp_file_iwrite(file, VICQP_AT_SHARED, pattern(rank), MIB, NULL,
					       &request));
		ASSERT_EQ(0, state_save(state, 1));
		ASSERT_EQ(0, vicqp_file_wait(&request, NULL));
		ASSERT_EQ(0, vicqp_file_close(&file));
	}
}

static int be_full(void)
{
	return ENOSPC;
}

STATE_TEST(a_repair_that_cannot_be_written_still_restarts_and_costs_nothing, 2)
{
	struct vicqp_checkpoint_info info;

	state_build(CHECKED, state, own_host(state), NULL, 2);
	ONCE(state, "rm -r node2");
	state_open(CHECKED, state, own_host(state), NULL);
	disk.before = rank ? be_full : NULL;
	ASSERT_EQ(0, vicqp_checkpoint_restore(state->checkpoint, &info));
	disk.before = NULL;
	ASSERT_EQ(2, info.number);
	ASSERT_TRUE(any_reported(state, "No space left on device"));
	ASSERT_EQ(2, count_files("node1/*.commit", NULL));
	ONCE(state, COMMAND " verify node1 >table", VICQP);

	ASSERT_EQ(0, state_save(state, 3));
	ASSERT_EQ(0, vicqp_checkpoint_close(&state->checkpoint));
	ONCE(state, "rm -r node1");
	ASSERT_EQ(3, state_restart(CHECKED, state, own_host(state)));
}

STATE_TEST(a_signal_belongs_to_one_handle_at_a_time, 1)
{
	struct vicqp_checkpoint *second;

	state_open(CHECKED, state, "first", NULL);
	ASSERT_EQ(0, vicqp_checkpoint_open(state->world, "second", NULL, &second));
	ASSERT_EQ(0, vicqp_checkpoint_on_signal(state->checkpoint, SIGUSR1, VICQP_DUE));
	ASSERT_EQ(-EBUSY, vicqp_checkpoint_on_signal(second, SIGUSR1, VICQP_DUE));
	ASSERT_EQ(0, vicqp_checkpoint_on_signal(state->checkpoint, SIGUSR1, VICQP_NOT_DUE));
	ASSERT_EQ(0, vicqp_checkpoint_on_signal(second, SIGUSR1, VICQP_DUE));
	raise(SIGUSR1);
	ASSERT_EQ(VICQP_NOT_DUE, vicqp_checkpoint_due(state->checkpoint));
	ASSERT_EQ(VICQP_DUE, vicqp_checkpoint_due(second));
	ASSERT_EQ(0, vicqp_checkpoint_close(&second));
}

TEST_HARNESS_MAIN
