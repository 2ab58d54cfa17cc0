// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A rank that drops a peer for want of memory, within one of the library's own collectives. */
#include <limits.h>
#include <vicqp/coll.h>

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

TEST_HARNESS_MAIN
