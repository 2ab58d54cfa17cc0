// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * For SOAK_SECONDS, four ranks on two hosts use every part of the library while one fault after
 * another strikes. Every byte must be right, and no rank's memory, descriptors or threads may grow.
 */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "selftests/exhaustion/workload.h"
#include "selftests/unit/seeds.h"

#define RANKS 4
#define CORE_SHARE_OF_A_RANK 0.1
/* A guest's slow start would otherwise earn a rest that looks like a hang. */
#define LONGEST_REST 2
#define FAULT_SECONDS 0.2
/* Until then, pools and windows are still growing to their working size. */
#define LEAST_SECONDS_TO_JUDGE 60
#define QUARTERS 4

static int (*const parts[])(const struct work *work) = {
	use_messages,	 use_buffers,	      use_collectives, use_remote_memory,
	use_strict_file, use_individual_file, use_checkpoints, use_provider,
};

enum fault {
	LOSS,
	RAIL_DOWN,
	STOP,
	COMPUTE,
	FAULTS
};

struct episode {
	enum fault fault;
	int target; /* a rank, a rail, or how much is lost */
	atomic_bool is_over;
};

static size_t count_descriptors(void)
{
	return (size_t)count_entries("/proc/self/fd");
}

static size_t count_threads(void)
{
	return (size_t)count_entries("/proc/self/task");
}

static struct gauge {
	const char *name;
	size_t (*read)(void);
	size_t slack;
	size_t least[QUARTERS], most[QUARTERS];
} gauges[] = {
	{ .name = "descriptors", .read = count_descriptors },
	{ .name = "threads", .read = count_threads },
	{ .name = "bytes of heap", .read = heap_in_use, .slack = 128 * KIB },
	/* glibc may open one more arena of 64 MiB for a thread. */
	{ .name = "bytes mapped", .read = mapped_bytes, .slack = 72 * MIB },
};

static double duration;

static void read_gauges(unsigned int quarter)
{
	for (struct gauge *gauge = gauges; gauge < gauges + ARRAY_SIZE(gauges); gauge++) {
		size_t value = gauge->read();

		gauge->least[quarter] = min_u64(gauge->least[quarter] ?: value, value);
		gauge->most[quarter] = max_u64(gauge->most[quarter], value);
	}
}

/* Whatever leaks has its low of the last quarter above its high of the second. */
static bool stayed_flat(int rank)
{
	bool is_flat = true;

	for (struct gauge *gauge = gauges; gauge < gauges + ARRAY_SIZE(gauges); gauge++) {
		bool has_grown = gauge->least[QUARTERS - 1] > gauge->most[1] + gauge->slack;

		printf("# rank %d: at most %zu, %zu, %zu and %zu %s%s\n", rank, gauge->most[0],
		       gauge->most[1], gauge->most[2], gauge->most[3], gauge->name,
		       has_grown ? ", which grew" : "");
		is_flat &= !has_grown;
	}
	return is_flat;
}

/* A thread of rank 0, so that faults begin and end in the middle of calls. */
static void *strike(void *argument)
{
	struct episode *episode = argument;
	const pid_t other = rank_pid(1 + episode->target % (RANKS - 1));
	const int rail = episode->target % 2;

	if (episode->fault == LOSS)
		host_lose_packets(1 + 3 * episode->target);
	else if (episode->fault == RAIL_DOWN)
		VERIFY(shell("ip link set eth%d down", rail));
	else if (episode->fault == STOP)
		VERIFY(!kill(other, SIGSTOP));
	sleep_seconds(FAULT_SECONDS);
	if (episode->fault == LOSS)
		host_pass_packets();
	else if (episode->fault == RAIL_DOWN)
		VERIFY(shell("ip link set eth%d up", rail));
	else if (episode->fault == STOP)
		VERIFY(!kill(other, SIGCONT));
	episode->is_over = true;
	return NULL;
}

/* All ranks draw the same numbers. */
static void run_episode(struct work *work, enum fault fault)
{
	struct episode episode = { .fault = fault, .target = (int)draw_below(RANKS) };
	const bool strikes = !work->rank;
	pthread_t thread;

	if (strikes)
		VERIFY(!pthread_create(&thread, NULL, strike, &episode));
	do {
		const size_t part = ++work->seed % ARRAY_SIZE(parts);
		int error;

		if (fault == COMPUTE && work->rank == episode.target)
			sleep_seconds(FAULT_SECONDS / 4);
		error = parts[part](work);
		if (error)
			errx(EXIT_FAILURE, "part %zu under fault %d: %s", part, fault,
			     strerror(-error));
	} while (!agree(episode.is_over));
	if (strikes)
		VERIFY(!pthread_join(thread, NULL));
}

static void rest(double elapsed)
{
	const double due = (double)clock() / CLOCKS_PER_SEC / CORE_SHARE_OF_A_RANK;

	if (due > elapsed && duration >= LEAST_SECONDS_TO_JUDGE)
		sleep_seconds(due - elapsed < LONGEST_REST ? due - elapsed : LONGEST_REST);
}

static int run_rank(void *unused, int rank)
{
	struct work work = work_begin(rank, RANKS);
	const double start = seconds_now();
	unsigned int episodes = 0, quarter;

	/* So a job on the module has both engines. */
	if (rank == RANKS - 1)
		setenv("VICQP_ENGINE", "socket", 1);
	VERIFY(!ranks_join(&work.world));
	do {
		alarm(RANK_SECONDS);
		run_episode(&work, episodes < FAULTS ? episodes : draw_below(FAULTS));
		quarter = (unsigned int)(QUARTERS * (seconds_now() - start) / duration);
		read_gauges(min_u32(quarter, QUARTERS - 1));
		rest(seconds_now() - start);
	} while (!agree(++episodes >= FAULTS && quarter >= QUARTERS));
	VERIFY(!vicqp_finalize(work.world));
	if (!rank)
		printf("# %d uses under %u faults\n", work.seed, episodes);
	return duration >= LEAST_SECONDS_TO_JUDGE && !stayed_flat(rank);
}

int main(void)
{
	bool has_passed;

	duration = strtod(getenv("SOAK_SECONDS") ?: "", NULL);
	if (!(duration > 0))
		errx(EXIT_FAILURE, "SOAK_SECONDS must be a positive number");
	setlinebuf(stdout);
	workload_prepare();
	VERIFY(shell("ip -n node1 link add eth1 type veth peer name eth1 netns node2 &&"
		     "for n in 1 2; do ip -n node$n address add 10.77.1.$n/24 dev eth1 &&"
		     "ip -n node$n link set eth1 up || exit; done &&"
		     "for n in 1 2; do until ip -n node$n link show eth1 | grep -q 'state UP';"
		     "do sleep 0.05; done; done"));
	has_passed = ranks_run(RANKS, run_rank, NULL);
	printf("1..1\n%s 1 soak\n", has_passed ? "ok" : "not ok");
	return !has_passed;
}
