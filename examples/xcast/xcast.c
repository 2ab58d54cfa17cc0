// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Rank 0 sends every rank a text whose length only it knows.
 *
 *   cc xcast.c -o xcast $(pkg-config --cflags --libs vicqp)
 *   mpirun -n 4 ./xcast "any text"
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vicqp/coll.h>

int main(int argc, char **argv)
{
	struct vicqp_comm *world;
	void *text = NULL;
	size_t size = 0;
	int rank, error;

	if (vicqp_init(NULL, &world))
		return EXIT_FAILURE;
	rank = vicqp_comm_rank(world);
	if (rank == 0) {
		text = argc > 1 ? argv[1] : argv[0];
		size = strlen(text) + 1;
	}

	error = vicqp_xcast(world, &text, &size, 0);
	if (error)
		errx(EXIT_FAILURE, "cannot broadcast: %s", strerror(-error));
	printf("rank %d has %zu bytes: %s\n", rank, size, (char *)text);

	if (rank != 0)
		free(text);
	return vicqp_finalize(world) ? EXIT_FAILURE : EXIT_SUCCESS;
}
