/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* kselftest cases that run on a network of their own, and check which links carry the data. */
#ifndef VICQP_SELFTESTS_NETWORKS_NETWORK_HARNESS_H
#define VICQP_SELFTESTS_NETWORKS_NETWORK_HARNESS_H

#include "network.h"
#include "selftests/api/job_harness.h"

#define PATIENCE_SECONDS 20

/* Whether both this rank and its partner say so. */
static inline bool both_agree(CHECKS, struct vicqp_comm *world, bool opinion)
{
	const int partner = vicqp_comm_rank(world) ^ 1;
	bool other = false;

	ASSERT_EQ(0, vicqp_send(world, &opinion, sizeof(opinion), partner, 0));
	ASSERT_EQ(0, vicqp_recv(world, &other, sizeof(other), partner, 0, NULL));
	return opinion && other;
}

/* Each sends the other a large message, unlike the last, and checks the one that it gets. */
static inline void exchange(CHECKS, struct vicqp_comm *world)
{
	const int partner = vicqp_comm_rank(world) ^ 1;
	static int tag;
	struct vicqp_request *request = isend_pattern(CHECKED, world, 2 * MIB, partner, ++tag);

	receive_pattern(CHECKED, world, 2 * MIB, partner, tag);
	ASSERT_EQ(0, vicqp_wait(&request, NULL));
}

/* Exchanges messages until their data has left this host by the interfaces @names, and no other. */
static inline void expect_carriers(CHECKS, struct vicqp_comm *world, const char *names)
{
	const double deadline = seconds_now() + PATIENCE_SECONDS;

	mark_traffic();
	do {
		exchange(CHECKED, world);
	} while (!both_agree(CHECKED, world,
			     !strcmp(names, carriers()) || seconds_now() > deadline));
	/* By now a rail that should not exist would have been found too. */
	exchange(CHECKED, world);
	ASSERT_STREQ(names, carriers());
}

/* The body runs in @count ranks, once for each leader from @first_leader to 1. */
#define NETWORK_RANKS_TEST(name, lay_out, count, first_leader)                         \
	static int name##_main(void *argument, int rank);                              \
	TEST(name)                                                                     \
	{                                                                              \
		for (leader = first_leader; leader < 2; leader++) {                    \
			ASSERT_TRUE(network_run(lay_out, count, name##_main, CHECKED)) \
			TH_LOG("with rank %d as the leader", leader);                  \
		}                                                                      \
	}                                                                              \
	RANK_BODY(name)

/* Two ranks, which each lead in turn. They join and leave the job by themselves. */
#define NETWORK_TEST(name, lay_out) NETWORK_RANKS_TEST(name, lay_out, 2, 0)

/* A whole job, whose data must go by @names, and which must report nothing. */
static inline void run_job(CHECKS, const char *names)
{
	struct vicqp_comm *world = join(CHECKED);

	expect_carriers(CHECKED, world, names);
	leave_quietly(CHECKED, world);
}

#define CARRIERS_TEST(name, lay_out, names) \
	NETWORK_TEST(name, lay_out)         \
	{                                   \
		run_job(CHECKED, names);    \
	}

#endif
