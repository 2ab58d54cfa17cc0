// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which components can be registered, and which of them a job takes. */
#include <stdlib.h>

#include "crcp_harness.h"

/* A component notes its initial when it is asked to start, and a dot when it ends. */
static char lives[16];

static int note_init(int rank, void **state)
{
	const char *name = *state;

	lives[strlen(lives)] = *name;
	return *name == 'u' ? -ENODEV : 0;
}

static int note_finalize(void *state)
{
	lives[strlen(lives)] = '.';
	return *(const char *)state == 'l' ? -EIO : 0;
}

static int offer(const char *name, int priority)
{
	return vicqp_crcp_register(
		&(struct vicqp_crcp_component){ .struct_size = sizeof(struct vicqp_crcp_component),
						.name = name,
						.priority = priority,
						.context = (void *)name,
						.init = note_init,
						.finalize = note_finalize });
}

static void expect_lives(CHECKS, const char *setting, int result, const char *expected)
{
	struct vicqp_comm *world;

	memset(lives, 0, sizeof(lives));
	setenv("VICQP_CRCP", setting, 1);
	ASSERT_EQ(result, init_alone(&world) ?: vicqp_finalize(world));
	ASSERT_STREQ(expected, lives);
}

RANKS_TEST(the_willing_one_of_highest_priority_is_chosen_unless_one_is_named, 1)
{
	ASSERT_EQ(0, offer("low", 0));
	expect_lives(CHECKED, "", 0, "");
	ASSERT_EQ(0, offer("middle", 5));
	ASSERT_EQ(0, offer("unwilling", 9));
	expect_lives(CHECKED, "", 0, "um.");
	expect_lives(CHECKED, " LOW\r\n", -EIO, "l.");
	expect_lives(CHECKED, "bookmark", 0, "");
	expect_lives(CHECKED, "unwilling", -ENODEV, "u");
	expect_lives(CHECKED, "pigeon", -EINVAL, "");
	ASSERT_TRUE(rank_reported("the choices are bookmark, trace, low, middle, unwilling"));
}

TEST(every_call_has_a_name)
{
	for (enum vicqp_crcp_op op = 0; op < VICQP_CRCP_OPS; op++)
		ASSERT_NE(NULL, vicqp_crcp_op_name(op));
	ASSERT_STREQ("transport_put", vicqp_crcp_op_name(VICQP_CRCP_TRANSPORT_PUT));
	ASSERT_EQ(NULL, vicqp_crcp_op_name(VICQP_CRCP_OPS));
}

TEST(bad_components_are_refused)
{
	char name[] = "a";

	ASSERT_EQ(-EINVAL, vicqp_crcp_register(NULL));
	ASSERT_EQ(-EINVAL, vicqp_crcp_register(&(struct vicqp_crcp_component){ .name = "a" }));
	ASSERT_EQ(-EINVAL, offer(NULL, 0));
	ASSERT_EQ(-EINVAL, offer(" ", 0));
	ASSERT_EQ(-EEXIST, offer("Trace", 0));
	for (; name[0] < 'a' + 16; name[0]++)
		ASSERT_EQ(0, offer(name, 0));
	ASSERT_EQ(-EEXIST, offer("A", 0));
	ASSERT_EQ(-ENOSPC, offer(name, 0));
}

TEST_HARNESS_MAIN
