// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* An MPI program of two ranks with a component, which swallows one send. Rank 1 tells what came. */
#include <mpi.h>
#include <stdio.h>
#include <vicqp/crcp.h>

#define SWALLOWED_SIZE 77
#define LARGE_SIZE 3000000

static int swallow(void *state, struct vicqp_crcp_call *call)
{
	return call->size == SWALLOWED_SIZE ? VICQP_CRCP_SKIP : VICQP_CRCP_PROCEED;
}

int main(int argc, char **argv)
{
	const struct vicqp_crcp_component component = {
		.struct_size = sizeof(component),
		.name = "swallow",
		.priority = 1,
		.ops = VICQP_CRCP_BIT(VICQP_CRCP_SEND) | VICQP_CRCP_BIT(VICQP_CRCP_ISEND),
		.pre = swallow,
	};
	static char bytes[LARGE_SIZE];
	MPI_Status status;
	int rank, size = 0;

	if (vicqp_crcp_register(&component))
		return 1;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (!rank) {
		MPI_Send(bytes, SWALLOWED_SIZE, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
		MPI_Send(bytes, LARGE_SIZE, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
	}
	while (rank && size != LARGE_SIZE) {
		MPI_Probe(0, 0, MPI_COMM_WORLD, &status);
		MPI_Get_count(&status, MPI_CHAR, &size);
		MPI_Recv(bytes, size, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &status);
		printf("received %d\n", size);
	}
	return MPI_Finalize();
}
