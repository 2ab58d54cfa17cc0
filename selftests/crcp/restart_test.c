// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Saved messages: each is received once and in order, whether the job goes on or restarts. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "crcp_harness.h"

static const size_t sizes[] = { 0, 8, 25, 4 * KIB, EAGER_LIMIT, 300 * KIB, LARGE, 1 };

SITUATION(messages_of_every_kind_survive, 4)
{
	struct vicqp_dss *saved;

	/* Rank 0 has a neighbour, a peer on the other host and itself for senders. */
	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes) && rank < 3; i++) {
		struct vicqp_request *request;

		ASSERT_EQ(0, (i % 2 ? vicqp_issend : vicqp_isend)(*world, pattern(i), sizes[i / 2],
								  0, (int)i, &request));
	}
	saved = checkpoint(CHECKED, *world);
	for (int run = 0; run < 2; run++) {
		for (int from = 0; from < 3 && !rank; from++) {
			for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
				struct vicqp_status status;

				ASSERT_EQ(0, vicqp_probe(*world, from, VICQP_ANY_TAG, &status));
				ASSERT_EQ((int)i, status.tag);
				receive_pattern(CHECKED, *world, sizes[i / 2], from, (int)i);
			}
		}
		expect_no_more(CHECKED, *world, *world);
		if (!run)
			restart(CHECKED, world, saved);
	}
}

SITUATION(pending_requests_and_matched_probes_have_not_received, 2)
{
	struct vicqp_request *late, *early, *unmatched, *freed;
	struct vicqp_message *claimed;
	struct vicqp_dss *saved;

	if (!rank) {
		ASSERT_EQ(0, vicqp_irecv(*world, scratch(LARGE), LARGE, 1, 4, &late));
		ASSERT_EQ(0, vicqp_irecv(*world, scratch(99), 99, 1, 2, &early));
		ASSERT_EQ(0, vicqp_irecv(*world, scratch(99), 99, 1, 9, &unmatched));
		ASSERT_EQ(0, vicqp_irecv(*world, scratch(99), 99, 1, 6, &freed));
		ASSERT_EQ(0, vicqp_request_free(&freed));
	}
	ranks_barrier();
	for (int tag = 0; tag <= 6 && rank; tag++)
		isend_pattern(CHECKED, *world, tag == 3 || tag == 4 ? LARGE : 99, 0, tag);
	if (!rank) {
		ASSERT_EQ(0, vicqp_mprobe(*world, 1, 3, &claimed, NULL));
		receive_pattern(CHECKED, *world, 99, 1, 0);
	}
	saved = checkpoint(CHECKED, *world);
	if (!rank)
		ASSERT_EQ(0, vicqp_cancel(unmatched));
	restart(CHECKED, world, saved);
	for (int tag = 1; tag <= 5 && !rank; tag++)
		expect_next(CHECKED, *world, tag == 3 || tag == 4 ? LARGE : 99, 1, tag);
	expect_no_more(CHECKED, *world, *world);
}

SITUATION(root_has_left_a_broadcast_that_a_peer_has_not, 4)
{
	uint8_t *bytes = scratch(KIB);
	int sum = 1;

	ASSERT_EQ(0, vicqp_barrier(*world));
	if (!rank)
		ASSERT_EQ(0, vicqp_bcast(*world, (void *)pattern(7), KIB, 0));
	restart(CHECKED, world, checkpoint(CHECKED, *world));
	restart(CHECKED, world, checkpoint(CHECKED, *world));
	if (rank) {
		ASSERT_EQ(0, vicqp_bcast(*world, bytes, KIB, 0));
		ASSERT_PATTERN(bytes, KIB, 7);
	}
	ASSERT_EQ(0, vicqp_allreduce(*world, &sum, &sum, 1, VICQP_I32, VICQP_SUM));
	ASSERT_EQ(4, sum);
}

TEST_HARNESS_MAIN
