// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* An MPI job that only starts and ends. */
#include <mpi.h>

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	return MPI_Finalize();
}
