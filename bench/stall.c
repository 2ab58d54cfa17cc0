// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The longest pause in a stream of checked messages between two MPI ranks, while rank 0 runs a
 * shell command that upsets the network.
 *
 * usage: stall COMMAND     prints "stall VALUE ms"
 */
#include <mpi.h>
#include <poll.h>
#include <stdio.h>

#include "base/compiler.h"

#define WORDS (1 << 17)
#define WARM_UP_SECONDS 0.5

static uint64_t message[WORDS];

__attribute__((noreturn)) static void die(const char *what)
{
	fprintf(stderr, "stall: %s\n", what);
	MPI_Abort(MPI_COMM_WORLD, 2);
	__builtin_trap();
}

/* The tag says whether another message follows. */
static void send_one(bool is_last)
{
	static uint64_t count;

	for (size_t i = 0; i < WORDS; i++)
		message[i] = count++;
	MPI_Ssend(message, WORDS, MPI_UINT64_T, 1, is_last, MPI_COMM_WORLD);
}

static void receive_all(void)
{
	MPI_Status status;
	uint64_t count = 0;

	do {
		MPI_Recv(message, WORDS, MPI_UINT64_T, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
		for (size_t i = 0; i < WORDS; i++) {
			if (message[i] != count++)
				die("wrong bytes arrived");
		}
	} while (!status.MPI_TAG);
}

static double longest_send_during(const char *command)
{
	double start = MPI_Wtime(), longest = 0;
	FILE *child;

	while (MPI_Wtime() - start < WARM_UP_SECONDS)
		send_one(false);
	child = popen(command, "r"); /* NOLINT(cert-env33-c): running it is the point */
	if (!child)
		die("cannot start the command");
	while (!poll(&(struct pollfd){ .fd = fileno(child) }, 1, 0)) {
		double seconds = -MPI_Wtime();

		send_one(false);
		seconds += MPI_Wtime();
		longest = seconds > longest ? seconds : longest;
	}
	send_one(true);
	if (pclose(child))
		die("the command failed");
	return longest;
}

int main(int argc, char **argv)
{
	int rank, ranks;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	if (ranks != 2 || argc != 2)
		die("usage, on two ranks: stall COMMAND");
	if (rank == 0)
		printf("stall %.3f ms\n", longest_send_during(argv[1]) * 1e3);
	else
		receive_all();
	return MPI_Finalize();
}
