// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Traffic between every two ranks of a large job. */
#include <stdlib.h>
#include <string.h>

#include "cases.h"

/* Each rank sends a few large messages; the rest fit one packet, or take some. */
static int size_between(int from, int to)
{
	const int turn = from * 7 + to;

	return turn % 31 == 0 ? 70001 + from : turn % 3 == 0 ? 3001 + to : turn % 200;
}

/* At first no two ranks are connected, so all call on each other at once. */
static void every_rank_to_every_rank(void)
{
	MPI_Request *requests = calloc(ranks, sizeof(MPI_Request));
	uint8_t **messages = calloc(ranks, sizeof(*messages));

	REQUIRE(requests && messages);
	for (int to = 0; to < ranks; to++) {
		const int size = size_between(rank, to), tag = rank * ranks + to;

		messages[to] = message_new(size, tag);
		MPI_Isend(messages[to], size, MPI_BYTE, to, tag, WORLD, &requests[to]);
	}
	for (int i = 0; i < ranks; i++) {
		MPI_Status status;
		int from;

		MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
		from = status.MPI_SOURCE;
		receive_message(size_between(from, rank), from, from * ranks + rank);
	}
	MPI_Waitall(ranks, requests, MPI_STATUSES_IGNORE);
	for (int to = 0; to < ranks; to++)
		free(messages[to]);
	free(messages);
	free(requests);
}

static void alltoall(void)
{
	const int size = 4099;
	uint8_t *out = buffer_new(ranks * size), *in = buffer_new(ranks * size);
	uint8_t *piece = buffer_new(size);

	for (int to = 0; to < ranks; to++)
		message_fill(out + (size_t)to * size, size, rank * ranks + to);
	MPI_Alltoall(out, size, MPI_BYTE, in, size, MPI_BYTE, WORLD);
	for (int from = 0; from < ranks; from++)
		message_check(memcpy(piece, in + (size_t)from * size, size), size,
			      from * ranks + rank);
	free(out);
	free(in);
	free(piece);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "every_rank_to_every_rank", every_rank_to_every_rank },
		{ "alltoall", alltoall },
	};

	return run_cases(argc, argv, MPI_THREAD_SINGLE, cases, ARRAY_SIZE(cases));
}
