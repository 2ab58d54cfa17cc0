/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* kselftest cases whose bodies run in several ranks. */
#ifndef VICQP_SELFTESTS_JOB_HARNESS_H
#define VICQP_SELFTESTS_JOB_HARNESS_H

/* A rank's standard error is kept for what the library reports. */
#define TH_LOG_STREAM stdout

#include "kselftest_harness.h"
#include "ranks.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT (RANK_SECONDS + 10)

/* The first parameter of a function that makes assertions, and the argument for it. */
#define CHECKS struct __test_metadata *_metadata
#define CHECKED _metadata

/* Defines NAME_main, for ranks_run(), around NAME_rank, whose body follows. */
#define RANK_BODY(name)                                  \
	static void name##_rank(CHECKS, int rank);       \
	static int name##_main(void *argument, int rank) \
	{                                                \
		CHECKS = argument;                       \
                                                         \
		name##_rank(CHECKED, rank);              \
		return _metadata->exit_code;             \
	}                                                \
	static void name##_rank(CHECKS, int rank)

/* The body sees @rank, and joins and leaves the job by itself. */
#define RANKS_TEST(name, count)                                      \
	static int name##_main(void *argument, int rank);            \
	TEST(name)                                                   \
	{                                                            \
		ASSERT_TRUE(ranks_run(count, name##_main, CHECKED)); \
	}                                                            \
	RANK_BODY(name)

/* The body also sees @world. The job must end in good order, with nothing reported. */
#define JOB_TEST(name, count) JOB_TEST_JOINED_BY(name, count, join(CHECKED))

#define JOB_TEST_JOINED_BY(name, count, joining)                            \
	static void name##_job(CHECKS, struct vicqp_comm *world, int rank); \
	RANKS_TEST(name, count)                                             \
	{                                                                   \
		struct vicqp_comm *world = joining;                         \
                                                                            \
		name##_job(CHECKED, world, rank);                           \
		leave_quietly(CHECKED, world);                              \
	}                                                                   \
	static void name##_job(CHECKS, struct vicqp_comm *world, int rank)

#define ASSERT_STATUS(status, expected_source, expected_tag, expected_size, expected_error) \
	do {                                                                                \
		ASSERT_EQ(expected_error, (status).error);                                  \
		ASSERT_EQ(expected_source, (status).source);                                \
		ASSERT_EQ(expected_tag, (status).tag);                                      \
		ASSERT_EQ((size_t)(expected_size), (status).size);                          \
	} while (0)

#define ASSERT_PATTERN(bytes, size, seed) ASSERT_EQ(0, memcmp(bytes, pattern(seed), size))

static inline struct vicqp_comm *join(CHECKS)
{
	struct vicqp_comm *world = NULL;

	ASSERT_EQ(0, ranks_join(&world));
	return world;
}

static inline void leave_together(CHECKS, struct vicqp_comm *world)
{
	ranks_barrier();
	ASSERT_EQ(0, vicqp_finalize(world));
}

static inline void leave_quietly(CHECKS, struct vicqp_comm *world)
{
	leave_together(CHECKED, world);
	ASSERT_STREQ("", rank_reports());
}

/* The message of a tag is that tag's pattern. */
static inline void send_pattern(CHECKS, struct vicqp_comm *world, size_t size, int to, int tag)
{
	ASSERT_EQ(0, vicqp_send(world, pattern(tag), size, to, tag));
}

static inline struct vicqp_request *isend_pattern(CHECKS, struct vicqp_comm *world, size_t size,
						  int to, int tag)
{
	struct vicqp_request *request = NULL;

	ASSERT_EQ(0, vicqp_isend(world, pattern(tag), size, to, tag, &request));
	return request;
}

static inline void receive_and_check(CHECKS, struct vicqp_comm *world, size_t size, int from,
				     int tag, bool uses_wildcards)
{
	static uint8_t bytes[PATTERN_SIZE];
	struct vicqp_status status;

	memset(bytes, 0, size);
	ASSERT_EQ(0, vicqp_recv(world, bytes, size, uses_wildcards ? VICQP_ANY_SOURCE : from,
				uses_wildcards ? VICQP_ANY_TAG : tag, &status));
	ASSERT_STATUS(status, from, tag, size, 0);
	ASSERT_PATTERN(bytes, size, tag);
}

static inline void receive_pattern(CHECKS, struct vicqp_comm *world, size_t size, int from, int tag)
{
	receive_and_check(CHECKED, world, size, from, tag, false);
}

/* Receives with both wildcards, so it also checks the order. */
static inline void expect_next(CHECKS, struct vicqp_comm *comm, size_t size, int from, int tag)
{
	receive_and_check(CHECKED, comm, size, from, tag, true);
}

/* Sends a message each way between this rank and @other, which does the same. */
static inline void greet(CHECKS, struct vicqp_comm *world, int other, size_t size)
{
	const int tag = 1 << 30;
	struct vicqp_request *request = isend_pattern(CHECKED, world, size, other, tag);

	receive_pattern(CHECKED, world, size, other, tag);
	ASSERT_EQ(0, vicqp_wait(&request, NULL));
}

#endif
