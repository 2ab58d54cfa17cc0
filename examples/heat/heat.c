// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Heat spreads through a square plate from its top edge. Each rank owns a band of rows, and at each
 * step trades its outer rows with its neighbours while it computes the inner ones. At the end rank
 * 0 gathers the plate and compares it, bit for bit, with one that it computed alone.
 * With --output, all ranks together write the plate to a file, as doubles, row by row.
 *
 *   cc heat.c -o heat $(pkg-config --cflags --libs vicqp)
 *   mpirun -n 4 ./heat [--output FILE]
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vicqp/io.h>
#include <vicqp/layout.h>
#include <vicqp/vicqp.h>

#define SIDE 96 /* cells each way, within a border of fixed temperature */
#define STEPS 1000
#define HOT 100.0

enum {
	TAG_HALO,
	TAG_RESULT
};

typedef double row_t[SIDE + 2];

/* Rows 1 to @rows are the band's own. Those around them are a neighbour's, or the border. */
struct band {
	int rows;
	row_t *now;
	row_t *next;
};

static void check(int error, const char *what)
{
	if (error) {
		fprintf(stderr, "heat: cannot %s: %s\n", what, strerror(-error));
		exit(EXIT_FAILURE);
	}
}

static int rows_before(int rank, int size)
{
	return SIDE * rank / size;
}

static struct band band_create(int rank, int size)
{
	int rows = rows_before(rank + 1, size) - rows_before(rank, size);
	struct band band = { rows, calloc(rows + 2, sizeof(row_t)),
			     calloc(rows + 2, sizeof(row_t)) };

	if (!band.now || !band.next) {
		perror("heat");
		exit(EXIT_FAILURE);
	}
	for (int x = 1; x <= SIDE && rank == 0; x++)
		band.now[0][x] = band.next[0][x] = HOT;
	return band;
}

static void band_destroy(struct band *band)
{
	free(band->now);
	free(band->next);
}

static void relax(struct band *band, int first, int last)
{
	row_t *now = band->now;

	for (int y = first; y <= last; y++) {
		for (int x = 1; x <= SIDE; x++)
			band->next[y][x] =
				(now[y - 1][x] + now[y + 1][x] + now[y][x - 1] + now[y][x + 1]) / 4;
	}
}

static void trade(struct vicqp_comm *world, int neighbour, const double *edge, double *halo,
		  struct vicqp_request *requests[2])
{
	check(vicqp_irecv(world, halo, sizeof(row_t), neighbour, TAG_HALO, &requests[0]),
	      "receive");
	check(vicqp_isend(world, edge, sizeof(row_t), neighbour, TAG_HALO, &requests[1]), "send");
}

static struct band simulate(struct vicqp_comm *world, int rank, int size)
{
	struct band band = band_create(rank, size);

	for (int step = 0; step < STEPS; step++) {
		struct vicqp_request *requests[4] = { NULL };
		row_t *now = band.now;

		if (rank > 0)
			trade(world, rank - 1, now[1], now[0], &requests[0]);
		if (rank < size - 1)
			trade(world, rank + 1, now[band.rows], now[band.rows + 1], &requests[2]);
		relax(&band, 2, band.rows - 1);
		check(vicqp_waitall(requests, 4, NULL), "trade rows");
		relax(&band, 1, 1);
		relax(&band, band.rows, band.rows);

		band.now = band.next;
		band.next = now;
	}
	return band;
}

/* Takes the bands in whatever order they come. */
static bool gather_and_compare(struct vicqp_comm *world, int size, const struct band *own)
{
	static row_t plate[SIDE];
	struct band alone = simulate(world, 0, 1);
	int differences = 0;
	double sum = 0;

	memcpy(plate, own->now[1], own->rows * sizeof(row_t));
	for (int i = 1; i < size; i++) {
		struct vicqp_status status;
		int first;

		check(vicqp_probe(world, VICQP_ANY_SOURCE, TAG_RESULT, &status), "find a band");
		first = rows_before(status.source, size);
		check(vicqp_recv(world, plate[first], (SIDE - first) * sizeof(row_t), status.source,
				 TAG_RESULT, NULL),
		      "receive a band");
	}
	for (int y = 0; y < SIDE; y++) {
		for (int x = 1; x <= SIDE; x++) {
			sum += plate[y][x];
			differences += plate[y][x] != alone.now[y + 1][x];
		}
	}
	band_destroy(&alone);

	printf("heat: %d x %d cells, %d steps, %d rank%s: mean temperature %.9f, %s\n", SIDE, SIDE,
	       STEPS, size, size == 1 ? "" : "s", sum / (SIDE * SIDE),
	       differences ? "DIFFERENT from the serial result" : "equal to the serial result");
	return !differences;
}

/* Collective. The band goes to its rows of the file, without its border and its halo. */
static void write_plate(struct vicqp_comm *world, const char *path, const struct band *band,
			int first_row)
{
	const struct vicqp_layout_dimension own[] = { { band->rows + 2, 1, band->rows },
						      { SIDE + 2, 1, SIDE } };
	const unsigned int mode = VICQP_FILE_WRITE | VICQP_FILE_CREATE | VICQP_FILE_TRUNCATE;
	struct vicqp_layout *cell, *cells;
	struct vicqp_file *file;

	check(vicqp_layout_bytes(sizeof(double), &cell), "describe a cell");
	check(vicqp_layout_subarray(2, own, cell, &cells), "describe the band");
	check(vicqp_file_open(world, path, mode, NULL, &file), "open the output");
	check(vicqp_file_write_all(file, first_row * sizeof(double[SIDE]), band->now, 1, cells,
				   NULL),
	      "write the plate");
	check(vicqp_file_close(&file), "close the output");
	vicqp_layout_free(&cells);
	vicqp_layout_free(&cell);
}

int main(int argc, char **argv)
{
	const char *output = argc == 3 && !strcmp(argv[1], "--output") ? argv[2] : NULL;
	struct band band = { 0 };
	struct vicqp_comm *world;
	bool right = true;
	int rank, size;

	if (argc > 1 && !output) {
		fputs("usage: heat [--output FILE]\n", stderr);
		return EXIT_FAILURE;
	}
	check(vicqp_init(NULL, &world), "join the job");
	rank = vicqp_comm_rank(world);
	size = vicqp_comm_size(world);
	if (size > SIDE)
		size = SIDE; /* the others would have no row */

	if (rank < size) {
		band = simulate(world, rank, size);
		if (rank == 0)
			right = gather_and_compare(world, size, &band);
		else
			check(vicqp_send(world, band.now[1], band.rows * sizeof(row_t), 0,
					 TAG_RESULT),
			      "send the band");
	}
	if (output)
		write_plate(world, output, &band, rows_before(rank, size));
	band_destroy(&band);
	check(vicqp_finalize(world), "leave the job");
	return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
