// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Disks that fill, fail, decay or vanish, and jobs that die while they write. */
#include <stdatomic.h>
#include <sys/file.h>

#include "disk.h"
#include "state.h"

STATE_TEST(a_full_disk_is_reported_on_all_ranks_and_costs_no_older_checkpoint, 4)
{
	struct vicqp_checkpoint_info info;

	ONCE(state, "mkdir node2 && mount -t tmpfs -o size=4m small node2");
	state_open(CHECKED, state, own_host(state), NULL);
	ASSERT_EQ(0, state_save(state, 1));
	ONCE(state,
	     "! cat /dev/zero 2>/dev/null >node2/ballast && truncate -s -300K node2/ballast");
	for (int i = 0; i < 3; i++) {
		ASSERT_EQ(0, vicqp_checkpoint_save(state->checkpoint, 2));
		ASSERT_EQ(-ENOSPC, i ? vicqp_checkpoint_wait(state->checkpoint, &info) :
				       vicqp_checkpoint_save(state->checkpoint, 2));
	}
	ASSERT_EQ(1, info.step);
	ASSERT_TRUE(any_reported(state, "No space left on device"));
	ASSERT_EQ(8, count_files("node?/*/*.piece", NULL));

	ONCE(state, "! cat /dev/zero 2>/dev/null >>node2/ballast");
	ASSERT_EQ(1, state_restart(CHECKED, state, own_host(state)));
	ONCE(state, "rm node2/ballast");
	ASSERT_EQ(0, state_save(state, 2));
	ASSERT_EQ(2, state_restart(CHECKED, state, own_host(state)));
}

/* Steps 3 and 4 are kept. They rest on pieces 1 and 2. */
static void spoil(CHECKS, struct state *state, int way, const char *folder)
{
	char newest[64], base[64];

	snprintf(newest, sizeof(newest), "%s/rank-1/00000004-*", folder);
	snprintf(base, sizeof(base), "%s/rank-1/00000002-*", folder);
	switch (way) {
	case 0:
		return flip_bit(CHECKED, state, newest, 77);
	case 1:
		return flip_bit(CHECKED, state, newest, -50);
	case 2:
		return flip_bit(CHECKED, state, newest, -1);
	case 3:
		return flip_bit(CHECKED, state, base, 2 * BLOCK);
	case 4:
		ONCE(state, "truncate -s -1 %s", newest);
		return;
	case 5:
		ONCE(state, "truncate -s 0 %s", newest);
		return;
	case 6:
		ONCE(state, "truncate -s 100000 %s", base);
		return;
	case 7:
		ONCE(state, "cp %s/rank-0/00000004-* %s", folder, newest);
		return;
	default:
		ONCE(state, "rm %s", base);
	}
}

#define WAYS_TO_SPOIL 9

STATE_TEST(a_damaged_version_gives_way_to_the_one_before_with_a_warning, 2)
{
	for (int way = 0; way < WAYS_TO_SPOIL; way++) {
		state_build(CHECKED, state, "shared", NULL, 4);
		spoil(CHECKED, state, way, "shared");
		ONCE(state,
		     "! " COMMAND " verify shared >table && grep -q '^checkpoint 4: rank-1/' table",
		     VICQP);
		ASSERT_EQ(3, state_restart(CHECKED, state, "shared"));
		ASSERT_TRUE(any_reported(state, "warning: checkpoint 4 cannot be used"));
		forget_reports(CHECKED);

		/* The damaged one does not count among the two that are kept. */
		ASSERT_EQ(0, state_save(state, 9));
		ASSERT_EQ(0, vicqp_checkpoint_close(&state->checkpoint));
		ONCE(state, COMMAND " verify shared >table && test -e shared/00000003-*.commit",
		     VICQP);
		ONCE(state, "rm -r shared");
	}
}

STATE_TEST(damage_is_repaired_from_the_partner_copy, 2)
{
	for (int way = 0; way < WAYS_TO_SPOIL; way++) {
		state_build(CHECKED, state, own_host(state), NULL, 4);
		spoil(CHECKED, state, way, "node2");
		ASSERT_EQ(4, state_restart(CHECKED, state, own_host(state)));
		ASSERT_TRUE(any_reported(state, "checkpoint 4 is repaired"));
		forget_reports(CHECKED);
		ONCE(state, COMMAND " verify node2 >table", VICQP);
		ASSERT_EQ(4, state_restart(CHECKED, state, own_host(state)));
		ASSERT_STREQ("", rank_reports());
		ONCE(state, "rm -r node?");
	}
}

STATE_TEST(two_damaged_copies_make_one_whole, 2)
{
	state_build(CHECKED, state, own_host(state), NULL, 1);
	flip_bit(CHECKED, state, "node1/rank-0/*", 0);
	flip_bit(CHECKED, state, "node2/rank-0/*", BLOCK);
	flip_bit(CHECKED, state, "node1/rank-0/*", -60);
	ASSERT_EQ(1, state_restart(CHECKED, state, own_host(state)));
}

STATE_TEST(each_host_in_turn_may_lose_its_folder, 5)
{
	state_build(CHECKED, state, own_host(state), NULL, 5);
	for (int host = 1; host <= 4; host++) {
		ONCE(state, "rm -r node%d", 1 + host % 2);
		ASSERT_EQ(5, state_restart(CHECKED, state, own_host(state)));
		ASSERT_EQ(0, vicqp_checkpoint_close(&state->checkpoint));
	}
}

STATE_TEST(ranks_find_their_data_on_other_hosts, 4)
{
	char folder[16];

	snprintf(folder, sizeof(folder), "disk%d", rank);
	state_build(CHECKED, state, folder, OPTIONS(.flags = VICQP_CHECKPOINT_NO_PARTNER), 3);
	ASSERT_EQ(1, count_files("disk*/rank-0", NULL));
	snprintf(folder, sizeof(folder), "disk%d", (rank + 1) % 4);
	state_open(CHECKED, state, folder, NULL);
	ASSERT_EQ(3, state_restart(CHECKED, state, folder));
	for (uint64_t step = 4; step <= 6; step++)
		ASSERT_EQ(0, state_save(state, step));
	ASSERT_EQ(6, state_restart(CHECKED, state, folder));
	ASSERT_EQ(2, count_files("disk*/rank-0", NULL));
}

STATE_TEST(a_base_that_vanishes_under_a_job_is_not_borrowed_from, 2)
{
	state_open(CHECKED, state, own_host(state), NULL);
	for (uint64_t step = 1; step <= 3; step++) {
		if (step == 3)
			ONCE(state, "rm node2/rank-0/00000001-*");
		ASSERT_EQ(0, state_save(state, step));
	}
	ASSERT_EQ(0, vicqp_checkpoint_close(&state->checkpoint));
	ONCE(state, "rm -r node1");
	ASSERT_EQ(3, state_restart(CHECKED, state, own_host(state)));
}

STATE_TEST(unreadable_checkpoints_never_become_a_fresh_start, 2)
{
	static const char *const losses[] = {
		"rm -r node2",
		"rm -r node?/rank-*",
		"rm node?/*.commit",
		"truncate -s 9 node1/rank-0/*",
	};

	for (size_t i = 0; i < ARRAY_SIZE(losses); i++) {
		state_build(CHECKED, state, own_host(state),
			    OPTIONS(.flags = VICQP_CHECKPOINT_NO_PARTNER), 3);
		ONCE(state, "%s && find . -name '0*' | sort >../before", losses[i]);
		ASSERT_EQ(-EBADMSG, state_restart(CHECKED, state, own_host(state)));
		ASSERT_TRUE(any_reported(state, "none is whole"));
		ASSERT_EQ(-EEXIST, vicqp_checkpoint_save(state->checkpoint, 1));
		ASSERT_EQ(0, vicqp_checkpoint_close(&state->checkpoint));
		ONCE(state, "find . -name '0*' | sort | cmp - ../before && rm -r node?");
		forget_reports(CHECKED);
	}
}

STATE_TEST(a_piece_that_cannot_be_tried_is_not_taken_for_damaged, 2)
{
	state_build(CHECKED, state, "shared", NULL, 2);
	ONCE(state,
	     "cd shared/rank-1 && piece=$(echo 00000002-*) && rm $piece && ln -s $piece $piece");
	ASSERT_EQ(-ELOOP, state_restart(CHECKED, state, "shared"));
}

static atomic_int calls_until_failure;

static int fail_in_time(void)
{
	return --calls_until_failure ? 0 : EIO;
}

STATE_TEST(any_system_call_may_fail, 2)
{
	uint8_t has_failed = true;
	int call;

	for (call = 1; has_failed; call++) {
		int error;

		state_build(CHECKED, state, own_host(state), NULL, 2);
		ASSERT_EQ(2, state_restart(CHECKED, state, own_host(state)));
		calls_until_failure = call;
		disk.before = rank ? fail_in_time : NULL;
		error = state_save(state, 3);
		ASSERT_EQ(0, vicqp_checkpoint_close(&state->checkpoint));
		disk.before = NULL;
		has_failed = calls_until_failure <= 0;
		ASSERT_EQ(0, vicqp_bcast(state->world, &has_failed, 1, 1));
		ASSERT_EQ(has_failed, any_reported(state, "Input/output error"));
		forget_reports(CHECKED);

		ASSERT_EQ(error ? 2 : 3, state_restart(CHECKED, state, own_host(state)));
		ASSERT_STREQ("", rank_reports());
		ONCE(state, "rm -r node?");
	}
	ASSERT_GT(call, 15);
}

/* One thread of one rank at a time changes the folders, and copies them as it leaves them. */
static _Thread_local int turn;

static int take_turn(void)
{
	turn = open(".", O_RDONLY | O_CLOEXEC);
	return flock(turn, LOCK_EX) ? errno : 0;
}

/* Execute permission marks what has been synced. */
static void record_moment(int synced)
{
	char moment[] = "moment-XXXXXX";

	if (synced >= 0)
		fchmod(synced, 0700);
	if (!mkdtemp(moment) || !shell("exec cp -a live/. %s", moment))
		abort();
	flock(turn, LOCK_UN);
	close(turn);
}

static void restart_from(CHECKS, struct state *state, const char *moment, const char *place)
{
	char path[64];
	int64_t promised;

	snprintf(path, sizeof(path), "%s/durable-*", moment);
	promised = (int64_t)count_files(path, NULL);
	snprintf(path, sizeof(path), "%s/%s", moment, place);
	ASSERT_GE(state_restart(CHECKED, state, path), promised);
	ASSERT_FALSE(rank_reported("warning"));
	ASSERT_EQ(0, state_save(state, 9));
	ASSERT_EQ(9, state_restart(CHECKED, state, path));
	forget_reports(CHECKED);
}

static void die_at_every_moment(CHECKS, struct state *state, const char *place)
{
	char live[64];
	glob_t moments;

	snprintf(live, sizeof(live), "live/%s", place);
	state_open(CHECKED, state, live, NULL);
	disk = (struct disk){ .before = take_turn, .after = record_moment };
	for (int step = 1; step <= 5; step++) {
		ASSERT_EQ(0, state_save(state, step));
		ONCE(state, "touch live/durable-%d", step);
	}
	ASSERT_EQ(0, vicqp_checkpoint_close(&state->checkpoint));
	disk = (struct disk){ 0 };

	/* The power may have failed too. */
	ONCE(state, "find moment-* -name '*.piece' ! -perm -100 -exec truncate -s 5 {} +");
	ASSERT_EQ(0, glob("moment-*", 0, NULL, &moments));
	ASSERT_GT(moments.gl_pathc, 60);
	for (size_t i = 0; i < moments.gl_pathc; i++)
		restart_from(CHECKED, state, moments.gl_pathv[i], place);
	globfree(&moments);
	ASSERT_EQ(0, vicqp_checkpoint_close(&state->checkpoint));
	ONCE(state, "rm -r live moment-*");
}

STATE_TEST(a_job_may_die_after_any_system_call, 2)
{
	die_at_every_moment(CHECKED, state, own_host(state));
	if (getenv("LONG"))
		die_at_every_moment(CHECKED, state, "shared");
}

static int crash(void)
{
	rank_crash();
	return 0;
}

RANKS_TEST(a_rank_that_dies_in_a_write_fails_the_others, 2)
{
	struct state *state = state_join(CHECKED, rank);

	state_open(CHECKED, state, own_host(state), NULL);
	ASSERT_EQ(0, state_save(state, 1));
	disk.before = rank ? crash : NULL;
	ASSERT_EQ(-ECONNRESET, state_save(state, 2));
	ASSERT_EQ(0, vicqp_checkpoint_close(&state->checkpoint));
	ASSERT_EQ(1, count_files("node1/*.commit", NULL));
	vicqp_finalize(state->world);
}

TEST_HARNESS_MAIN
