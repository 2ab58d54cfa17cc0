/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The calls between two ranks that a benchmark needs, over MPI or, with OVER_API, the library. */
#ifndef VICQP_BENCH_PAIR_H
#define VICQP_BENCH_PAIR_H

#include <stdio.h>
#include <stdlib.h>

#include "base/compiler.h"

static int rank;

#ifdef OVER_API
#include <vicqp/vicqp.h>

typedef struct vicqp_request *pair_request;
static struct vicqp_comm *world;

static inline void pair_check(int result)
{
	if (result < 0) {
		fprintf(stderr, "a call of the library failed with %d\n", result);
		abort();
	}
}

/* Returns the number of ranks. */
static inline int pair_open(void)
{
	pair_check(vicqp_init(NULL, &world));
	rank = vicqp_comm_rank(world);
	return vicqp_comm_size(world);
}

#define pair_close() pair_check(vicqp_finalize(world))
#define pair_send(bytes, size, tag) pair_check(vicqp_send(world, bytes, size, !rank, tag))
#define pair_receive(bytes, size, tag) pair_check(vicqp_recv(world, bytes, size, !rank, tag, NULL))
#define pair_start_send(bytes, size, tag, request) \
	pair_check(vicqp_isend(world, bytes, size, !rank, tag, request))
#define pair_start_receive(bytes, size, tag, request) \
	pair_check(vicqp_irecv(world, bytes, size, !rank, tag, request))
#define pair_start_receive_any(bytes, size, tag, request) \
	pair_check(vicqp_irecv(world, bytes, size, VICQP_ANY_SOURCE, tag, request))
#define pair_wait_all(requests, count) pair_check(vicqp_waitall(requests, count, NULL))

static inline int pair_wait_any(pair_request *requests, int count)
{
	size_t index;

	pair_check(vicqp_waitany(requests, count, &index, NULL));
	return (int)index;
}

#else
#include <mpi.h>

typedef MPI_Request pair_request;

static inline int pair_open(void)
{
	int ranks;

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	return ranks;
}

#define pair_close() MPI_Finalize()
#define pair_send(bytes, size, tag) MPI_Send(bytes, size, MPI_BYTE, !rank, tag, MPI_COMM_WORLD)
#define pair_receive(bytes, size, tag) \
	MPI_Recv(bytes, size, MPI_BYTE, !rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
#define pair_start_send(bytes, size, tag, request) \
	MPI_Isend(bytes, size, MPI_BYTE, !rank, tag, MPI_COMM_WORLD, request)
#define pair_start_receive(bytes, size, tag, request) \
	MPI_Irecv(bytes, size, MPI_BYTE, !rank, tag, MPI_COMM_WORLD, request)
#define pair_start_receive_any(bytes, size, tag, request) \
	MPI_Irecv(bytes, size, MPI_BYTE, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, request)
#define pair_wait_all(requests, count) MPI_Waitall(count, requests, MPI_STATUSES_IGNORE)

static inline int pair_wait_any(pair_request *requests, int count)
{
	int index;

	MPI_Waitany(count, requests, &index, MPI_STATUS_IGNORE);
	return index;
}
#endif

#endif
