/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Jobs whose ranks are spread over any number of hosts. */
#ifndef VICQP_SELFTESTS_COLL_HARNESS_H
#define VICQP_SELFTESTS_COLL_HARNESS_H

#include <errno.h>
#include <stdlib.h>
#include <vicqp/coll.h>

#include "base/compiler.h"
#include "selftests/api/job_harness.h"

static const char *const xcast_modes[] = { "auto", "linear", "binomial", "pipelined" };

/* The ranks are dealt round node1 to node@hosts. */
static inline struct vicqp_comm *join_on(CHECKS, int rank, int hosts)
{
	char node[16];

	snprintf(node, sizeof(node), "node%d", rank % hosts + 1);
	rank_move_to(node);
	return join(CHECKED);
}

/* Gives NULL to the ranks from @count up. */
static inline struct vicqp_comm *first_ranks(CHECKS, struct vicqp_comm *world, int count)
{
	struct vicqp_comm *comm = NULL;

	ASSERT_EQ(0, vicqp_comm_split(world, vicqp_comm_rank(world) < count ? 0 : VICQP_NO_COLOUR,
				      0, &comm));
	return comm;
}

static inline int allgather_over(void *comm, const void *mine, void *all, size_t size)
{
	return vicqp_allgather(comm, mine, all, size);
}

static inline struct vicqp_options options_over(struct vicqp_comm *members)
{
	return (struct vicqp_options){
		.struct_size = sizeof(struct vicqp_options),
		.allgather = allgather_over,
		.context = members,
		.rank = vicqp_comm_rank(members),
		.size = vicqp_comm_size(members),
	};
}

/* A communicator in the job of @world, of the processes in @members, which is of any job. */
static inline struct vicqp_comm *create_over(CHECKS, struct vicqp_comm *world,
					     struct vicqp_comm *members)
{
	const struct vicqp_options options = options_over(members);
	struct vicqp_comm *comm = NULL;

	ASSERT_EQ(0, vicqp_comm_create(world, &options, &comm));
	return comm;
}

static inline void check_xcast(CHECKS, struct vicqp_comm *comm, size_t size, int root)
{
	bool is_root = vicqp_comm_rank(comm) == root;
	void *data = is_root ? (void *)pattern(size + root) : NULL;
	size_t got = is_root ? size : 12345;

	ASSERT_EQ(0, vicqp_xcast(comm, &data, &got, root));
	ASSERT_EQ(size, got);
	ASSERT_NE(NULL, data);
	ASSERT_PATTERN(data, size, size + root);
	if (!is_root)
		free(data);
}

/* A job of this rank alone, which reports call rank @name. */
static inline struct vicqp_comm *join_alone(CHECKS, int name, void (*idle)(void *), void *context)
{
	const struct vicqp_options options = { .struct_size = sizeof(options),
					       .flags = VICQP_ALONE,
					       .rank = name,
					       .idle = idle,
					       .context = context };
	struct vicqp_comm *alone = NULL;

	ASSERT_EQ(0, vicqp_init(&options, &alone));
	ASSERT_EQ(1, vicqp_comm_size(alone));
	ASSERT_EQ(0, vicqp_comm_rank(alone));
	return alone;
}

#endif
