// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Collective reads and writes of a file in the page cache. For each case it prints the name, the
 * MB/s of all ranks together in the median call, and the component. It checks every byte.
 *
 * usage: io-mpi|io-api [-p] [-t SECONDS] FILE OPERATION:SHAPE:NUMBER[:TOTAL]...
 *
 * OPERATION  read, write (over old data) or fill (an empty file)
 * SHAPE      pieces  the ranks take turns, with NUMBER bytes each
 *            gaps    likewise, but one more turn is nobody's
 *            list    likewise, with random lengths of NUMBER bytes on average
 *            cube    NUMBER doubles each way, cut across the rows, with ghost cells in memory
 * TOTAL      bytes in a call, from all ranks; 32 MiB, or 8 MiB for pieces under 256 bytes
 * -p         a plain pread or pwrite for each piece, and a barrier, in place of the layer's call
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "bench/percentile.h"
#include "layer.h"

#define MOST_CALLS 4096
#define BACKGROUND 0xee

static int rank, ranks;
static bool is_plain;
static double seconds = 0.2;

static void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		err(EXIT_FAILURE, "calloc");
	return memory;
}

static void make_room(struct shape *shape, int64_t count)
{
	shape->count = (int)count;
	shape->offsets = allocate(count, sizeof(*shape->offsets));
	shape->lengths = allocate(count, sizeof(*shape->lengths));
}

static void take_turns(struct shape *shape, int length, int turns, int64_t total)
{
	uint64_t random = 1;

	make_room(shape, (int64_t)max_u64(total / length / ranks, 1));
	shape->stride = (int64_t)length * turns;
	for (int64_t turn = 0; turn < (int64_t)shape->count * turns; turn++) {
		int piece = length;

		random = random * 6364136223846793005 + 1442695040888963407;
		if (shape->form == LISTED)
			piece = 1 + (int)((random >> 33) % (2 * length - 1));
		if (turn % turns == rank) {
			shape->offsets[turn / turns] = shape->file_size;
			shape->lengths[turn / turns] = piece;
			shape->size += piece;
		}
		shape->file_size += piece;
	}
}

/* Where row number @row of @block begins. */
static int64_t row_offset(const struct block *block, int row)
{
	const int64_t z = block->starts[0] + row / block->counts[1];
	const int64_t y = block->starts[1] + row % block->counts[1];

	return ((z * block->sizes[1] + y) * block->sizes[2] + block->starts[2]) * sizeof(double);
}

static void cut_cube(struct shape *shape, int side)
{
	const int across = ranks % 2 ? ranks : 2;
	const int cuts[] = { 1, ranks / across, across },
		  place[] = { 0, rank / across, rank % across };
	struct block *block = &shape->in_file;

	for (int i = 0; i < DIMENSIONS; i++) {
		block->sizes[i] = side;
		block->starts[i] = side * place[i] / cuts[i];
		block->counts[i] = side * (place[i] + 1) / cuts[i] - block->starts[i];
		shape->in_memory.sizes[i] = block->counts[i] + 2;
		shape->in_memory.starts[i] = 1;
		shape->in_memory.counts[i] = block->counts[i];
	}
	make_room(shape, block->counts[0] * block->counts[1]);
	for (int row = 0; row < shape->count; row++) {
		shape->offsets[row] = row_offset(block, row);
		shape->lengths[row] = block->counts[2] * (int)sizeof(double);
		shape->size += shape->lengths[row];
	}
	shape->file_size = (int64_t)side * side * side * sizeof(double);
}

static uint8_t byte_at(int64_t offset)
{
	return (uint8_t)((uint64_t)offset * 0x9e3779b97f4a7c15 >> 56);
}

enum chore {
	FILL,
	CHECK_MEMORY,
	CHECK_FILE,
	PLAIN_READ,
	PLAIN_WRITE
};

static void move(bool write, int fd, void *bytes, int64_t size, int64_t offset)
{
	if ((write ? pwrite(fd, bytes, size, offset) : pread(fd, bytes, size, offset)) != size)
		errx(EXIT_FAILURE, "cannot move %ld bytes at %ld", size, offset);
}

/* @buffer is the whole file's contents for CHECK_FILE, and otherwise the rank's memory. */
static void for_pieces(const struct shape *shape, enum chore chore, uint8_t *buffer, int fd)
{
	int64_t packed = 0;

	for (int i = 0; i < shape->count; packed += shape->lengths[i++]) {
		const int64_t offset = shape->offsets[i];
		uint8_t *piece = buffer + packed;

		if (chore == CHECK_FILE)
			piece = buffer + offset;
		else if (shape->form == BLOCK)
			piece = buffer + row_offset(&shape->in_memory, i);
		if (chore >= PLAIN_READ) {
			move(chore == PLAIN_WRITE, fd, piece, shape->lengths[i], offset);
			continue;
		}
		for (int j = 0; j < shape->lengths[i]; j++) {
			if (chore == FILL)
				piece[j] = byte_at(offset + j);
			else if (piece[j] != byte_at(offset + j))
				errx(EXIT_FAILURE, "the byte at %ld is wrong", offset + j);
		}
	}
}

/* The first call, which sets things up, does not count. */
static double median_call(const struct shape *shape, const char *operation, uint8_t *buffer, int fd,
			  const char **component)
{
	const bool write = strcmp(operation, "read") != 0, empties = !strcmp(operation, "fill");
	static double times[MOST_CALLS];
	double total = 0;
	int calls;

	for (calls = 0; calls < MOST_CALLS && (calls < 2 || total < seconds); calls++) {
		uint64_t start;

		if (empties && rank == 0 && ftruncate(fd, 0))
			err(EXIT_FAILURE, "ftruncate");
		layer_maximum(0);
		start = clock_now();
		if (is_plain)
			for_pieces(shape, write ? PLAIN_WRITE : PLAIN_READ, buffer, fd);
		else
			*component = layer_transfer(write, buffer);
		layer_maximum(0);
		times[calls] = layer_maximum((double)(clock_now() - start) / SECOND);
		total += times[calls];
	}
	return median(times + 1, calls - 1);
}

static void make_file(const char *path, uint8_t *contents, int64_t size, bool with_data)
{
	int fd;

	unlink(path);
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
	if (fd < 0)
		err(EXIT_FAILURE, "%s", path);
	for (int64_t i = 0; i < size; i++)
		contents[i] = with_data ? byte_at(i) : BACKGROUND;
	move(true, fd, contents, size, 0);
	close(fd);
}

static void run(const char *path, const char *name, const char *operation,
		const struct shape *shape, int64_t all_bytes)
{
	const int *sides = shape->in_memory.sizes;
	const bool reads = !strcmp(operation, "read");
	uint8_t *buffer =
		allocate(max_u64(shape->size, sizeof(double) * sides[0] * sides[1] * sides[2]), 1);
	uint8_t *contents = allocate(shape->file_size, 1);
	const char *component = "plain";
	double time;
	int fd;

	if (rank == 0)
		make_file(path, contents, shape->file_size, reads);
	if (!reads)
		for_pieces(shape, FILL, buffer, -1);
	layer_maximum(0);
	fd = open(path, O_RDWR);
	if (fd < 0)
		err(EXIT_FAILURE, "%s", path);
	layer_open(path, shape);
	time = median_call(shape, operation, buffer, fd, &component);
	layer_close();
	layer_maximum(0);
	if (!reads)
		move(false, fd, contents,
		     shape->offsets[shape->count - 1] + shape->lengths[shape->count - 1], 0);
	for_pieces(shape, reads ? CHECK_MEMORY : CHECK_FILE, reads ? buffer : contents, -1);
	close(fd);
	layer_maximum(0);
	if (rank == 0) {
		printf("%s %.1f %s\n", name, (double)all_bytes / time / 1e6, component);
		fflush(stdout);
		unlink(path);
	}
	free(contents);
	free(buffer);
}

static void run_case(const char *path, const char *name)
{
	char *copy = strdup(name), *rest = copy;
	const char *operation = strsep(&rest, ":"), *form = strsep(&rest, ":");
	const long number = rest ? strtol(rest, &rest, 10) : 0;
	int64_t total = rest && *rest ? strtol(rest + 1, NULL, 10) :
			number < 256  ? 8 << 20 :
					32 << 20;
	struct shape shape = { .form = STRIDED };
	const bool has_gaps = form && !strcmp(form, "gaps");

	if (!form || number < 1 || number > 1 << 28 || total < 1 || total > 1 << 30 ||
	    (strcmp(operation, "read") != 0 && strcmp(operation, "write") != 0 &&
	     strcmp(operation, "fill") != 0))
		errx(EXIT_FAILURE, "'%s' is not OPERATION:SHAPE:NUMBER[:TOTAL]", name);
	if (!strcmp(form, "cube") && number >= ranks && number <= 512) {
		shape.form = BLOCK;
		cut_cube(&shape, (int)number);
	} else if (!strcmp(form, "list") || !strcmp(form, "pieces") || has_gaps) {
		shape.form = !strcmp(form, "list") ? LISTED : STRIDED;
		take_turns(&shape, (int)number, ranks + has_gaps, total);
	} else {
		errx(EXIT_FAILURE, "'%s' names no shape", name);
	}
	run(path, name, operation, &shape, has_gaps ? shape.size * ranks : shape.file_size);
	free(shape.offsets);
	free(shape.lengths);
	free(copy);
}

int main(int argc, char **argv)
{
	int option;

	while ((option = getopt(argc, argv, "pt:")) != -1) {
		if (option == 'p')
			is_plain = true;
		else if (option == 't')
			seconds = strtod(optarg, NULL);
		else
			return EXIT_FAILURE;
	}
	if (argc - optind < 2)
		errx(EXIT_FAILURE,
		     "usage: [-p] [-t SECONDS] FILE OPERATION:SHAPE:NUMBER[:TOTAL]...");
	layer_start(&rank, &ranks);
	for (int i = optind + 1; i < argc; i++)
		run_case(argv[optind], argv[i]);
	layer_stop();
	return EXIT_SUCCESS;
}
