// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The latency of one-sided calls, each followed by a flush, on a target that waits in a barrier.
 *
 * usage: rma KIND:BYTES...     e.g. rma put:8 get:4096 add:8
 *
 *   put, get   MPI_Put and MPI_Get
 *   add        MPI_Fetch_and_op, which takes 8 bytes
 *
 * Prints "KIND:BYTES MICROSECONDS us" for each: the median of 5 batches.
 */
#include <err.h>
#include <string.h>

#include "bench/batches.h"
#include "bench/pair.h"

#define TARGET 1
#define LARGEST (1 << 20)
#define CALLS_PER_STEP 16

static MPI_Win window;
static int size;
/* Its first word is the count of calls so far, as is that of the window. */
static int64_t words[LARGEST / sizeof(int64_t)];
static int64_t calls;

static void expect(int64_t value, int64_t expected)
{
	if (value != expected)
		errx(1, "the window held %ld, not %ld", value, expected);
}

static void put(void)
{
	words[0] = ++calls;
	MPI_Put(words, size, MPI_BYTE, TARGET, 0, size, MPI_BYTE, window);
	MPI_Win_flush(TARGET, window);
}

static void get(void)
{
	words[0] = -1;
	MPI_Get(words, size, MPI_BYTE, TARGET, 0, size, MPI_BYTE, window);
	MPI_Win_flush(TARGET, window);
	expect(words[0], calls);
}

static void add(void)
{
	const int64_t one = 1;

	MPI_Fetch_and_op(&one, words, MPI_INT64_T, TARGET, 0, MPI_SUM, window);
	MPI_Win_flush(TARGET, window);
	expect(words[0], calls++);
}

static void (*call)(void);

static struct work step(void)
{
	const uint64_t start = clock_now();

	for (int i = 0; i < CALLS_PER_STEP; i++)
		call();
	return (struct work){ clock_now() - start, CALLS_PER_STEP };
}

static void run_case(const char *name)
{
	char *end = NULL;
	long bytes = strlen(name) > 4 ? strtol(name + 4, &end, 10) : 0;

	call = !strncmp(name, "put:", 4) ? put :
	       !strncmp(name, "get:", 4) ? get :
	       !strcmp(name, "add:8")	 ? add :
					   NULL;
	if (!call || bytes < (long)sizeof(words[0]) || bytes > LARGEST || *end)
		errx(2, "expected put:BYTES or get:BYTES, from 8 to %d, or add:8, not %s", LARGEST,
		     name);
	size = (int)bytes;
	printf("%s %.3f us\n", name, median_cost(step) / MICROSECOND);
	fflush(stdout);
	get();
}

int main(int argc, char **argv)
{
	int64_t *memory;

	if (pair_open() != 2 || argc < 2)
		errx(2, "usage, on two ranks: rma KIND:BYTES...");
	MPI_Win_allocate(LARGEST, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
	memset(memory, 0, LARGEST);
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank != TARGET) {
		MPI_Win_lock(MPI_LOCK_SHARED, TARGET, 0, window);
		for (int i = 1; i < argc; i++)
			run_case(argv[i]);
		MPI_Win_unlock(TARGET, window);
	}
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Win_free(&window);
	pair_close();
	return 0;
}
