// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a broadcast puts on the network, and its settings. It needs three hosts. */
#include "coll_harness.h"
#include "selftests/api/host.h"

#define HOSTS 3

RANKS_TEST(the_data_enters_each_host_once, 4 * HOSTS)
{
	const size_t size = 2 * MIB;
	const int root = HOSTS + 1;

	for (size_t mode = 0; mode < ARRAY_SIZE(xcast_modes); mode++) {
		struct vicqp_comm *world;
		uint64_t bytes;

		ASSERT_EQ(0, setenv("VICQP_XCAST_MODE", xcast_modes[mode], 1));
		world = join_on(CHECKED, rank, HOSTS);
		/* A resend looks like a second copy, but only a fault makes one every time. */
		for (uint8_t is_over = 1, tries = 0; is_over; tries++) {
			ASSERT_LT(tries, 10);
			bytes = host_counters().received_bytes;
			ranks_barrier();
			check_xcast(CHECKED, world, size, root);
			ranks_barrier();
			bytes = host_counters().received_bytes - bytes;
			if (rank % HOSTS != root % HOSTS) {
				ASSERT_GE(bytes, size);
				bytes -= size;
			}
			is_over = bytes > size / 4;
			ASSERT_EQ(0, vicqp_allreduce(world, &is_over, &is_over, 1, VICQP_U8,
						     VICQP_OR));
		}
		leave_together(CHECKED, world);
	}
}

RANKS_TEST(timing_tells_which_mode_ran_and_for_how_long, 3)
{
	const char *line;
	struct vicqp_comm *world;

	ASSERT_EQ(0, setenv("VICQP_XCAST_TIMING", "1", 1));
	world = join_on(CHECKED, rank, HOSTS);
	check_xcast(CHECKED, world, 100, 0);
	check_xcast(CHECKED, world, 200, 1);
	check_xcast(CHECKED, world, MIB, 2);
	leave_together(CHECKED, world);
	ASSERT_TRUE(rank_reported("xcast linear: 2 calls, 300 bytes; "));
	line = strstr(rank_reports(), "xcast pipelined: 1 calls, 1048576 bytes; ");
	ASSERT_NE(NULL, line);
	ASSERT_TRUE(strtod(strrchr(line, ',') + 1, NULL) > 0);
	ASSERT_FALSE(rank_reported("binomial"));
}

RANKS_TEST(all_ranks_follow_the_mode_of_rank_0, 6)
{
	struct vicqp_comm *world;

	ASSERT_EQ(0, setenv("VICQP_XCAST_TIMING", "yes", 1));
	ASSERT_EQ(0, setenv("VICQP_XCAST_MODE", rank ? "pipelined" : "binomial", 1));
	world = join_on(CHECKED, rank, HOSTS);
	check_xcast(CHECKED, world, MIB, 5);
	leave_together(CHECKED, world);
	ASSERT_TRUE(rank_reported("xcast binomial: 1 calls"));
}

RANKS_TEST(an_unknown_mode_stops_the_job, 2)
{
	struct vicqp_comm *world;

	ASSERT_EQ(0, setenv("VICQP_XCAST_MODE", rank ? "binominal" : "", 1));
	ASSERT_EQ(-EINVAL, ranks_join(&world));
	ASSERT_TRUE(rank_reported(rank ? "it must be auto, linear, binomial or pipelined" :
					 "because rank 1 could not"));
}

TEST_HARNESS_MAIN
