// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Buffers as messages. */
#include <errno.h>
#include <pthread.h>
#include <sys/resource.h>
#include <vicqp/dss.h>

#include "base/compiler.h"
#include "job_harness.h"

static const size_t sizes[] = { 0, 1, 1000, EAGER_LIMIT, PATTERN_SIZE / 4, 5 };

static struct vicqp_dss *create(CHECKS, enum vicqp_dss_mode mode)
{
	struct vicqp_dss *dss = NULL;

	ASSERT_EQ(0, vicqp_dss_create(mode, &dss));
	return dss;
}

static void fill(CHECKS, struct vicqp_dss *dss, size_t size)
{
	ASSERT_EQ(0, vicqp_dss_clear(dss));
	ASSERT_EQ(0, vicqp_dss_pack(dss, VICQP_DSS_BYTE, pattern(size % 7), size));
}

static void expect(CHECKS, struct vicqp_dss *dss, size_t size)
{
	const void *bytes = "";
	size_t count = 0;

	ASSERT_EQ(0, vicqp_dss_view_array(dss, VICQP_DSS_BYTE, &bytes, &count));
	ASSERT_EQ(size, count);
	ASSERT_PATTERN(bytes, size, size % 7);
	ASSERT_EQ(0, vicqp_dss_remaining(dss));
}

JOB_TEST(the_size_and_the_mode_travel_with_a_buffer, 2)
{
	struct vicqp_dss *dss = create(CHECKED, rank ? VICQP_DSS_PLAIN : VICQP_DSS_DESCRIBED);
	struct vicqp_request *request;
	struct vicqp_status status;

	for (int i = 0; i < (int)ARRAY_SIZE(sizes); i++) {
		if (rank) {
			ASSERT_EQ(0, vicqp_dss_recv(world, dss, VICQP_ANY_SOURCE, VICQP_ANY_TAG,
						    &status));
			ASSERT_STATUS(status, 0, i, 16 + vicqp_dss_remaining(dss), 0);
			ASSERT_EQ(VICQP_DSS_DESCRIBED, vicqp_dss_get_mode(dss));
			expect(CHECKED, dss, sizes[i]);
			continue;
		}
		fill(CHECKED, dss, sizes[i]);
		if (i % 2) {
			ASSERT_EQ(0, vicqp_dss_send(world, dss, 1, i));
		} else {
			ASSERT_EQ(0, vicqp_dss_isend(world, dss, 1, i, &request));
			ASSERT_EQ(0, vicqp_wait(&request, NULL));
		}
	}
	vicqp_dss_free(&dss);
}

JOB_TEST(a_failed_receive_leaves_the_buffer_alone, 2)
{
	struct vicqp_dss *dss = create(CHECKED, VICQP_DSS_PLAIN);
	struct vicqp_status status;

	fill(CHECKED, dss, 10);
	send_pattern(CHECKED, world, 100, !rank, 1);
	ASSERT_EQ(-EBADMSG, vicqp_dss_recv(world, dss, !rank, 1, &status));
	ASSERT_STATUS(status, !rank, 1, 100, -EBADMSG);
	ASSERT_EQ(-EINVAL, vicqp_dss_recv(world, dss, 2, 1, NULL));
	ASSERT_EQ(-EINVAL, vicqp_dss_send(world, dss, 2, 1));
	expect(CHECKED, dss, 10);
	vicqp_dss_free(&dss);
}

JOB_TEST(a_message_waits_until_there_is_memory_for_it, 2)
{
	struct vicqp_dss *dss = create(CHECKED, VICQP_DSS_PLAIN);
	struct rlimit before, none;

	if (!rank) {
		fill(CHECKED, dss, PATTERN_SIZE);
		ASSERT_EQ(0, vicqp_dss_send(world, dss, 1, 0));
		vicqp_dss_free(&dss);
		return;
	}
	ASSERT_EQ(0, vicqp_probe(world, 0, 0, NULL));
	ASSERT_EQ(0, getrlimit(RLIMIT_DATA, &before));
	none = (struct rlimit){ 1, before.rlim_max };
	ASSERT_EQ(0, setrlimit(RLIMIT_DATA, &none));
	ASSERT_EQ(-ENOMEM, vicqp_dss_recv(world, dss, 0, 0, NULL));
	ASSERT_EQ(0, setrlimit(RLIMIT_DATA, &before));
	ASSERT_EQ(0, vicqp_dss_recv(world, dss, 0, 0, NULL));
	expect(CHECKED, dss, PATTERN_SIZE);
	vicqp_dss_free(&dss);
}

#define MESSAGES 400

struct taker {
	struct vicqp_comm *world;
	struct vicqp_dss *dss;
	size_t total;
};

static void *take_half(void *argument)
{
	struct taker *taker = argument;
	size_t count;

	for (int i = 0; i < MESSAGES / 2; i++) {
		if (!vicqp_dss_recv(taker->world, taker->dss, 0, 0, NULL) &&
		    !vicqp_dss_peek(taker->dss, NULL, &count))
			taker->total += count;
	}
	return NULL;
}

JOB_TEST(threads_share_a_stream_of_growing_buffers, 2)
{
	struct taker first = { world, create(CHECKED, VICQP_DSS_PLAIN), 0 };
	struct taker second = { world, create(CHECKED, VICQP_DSS_PLAIN), 0 };
	pthread_t thread;

	for (size_t size = 1; !rank && size <= MESSAGES; size++) {
		fill(CHECKED, first.dss, size);
		ASSERT_EQ(0, vicqp_dss_send(world, first.dss, 1, 0));
	}
	if (rank) {
		ASSERT_EQ(0, pthread_create(&thread, NULL, take_half, &second));
		take_half(&first);
		ASSERT_EQ(0, pthread_join(thread, NULL));
		ASSERT_EQ(MESSAGES * (MESSAGES + 1) / 2, first.total + second.total);
	}
	vicqp_dss_free(&first.dss);
	vicqp_dss_free(&second.dss);
}

JOB_TEST(xcast_loads_every_rank_from_any_root, 3)
{
	struct vicqp_dss *dss = create(CHECKED, VICQP_DSS_PLAIN);

	for (int i = 0; i < (int)ARRAY_SIZE(sizes); i++) {
		if (rank == i % 3)
			fill(CHECKED, dss, sizes[i]);
		ASSERT_EQ(0, vicqp_dss_xcast(world, dss, i % 3));
		expect(CHECKED, dss, sizes[i]);
	}
	ASSERT_EQ(rank ? -EBADMSG : -EINVAL, vicqp_dss_xcast(world, rank ? dss : NULL, 0));
	vicqp_dss_free(&dss);
}

TEST_HARNESS_MAIN
