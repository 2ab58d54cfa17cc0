// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* vicqp checkpoint list, verify and prune. */
#include "state.h"

static void expect(CHECKS, struct state *state, const char *arguments, int status,
		   const char *condition)
{
	ONCE(state,
	     COMMAND " %s --json >out; test $? = %d && jq -e '%s' out >/dev/null || ! cat out",
	     VICQP, arguments, status, condition);
}

STATE_TEST(list_describes_each_version, 3)
{
	state_build(CHECKED, state, own_host(state), OPTIONS(.flags = VICQP_CHECKPOINT_NO_PARTNER),
		    3);
	expect(CHECKED, state, "list node1", 0,
	       "[.checkpoints[] | [.number, .step, .ranks, .ranks_here, .chain, .state]] =="
	       "[[2, 2, 3, 2, 1, \"committed\"], [3, 3, 3, 2, 0, \"committed\"]]");
	expect(CHECKED, state, "verify node2", 0,
	       ".faults == [] and (.checkpoints[1] | .state == \"intact\" and .written < .size / 2)");
	ONCE(state, COMMAND " list node1 | grep -Eq '^ *3 +3 +20.*Z +3 +2 .*committed$'", VICQP);
}

STATE_TEST(verify_names_what_is_missing, 3)
{
	state_build(CHECKED, state, "shared", NULL, 2);
	ONCE(state, "rm shared/rank-1/00000002-*");
	expect(CHECKED, state, "verify shared", 1,
	       "[.checkpoints[].state] == [\"intact\", \"damaged\"] and "
	       "[.faults[] | [.number, .file[:15], .fault]] == [[2, \"rank-1/00000002\", \"missing\"]]");
	ONCE(state, "rm -r shared/rank-*");
	expect(CHECKED, state, "verify shared", 1, "[.checkpoints[].step] == [null, null]");
	ONCE(state, "mkdir empty");
	expect(CHECKED, state, "verify empty", 1, ".checkpoints == []");
	expect(CHECKED, state, "list empty", 0, ".checkpoints == []");
	expect(CHECKED, state, "prune empty", 1, ".checkpoints == []");
	ASSERT_EQ(0, count_files("empty/*", NULL));
}

/* A shell's counts in /proc include those of the children that it has waited for. */
static void expect_io(CHECKS, struct state *state, const char *counter, size_t most)
{
	ONCE(state,
	     COMMAND " verify shared >out && awk '$1 == \"%s:\" { n = $2 } "
		     "END { exit !(n > 0 && n < %zu) }' /proc/$$/io || ! cat /proc/$$/io",
	     VICQP, counter, most);
}

STATE_TEST(verify_reads_a_shared_block_once, 1)
{
	state_build(CHECKED, state, "shared", OPTIONS(.keep = 40), 40);
	expect_io(CHECKED, state, "rchar", 40 * STATE_SIZE / 2);
}

STATE_TEST(verify_blames_just_the_versions_that_have_a_bad_block, 1)
{
	state_build(CHECKED, state, "shared", OPTIONS(.keep = 9), 6);
	flip_bit(CHECKED, state, "shared/rank-0/00000001-*", BLOCK);
	expect(CHECKED, state, "verify shared", 1, "[.faults[].number] == [1]");
	flip_bit(CHECKED, state, "shared/rank-0/00000003-*", 0);
	expect(CHECKED, state, "verify shared", 1, "[.faults[].number] == [3, 1]");
	flip_bit(CHECKED, state, "shared/rank-0/00000002-*", 2 * BLOCK + BLOCK / 2);
	expect(CHECKED, state, "verify shared", 1, "[.faults[].number] == [6, 4, 3, 2, 1]");
}

/* Region N has N bytes, but a few have N KiB. Returns the size of all. */
static size_t add_regions(CHECKS, struct state *state, uint8_t *bytes, int count)
{
	size_t total = 0;

	for (int i = 0; i < count; i++) {
		const size_t size = i % 500 == 499 ? (size_t)i * KIB : (size_t)i;
		char name[16];

		snprintf(name, sizeof(name), "%05d", i);
		ASSERT_EQ(0, vicqp_checkpoint_add_region(state->checkpoint, name, bytes + total,
							 size));
		total += size;
	}
	return total;
}

STATE_TEST(small_regions_share_reads_and_come_back, 1)
{
	const int count = 1200;
	uint8_t *saved = scratch(4 * MIB), *restored = scratch(4 * MIB);
	struct vicqp_checkpoint_info info;
	size_t size;

	state_open(CHECKED, state, "shared", NULL);
	size = add_regions(CHECKED, state, saved, count);
	for (size_t i = 0; i < size; i++)
		saved[i] = (uint8_t)(i % 251);
	for (uint64_t step = 1; step <= 3; step++) {
		saved[step * size / 4]++;
		ASSERT_EQ(0, state_save(state, step));
	}
	state_open(CHECKED, state, "shared", NULL);
	add_regions(CHECKED, state, restored, count);
	ASSERT_EQ(0, vicqp_checkpoint_restore(state->checkpoint, &info));
	ASSERT_EQ(3, info.step);
	ASSERT_EQ(0, memcmp(saved, restored, size));
	expect_io(CHECKED, state, "syscr", count / 4);
	flip_bit(CHECKED, state, "shared/rank-0/00000002-*", 1000);
	expect(CHECKED, state, "verify shared", 1, "[.faults[].number] == [2]");
}

STATE_TEST(prune_removes_only_what_no_kept_version_needs, 2)
{
	state_build(CHECKED, state, "shared", OPTIONS(.keep = 9), 8);
	ONCE(state, "cd shared && touch notes rank-0/notes rank-0/00000009-0000000000000001.piece");
	expect(CHECKED, state, "prune --keep ' 3' shared", 0,
	       "[.checkpoints[] | select(.state != \"removed\").number] == [6, 7, 8]");
	ASSERT_EQ(10, count_files("shared/*/*.piece", NULL));
	ASSERT_EQ(10, count_files("shared/*/0000000[12678]-*.piece", NULL));
	ONCE(state, "test -e shared/notes -a -e shared/rank-0/notes");
	expect(CHECKED, state, "verify shared", 0, ".checkpoints | length == 3");
	ASSERT_EQ(8, state_restart(CHECKED, state, "shared"));
}

STATE_TEST(prune_keeps_two_intact_versions_that_share_no_block, 1)
{
	state_build(CHECKED, state, "shared", OPTIONS(.keep = 9), 8);
	flip_bit(CHECKED, state, "shared/rank-0/00000007-*", 0);
	expect(CHECKED, state, "prune shared", 0,
	       "[.checkpoints[] | select(.state == \"intact\").number] == [5, 6, 8]");
	ONCE(state, "rm shared/rank-0/0000000[12]-*");
	expect(CHECKED, state, "prune shared", 1, "all(.checkpoints[]; .state == \"damaged\")");
	ASSERT_EQ(4, count_files("shared/*.commit", NULL));
}

STATE_TEST(prune_spares_what_another_folder_may_have_committed, 2)
{
	state_build(CHECKED, state, own_host(state), OPTIONS(.keep = 9), 6);
	ONCE(state, "rm node1/00000006-*.commit");
	expect(CHECKED, state, "prune node1", 0, ".checkpoints[0].state == \"removed\"");
	ASSERT_EQ(6, state_restart(CHECKED, state, own_host(state)));
	ASSERT_STREQ("", rank_reports());
}

STATE_TEST(misuse_is_refused, 1)
{
	static const char *const lines[] = { "",
					     "list",
					     "erase .",
					     "list . .",
					     "list --keep 2 .",
					     "prune --keep 1 .",
					     "prune --keep 2.5 ." };

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		ONCE(state, COMMAND " %s; test $? = 2", VICQP, lines[i]);
	ONCE(state, COMMAND " list absent; test $? = 1", VICQP);
	ASSERT_TRUE(rank_reported("absent: No such file"));
}

TEST_HARNESS_MAIN
