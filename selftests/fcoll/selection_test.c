// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which component runs, and why; and programs' own components. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <vicqp/fcoll.h>

#include "files.h"
#include "kselftest_harness.h"

static void expect(struct vicqp_file_status status, const char *component, const char *reason)
{
	CHECK_THAT(status.error, ==, 0);
	CHECK_TEXT(status.component, component);
	if (!strstr(status.reason, reason))
		FAIL_SEED("'%s' lacks '%s'", status.reason, reason);
}

static void expect_over(size_t old_size, const struct vicqp_hint *hints, struct comb comb,
			const char *component, const char *reason)
{
	struct vicqp_file *file;

	file_fill(old_size);
	file = file_open(hints);
	expect(comb_write(file, comb), component, reason);
	comb_check(comb, comb.count * comb.length);
	file_close(file);
}

static void expect_with(const struct vicqp_hint *hints, struct comb comb, const char *component,
			const char *reason)
{
	expect_over(0, hints, comb, component, reason);
}

static struct comb small_pieces(void)
{
	return comb_in_turn(40, ranks, 1000);
}

#define BY_TABLE \
	HINTS({ "fcoll_per_call", "false" }, { "cb_buffer_size", "8k" }, { "striping_unit", "1k" })

FILE_TEST(the_table_goes_by_the_mean_piece, 3)
{
	struct vicqp_file_status status;
	struct vicqp_file *file;

	expect_with(BY_TABLE, comb_in_turn(1023, ranks, 2), "two_phase", "smaller than a stripe");
	expect_with(BY_TABLE, comb_in_turn(1024, ranks, 2), "dynamic", "fill a stripe");
	expect_with(BY_TABLE, comb_in_turn(8191, ranks, 2), "dynamic", "fill a stripe");
	expect_with(BY_TABLE, comb_in_turn(8192, ranks, 2), "individual", "fill a buffer");

	/* In 32 bits, this would be a piece of 8 bytes. */
	file = file_open(BY_TABLE);
	comb_view(file, comb_in_turn((UINT64_C(1) << 32) + 8, ranks, 2));
	vicqp_file_write_all(file, 0, "x", 1, NULL, &status);
	expect(status, "individual", "fill a buffer");
	file_close(file);
}

FILE_TEST(two_ranks_aggregate_small_pieces_despite_the_table, 2)
{
	expect_with(BY_TABLE, small_pieces(), "individual", "two ranks");
	expect_with(NULL, small_pieces(), "two_phase", "mingle");
}

FILE_TEST(each_call_goes_by_what_it_touches, 4)
{
	struct vicqp_file_status status;
	struct vicqp_file *file;

	expect_with(NULL, comb_in_turn(300000, ranks, 5), "individual", "large");
	expect_with(NULL, (struct comb){ rank * MIB, 40, 80, 1000 }, "individual", "apart");
	expect_with(NULL, (struct comb){ rank % 2 * MIB + rank / 2 * 40, 40, 80, 1000 }, "dynamic",
		    "within groups");
	file = file_open(NULL);
	expect(comb_write(file, small_pieces()), "two_phase", "mingle");
	vicqp_file_read_all(file, 0, (char[40]){ 0 }, 40, NULL, &status);
	expect(status, "individual", "few");
	expect(comb_read(file, small_pieces()), "individual", "sieve");
	file_close(file);
}

FILE_TEST(writers_take_turns_only_on_old_local_pages_with_locks, 4)
{
	const struct comb tiny = comb_in_turn(40, ranks, 10000);

	expect_over(2 * MIB, NULL, tiny, "individual", "few ranks");
	expect_over(2 * MIB, NULL, comb_in_turn(2000, ranks, 200), "dynamic", "few groups");
	expect_with(NULL, tiny, "two_phase", "mingle");
	faults.no_locks = rank == 3;
	expect_over(2 * MIB, NULL, tiny, "two_phase", "mingle");
	faults.no_locks = false;
	faults.is_remote = true;
	expect_over(2 * MIB, NULL, tiny, "two_phase", "mingle");
}

FILE_TEST(a_remote_file_is_read_once, 4)
{
	struct vicqp_file *file;

	faults.is_remote = true;
	file_fill(0);
	file = file_open(NULL);
	expect(comb_write(file, small_pieces()), "two_phase", "mingle");
	expect(comb_read(file, small_pieces()), "two_phase", "mingle");
	file_close(file);
}

FILE_TEST(hints_steer_the_choice, 3)
{
	expect_with(HINTS({ "FCOLL", " Dynamic\n" }), small_pieces(), "dynamic", "hint");
	expect_with(HINTS({ "fcoll", "unheard_of" }), small_pieces(), "two_phase", "mingle");
	expect_with(HINTS({ "fcoll", rank ? "dynamic" : "individual" }), small_pieces(),
		    "individual", "hint");
	expect_with(HINTS({ "collective_buffering", "false" }), small_pieces(), "individual",
		    "disables");
	expect_with(HINTS({ "romio_cb_write", "disable" }), small_pieces(), "individual",
		    "disables");
	expect_with(HINTS({ "romio_cb_read", "disable" }), small_pieces(), "two_phase", "mingle");
	expect_with(HINTS({ "romio_cb_write", "enable" }), comb_in_turn(300000, ranks, 2),
		    "two_phase", "mingle");
}

FILE_TEST(a_later_hint_leaves_the_choice_free, 3)
{
	struct vicqp_file *file;

	file_fill(0);
	file = file_open(NULL);
	CHECK(!vicqp_file_set_hints(file, HINTS({ "cb_nodes", "3" })));
	expect(comb_write(file, small_pieces()), "two_phase", "mingle");
	CHECK_THAT(faults.bytes_written, >, 0);
	CHECK(!vicqp_file_set_atomic(file, true));
	expect(comb_write(file, small_pieces()), "individual", "atomic");
	file_close(file);
}

static void expect_forced(void)
{
	expect_with(HINTS({ "fcoll", "individual" }), small_pieces(), "dynamic", "VICQP_FCOLL");
}

static void expect_refusal(void)
{
	struct vicqp_file *file;

	file_fill(0);
	CHECK_THAT(vicqp_file_open(world, PATH, READ_WRITE, NULL, &file), ==, -EINVAL);
	CHECK(rank || rank_reported("the choices are individual, dynamic, two_phase"));
}

TEST(the_setting_forces_or_fails)
{
	setenv("VICQP_FCOLL", " DYNAMIC ", 1);
	ASSERT_TRUE(job_run(3, expect_forced));
	setenv("VICQP_FCOLL", "vulcan", 1);
	ASSERT_TRUE(job_run(3, expect_refusal));
}

struct mine {
	int priority;
	int error;
	int held; /* queries that were not yet released */
	int runs;
	uint64_t mean_piece;
};

static int mine_query(const struct vicqp_fcoll_file *file, void **state)
{
	struct mine *mine = *state;

	mine->held += mine->priority >= 0;
	mine->mean_piece = file->mean_piece;
	return mine->priority;
}

static int mine_run(void *state, const struct vicqp_fcoll_call *call, uint64_t *count)
{
	struct mine *mine = state;
	const int error = vicqp_fcoll_delegate(call, "two_phase", count);

	CHECK(call->write && call->size == 40000 && call->displacement == 40 * rank);
	CHECK_THAT(mine->held, ==, 1);
	mine->runs++;
	return error ? error : mine->error;
}

static void mine_release(void *state)
{
	((struct mine *)state)->held--;
}

static int enrol(const char *name, struct mine *mine)
{
	return vicqp_fcoll_register(
		&(struct vicqp_fcoll_component){ sizeof(struct vicqp_fcoll_component), name, mine,
						 mine_query, mine_run, mine_release });
}

FILE_TEST(registered_components_compete_and_losers_are_released, 3)
{
	struct mine low = { .priority = VICQP_FCOLL_FAVOURED - 1 }, high = { .priority = 99 };
	struct vicqp_file *file;

	CHECK(!enrol("low", &low) && !enrol("High", &high));
	expect_with(NULL, small_pieces(), "high", "highest priority");
	expect_with(HINTS({ "fcoll", "low" }), small_pieces(), "low", "hint");
	CHECK(low.runs == 1 && high.runs == 1 && high.mean_piece == 40);

	file = file_open(NULL);
	CHECK(low.held == 0 && high.held == 1);
	high.error = rank == 2 ? -EDQUOT : 0;
	CHECK_THAT(comb_write(file, small_pieces()).error, ==, -EDQUOT);
	file_close(file);

	high.priority = rank == 1 ? -ENOTSUP : 99;
	expect_with(HINTS({ "fcoll", "high" }), small_pieces(), "two_phase", "mingle");
	CHECK(low.held == 0 && high.held == 0);
}

FILE_TEST(ranks_must_register_alike, 2)
{
	struct mine mine = { 0 };
	struct vicqp_file *file;

	CHECK(!enrol(rank ? "one" : "other", &mine));
	file_fill(0);
	CHECK_THAT(vicqp_file_open(world, PATH, READ_WRITE, NULL, &file), ==, -EINVAL);
	CHECK(rank || rank_reported("different fcoll components"));
}

TEST(bad_registrations_are_refused)
{
	ASSERT_EQ(-EINVAL, vicqp_fcoll_register(NULL));
	ASSERT_EQ(-EINVAL, enrol("two words", NULL));
	ASSERT_EQ(-EEXIST, enrol("Two_Phase", NULL));
	for (int i = 0; i <= VICQP_FCOLL_MOST; i++)
		ASSERT_EQ(i < VICQP_FCOLL_MOST ? 0 : -ENOSPC, enrol((char[]){ 'a' + i, 0 }, NULL));
}

TEST_HARNESS_MAIN
