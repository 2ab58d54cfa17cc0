// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * All ranks append records through the shared pointer of a new file, with MPI-IO or with vicqp's
 * own calls. The time runs from before the open to after the close. Rank 0 then reads the file, and
 * the run fails unless it holds every record once, and each rank's in order.
 *
 * usage: append mpi|strict|individual FILE MOST CASE...
 *
 * A case is SIZE:RECORDS, for all ranks together, and gives thousands of records a second. At most
 * MOST are written. The case "open" gives the microseconds that an open and a close take.
 */
#include <err.h>
#include <inttypes.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vicqp/io.h>

#define LARGEST_RECORD 4096
#define OPENS 200

struct record {
	uint64_t rank;
	uint64_t number;
	uint8_t filling[LARGEST_RECORD - 2 * sizeof(uint64_t)];
};

static int rank, ranks;
static const char *path;
static struct vicqp_comm *world; /* NULL for MPI-IO */
static struct vicqp_hint hints[] = { { "sharedfp", NULL }, { 0 } };

static void check(int error, const char *what)
{
	if (error)
		errx(EXIT_FAILURE, "cannot %s: error %d", what, error);
}

static void fill(struct record *record, size_t size, uint64_t writer, uint64_t number)
{
	record->rank = writer;
	record->number = number;
	memset(record->filling, (uint8_t)number, size - offsetof(struct record, filling));
}

static void append_with_mpi(size_t size, uint64_t count)
{
	struct record record;
	MPI_File file;

	check(MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_WRONLY | MPI_MODE_CREATE, MPI_INFO_NULL,
			    &file),
	      "open");
	for (uint64_t number = 0; number < count; number++) {
		fill(&record, size, rank, number);
		check(MPI_File_write_shared(file, &record, (int)size, MPI_BYTE, MPI_STATUS_IGNORE),
		      "write");
	}
	check(MPI_File_close(&file), "close");
}

static void append_with_vicqp(size_t size, uint64_t count)
{
	struct vicqp_file *file;
	struct record record;

	check(vicqp_file_open(world, path, VICQP_FILE_WRITE | VICQP_FILE_CREATE, hints, &file),
	      "open");
	for (uint64_t number = 0; number < count; number++) {
		fill(&record, size, rank, number);
		check(vicqp_file_write(file, VICQP_AT_SHARED, &record, size, NULL, NULL), "write");
	}
	check(vicqp_file_close(&file), "close");
}

static void verify(size_t size, uint64_t count)
{
	uint64_t *seen = calloc(ranks, sizeof(*seen));
	struct record found, expected;
	FILE *file = fopen(path, "re");

	if (!seen || !file)
		err(EXIT_FAILURE, "%s", path);
	for (uint64_t i = 0; i < count * ranks; i++) {
		if (!fread(&found, size, 1, file) || found.rank >= (uint64_t)ranks)
			errx(EXIT_FAILURE, "record %" PRIu64 " is missing", i);
		fill(&expected, size, found.rank, seen[found.rank]++);
		if (memcmp(&found, &expected, size) != 0 || found.number >= count)
			errx(EXIT_FAILURE, "record %" PRIu64 " is wrong", i);
	}
	if (fgetc(file) != EOF)
		errx(EXIT_FAILURE, "the file is too long");
	fclose(file);
	free(seen);
}

static double measure(size_t size, uint64_t count, int repeats)
{
	double seconds;

	if (!rank)
		unlink(path);
	MPI_Barrier(MPI_COMM_WORLD);
	seconds = -MPI_Wtime();
	for (int i = 0; i < repeats; i++)
		(world ? append_with_vicqp : append_with_mpi)(size, count);
	MPI_Barrier(MPI_COMM_WORLD);
	seconds += MPI_Wtime();
	if (!rank) {
		verify(size, count);
		unlink(path);
	}
	return seconds / repeats;
}

static void run_case(const char *name, uint64_t most)
{
	char *end;
	const size_t size = strtoul(name, &end, 10);
	uint64_t count = *end == ':' ? strtoull(end + 1, NULL, 10) : 0;
	double seconds;

	if (!strcmp(name, "open")) {
		seconds = measure(0, 0, OPENS);
		if (!rank)
			printf("%s %.1f us\n", name, seconds * 1e6);
		return;
	}
	count = (count < most ? count : most) / ranks;
	if (size < offsetof(struct record, filling) || size > LARGEST_RECORD || !count)
		errx(EXIT_FAILURE, "'%s' is not SIZE:RECORDS, with a size from 16 to 4096", name);
	seconds = measure(size, count, 1);
	if (!rank)
		printf("%s %.1f krec/s\n", name, (double)count * ranks / seconds / 1e3);
}

static int allgather(void *context, const void *mine, void *all, size_t size)
{
	return MPI_Allgather(mine, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
	if (argc < 5)
		errx(EXIT_FAILURE, "usage: append mpi|strict|individual FILE MOST CASE...");
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	path = argv[2];
	if (strcmp(argv[1], "mpi") != 0) {
		const struct vicqp_options options = { .struct_size = sizeof(options),
						       .allgather = allgather,
						       .rank = rank,
						       .size = ranks };

		hints[0].value = argv[1];
		check(vicqp_init(&options, &world), "join the job");
	}
	/* Connections are made, and components loaded, before anything is timed. */
	measure(offsetof(struct record, filling), 1, 1);
	for (int i = 4; i < argc; i++)
		run_case(argv[i], strtoull(argv[3], NULL, 10));
	if (world)
		check(vicqp_finalize(world), "leave the job");
	return MPI_Finalize();
}
