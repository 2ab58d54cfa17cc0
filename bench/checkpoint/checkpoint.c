// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * usage: checkpoint vicqp|plain MEGABYTES FOLDER COPIES
 *
 * The ranks hold MEGABYTES of random bytes between them. Each figure is the mean over the
 * checkpoints from the second on, of the slowest rank, and stands beside the plain way:
 *   pause      ms in vicqp_checkpoint_save(); a memcpy into memory that is already there
 *   durable    ms from then until the commit, when all has changed; COPIES writes and fsyncs
 *   blocking   the same, in blocking mode
 *   increment  % of the bytes that are written when 1% changes at each step, in runs of 1 MB
 *   memory     the peak of resident memory, in % of the regions; with that memcpy
 *   blocking-memory  the same, in blocking mode; without it
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <vicqp/checkpoint.h>
#include <vicqp/coll.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "bench/check.h"

#define MEGABYTE 1000000
#define INCREMENTS 4

static struct vicqp_comm *world;
static uint8_t *region;
static size_t size;
static int repeats;
static const char *folder;

static uint64_t draw(void)
{
	static uint64_t state = 88172645463325252;

	state ^= state << 13;
	state ^= state >> 7;
	return state ^= state << 17;
}

static void touch(size_t start, size_t end)
{
	for (size_t at = start; at < end; at += 4096)
		region[at]++;
	region[end - 1] ^= 0x80;
}

static void change_one_percent(void)
{
	static size_t owed;

	for (owed += size / 100; owed >= MEGABYTE; owed -= MEGABYTE) {
		size_t start = draw() % (size - MEGABYTE);

		touch(start, start + MEGABYTE);
	}
}

/* Whatever was removed or written before must not be left for the disk to do meanwhile. */
static uint64_t start_together(void)
{
	int directory = open(folder, O_RDONLY | O_DIRECTORY);

	if (directory < 0 || syncfs(directory) || close(directory))
		err(EXIT_FAILURE, "%s", folder);
	check(vicqp_barrier(world), "barrier");
	return clock_now();
}

static double slowest(double value)
{
	check(vicqp_allreduce(world, &value, &value, 1, VICQP_DOUBLE, VICQP_MAX), "allreduce");
	return value;
}

static void print(const char *name, double value)
{
	value = slowest(value);
	if (!vicqp_comm_rank(world))
		printf("%s %f\n", name, value);
}

static void print_mean(const char *name, uint64_t total)
{
	print(name, (double)total / repeats / MILLISECOND);
}

static void print_memory(const char *name)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	print(name, 100.0 * 1024 * (double)usage.ru_maxrss / (double)size);
}

static void measure_increments(struct vicqp_checkpoint *checkpoint)
{
	struct vicqp_checkpoint_info info;
	uint64_t written = 0;

	/* Each rests on the one before the last, so the first still sees that all has changed. */
	for (int i = 0; i <= INCREMENTS; i++) {
		change_one_percent();
		check(vicqp_checkpoint_save(checkpoint, 0), "save");
		check(vicqp_checkpoint_wait(checkpoint, &info), "wait");
		written += i ? info.written : 0;
	}
	print("increment", 100.0 * (double)written / INCREMENTS / (double)size);
}

static void measure_checkpoints(bool blocks)
{
	const struct vicqp_checkpoint_options options = {
		.struct_size = sizeof(options),
		.flags = blocks ? VICQP_CHECKPOINT_BLOCKING : 0,
	};
	struct vicqp_checkpoint *checkpoint;
	uint64_t paused = 0, durable = 0;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", folder, blocks ? "blocking" : "background");
	check(vicqp_checkpoint_open(world, path, &options, &checkpoint), "open");
	check(vicqp_checkpoint_add_region(checkpoint, "all", region, size), "add");
	for (int i = 0; i <= repeats; i++) {
		uint64_t start;

		touch(0, size);
		start = start_together();
		check(vicqp_checkpoint_save(checkpoint, i), "save");
		paused += i ? clock_now() - start : 0;
		check(vicqp_checkpoint_wait(checkpoint, NULL), "wait");
		durable += i ? clock_now() - start : 0;
	}
	print_mean(blocks ? "blocking" : "durable", durable);
	if (!blocks) {
		print_mean("pause", paused);
		measure_increments(checkpoint);
	}
	print_memory(blocks ? "blocking-memory" : "memory");
	check(vicqp_checkpoint_close(&checkpoint), "close");
}

static void plain_name(char path[PATH_MAX], int round, int copy)
{
	snprintf(path, PATH_MAX, "%s/plain-%d-%d-%d", folder, vicqp_comm_rank(world), round, copy);
}

static void write_plainly(const char *path)
{
	int file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0666);

	for (size_t done = 0; done < size;) {
		ssize_t count = write(file, region + done, size - done);

		if (count <= 0)
			err(EXIT_FAILURE, "%s", path);
		done += (size_t)count;
	}
	if (fsync(file) || close(file))
		err(EXIT_FAILURE, "%s", path);
}

/* It too keeps the newest two. */
static void measure_writes(int copies)
{
	char path[PATH_MAX];
	uint64_t total = 0;

	for (int i = 0; i <= repeats; i++) {
		uint64_t start = start_together();

		for (int copy = 0; copy < copies; copy++) {
			plain_name(path, i, copy);
			write_plainly(path);
		}
		check(vicqp_barrier(world), "barrier");
		total += i ? clock_now() - start : 0;
		for (int copy = 0; copy < copies && i >= 2; copy++) {
			plain_name(path, i - 2, copy);
			unlink(path);
		}
	}
	print_mean("durable", total);
	print_mean("blocking", total);
	print("increment", 100);
	print_memory("blocking-memory");
}

static void measure_memcpy(void)
{
	uint8_t *volatile copy = malloc(size);
	uint64_t total = 0;

	if (!copy)
		err(EXIT_FAILURE, "malloc");
	for (int i = 0; i <= repeats; i++) {
		uint64_t start;

		touch(0, size);
		start = start_together();
		memcpy(copy, region, size);
		total += i ? clock_now() - start : 0;
	}
	print_mean("pause", total);
	print_memory("memory");
	free(copy);
}

int main(int argc, char **argv)
{
	if (argc != 5)
		errx(2, "usage: checkpoint vicqp|plain MEGABYTES FOLDER COPIES");
	check(vicqp_init(NULL, &world), "init");
	size = strtoul(argv[2], NULL, 10) * MEGABYTE / (size_t)vicqp_comm_size(world);
	repeats = size > 1000 * MEGABYTE ? 1 : 4;
	folder = argv[3];
	mkdir(folder, 0777);
	region = malloc(size);
	if (!region || size <= MEGABYTE)
		errx(EXIT_FAILURE, "cannot use %s megabytes", argv[2]);
	for (size_t i = 0; i < size / sizeof(uint64_t); i++)
		((uint64_t *)region)[i] = draw();

	if (!strcmp(argv[1], "vicqp")) {
		measure_checkpoints(true);
		measure_checkpoints(false);
	} else {
		measure_writes((int)strtol(argv[4], NULL, 10));
		measure_memcpy();
	}
	free(region);
	return vicqp_finalize(world) ? EXIT_FAILURE : EXIT_SUCCESS;
}
