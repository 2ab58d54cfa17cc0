// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * An MPI program that keeps checkpoints with vicqp, over any MPI library and transport. Its ranks
 * pass walkers round a ring. Given a folder, it saves there, and each run goes on from the last.
 *
 *   mpicc mpi-checkpoint.c -o walk $(pkg-config --cflags --libs vicqp)
 *   mpirun -n 4 ./walk [DIR]
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vicqp/checkpoint.h>

#define WALKERS 1000
#define STEPS_PER_RUN 100
#define STEPS_PER_CHECKPOINT 25

static uint64_t walkers[WALKERS];

static void check(int error, const char *what)
{
	if (error) {
		fprintf(stderr, "walk: cannot %s: %s\n", what, strerror(-error));
		MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
	}
}

static int allgather(void *context, const void *mine, void *all, size_t size)
{
	return MPI_Allgather(mine, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, MPI_COMM_WORLD);
}

static void walk(int rank, int size)
{
	for (int i = 0; i < WALKERS; i++)
		walkers[i] = walkers[i] * 6364136223846793005 + i + rank;
	MPI_Sendrecv_replace(walkers, WALKERS, MPI_UINT64_T, (rank + 1) % size, 0,
			     (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
	struct vicqp_options options = { .struct_size = sizeof(options), .allgather = allgather };
	struct vicqp_checkpoint *checkpoint = NULL;
	struct vicqp_checkpoint_info start = { 0 };
	struct vicqp_comm *world = NULL;
	uint64_t step;
	int threads;

	/* vicqp has threads of its own, which never call MPI. */
	MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads);
	MPI_Comm_rank(MPI_COMM_WORLD, &options.rank);
	MPI_Comm_size(MPI_COMM_WORLD, &options.size);
	check(vicqp_init(&options, &world), "join the job");
	if (argc > 1) {
		check(vicqp_checkpoint_open(world, argv[1], NULL, &checkpoint), "open the folder");
		check(vicqp_checkpoint_add_region(checkpoint, "walkers", walkers, sizeof(walkers)),
		      "name the walkers");
		check(vicqp_checkpoint_restore(checkpoint, &start), "restart");
	}

	for (step = start.step + 1; step <= start.step + STEPS_PER_RUN; step++) {
		walk(options.rank, options.size);
		if (checkpoint && step % STEPS_PER_CHECKPOINT == 0) {
			/* Past this, no MPI message is in flight, and no rank needs MPI to
			 * progress. */
			MPI_Barrier(MPI_COMM_WORLD);
			check(vicqp_checkpoint_save(checkpoint, step), "save");
		}
	}
	if (options.rank == 0)
		printf("walk: from step %ju to %ju, the last walker is at %016jx\n",
		       (uintmax_t)start.step, (uintmax_t)step - 1, (uintmax_t)walkers[WALKERS - 1]);

	MPI_Barrier(MPI_COMM_WORLD);
	check(vicqp_checkpoint_close(&checkpoint), "save");
	check(vicqp_finalize(world), "leave the job");
	return MPI_Finalize();
}
