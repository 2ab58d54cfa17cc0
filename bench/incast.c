// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Every other rank streams messages to rank 0.
 *
 * usage: incast SECONDS
 *
 * Prints "goodput" in MB/s and the slowest sender's "least-share" of an equal part, both over
 * SECONDS after a warm-up, and the "bytes" that were received in all.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define MESSAGE_SIZE (256 << 10)
#define WINDOW 2
#define MAX_SENDERS 64
#define WARM_UP_SECONDS 0.5

enum tag {
	TAG_DATA,
	TAG_LAST,
	TAG_STOP
};

static char buffers[MAX_SENDERS * WINDOW][MESSAGE_SIZE];

static void send_until_stopped(void)
{
	MPI_Request requests[WINDOW + 1];
	int slot;

	MPI_Irecv(NULL, 0, MPI_BYTE, 0, TAG_STOP, MPI_COMM_WORLD, &requests[WINDOW]);
	for (int sent = 0;; sent++) {
		slot = sent;
		if (sent >= WINDOW)
			MPI_Waitany(WINDOW + 1, requests, &slot, MPI_STATUS_IGNORE);
		if (slot == WINDOW)
			break;
		MPI_Isend(buffers[slot], MESSAGE_SIZE, MPI_BYTE, 0, TAG_DATA, MPI_COMM_WORLD,
			  &requests[slot]);
	}
	MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
	for (slot = 0; slot < WINDOW; slot++)
		MPI_Send(NULL, 0, MPI_BYTE, 0, TAG_LAST, MPI_COMM_WORLD);
}

static void post(int slot, MPI_Request *requests)
{
	MPI_Irecv(buffers[slot], MESSAGE_SIZE, MPI_BYTE, 1 + slot / WINDOW, MPI_ANY_TAG,
		  MPI_COMM_WORLD, &requests[slot]);
}

static void receive_for(double seconds, int senders)
{
	const double start = MPI_Wtime() + WARM_UP_SECONDS;
	long counts[MAX_SENDERS] = { 0 }, timed = 0, all = 0, least;
	MPI_Request requests[MAX_SENDERS * WINDOW];
	bool is_stopped = false;
	MPI_Status status;
	int slot;

	for (slot = 0; slot < senders * WINDOW; slot++)
		post(slot, requests);
	while (MPI_Waitany(senders * WINDOW, requests, &slot, &status) == MPI_SUCCESS &&
	       slot != MPI_UNDEFINED) {
		const double elapsed = MPI_Wtime() - start;

		if (status.MPI_TAG == TAG_LAST)
			continue;
		post(slot, requests);
		all++;
		if (elapsed >= 0 && elapsed < seconds) {
			counts[slot / WINDOW]++;
			timed++;
		}
		for (int sender = 1; elapsed >= seconds && !is_stopped && sender <= senders;
		     sender++)
			MPI_Send(NULL, 0, MPI_BYTE, sender, TAG_STOP, MPI_COMM_WORLD);
		is_stopped = elapsed >= seconds;
	}
	least = counts[0];
	for (int sender = 1; sender < senders; sender++)
		least = counts[sender] < least ? counts[sender] : least;
	printf("goodput %.3f\nleast-share %.3f\nbytes %ld\n",
	       (double)timed * MESSAGE_SIZE / seconds / 1e6,
	       (double)least * senders / (double)timed, all * MESSAGE_SIZE);
}

int main(int argc, char **argv)
{
	const double seconds = argc == 2 ? strtod(argv[1], NULL) : 0;
	int rank, ranks;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	if (!(seconds > 0) || ranks < 2 || ranks > MAX_SENDERS + 1) {
		fprintf(stderr, "usage, on 2 to %d ranks: incast SECONDS\n", MAX_SENDERS + 1);
		return MPI_Abort(MPI_COMM_WORLD, 2);
	}
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == 0)
		receive_for(seconds, ranks - 1);
	else
		send_until_stopped();
	return MPI_Finalize();
}
