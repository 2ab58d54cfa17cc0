// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "selftests/unit/seeds.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

#define SECONDS_PER_SEED 120

static uint64_t state;
static struct text reports;

/* Steele, Lea and Flood's SplitMix64. */
uint64_t draw(void)
{
	uint64_t mixed = state += UINT64_C(0x9e3779b97f4a7c15);

	mixed = (mixed ^ (mixed >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94d049bb133111eb);
	return mixed ^ (mixed >> 31);
}

void draw_restart(uint64_t seed)
{
	state = seed;
}

void seed_fail(const char *file, int line, const char *format, ...)
{
	va_list arguments;

	printf("%s# %s:%d: ", reports.bytes, file, line);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
	fflush(stdout);
	/* This is how a fuzzer learns to keep its input. */
	abort();
}

static uint64_t number_from(const char *variable, uint64_t fallback)
{
	const char *text = getenv(variable);
	uint64_t number;
	char *end;

	if (!text)
		return fallback;
	number = strtoull(text, &end, 10);
	if (*end || !number)
		FAIL_SEED("%s must be a positive number", variable);
	return number;
}

bool seeds_run(uint64_t default_count, void (*body)(void))
{
	volatile uint64_t *seed = mmap(NULL, sizeof(*seed), PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	uint64_t count = number_from("SEEDS", getenv("SEED") ? 1 : default_count);
	int status = 0;
	pid_t child;

	CHECK(seed != MAP_FAILED);
	fflush(stdout);
	child = fork();
	if (!child) {
		for (*seed = number_from("SEED", 1); count--; ++*seed) {
			alarm(SECONDS_PER_SEED);
			state = *seed;
			body();
		}
		exit(EXIT_SUCCESS);
	}
	CHECK(child > 0 && waitpid(child, &status, 0) == child);
	if (WIFSIGNALED(status))
		printf("# %s\n", strsignal(WTERMSIG(status)));
	if (status)
		printf("# SEED=%" PRIu64 " replays this failure\n", *seed);
	fflush(stdout);
	return !status;
}

void *must_allocate(size_t size)
{
	void *memory = calloc(1, size ? size : 1);

	CHECK(memory);
	return memory;
}

static ssize_t keep_report(void *cookie, const char *bytes, size_t size)
{
	text_add(&reports, "%.*s", (int)size, bytes);
	return (ssize_t)size;
}

void reports_capture(void)
{
	static FILE *keeper;

	if (!keeper) {
		keeper = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = keep_report });
		CHECK(keeper);
		setvbuf(keeper, NULL, _IONBF, 0);
		stderr = keeper;
	}
	text_init(&reports);
}

const char *reports_captured(void)
{
	return reports.bytes;
}
