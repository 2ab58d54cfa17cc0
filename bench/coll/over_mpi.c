// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <mpi.h>

#include "calls.h"

void job_join(int *rank, int *ranks)
{
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, rank);
	MPI_Comm_size(MPI_COMM_WORLD, ranks);
}

void job_leave(void)
{
	MPI_Finalize();
}

void job_barrier(void)
{
	MPI_Barrier(MPI_COMM_WORLD);
}

const void *job_xcast(void *buffer, size_t size, int root)
{
	MPI_Bcast(buffer, (int)size, MPI_BYTE, root, MPI_COMM_WORLD);
	return buffer;
}

void job_sum(const double *in, double *out, size_t count)
{
	MPI_Allreduce(in, out, (int)count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

void job_allgather(const void *mine, void *all, size_t size)
{
	MPI_Allgather(mine, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, MPI_COMM_WORLD);
}

void job_alltoall(const void *send, void *receive, size_t size)
{
	MPI_Alltoall(send, (int)size, MPI_BYTE, receive, (int)size, MPI_BYTE, MPI_COMM_WORLD);
}
