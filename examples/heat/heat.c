// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Heat spreads through a square plate from its top edge. Each rank owns a band of rows, and at each
 * step trades its outer rows with its neighbours while it computes the inner ones. After a short
 * run, rank 0 gathers the plate and compares it, bit for bit, with one that it computed alone.
 *
 *   cc heat.c -o heat $(pkg-config --cflags --libs vicqp)
 *   mpirun -n 4 ./heat
 */
#include <getopt.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vicqp/checkpoint.h>
#include <vicqp/coll.h>
#include <vicqp/io.h>
#include <vicqp/layout.h>
#include <vicqp/vicqp.h>

#define HOT 100.0
#define LARGEST_SIDE 1000000
#define MOST_STEPS 1000000000000
#define SHORT_RUN 1e8 /* cells times steps */

static const char usage[] =
	"usage: vicqp-heat [--size N] [--steps N] [--output FILE] [--checkpoint DIR [--every STEPS]]\n"
	"  --size N          cells each way (96)\n"
	"  --steps N         how long to run (1000)\n"
	"  --output FILE     where to write the plate, as doubles, row by row\n"
	"  --checkpoint DIR  restart from DIR; save there on SIGUSR2, or on SIGUSR1 and then exit\n"
	"  --every STEPS     also save at every multiple of STEPS\n";

enum {
	TAG_HALO,
	TAG_RESULT
};

static long side = 96; /* within a border of fixed temperature */
static long steps = 1000;
static long every;
static const char *output, *folder;

/* Rows 1 to @rows are the band's own. Those around them are a neighbour's, or the border. */
struct band {
	int rank;
	int count; /* of the bands; further ranks have no row */
	long rows;
	long step;
	double *now;
	double *next;
};

static void check(int error, const char *what)
{
	if (error < 0) {
		fprintf(stderr, "heat: cannot %s: %s\n", what, strerror(-error));
		exit(EXIT_FAILURE);
	}
}

static double *row(double *cells, long y)
{
	return cells + y * (side + 2);
}

static size_t row_bytes(long rows)
{
	return rows * (side + 2) * sizeof(double);
}

static long rows_before(int rank, int count)
{
	return rank < count ? side * rank / count : side;
}

static struct band band_create(int rank, int ranks)
{
	struct band band = { .rank = rank, .count = ranks < side ? ranks : (int)side };

	band.rows = rows_before(rank + 1, band.count) - rows_before(rank, band.count);
	band.now = calloc(1, row_bytes(band.rows + 2));
	band.next = calloc(1, row_bytes(band.rows + 2));
	if (!band.now || !band.next) {
		perror("heat");
		exit(EXIT_FAILURE);
	}
	for (long x = 1; x <= side && rank == 0; x++)
		band.now[x] = band.next[x] = HOT;
	return band;
}

static void band_destroy(struct band *band)
{
	free(band->now);
	free(band->next);
}

static void relax(struct band *band, long first, long last)
{
	for (long y = first; y <= last; y++) {
		const double *above = row(band->now, y - 1), *here = row(band->now, y);
		const double *below = row(band->now, y + 1);
		double *next = row(band->next, y);

		for (long x = 1; x <= side; x++)
			next[x] = (above[x] + below[x] + here[x - 1] + here[x + 1]) / 4;
	}
}

static void trade(struct vicqp_comm *world, int neighbour, const double *edge, double *halo,
		  struct vicqp_request *requests[2])
{
	check(vicqp_irecv(world, halo, row_bytes(1), neighbour, TAG_HALO, &requests[0]), "receive");
	check(vicqp_isend(world, edge, row_bytes(1), neighbour, TAG_HALO, &requests[1]), "send");
}

static void advance(struct vicqp_comm *world, struct band *band)
{
	struct vicqp_request *requests[4] = { NULL };
	double *now = band->now;

	band->step++;
	if (!band->rows)
		return;
	if (band->rank > 0)
		trade(world, band->rank - 1, row(now, 1), row(now, 0), &requests[0]);
	if (band->rank < band->count - 1)
		trade(world, band->rank + 1, row(now, band->rows), row(now, band->rows + 1),
		      &requests[2]);
	relax(band, 2, band->rows - 1);
	check(vicqp_waitall(requests, 4, NULL), "trade rows");
	relax(band, 1, 1);
	relax(band, band->rows, band->rows);

	band->now = band->next;
	band->next = now;
}

/* The two arrays change places at each step, so this comes before each save too. */
static void name_state(struct vicqp_checkpoint *checkpoint, const struct band *band)
{
	check(vicqp_checkpoint_add_region(checkpoint, "band", row(band->now, 1),
					  row_bytes(band->rows)),
	      "name the band");
}

static struct vicqp_checkpoint *restart(struct vicqp_comm *world, struct band *band)
{
	struct vicqp_checkpoint *checkpoint;
	struct vicqp_checkpoint_info info;

	check(vicqp_checkpoint_open(world, folder, NULL, &checkpoint), "open the checkpoints");
	check(vicqp_checkpoint_on_signal(checkpoint, SIGUSR1, VICQP_DUE_THEN_EXIT),
	      "catch a signal");
	check(vicqp_checkpoint_on_signal(checkpoint, SIGUSR2, VICQP_DUE), "catch a signal");
	name_state(checkpoint, band);
	check(vicqp_checkpoint_restore(checkpoint, &info), "restart");
	if (info.step > (uint64_t)steps) {
		fprintf(stderr, "heat: %s is already at step %ju, past --steps %ld\n", folder,
			(uintmax_t)info.step, steps);
		exit(EXIT_FAILURE);
	}
	band->step = (long)info.step;
	if (info.number && band->rank == 0)
		printf("restarted at step %ld\n", band->step);
	return checkpoint;
}

/* Returns whether to go on. */
static bool save_if_due(struct vicqp_checkpoint *checkpoint, const struct band *band)
{
	int due = vicqp_checkpoint_due(checkpoint);

	check(due, "reach the other ranks");
	if (due || (every && band->step % every == 0)) {
		name_state(checkpoint, band);
		check(vicqp_checkpoint_save(checkpoint, band->step), "save a checkpoint");
	}
	return due != VICQP_DUE_THEN_EXIT;
}

/* Takes the bands in whatever order they come. */
static bool gather_and_compare(struct vicqp_comm *world, const struct band *own)
{
	struct band plate = band_create(0, 1), alone = band_create(0, 1);
	bool is_equal;

	while (alone.step < steps)
		advance(world, &alone);
	memcpy(plate.now, own->now, row_bytes(own->rows + 1));
	for (int i = 1; i < own->count; i++) {
		struct vicqp_status status;
		long first;

		check(vicqp_probe(world, VICQP_ANY_SOURCE, TAG_RESULT, &status), "find a band");
		first = rows_before(status.source, own->count);
		check(vicqp_recv(world, row(plate.now, first + 1), row_bytes(side - first),
				 status.source, TAG_RESULT, NULL),
		      "receive a band");
	}
	is_equal = !memcmp(plate.now, alone.now, row_bytes(side + 2));
	band_destroy(&plate);
	band_destroy(&alone);
	return is_equal;
}

/* Collective. Returns false if the result is wrong. */
static bool sum_up(struct vicqp_comm *world, const struct band *band)
{
	const double cells = (double)side * (double)side;
	const bool compares = cells * ((double)steps + 10) <= SHORT_RUN;
	bool is_right = true;
	double sum = 0;

	for (const double *cell = row(band->now, 1); cell < row(band->now, band->rows + 1); cell++)
		sum += *cell;
	check(vicqp_allreduce(world, &sum, &sum, 1, VICQP_DOUBLE, VICQP_SUM), "sum the plate");
	if (band->rank == 0) {
		is_right = !compares || gather_and_compare(world, band);
		printf("heat: %ld x %ld cells, %ld steps, %d rank%s: mean temperature %.9f%s\n",
		       side, side, steps, band->count, band->count == 1 ? "" : "s", sum / cells,
		       !compares ? "" :
		       is_right	 ? ", equal to the serial result" :
				   ", DIFFERENT from the serial result");
	} else if (compares && band->rows) {
		check(vicqp_send(world, row(band->now, 1), row_bytes(band->rows), 0, TAG_RESULT),
		      "send the band");
	}
	return is_right;
}

/* Collective. The band goes to its rows of the file, without its border and its halo. */
static void write_plate(struct vicqp_comm *world, const struct band *band)
{
	const struct vicqp_layout_dimension own[] = { { band->rows + 2, 1, band->rows },
						      { side + 2, 1, side } };
	const unsigned int mode = VICQP_FILE_WRITE | VICQP_FILE_CREATE | VICQP_FILE_TRUNCATE;
	const int64_t at = rows_before(band->rank, band->count) * side * (long)sizeof(double);
	struct vicqp_layout *cell, *cells;
	struct vicqp_file *file;

	check(vicqp_layout_bytes(sizeof(double), &cell), "describe a cell");
	check(vicqp_layout_subarray(2, own, cell, &cells), "describe the band");
	check(vicqp_file_open(world, output, mode, NULL, &file), "open the output");
	check(vicqp_file_write_all(file, at, band->now, 1, cells, NULL), "write the plate");
	check(vicqp_file_close(&file), "close the output");
	vicqp_layout_free(&cells);
	vicqp_layout_free(&cell);
}

static long number(const char *name, long least, long most)
{
	char *rest;
	long value = strtol(optarg, &rest, 10);

	if (rest == optarg || rest[strspn(rest, " \t\r\n")] || value < least || value > most) {
		fprintf(stderr, "heat: --%s takes a number from %ld to %ld\n", name, least, most);
		exit(2);
	}
	return value;
}

static void read_arguments(int argc, char **argv)
{
	static const struct option options[] = {
		{ "size", required_argument, NULL, 'n' },
		{ "steps", required_argument, NULL, 's' },
		{ "every", required_argument, NULL, 'e' },
		{ "output", required_argument, NULL, 'o' },
		{ "checkpoint", required_argument, NULL, 'c' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		if (option == 'n')
			side = number("size", 1, LARGEST_SIDE);
		else if (option == 's')
			steps = number("steps", 0, MOST_STEPS);
		else if (option == 'e')
			every = number("every", 1, MOST_STEPS);
		else if (option == 'o')
			output = optarg;
		else if (option == 'c')
			folder = optarg;
		else
			break;
	}
	if (option != -1 || optind < argc || (every && !folder)) {
		fputs(usage, option == 'h' ? stdout : stderr);
		exit(option == 'h' ? EXIT_SUCCESS : 2);
	}
}

int main(int argc, char **argv)
{
	struct vicqp_checkpoint *checkpoint = NULL;
	bool goes_on = true, is_right = true;
	struct vicqp_comm *world;
	struct band band;

	read_arguments(argc, argv);
	setlinebuf(stdout);
	check(vicqp_init(NULL, &world), "join the job");
	band = band_create(vicqp_comm_rank(world), vicqp_comm_size(world));
	if (folder)
		checkpoint = restart(world, &band);

	while (goes_on && band.step < steps) {
		advance(world, &band);
		goes_on = !checkpoint || save_if_due(checkpoint, &band);
	}
	if (band.step == steps) {
		is_right = sum_up(world, &band);
		if (output)
			write_plate(world, &band);
	} else if (band.rank == 0) {
		printf("stopped at step %ld, with a checkpoint\n", band.step);
	}
	check(vicqp_checkpoint_close(&checkpoint), "save a checkpoint");
	band_destroy(&band);
	check(vicqp_finalize(world), "leave the job");
	return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
