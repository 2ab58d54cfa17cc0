/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* kselftest cases whose bodies run once a seed. */
#ifndef VICQP_SELFTESTS_SEEDED_HARNESS_H
#define VICQP_SELFTESTS_SEEDED_HARNESS_H

#include "selftests/unit/seeds.h"

#include "kselftest_harness.h"

/* Each seed has its own time limit, and there may be any number of them. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT (24 * 3600)

#define SEEDED_TEST(name, count)                              \
	static void name##_seeded(void);                      \
	TEST(name)                                            \
	{                                                     \
		ASSERT_TRUE(seeds_run(count, name##_seeded)); \
	}                                                     \
	static void name##_seeded(void)

#endif
