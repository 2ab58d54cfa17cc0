// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The solver as the library compiles it. */
#include "engine/matching.h"

#undef ARRAY_SIZE /* the harness has one too */
#include "selftests/match_cases.h"

#define PORT 4000

static struct vicqp_match_problem view(const struct problem *problem)
{
	return (struct vicqp_match_problem){ .local = problem->local.list,
					     .remote = problem->remote.list,
					     .verdicts = problem->verdicts,
					     .local_count = problem->local.count,
					     .remote_count = problem->remote.count,
					     .flags = problem->flags };
}

static int solve(struct problem *problem)
{
	const struct vicqp_match_problem arrays = view(problem);

	return engine_solve(&arrays, problem->table, problem->claims);
}

TEST(only_a_link_local_path_stays_pinned)
{
	const struct vicqp_interface *global = add(&here.local, 7, "fd00::1", 64, 0);
	const struct vicqp_interface *link = add(&here.local, 7, "fe80::1", 64, 0);

	EXPECT_EQ(7, vicqp_match_path(global, &global->address, PORT, 0).ifindex);
	EXPECT_EQ(0,
		  vicqp_match_path(global, &global->address, PORT, VICQP_MATCH_UNPINNED).ifindex);
	EXPECT_EQ(7, vicqp_match_path(link, &link->address, PORT, VICQP_MATCH_UNPINNED).ifindex);
}

/* An engine with room for 8 endpoints, a bit for each. */
static uint8_t endpoints;

static int take_endpoint(struct engine *engine, const struct vicqp_path *path, uint32_t *number)
{
	if (endpoints == UINT8_MAX)
		return -ENOSPC;
	*number = __builtin_ctz(~endpoints);
	endpoints |= 1U << *number;
	return 0;
}

static void return_endpoint(struct engine *engine, uint32_t number)
{
	endpoints ^= 1U << number;
}

TEST(a_peer_gets_all_its_endpoints_or_none)
{
	const struct engine_ops ops = { .add_endpoint = take_endpoint,
					.remove_endpoint = return_endpoint };
	struct engine engine = { .ops = &ops };
	struct vicqp_match_problem arrays;
	struct matched_peers peers = {};
	uint32_t numbers[3] = {};

	for (int i = 0; i < 3; i++)
		add_edge(i, i, 1);
	arrays = view(&here);
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(i < 2 ? 3 : -ENOSPC, matched_peers_add(&peers, &engine, &arrays, PORT,
								 here.claims, &numbers[i]));
	EXPECT_EQ(0x3f, endpoints);
	matched_peers_release(&peers, &engine, numbers[0]);
	EXPECT_EQ(0x38, endpoints);
	matched_peers_release(&peers, &engine, numbers[1]);
	EXPECT_EQ(0, endpoints);
	matched_peers_destroy(&peers);
}

TEST_HARNESS_MAIN
