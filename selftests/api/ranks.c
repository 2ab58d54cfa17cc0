// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ranks.h"

#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MOST_RANKS 33
#define PATTERN_SEEDS 4093
#define POLL_SECONDS 0.002

struct rank_state {
	pid_t pid;
	int reports; /* the file that is its standard error */
	atomic_bool crashed;
	atomic_bool gone;
	atomic_bool dropping;
};

/* Mapped in the ranks and in their supervisor. */
static struct shared {
	int count;
	pthread_barrier_t barrier;
	struct rank_state ranks[MOST_RANKS];
	char gathered[MOST_RANKS * 256];
} * shared;

static int own_rank;

/* A fault of the test's own machinery ends the process, and so fails the test. */
static void require(bool condition, const char *what)
{
	if (!condition)
		err(EXIT_FAILURE, "%s", what);
}

static void *map(size_t size, int flags)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);

	require(memory != MAP_FAILED, "mmap");
	return memory;
}

void *scratch(size_t size)
{
	return map(size, MAP_PRIVATE);
}

const uint8_t *pattern(size_t seed)
{
	static uint64_t words[(PATTERN_SIZE + PATTERN_SEEDS) / sizeof(uint64_t) + 1];

	if (!words[0]) {
		uint64_t state = 88172645463325252;

		for (size_t i = 0; i < sizeof(words) / sizeof(words[0]); i++) {
			state ^= state << 13;
			state ^= state >> 7;
			state ^= state << 17;
			words[i] = state;
		}
	}
	return (const uint8_t *)words + seed % PATTERN_SEEDS;
}

double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void sleep_seconds(double seconds)
{
	usleep((useconds_t)(seconds * 1e6));
}

bool shell(const char *format, ...)
{
	va_list arguments;
	char line[2 * PATH_MAX];

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	return system(line) == 0;
}

const char *built_program(const char *name)
{
	static char path[2 * PATH_MAX];
	char self[PATH_MAX];

	require(realpath("/proc/self/exe", self), "realpath");
	snprintf(path, sizeof(path), "%s/../../bin/%s", dirname(self), name);
	return path;
}

int count_entries(const char *path)
{
	DIR *folder = opendir(path);
	int count = 0;

	require(folder, path);
	while (readdir(folder))
		count++;
	closedir(folder);
	return count - 2; /* . and .. */
}

size_t mapped_bytes(void)
{
	FILE *file = fopen("/proc/self/statm", "re");
	char line[128];

	require(file && fgets(line, sizeof(line), file), "/proc/self/statm");
	fclose(file);
	return strtoul(line, NULL, 10) * getpagesize();
}

void exit_unchecked(int status)
{
	syscall(SYS_exit_group, status);
	__builtin_unreachable();
}

static const char *node_of(int rank)
{
	return rank % 2 ? "node2" : "node1";
}

static void enter_network(const char *path)
{
	int network = open(path, O_RDONLY | O_CLOEXEC);

	require(network >= 0, "this test runs under selftests/cluster/hosts 2");
	require(!setns(network, CLONE_NEWNET), "setns");
	close(network);
}

void rank_move_to(const char *node)
{
	char path[64];

	snprintf(path, sizeof(path), "/run/netns/%s", node);
	enter_network(path);
	require(!unshare(CLONE_NEWUTS) && !sethostname(node, strlen(node)), "sethostname");
}

void rank_move_beside(int rank)
{
	char path[64];

	rank_move_to(node_of(rank));
	snprintf(path, sizeof(path), "/proc/%d/ns/net", rank_pid(rank));
	enter_network(path);
}

void ranks_barrier(void)
{
	pthread_barrier_wait(&shared->barrier);
}

static int allgather(void *context, const void *mine, void *all, size_t size)
{
	if (size > sizeof(shared->gathered) / MOST_RANKS)
		return -EMSGSIZE;
	memcpy(shared->gathered + own_rank * size, mine, size);
	ranks_barrier();
	memcpy(all, shared->gathered, shared->count * size);
	ranks_barrier();
	return 0;
}

int ranks_join(struct vicqp_comm **world)
{
	const struct vicqp_options options = {
		.struct_size = sizeof(options),
		.allgather = allgather,
		.rank = own_rank,
		.size = shared->count,
	};

	return vicqp_init(&options, world);
}

pid_t rank_pid(int rank)
{
	return shared->ranks[rank].pid;
}

void rank_await_exit(int rank)
{
	while (!shared->ranks[rank].gone)
		sleep_seconds(POLL_SECONDS);
}

void rank_kill(int rank)
{
	shared->ranks[rank].crashed = true;
	kill(rank == own_rank ? getpid() : rank_pid(rank), SIGKILL);
}

void rank_crash(void)
{
	rank_kill(own_rank);
}

static char *read_reports(int rank)
{
	static char text[16 * KIB];
	ssize_t size = pread(shared->ranks[rank].reports, text, sizeof(text) - 1, 0);

	require(size >= 0, "pread");
	text[size] = '\0';
	return text;
}

const char *rank_reports(void)
{
	return read_reports(own_rank);
}

bool rank_reported(const char *text)
{
	return strstr(rank_reports(), text);
}

void host_lose_packets(int percent)
{
	shared->ranks[own_rank].dropping = true;
	require(shell("nft 'table inet test { chain in { type filter hook input priority 0;"
		      "meta l4proto udp numgen random mod 100 <= %d counter drop; }; }'",
		      percent - 1),
		"nft");
}

void host_drop_packets(void)
{
	host_lose_packets(100);
}

void host_await_dropped_packet(void)
{
	while (!shell("nft list table inet test | grep -q 'packets [1-9]'"))
		sleep_seconds(POLL_SECONDS);
}

static void remove_filter(int rank)
{
	if (atomic_exchange(&shared->ranks[rank].dropping, false))
		require(shell("ip netns exec %s nft delete table inet test", node_of(rank)), "nft");
}

void host_pass_packets(void)
{
	remove_filter(own_rank);
}

static void start_rank(int rank, int (*body)(void *argument, int rank), void *argument)
{
	struct rank_state *state = &shared->ranks[rank];
	pid_t pid;

	state->reports = memfd_create("reports", MFD_CLOEXEC);
	require(state->reports >= 0, "memfd_create");
	pid = fork();
	require(pid >= 0, "fork");
	if (pid) {
		state->pid = pid;
		return;
	}
	own_rank = rank;
	signal(SIGALRM, SIG_DFL);
	alarm(RANK_SECONDS);
	dup2(state->reports, STDERR_FILENO);
	rank_move_to(node_of(rank));
	_exit(body(argument, rank));
}

static bool reap_rank(bool killed)
{
	int status, rank = 0;
	pid_t pid = wait(&status);

	require(pid > 0, "wait");
	while (shared->ranks[rank].pid != pid)
		rank++;
	shared->ranks[rank].gone = true;
	if (!status || shared->ranks[rank].crashed)
		return true;
	if (!killed)
		printf("# rank %d failed: %s\n", rank,
		       WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "exit status");
	return false;
}

static void kill_ranks(void)
{
	for (int rank = 0; rank < shared->count; rank++) {
		if (!shared->ranks[rank].gone)
			kill(shared->ranks[rank].pid, SIGKILL);
	}
}

bool ranks_run(int count, int (*body)(void *argument, int rank), void *argument)
{
	pthread_barrierattr_t attributes;
	bool passed = true;

	require(count <= MOST_RANKS, "too many ranks");
	shared = map(sizeof(*shared), MAP_SHARED);
	shared->count = count;
	pthread_barrierattr_init(&attributes);
	pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&shared->barrier, &attributes, count);

	for (int rank = 0; rank < count; rank++)
		start_rank(rank, body, argument);
	for (int i = 0; i < count; i++) {
		if (!reap_rank(!passed)) {
			passed = false;
			kill_ranks();
		}
	}
	for (int rank = 0; rank < count; rank++) {
		for (char *line = strtok(read_reports(rank), "\n"); line; line = strtok(NULL, "\n"))
			printf("# %s\n", line);
		remove_filter(rank);
	}
	return passed;
}
