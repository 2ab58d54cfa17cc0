// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Messages between two ranks.
 *
 * usage: msg [-t SECONDS] KIND:SIZE[,SIZE...]...     e.g. msg latency:8,256 rate:8 bandwidth:1M
 *
 *   latency    one way, in a ping-pong
 *   mean       the same, but the mean of at least 1,000, so that rare timeouts count
 *   rate       with 64 messages in flight
 *   bandwidth  with 8 in flight
 *   tail       the 99th percentile of latency, beside a stream of 1 MB messages
 *   burst      SIZE messages of 8 bytes, then 2 ms of computing: the time until the last has
 *              arrived. The ranks must share a clock.
 *
 * Prints "KIND:SIZE VALUE UNIT" for each case, which takes about SECONDS; latency, rate and
 * bandwidth are the median of 9 batches. A size may end in K or M, for 2^10 or 2^20.
 */
#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "bench/pair.h"
#include "bench/percentile.h"

#define BATCHES 9
#define MAX_WINDOW 64
#define MAX_WINDOW_BYTES (32 << 20)
#define STREAM_SIZE (1 << 20)
#define STREAM_WINDOW 4
#define MAX_SAMPLES 20000
#define LEAST_TAIL_SAMPLES 200
#define MEAN_BATCH 1000
#define COMPUTE_SECONDS 2e-3

enum tag {
	TAG_DATA,
	TAG_REPLY,
	TAG_STREAM,
	TAG_SHARE
};

/* Each of the messages in flight has its own part of the buffers. */
struct traffic {
	char *out, *in;
	int size, window;
};

struct kind {
	const char *name, *unit;
	int window;
	double (*measure)(const struct traffic *traffic, double seconds);
};

static double samples[MAX_SAMPLES];

__attribute__((noreturn)) static void die(const char *what, const char *detail)
{
	fprintf(stderr, "msg: %s%s\n", what, detail);
	exit(2);
}

static double seconds_now(void)
{
	return (double)clock_now() / SECOND;
}

/* Gives both ranks the value of rank 0, once both are here. */
static double share(double value)
{
	double other;

	if (rank == 1)
		pair_send(&value, sizeof(value), TAG_SHARE);
	pair_receive(&other, sizeof(other), TAG_SHARE);
	if (rank == 0)
		pair_send(&value, sizeof(value), TAG_SHARE);
	return rank == 0 ? value : other;
}

static void ping_pong(const struct traffic *traffic)
{
	if (rank == 0)
		pair_send(traffic->out, traffic->size, TAG_DATA);
	pair_receive(traffic->in, traffic->size, TAG_DATA);
	if (rank == 1)
		pair_send(traffic->out, traffic->size, TAG_DATA);
}

static void start_transfer(char *out, char *in, int size, int tag, pair_request *request)
{
	if (rank == 0)
		pair_start_send(out, size, tag, request);
	else
		pair_start_receive(in, size, tag, request);
}

/* A window of messages one way, and an empty one back once they have all arrived. */
static void stream(const struct traffic *traffic)
{
	pair_request requests[MAX_WINDOW];

	for (int i = 0; i < traffic->window; i++) {
		const size_t offset = (size_t)i * traffic->size;

		start_transfer(traffic->out + offset, traffic->in + offset, traffic->size, TAG_DATA,
			       &requests[i]);
	}
	pair_wait_all(requests, traffic->window);
	if (rank == 0)
		pair_receive(NULL, 0, TAG_REPLY);
	else
		pair_send(NULL, 0, TAG_REPLY);
}

/* Returns the seconds that a step took on rank 0, on both ranks. */
static double time_batch(void (*step)(const struct traffic *), const struct traffic *traffic,
			 long steps)
{
	double start;

	share(0);
	start = seconds_now();
	for (long i = 0; i < steps; i++)
		step(traffic);
	return share((seconds_now() - start) / (double)steps);
}

static double median_step_seconds(void (*step)(const struct traffic *),
				  const struct traffic *traffic, double seconds)
{
	const double batch_seconds = seconds / BATCHES;
	double step_seconds;
	long steps = 1;

	/* The first step connects and faults pages in; the search for a size warms the rest. */
	time_batch(step, traffic, 1);
	while ((step_seconds = time_batch(step, traffic, steps)) * (double)steps <
	       batch_seconds / 2)
		steps *= 2;
	steps = (long)(batch_seconds / step_seconds) + 1;

	for (int i = 0; i < BATCHES; i++)
		samples[i] = time_batch(step, traffic, steps);
	if (rank == 1 &&
	    memcmp(traffic->in, traffic->out, (size_t)traffic->window * traffic->size) != 0)
		die("wrong bytes arrived", "");
	return median(samples, BATCHES);
}

static double measure_latency(const struct traffic *traffic, double seconds)
{
	return median_step_seconds(ping_pong, traffic, seconds) / 2 * 1e6;
}

static double measure_mean(const struct traffic *traffic, double seconds)
{
	double total = 0;
	int batches = 0;

	time_batch(ping_pong, traffic, 1);
	for (; total * MEAN_BATCH < seconds; batches++)
		total += time_batch(ping_pong, traffic, MEAN_BATCH);
	return total / (double)batches / 2 * 1e6;
}

static double measure_rate(const struct traffic *traffic, double seconds)
{
	return traffic->window / median_step_seconds(stream, traffic, seconds) / 1e3;
}

static double measure_bandwidth(const struct traffic *traffic, double seconds)
{
	return measure_rate(traffic, seconds) * traffic->size / 1e3;
}

/* The stream's requests, then that of the small message which is awaited. */
struct background {
	pair_request requests[STREAM_WINDOW + 1];
	char *bytes;
	long started;
};

static void start_stream_message(struct background *background, int slot)
{
	char *bytes = background->bytes + (size_t)slot * STREAM_SIZE;

	start_transfer(bytes, bytes, STREAM_SIZE, TAG_STREAM, &background->requests[slot]);
	background->started++;
}

static void receive_beside(struct background *background, const struct traffic *traffic)
{
	int slot;

	pair_start_receive(traffic->in, traffic->size, TAG_DATA,
			   &background->requests[STREAM_WINDOW]);
	while ((slot = pair_wait_any(background->requests, STREAM_WINDOW + 1)) != STREAM_WINDOW)
		start_stream_message(background, slot);
}

/* The rank that has started fewer of the stream's messages catches up. */
static void end_stream(struct background *background)
{
	pair_request request;
	long other;

	pair_start_receive(&other, sizeof(other), TAG_SHARE, &request);
	pair_send(&background->started, sizeof(other), TAG_SHARE);
	pair_wait_all(&request, 1);
	while (background->started < other)
		start_stream_message(background,
				     pair_wait_any(background->requests, STREAM_WINDOW));
	pair_wait_all(background->requests, STREAM_WINDOW);
}

static double measure_tail(const struct traffic *traffic, double seconds)
{
	struct background background = { .bytes = calloc(STREAM_WINDOW, STREAM_SIZE) };
	const double warm = seconds_now() + seconds / 2, end = warm + 4 * seconds;
	bool is_last = false;
	int count = 0;

	if (!background.bytes || !traffic->size)
		die("tail needs memory, and a size of at least 1", "");
	for (int slot = 0; slot < STREAM_WINDOW; slot++)
		start_stream_message(&background, slot);
	while (!is_last) {
		const double start = seconds_now();

		if (rank == 0) {
			is_last = count == MAX_SAMPLES - 1 ||
				  (start > end && count >= LEAST_TAIL_SAMPLES);
			traffic->out[0] = (char)is_last;
			pair_send(traffic->out, traffic->size, TAG_DATA);
		}
		receive_beside(&background, traffic);
		if (rank == 1) {
			is_last = traffic->in[0];
			pair_send(traffic->out, traffic->size, TAG_DATA);
		} else if (start > warm || is_last) {
			samples[count++] = (seconds_now() - start) / 2;
		}
	}
	end_stream(&background);
	free(background.bytes);
	return percentile(samples, count, 99) * 1e6;
}

static double measure_burst(const struct traffic *traffic, double seconds)
{
	const int count = (int)min_u64((uint64_t)(seconds / COMPUTE_SECONDS) + 1, MAX_SAMPLES);

	for (int i = 0; i < count; i++) {
		double start, arrived = 0;

		if (rank == 0)
			pair_receive(&arrived, sizeof(arrived), TAG_REPLY);
		else
			pair_send(&arrived, sizeof(arrived), TAG_REPLY);
		start = seconds_now();
		for (int message = 0; message < traffic->size; message++) {
			if (rank == 0)
				pair_send(&start, sizeof(start), TAG_DATA);
			else
				pair_receive(&start, sizeof(start), TAG_DATA);
		}
		samples[i] = seconds_now() - start;
		while (rank == 0 && seconds_now() < start + COMPUTE_SECONDS)
			;
	}
	if (rank == 0)
		pair_receive(samples, count * (int)sizeof(*samples), TAG_SHARE);
	else
		pair_send(samples, count * (int)sizeof(*samples), TAG_SHARE);
	return median(samples, count) * 1e6;
}

static const struct kind kinds[] = {
	{ "latency", "us", 1, measure_latency },
	{ "mean", "us", 1, measure_mean },
	{ "rate", "kmsg/s", MAX_WINDOW, measure_rate },
	{ "bandwidth", "MB/s", 8, measure_bandwidth },
	{ "tail", "us", 1, measure_tail },
	{ "burst", "us", 1, measure_burst },
};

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

	while (traffic.window > 1 && (size_t)traffic.window * traffic.size > MAX_WINDOW_BYTES)
		traffic.window /= 2;
	bytes = (size_t)traffic.window * traffic.size;
	traffic.out = malloc(bytes + 1);
	traffic.in = calloc(bytes + 1, 1);
	if (!traffic.out || !traffic.in)
		die("no memory for messages of ", size_text);
	for (size_t i = 0; i < bytes; i++)
		traffic.out[i] = (char)(i ^ i >> 8 ^ i >> 16 ^ 0x5a);

	value = share(kind->measure(&traffic, seconds));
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
		die("expected latency, mean, rate, bandwidth, tail or burst, and :SIZES, not ",
		    name);
	while (list)
		run_case(kind, strsep(&list, ","), seconds);
}

int main(int argc, char **argv)
{
	const int ranks = pair_open();
	double seconds = 0.4;
	int option;

	while ((option = getopt(argc, argv, "t:")) != -1)
		seconds = option == 't' ? strtod(optarg, NULL) : 0;
	if (ranks != 2 || optind == argc || !(seconds > 0))
		die("usage, on two ranks: ", "msg [-t SECONDS] KIND:SIZE[,SIZE...]...");

	for (int i = optind; i < argc; i++)
		run_cases(argv[i], seconds);
	pair_close();
	return 0;
}
