// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Every rank adds lines to one journal, without a word to the others, and then a summary in the
 * order of ranks, which rank 0 prints. Given no name, the file is deleted at the end.
 *
 *   cc append.c -o append $(pkg-config --cflags --libs vicqp)
 *   mpirun -n 4 ./append journal.txt
 */
#include <stdlib.h>
#include <string.h>
#include <vicqp/io.h>

#define LINES 1000
#define LINE_SIZE 64

static void check(int error, const char *what)
{
	if (error) {
		fprintf(stderr, "append: cannot %s: %s\n", what, strerror(-error));
		exit(EXIT_FAILURE);
	}
}

static void print_from(struct vicqp_file *file, int64_t position)
{
	struct vicqp_file_status status;
	char text[4096];

	check(vicqp_file_seek(file, position, SEEK_SET), "seek");
	do {
		check(vicqp_file_read(file, VICQP_AT_OWN, text, sizeof(text), NULL, &status),
		      "read");
		fwrite(text, 1, status.size, stdout);
	} while (status.size);
}

int main(int argc, char **argv)
{
	const struct vicqp_hint hints[] = { { "sharedfp", "individual" }, { NULL, NULL } };
	const unsigned int mode = VICQP_FILE_READ | VICQP_FILE_WRITE | VICQP_FILE_CREATE |
				  VICQP_FILE_APPEND | VICQP_FILE_RECOVER;
	const unsigned int passing = VICQP_FILE_EXCLUSIVE | VICQP_FILE_DELETE_ON_CLOSE;
	struct vicqp_comm *world;
	struct vicqp_file *file;
	char line[LINE_SIZE];
	int rank, length;
	uint64_t summary;

	check(vicqp_init(NULL, &world), "join the job");
	rank = vicqp_comm_rank(world);
	check(vicqp_file_open(world, argc > 1 ? argv[1] : "vicqp-append.txt",
			      argc > 1 ? mode : mode | passing, hints, &file),
	      "open the journal");

	for (int step = 0; step < LINES; step++) {
		length = snprintf(line, sizeof(line), "rank %d: step %d\n", rank, step);
		check(vicqp_file_write(file, VICQP_AT_SHARED, line, length, NULL, NULL), "write");
	}
	/* This merges the ranks' logs. From here on the lines are in the file, and durable. */
	check(vicqp_file_sync(file), "sync");
	check(vicqp_file_size(file, &summary), "get the size");

	length = snprintf(line, sizeof(line), "rank %d wrote %d lines\n", rank, LINES);
	check(vicqp_file_write_all(file, VICQP_AT_SHARED, line, length, NULL, NULL), "write");
	check(vicqp_file_sync(file), "sync");
	if (rank == 0)
		print_from(file, (int64_t)summary);

	check(vicqp_file_close(&file), "close");
	check(vicqp_finalize(world), "leave the job");
	return EXIT_SUCCESS;
}
