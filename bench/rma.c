// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The latency of one-sided calls, each followed by a flush, on a target that waits.
 *
 * usage: rma KIND:BYTES...     e.g. rma put:8 get:4096 add:8
 *
 *   put, get   MPI_Put and MPI_Get, or the library's
 *   add        MPI_Fetch_and_op or vicqp_fetch_add(), which take 8 bytes
 *
 * Prints "KIND:BYTES MICROSECONDS us" for each: the median of 5 batches.
 */
#include <err.h>
#include <string.h>

#include "bench/batches.h"
#include "bench/window.h"

#define LARGEST (128 << 20)
#define TIMED_ALONE (1 << 20)
#define CALLS_PER_STEP 16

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
	window_put(words, size);
}

static void get(void)
{
	words[0] = -1;
	window_get(words, size);
	expect(words[0], calls);
}

static void add(void)
{
	window_add_one(words);
	expect(words[0], calls++);
}

static void (*call)(void);

static struct work step(void)
{
	const int count = size > TIMED_ALONE ? 1 : CALLS_PER_STEP;
	const uint64_t start = clock_now();

	for (int i = 0; i < count; i++)
		call();
	return (struct work){ clock_now() - start, count };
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
	if (pair_open() != 2 || argc < 2)
		errx(2, "usage, on two ranks: rma KIND:BYTES...");
	window_open(LARGEST);
	for (int i = 1; i < argc && rank != TARGET; i++)
		run_case(argv[i]);
	window_close();
	pair_close();
	return 0;
}
