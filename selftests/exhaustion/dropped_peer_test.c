// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A rank that drops a peer for want of memory, within a collective call. */
#include <limits.h>
#include <unistd.h>
#include <vicqp/coll.h>
#include <vicqp/io.h>

#include "api/comm.h"
#include "job/job.h"
#include "selftests/api/job_harness.h"
#include "shortage.h"

RANKS_TEST(the_rank_that_was_short_hears_of_a_lost_connection_too, 2)
{
	static struct shortage shortage = { .first = 1, .length = INT_MAX };
	struct vicqp_comm *world = join(CHECKED), *librarys;
	uint8_t *bytes = scratch(EAGER_LIMIT);
	int error;

	ASSERT_EQ(0, comm_dup_for_library(world, &librarys));
	ranks_barrier();
	shortage_set(rank ? NULL : &shortage);
	error = vicqp_bcast(librarys, bytes, EAGER_LIMIT, 0);
	shortage_set(NULL);
	ASSERT_EQ(-ECONNRESET, error);
	ASSERT_EQ(-ECONNRESET, vicqp_barrier(librarys));
	ranks_barrier();
	vicqp_finalize(world);
}

RANKS_TEST(an_aggregator_does_not_wait_for_a_parcel_that_had_no_memory, 2)
{
	static struct shortage shortage = { .first = 1,
					    .length = INT_MAX,
					    .smallest_malloc = EAGER_LIMIT / 2 };
	const struct vicqp_hint hints[] = { { "fcoll", "two_phase" }, { "cb_nodes", "1" }, { 0 } };
	const size_t size = EAGER_LIMIT / 2;
	struct vicqp_comm *world = join(CHECKED);
	struct vicqp_file *file;

	ASSERT_EQ(0, chdir(getenv("TMPDIR") ?: "."));
	ASSERT_EQ(0, vicqp_file_open(world, "file", VICQP_FILE_WRITE | VICQP_FILE_CREATE, hints,
				     &file));
	/* This makes the workspace, while only the aggregator has much to write. */
	ASSERT_EQ(0, vicqp_file_write_all(file, 0, pattern(0), rank ? 0 : 2 * size, NULL, NULL));
	shortage_set(rank ? &shortage : NULL);
	ASSERT_EQ(-ECONNRESET,
		  vicqp_file_write_all(file, rank * size, pattern(0), size, NULL, NULL));
	shortage_set(NULL);
	ranks_barrier();
	vicqp_file_close(&file);
	vicqp_finalize(world);
}

TEST_HARNESS_MAIN
