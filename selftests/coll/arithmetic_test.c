// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Each operation on each type, and the identity that a scan gives rank 0. */
#include <math.h>

#include "coll_harness.h"

/* Enough for vector instructions, and a few more. */
#define COUNT 19

/* Rank 0 gives @a and rank 1 gives @b. */
#define CHECK(type, number, operation, a, b, combined, identity)                         \
	do {                                                                             \
		const type given[] = { (type)(a), (type)(b) };                           \
		const type below[] = { (type)(identity), (type)(a) };                    \
		type in[COUNT], out[COUNT], before[COUNT];                               \
                                                                                         \
		for (int i = 0; i < COUNT; i++)                                          \
			in[i] = given[rank];                                             \
		ASSERT_EQ(0, vicqp_allreduce(world, in, out, COUNT, number, operation)); \
		ASSERT_EQ(0, vicqp_exscan(world, in, before, COUNT, number, operation)); \
		for (int i = 0; i < COUNT; i++) {                                        \
			ASSERT_TRUE(out[i] == (type)(combined));                         \
			ASSERT_TRUE(before[i] == below[rank]);                           \
		}                                                                        \
	} while (0)

#define INTEGER_TEST(type, number, least, most)                                 \
	JOB_TEST(operations_on_##type, 2)                                       \
	{                                                                       \
		CHECK(type, number, VICQP_SUM, most, 3, (least) + 2, 0);        \
		CHECK(type, number, VICQP_PRODUCT, most, most, 1, 1);           \
		CHECK(type, number, VICQP_PRODUCT, 7, -3, -21, 1);              \
		CHECK(type, number, VICQP_MIN, 5, -5, (least) ? -5 : 5, most);  \
		CHECK(type, number, VICQP_MAX, 5, -5, (least) ? 5 : -5, least); \
		CHECK(type, number, VICQP_AND, 12, 10, 8, -1);                  \
		CHECK(type, number, VICQP_OR, 12, 10, 14, 0);                   \
		CHECK(type, number, VICQP_XOR, 12, 10, 6, 0);                   \
	}

#define REAL_TEST(type, number)                                                               \
	JOB_TEST(operations_on_##type, 2)                                                     \
	{                                                                                     \
		type pair[] = { rank ? NAN : 1, rank ? 1 : NAN }, least[2], most[2];          \
                                                                                              \
		CHECK(type, number, VICQP_SUM, 1.5, -0.25, 1.25, 0);                          \
		CHECK(type, number, VICQP_PRODUCT, 1.5, -0.25, -0.375, 1);                    \
		CHECK(type, number, VICQP_MIN, 1.5, -0.25, -0.25, INFINITY);                  \
		CHECK(type, number, VICQP_MAX, 1.5, -0.25, 1.5, -INFINITY);                   \
		ASSERT_EQ(0, vicqp_allreduce(world, pair, least, 2, number, VICQP_MIN));      \
		ASSERT_EQ(0, vicqp_allreduce(world, pair, most, 2, number, VICQP_MAX));       \
		ASSERT_TRUE(isnan(least[0]) && isnan(least[1]) && isnan(most[0]) &&           \
			    isnan(most[1]));                                                  \
		ASSERT_EQ(-EINVAL, vicqp_allreduce(world, pair, most, 2, number, VICQP_XOR)); \
	}

INTEGER_TEST(int8_t, VICQP_I8, INT8_MIN, INT8_MAX)
INTEGER_TEST(uint8_t, VICQP_U8, 0, UINT8_MAX)
INTEGER_TEST(int16_t, VICQP_I16, INT16_MIN, INT16_MAX)
INTEGER_TEST(uint16_t, VICQP_U16, 0, UINT16_MAX)
INTEGER_TEST(int32_t, VICQP_I32, INT32_MIN, INT32_MAX)
INTEGER_TEST(uint32_t, VICQP_U32, 0, UINT32_MAX)
INTEGER_TEST(int64_t, VICQP_I64, INT64_MIN, INT64_MAX)
INTEGER_TEST(uint64_t, VICQP_U64, 0, UINT64_MAX)
REAL_TEST(float, VICQP_FLOAT)
REAL_TEST(double, VICQP_DOUBLE)

TEST_HARNESS_MAIN
