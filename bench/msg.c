// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Latency, message rate and bandwidth between two MPI ranks.
 *
 * usage: msg [-t SECONDS] KIND:SIZE[,SIZE...]...     e.g. msg latency:8,256 rate:8 bandwidth:1M
 *
 * Prints "KIND:SIZE VALUE UNIT" for each case: the median of its batches, which together take
 * about SECONDS. A size may end in K or M, for 2^10 or 2^20.
 */
#include <ctype.h>
#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/compiler.h"

#define BATCHES 9
#define MAX_WINDOW 64
#define MAX_WINDOW_BYTES (32 << 20)

/* Each of the messages in flight has its own part of the buffers. */
struct traffic {
	char *out, *in;
	int size, window;
};

struct kind {
	const char *name, *unit;
	int window;
	void (*step)(const struct traffic *traffic);
	double (*value)(const struct traffic *traffic, double step_seconds);
};

static int rank;

__attribute__((noreturn)) static void die(const char *what, const char *detail)
{
	fprintf(stderr, "msg: %s%s\n", what, detail);
	MPI_Abort(MPI_COMM_WORLD, 2);
	abort();
}

static void ping_pong(const struct traffic *traffic)
{
	if (rank == 0)
		MPI_Send(traffic->out, traffic->size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
	MPI_Recv(traffic->in, traffic->size, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	if (rank == 1)
		MPI_Send(traffic->out, traffic->size, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
}

/* A window of messages one way, and an empty one back once they have all arrived. */
static void stream(const struct traffic *traffic)
{
	MPI_Request requests[MAX_WINDOW];

	for (int i = 0; i < traffic->window; i++) {
		const size_t offset = (size_t)i * traffic->size;

		if (rank == 0)
			MPI_Isend(traffic->out + offset, traffic->size, MPI_BYTE, 1, 0,
				  MPI_COMM_WORLD, &requests[i]);
		else
			MPI_Irecv(traffic->in + offset, traffic->size, MPI_BYTE, 0, 0,
				  MPI_COMM_WORLD, &requests[i]);
	}
	MPI_Waitall(traffic->window, requests, MPI_STATUSES_IGNORE);
	if (rank == 0)
		MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	else
		MPI_Send(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD);
}

static double one_way_microseconds(const struct traffic *traffic, double step_seconds)
{
	(void)traffic;
	return step_seconds / 2 * 1e6;
}

static double kilomessages_per_second(const struct traffic *traffic, double step_seconds)
{
	return traffic->window / step_seconds / 1e3;
}

static double megabytes_per_second(const struct traffic *traffic, double step_seconds)
{
	return (double)traffic->size * traffic->window / step_seconds / 1e6;
}

static const struct kind kinds[] = {
	{ "latency", "us", 1, ping_pong, one_way_microseconds },
	{ "rate", "kmsg/s", MAX_WINDOW, stream, kilomessages_per_second },
	{ "bandwidth", "MB/s", 8, stream, megabytes_per_second },
};

/* Returns the seconds that a step took on rank 0, on both ranks. */
static double time_batch(const struct kind *kind, const struct traffic *traffic, long steps)
{
	double seconds;

	MPI_Barrier(MPI_COMM_WORLD);
	seconds = MPI_Wtime();
	for (long i = 0; i < steps; i++)
		kind->step(traffic);
	seconds = (MPI_Wtime() - seconds) / steps;
	MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
	return seconds;
}

static int compare_doubles(const void *first, const void *second)
{
	const double a = *(const double *)first, b = *(const double *)second;

	return (a > b) - (a < b);
}

static double median_step_seconds(const struct kind *kind, const struct traffic *traffic,
				  double seconds)
{
	const double batch_seconds = seconds / BATCHES;
	double samples[BATCHES], step_seconds;
	long steps = 1;

	/* The first step connects and faults pages in; the search for a batch size warms the rest.
	 */
	time_batch(kind, traffic, 1);
	while ((step_seconds = time_batch(kind, traffic, steps)) * steps < batch_seconds / 2)
		steps *= 2;
	steps = (long)(batch_seconds / step_seconds) + 1;

	for (int i = 0; i < BATCHES; i++)
		samples[i] = time_batch(kind, traffic, steps);
	qsort(samples, BATCHES, sizeof(samples[0]), compare_doubles);
	return samples[BATCHES / 2];
}

static int parse_size(const char *text)
{
	char *end;
	double size = (double)strtol(text, &end, 10);

	if (toupper(*end) == 'K' || toupper(*end) == 'M')
		size *= toupper(*end++) == 'K' ? 1 << 10 : 1 << 20;
	if (!isdigit(*text) || *end || size > INT_MAX)
		die("not a size below 2 GiB: ", text);
	return (int)size;
}

static void run_case(const struct kind *kind, const char *size_text, double seconds)
{
	struct traffic traffic = { .size = parse_size(size_text), .window = kind->window };
	size_t bytes;
	double value;

	while (traffic.window > 2 && (size_t)traffic.window * traffic.size > MAX_WINDOW_BYTES)
		traffic.window /= 2;
	bytes = (size_t)traffic.window * traffic.size;
	traffic.out = malloc(bytes + 1);
	traffic.in = calloc(bytes + 1, 1);
	if (!traffic.out || !traffic.in)
		die("no memory for messages of ", size_text);
	for (size_t i = 0; i < bytes; i++)
		traffic.out[i] = (char)(i ^ i >> 8 ^ i >> 16 ^ 0x5a);

	value = kind->value(&traffic, median_step_seconds(kind, &traffic, seconds));

	if (rank == 1 && memcmp(traffic.in, traffic.out, bytes) != 0)
		die("wrong bytes arrived in messages of ", size_text);
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == 0) {
		printf("%s:%s %.3f %s\n", kind->name, size_text, value, kind->unit);
		fflush(stdout);
	}
	free(traffic.out);
	free(traffic.in);
}

static void run_cases(char *list, double seconds)
{
	const char *name = strsep(&list, ":");
	const struct kind *kind = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (strcmp(kinds[i].name, name) == 0)
			kind = &kinds[i];
	if (!kind || !list)
		die("expected latency:SIZES, rate:SIZES or bandwidth:SIZES, not ", name);
	while (list)
		run_case(kind, strsep(&list, ","), seconds);
}

int main(int argc, char **argv)
{
	double seconds = 0.4;
	int ranks, option;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	while ((option = getopt(argc, argv, "t:")) != -1)
		seconds = option == 't' ? strtod(optarg, NULL) : 0;
	if (ranks != 2 || optind == argc || !(seconds > 0))
		die("usage, on two ranks: ",
		    "msg [-t SECONDS] latency|rate|bandwidth:SIZE[,SIZE...]...");

	for (int i = optind; i < argc; i++)
		run_cases(argv[i], seconds);
	return MPI_Finalize();
}
