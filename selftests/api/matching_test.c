// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which message a receive or a probe takes. */
#include <limits.h>

#include "job_harness.h"

JOB_TEST(a_receive_takes_only_its_source_and_tag, 3)
{
	const int tags[] = { 0, 1, 1 << 16, INT_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(tags) && rank > 0; i++)
		send_pattern(CHECKED, world, 10 * rank + i, 0, tags[i]);
	for (int from = 2; from > 0 && rank == 0; from--) {
		for (size_t i = ARRAY_SIZE(tags); i--;)
			receive_pattern(CHECKED, world, 10 * from + i, from, tags[i]);
	}
}

JOB_TEST(wildcards_keep_each_senders_order, 4)
{
	const int each = 100;
	int next_tag[4] = { 0 };
	struct vicqp_status status;
	uint8_t bytes[4];

	for (int tag = 0; tag < each && rank > 0; tag++)
		send_pattern(CHECKED, world, rank, 0, tag);
	for (int i = 0; i < 3 * each && rank == 0; i++) {
		ASSERT_EQ(0, vicqp_recv(world, bytes, sizeof(bytes), VICQP_ANY_SOURCE,
					VICQP_ANY_TAG, &status));
		ASSERT_EQ(status.source, (int)status.size);
		ASSERT_EQ(next_tag[status.source]++, status.tag);
		ASSERT_PATTERN(bytes, status.size, status.tag);
	}
}

JOB_TEST(the_earliest_receive_that_fits_gets_a_message, 2)
{
	const struct {
		int source;
		int tag;
	} kinds[] = {
		{ 1, 7 },
		{ VICQP_ANY_SOURCE, VICQP_ANY_TAG },
		{ 1, VICQP_ANY_TAG },
		{ 1, 7 },
		{ VICQP_ANY_SOURCE, 7 },
		{ 1, 7 },
	};
	struct vicqp_request *requests[ARRAY_SIZE(kinds)] = { NULL };
	size_t numbers[ARRAY_SIZE(kinds)] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(kinds) && rank == 0; i++) {
		ASSERT_EQ(0, vicqp_irecv(world, &numbers[i], sizeof(size_t), kinds[i].source,
					 kinds[i].tag, &requests[i]));
	}
	ranks_barrier();
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (rank == 1) {
			ASSERT_EQ(0, vicqp_send(world, &i, sizeof(i), 0, 7));
		} else {
			ASSERT_EQ(0, vicqp_wait(&requests[i], NULL));
			ASSERT_EQ(i, numbers[i]);
		}
	}
}

JOB_TEST(a_probe_describes_a_message_and_leaves_it, 2)
{
	const size_t sizes[] = { 0, 100, MIB };
	struct vicqp_status status;

	ASSERT_EQ(-EAGAIN, vicqp_iprobe(world, VICQP_ANY_SOURCE, VICQP_ANY_TAG, &status));
	ranks_barrier();
	for (int tag = 0; tag < (int)ARRAY_SIZE(sizes); tag++) {
		if (rank == 1) {
			send_pattern(CHECKED, world, sizes[tag], 0, tag);
			continue;
		}
		while (vicqp_iprobe(world, 1, tag, &status) == -EAGAIN)
			;
		ASSERT_STATUS(status, 1, tag, sizes[tag], 0);
		ASSERT_EQ(0, vicqp_probe(world, VICQP_ANY_SOURCE, VICQP_ANY_TAG, &status));
		ASSERT_STATUS(status, 1, tag, sizes[tag], 0);
		ASSERT_EQ(-EAGAIN, vicqp_iprobe(world, 0, tag, NULL));
		receive_pattern(CHECKED, world, sizes[tag], 1, tag);
		ASSERT_EQ(-EAGAIN, vicqp_iprobe(world, 1, tag, NULL));
	}
}

JOB_TEST(a_matched_probe_hides_its_message_from_other_receives, 2)
{
	struct vicqp_message *small, *large, *none = NULL;
	uint8_t *bytes = scratch(MIB);
	struct vicqp_request *request;
	struct vicqp_status status;

	if (rank == 1) {
		send_pattern(CHECKED, world, 100, 0, 5);
		request = isend_pattern(CHECKED, world, MIB, 0, 5);
		send_pattern(CHECKED, world, 300, 0, 5);
		ASSERT_EQ(0, vicqp_wait(&request, NULL));
		return;
	}
	ASSERT_EQ(0, vicqp_mprobe(world, VICQP_ANY_SOURCE, 5, &small, &status));
	ASSERT_STATUS(status, 1, 5, 100, 0);
	while (vicqp_improbe(world, 1, VICQP_ANY_TAG, &large, &status) == -EAGAIN)
		;
	ASSERT_STATUS(status, 1, 5, MIB, 0);
	receive_pattern(CHECKED, world, 300, 1, 5);
	ASSERT_EQ(-EAGAIN, vicqp_improbe(world, 1, 5, &none, NULL));
	ASSERT_NULL(none);

	ASSERT_EQ(0, vicqp_imrecv(&large, bytes, MIB, &request));
	ASSERT_NULL(large);
	ASSERT_EQ(0, vicqp_wait(&request, &status));
	ASSERT_STATUS(status, 1, 5, MIB, 0);
	ASSERT_PATTERN(bytes, MIB, 5);

	memset(bytes, 0, 100);
	ASSERT_EQ(-EMSGSIZE, vicqp_mrecv(&small, bytes, 99, &status));
	ASSERT_STATUS(status, 1, 5, 100, -EMSGSIZE);
	ASSERT_PATTERN(bytes, 99, 5);
}

JOB_TEST(a_cancelled_receive_takes_no_message, 2)
{
	const int sources[] = { !rank, VICQP_ANY_SOURCE };
	struct vicqp_request *request;
	struct vicqp_status status;
	uint64_t untouched = 0;

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		ASSERT_EQ(0, vicqp_irecv(world, &untouched, 8, sources[i], 3, &request));
		ASSERT_EQ(0, vicqp_cancel(request));
		ASSERT_EQ(-EBUSY, vicqp_cancel(request));
		ASSERT_EQ(-ECANCELED, vicqp_wait(&request, &status));
		ASSERT_STATUS(status, sources[i], 3, 0, -ECANCELED);
	}
	ranks_barrier();
	send_pattern(CHECKED, world, 8, !rank, 3);
	receive_pattern(CHECKED, world, 8, !rank, 3);
	ASSERT_EQ(0, untouched);
}

JOB_TEST(sends_and_matched_receives_are_not_cancelled, 2)
{
	struct vicqp_request *requests[2] = { isend_pattern(CHECKED, world, MIB, !rank, 3) };
	uint8_t *bytes = scratch(MIB);

	ASSERT_EQ(-EBUSY, vicqp_cancel(requests[0]));
	ASSERT_EQ(0, vicqp_probe(world, !rank, 3, NULL));
	ASSERT_EQ(0, vicqp_irecv(world, bytes, MIB, !rank, 3, &requests[1]));
	ASSERT_EQ(-EBUSY, vicqp_cancel(requests[1]));
	ASSERT_EQ(0, vicqp_waitall(requests, 2, NULL));
	ASSERT_PATTERN(bytes, MIB, 3);
}

RANKS_TEST(two_jobs_in_the_same_processes_do_not_mix, 2)
{
	struct vicqp_comm *first = join(CHECKED), *second = join(CHECKED);

	send_pattern(CHECKED, first, 10, !rank, 0);
	send_pattern(CHECKED, second, 20, !rank, 0);
	receive_pattern(CHECKED, second, 20, !rank, 0);
	receive_pattern(CHECKED, first, 10, !rank, 0);
	leave_together(CHECKED, first);
	leave_together(CHECKED, second);
}

TEST_HARNESS_MAIN
