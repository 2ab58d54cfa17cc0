// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <stdlib.h>
#include <vicqp/coll.h>

#include "bench/check.h"
#include "calls.h"

static struct vicqp_comm *world;
static void *received;

void job_join(int *rank, int *ranks)
{
	check(vicqp_init(NULL, &world), "init");
	*rank = vicqp_comm_rank(world);
	*ranks = vicqp_comm_size(world);
}

void job_leave(void)
{
	check(vicqp_finalize(world), "finalize");
}

void job_barrier(void)
{
	check(vicqp_barrier(world), "barrier");
}

const void *job_xcast(void *buffer, size_t size, int root)
{
	free(received);
	check(vicqp_xcast(world, &buffer, &size, root), "xcast");
	received = vicqp_comm_rank(world) == root ? NULL : buffer;
	return buffer;
}

void job_sum(const double *in, double *out, size_t count)
{
	check(vicqp_allreduce(world, in, out, count, VICQP_DOUBLE, VICQP_SUM), "allreduce");
}

void job_allgather(const void *mine, void *all, size_t size)
{
	check(vicqp_allgather(world, mine, all, size), "allgather");
}

void job_alltoall(const void *send, void *receive, size_t size)
{
	check(vicqp_alltoall(world, send, receive, size), "alltoall");
}
