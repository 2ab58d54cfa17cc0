// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <vicqp/coll.h>

#include "calls.h"

static struct vicqp_comm *world;
static void *received;

static void check(int error)
{
	if (error)
		errx(EXIT_FAILURE, "%s", strerror(-error));
}

void job_join(int *rank, int *ranks)
{
	check(vicqp_init(NULL, &world));
	*rank = vicqp_comm_rank(world);
	*ranks = vicqp_comm_size(world);
}

void job_leave(void)
{
	check(vicqp_finalize(world));
}

void job_barrier(void)
{
	check(vicqp_barrier(world));
}

const void *job_xcast(void *buffer, size_t size, int root)
{
	free(received);
	check(vicqp_xcast(world, &buffer, &size, root));
	received = vicqp_comm_rank(world) == root ? NULL : buffer;
	return buffer;
}

void job_sum(const double *in, double *out, size_t count)
{
	check(vicqp_allreduce(world, in, out, count, VICQP_DOUBLE, VICQP_SUM));
}

void job_allgather(const void *mine, void *all, size_t size)
{
	check(vicqp_allgather(world, mine, all, size));
}

void job_alltoall(const void *send, void *receive, size_t size)
{
	check(vicqp_alltoall(world, send, receive, size));
}
