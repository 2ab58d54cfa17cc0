// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What an MPI-IO program does besides large transfers. For each case it prints the name and the
 * microseconds of one step, at the slowest rank in the median batch.
 *
 * usage: mpiio SECONDS FILE CASE...
 */
#include <err.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/compiler.h"
#include "bench/percentile.h"
#include "field.h"

#define MOST_BATCHES 1024
#define CREATE (MPI_MODE_CREATE | MPI_MODE_RDWR)

/* What a case needs before its steps. */
enum setting {
	NOTHING,
	OPEN_FILE,
	FIELD,
};

struct bench_case {
	const char *name;
	void (*step)(void);
	int batch; /* 0: there is only one step to time */
	enum setting setting;
};

static const char *path;
static MPI_File file;
static char record[72];
static int rank;

static void open_and_close_on(MPI_Comm comm, int amode)
{
	MPI_File_open(comm, path, amode, MPI_INFO_NULL, &file);
	MPI_File_close(&file);
}

static void open_and_close(void)
{
	open_and_close_on(MPI_COMM_WORLD, CREATE);
}

static void open_alone(void)
{
	open_and_close_on(MPI_COMM_SELF, CREATE);
}

/* As HDF5 does. */
static void open_on_a_copy(void)
{
	MPI_Comm copy;

	MPI_Comm_dup(MPI_COMM_WORLD, &copy);
	open_and_close_on(copy, CREATE);
	MPI_Comm_free(&copy);
}

static void create_and_delete(void)
{
	open_and_close_on(MPI_COMM_WORLD, CREATE | MPI_MODE_DELETE_ON_CLOSE);
}

static void set_view(void)
{
	MPI_Datatype type;

	MPI_Type_vector(100, 5, 20, MPI_DOUBLE, &type);
	MPI_Type_commit(&type);
	MPI_File_set_view(file, 40 * rank, MPI_DOUBLE, type, "native", MPI_INFO_NULL);
	MPI_Type_free(&type);
}

#define OWN_RECORD file, rank * sizeof(record), record, sizeof(record), MPI_CHAR

static void write_record(void)
{
	MPI_File_write_at(OWN_RECORD, &(MPI_Status){ 0 });
}

static void read_record(void)
{
	MPI_File_read_at(OWN_RECORD, &(MPI_Status){ 0 });
}

static void write_record_together(void)
{
	MPI_File_write_at_all(OWN_RECORD, &(MPI_Status){ 0 });
}

static void start_record_and_wait(void)
{
	MPI_Request request;

	MPI_File_iwrite_at(OWN_RECORD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void write_record_in_order(void)
{
	MPI_File_write_ordered(file, record, sizeof(record), MPI_CHAR, MPI_STATUS_IGNORE);
}

static void write_field(void)
{
	field_write(path, false);
}

static void write_chunked_field(void)
{
	field_write(path, true);
}

static void read_field(void)
{
	field_read(path);
}

static const struct bench_case cases[] = {
	{ "first-open", open_and_close, 0, NOTHING },
	{ "open", open_and_close, 4, NOTHING },
	{ "open-self", open_alone, 4, NOTHING },
	{ "open-dup", open_on_a_copy, 4, NOTHING },
	{ "create", create_and_delete, 4, NOTHING },
	{ "view", set_view, 20, OPEN_FILE },
	{ "write", write_record, 500, OPEN_FILE },
	{ "read", read_record, 500, OPEN_FILE },
	{ "iwrite", start_record_and_wait, 500, OPEN_FILE },
	{ "write-all", write_record_together, 20, OPEN_FILE },
	{ "ordered", write_record_in_order, 20, OPEN_FILE },
	{ "field-write", write_field, 1, FIELD },
	{ "field-chunked", write_chunked_field, 1, FIELD },
	{ "field-read", read_field, 1, FIELD },
};

static double median_step(const struct bench_case *bench, double seconds)
{
	static double times[MOST_BATCHES];
	int steps = bench->batch ?: 1, batches = 0;
	double total = 0;

	do {
		MPI_Barrier(MPI_COMM_WORLD);
		times[batches] = -MPI_Wtime();
		for (int i = 0; i < steps; i++)
			bench->step();
		times[batches] += MPI_Wtime();
		MPI_Allreduce(MPI_IN_PLACE, &times[batches], 1, MPI_DOUBLE, MPI_MAX,
			      MPI_COMM_WORLD);
		total += times[batches++];
	} while (bench->batch && batches < MOST_BATCHES && (batches < 3 || total < seconds));
	return median(times, batches) / steps;
}

static void run_case(const char *name, double seconds)
{
	const struct bench_case *bench = cases;
	double time;

	while (strcmp(bench->name, name) != 0) {
		if (++bench == cases + ARRAY_SIZE(cases))
			errx(EXIT_FAILURE, "there is no case '%s'", name);
	}
	if (rank == 0)
		unlink(path);
	MPI_Barrier(MPI_COMM_WORLD);
	if (bench->setting == OPEN_FILE) {
		MPI_File_open(MPI_COMM_WORLD, path, CREATE, MPI_INFO_NULL, &file);
		write_record();
	} else if (bench->step == read_field) {
		write_field();
	}
	time = median_step(bench, seconds);
	if (bench->setting == OPEN_FILE) {
		MPI_File_close(&file);
	} else if (bench->setting == FIELD) {
		read_field();
		field_check();
	}
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == 0) {
		printf("%s %.3f us\n", name, time * 1e6);
		fflush(stdout);
		unlink(path);
	}
}

int main(int argc, char **argv)
{
	int ranks;

	if (argc < 4)
		errx(EXIT_FAILURE, "usage: mpiio SECONDS FILE CASE...");
	path = argv[2];
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
	field_start(rank, ranks);
	for (int i = 3; i < argc; i++)
		run_case(argv[i], strtod(argv[1], NULL));
	return MPI_Finalize();
}
