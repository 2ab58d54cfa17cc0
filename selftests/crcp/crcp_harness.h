/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_SELFTESTS_CRCP_HARNESS_H
#define VICQP_SELFTESTS_CRCP_HARNESS_H

#include <errno.h>

#include "api/comm.h"
#include "crcp/crcp.h"
#include "job/job.h"
#include "selftests/api/job_harness.h"

#define LOSS_PERCENT 5
#define LARGE (2 * MIB)

/* Two cases, of which one loses packets both ways. The body sees *@world, and may restart it. */
#define SITUATION(name, count)                                               \
	static void name##_job(CHECKS, struct vicqp_comm **world, int rank); \
	RANKS_TEST(name, count)                                              \
	{                                                                    \
		run_situation(CHECKED, rank, name##_job);                    \
	}                                                                    \
	RANKS_TEST(name##_under_loss, count)                                 \
	{                                                                    \
		if (rank < 2)                                                \
			host_lose_packets(LOSS_PERCENT);                     \
		run_situation(CHECKED, rank, name##_job);                    \
	}                                                                    \
	static void name##_job(CHECKS, struct vicqp_comm **world, int rank)

static inline void run_situation(CHECKS, int rank,
				 void (*body)(CHECKS, struct vicqp_comm **world, int rank))
{
	struct vicqp_comm *world = join(CHECKED);

	body(CHECKED, &world, rank);
	leave_together(CHECKED, world);
	/* A job that is left for a restart has requests on its peers still pending. */
	ASSERT_FALSE(rank_reported("quiesce") || rank_reported("protocol"));
}

static inline int init_alone(struct vicqp_comm **world)
{
	const struct vicqp_options alone = { .struct_size = sizeof(alone), .flags = VICQP_ALONE };

	return vicqp_init(&alone, world);
}

static inline struct vicqp_dss *new_buffer(CHECKS)
{
	struct vicqp_dss *dss = NULL;

	ASSERT_EQ(0, vicqp_dss_create(VICQP_DSS_PLAIN, &dss));
	return dss;
}

static inline struct vicqp_dss *checkpoint(CHECKS, struct vicqp_comm *world)
{
	struct vicqp_dss *saved = new_buffer(CHECKED);

	ASSERT_EQ(0, vicqp_quiesce_start(world));
	ASSERT_EQ(0, crcp_save_messages(world, saved));
	ASSERT_EQ(0, vicqp_quiesce_end(world));
	return saved;
}

/* Ends the job with whatever it holds, and starts another. */
static inline void rejoin(CHECKS, struct vicqp_comm **world)
{
	ASSERT_EQ(0, crcp_announce(*world, VICQP_FT_TERM));
	leave_together(CHECKED, *world);
	*world = join(CHECKED);
}

static inline void restore(CHECKS, struct vicqp_comm *world, struct vicqp_dss *saved)
{
	ASSERT_EQ(0, vicqp_quiesce_start(world));
	ASSERT_EQ(0, crcp_restore_messages(world, saved));
	ASSERT_EQ(0, vicqp_quiesce_end(world));
	vicqp_dss_free(&saved);
}

static inline void restart(CHECKS, struct vicqp_comm **world, struct vicqp_dss *saved)
{
	rejoin(CHECKED, world);
	restore(CHECKED, *world, saved);
}

/* Collective. */
static inline void expect_no_more(CHECKS, struct vicqp_comm *world, struct vicqp_comm *comm)
{
	ASSERT_EQ(0, vicqp_quiesce_start(world));
	ASSERT_EQ(-EAGAIN, vicqp_iprobe(comm, VICQP_ANY_SOURCE, VICQP_ANY_TAG, NULL));
	ASSERT_EQ(0, vicqp_quiesce_end(world));
}

#endif
