// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Each job has one rank refused memory, a descriptor, a mapping or a thread, at another point of a
 * part's use. It may give errors, but must not crash, hang, leak or give a wrong result.
 *
 * A few points of each part are drawn. LONG=1 takes all, and POINT=rank,first,length one.
 */
#include <dlfcn.h>
#include <errno.h>
#include <sanitizer/lsan_interface.h>
#include <sys/mman.h>

#include "selftests/unit/seeded_harness.h"
#include "shortage.h"
#include "workload.h"

/* Ranks 0 and 2 share a host. */
#define RANKS 3
/* A peer that leaves before it has connected takes some 15 s to give up on. */
#define HANG_SECONDS 60
#define LONG_SHORTAGE 5

/* ThreadSanitizer has none. */
#pragma weak __lsan_do_recoverable_leak_check

static int (*use_part)(const struct work *work);
static struct trial {
	int victim;
	struct shortage shortage;
} * trial;

/* The error that was planted, or what other ranks make of a rank that had to give up. */
static void check_error(int error)
{
	const bool is_shortage = error == -ENOMEM || error == -EMFILE || error == -EAGAIN;

	if (error && !(trial->shortage.refused && (is_shortage || error == -ECONNRESET)))
		errx(EXIT_FAILURE, "unexpected error: %s", strerror(-error));
}

static void run_job(struct work *work)
{
	int error = agree(ranks_join(&work->world));

	check_error(error);
	if (!error && use_part && work->rank == trial->victim)
		shortage_set(&trial->shortage);
	/* What a failure has left behind must not spoil the second use. */
	for (work->seed = 1; work->seed <= 2 && !error && use_part; work->seed++) {
		int part_error = use_part(work);

		check_error(part_error);
		if (!part_error || part_error == -ECONNRESET)
			break;
	}
	if (work->world)
		check_error(vicqp_finalize(work->world));
}

static int run_rank(void *unused, int rank)
{
	struct work work = work_begin(rank, RANKS);
	const int descriptors = count_entries("/proc/self/fd");
	const size_t mapped = shortage_mapped();

	alarm(HANG_SECONDS);
	if (!use_part && rank == trial->victim)
		shortage_set(&trial->shortage);
	run_job(&work);
	shortage_set(NULL);
	VERIFY(count_entries("/proc/self/fd") == descriptors);
	VERIFY(shortage_mapped() == mapped);
	return __lsan_do_recoverable_leak_check && __lsan_do_recoverable_leak_check();
}

static void describe_failure(void)
{
	Dl_info program = { 0 };

	dladdr(trial->shortage.caller, &program);
	printf("# POINT=%d,%u,%u replays this failure: %s was refused to the caller at %#tx\n",
	       trial->victim, trial->shortage.first, trial->shortage.length,
	       trial->shortage.refused ?: "nothing",
	       (char *)trial->shortage.caller - (char *)program.dli_fbase);
}

/* In a child, since a job leaves descriptors and mappings with its supervisor. */
static bool survives(int victim, unsigned int first, unsigned int length)
{
	int status;

	*trial = (struct trial){ victim, { .first = first, .length = length } };
	fflush(stdout);
	if (!fork()) {
		workload_prepare();
		status = !ranks_run(RANKS, run_rank, NULL);
		fflush(stdout);
		exit_unchecked(status);
	}
	if (wait(&status) > 0 && !status)
		return true;
	describe_failure();
	return false;
}

static void try_drawn_points(void)
{
	const int victim = (int)draw_below(RANKS);
	unsigned int points;

	CHECK(survives(victim, 0, 0));
	points = trial->shortage.calls;
	CHECK(points);
	for (int i = 0; i < 3; i++)
		CHECK(survives(victim, (unsigned int)draw_between(1, points),
			       i ? 1 : LONG_SHORTAGE));
}

static bool survives_every_point(unsigned int length)
{
	bool has_survived = true;

	for (int victim = 0; victim < RANKS; victim++) {
		unsigned int points = 0;

		do
			has_survived &= survives(victim, ++points, length);
		while (trial->shortage.refused);
		printf("# rank %d was refused %u at a time, at %u points\n", victim, length,
		       points - 1);
		has_survived &= points > 1;
	}
	return has_survived;
}

static bool survives_shortages(int (*use)(const struct work *work))
{
	char *point = getenv("POINT");
	unsigned long numbers[3];

	use_part = use;
	pattern(0);
	trial = mmap(NULL, sizeof(*trial), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	VERIFY(trial != MAP_FAILED);
	if (!point)
		return getenv("LONG") ?
			       survives_every_point(1) && survives_every_point(LONG_SHORTAGE) :
			       seeds_run(1, try_drawn_points);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		numbers[i] = strtoul(point + (i && *point), &point, 10);
	return survives((int)numbers[0], numbers[1], numbers[2]);
}

#define SWEEP(name, use)                              \
	TEST(name)                                    \
	{                                             \
		ASSERT_TRUE(survives_shortages(use)); \
	}

SWEEP(init, NULL)
SWEEP(messages, use_messages)
SWEEP(buffers, use_buffers)
SWEEP(collectives, use_collectives)
SWEEP(remote_memory, use_remote_memory)
SWEEP(strict_file, use_strict_file)
SWEEP(individual_file, use_individual_file)
SWEEP(checkpoints, use_checkpoints)
SWEEP(provider, use_provider)

TEST_HARNESS_MAIN
