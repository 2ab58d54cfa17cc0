// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What long queues add to the cost of an 8-byte message between two ranks.
 *
 * usage: queues KIND:LENGTH...     e.g. queues posted:10 posted:100000
 *
 *   posted      a stream, behind LENGTH posted receives that do not match it
 *   unexpected  a stream, behind LENGTH unexpected messages that its receives do not match
 *   reverse     receiving LENGTH unexpected messages, the newest first
 *
 * With "-any" after KIND, every receive is from any source.
 * Prints "KIND:LENGTH NANOSECONDS ns" for each: the median of 5 batches.
 */
#include <err.h>
#include <string.h>

#include "bench/batches.h"
#include "bench/pair.h"

#define WINDOW 64
#define LONGEST 1000000

enum tag {
	TAG_STREAM,
	TAG_SIGNAL,
	TAG_QUEUED /* and up */
};

static int length;
static bool is_from_any;
static pair_request queued[LONGEST];
static long values[LONGEST];

static void start_receive(long *value, int tag, pair_request *request)
{
	*value = -1;
	if (is_from_any)
		pair_start_receive_any(value, sizeof(*value), tag, request);
	else
		pair_start_receive(value, sizeof(*value), tag, request);
}

static void check(long value, long expected)
{
	if (value != expected)
		errx(1, "a receive got message %ld, not %ld", value, expected);
}

/* Sends each queued tag its number, and then a signal that they have all arrived. */
static void send_queued(void)
{
	for (long i = 0; i < length; i++)
		pair_send(&i, sizeof(i), TAG_QUEUED + (int)i);
	pair_send(NULL, 0, TAG_SIGNAL);
}

static void receive_queued(int number)
{
	pair_request request;
	long value;

	start_receive(&value, TAG_QUEUED + number, &request);
	pair_wait_all(&request, 1);
	check(value, number);
}

/* Rank 1 takes the time, and rank 0 does what it asks for. */
enum order {
	ORDER_WINDOW,
	ORDER_QUEUED,
	ORDER_END
};

static void obey(void)
{
	for (;;) {
		enum order order;

		pair_receive(&order, sizeof(order), TAG_SIGNAL);
		if (order == ORDER_END)
			return;
		if (order == ORDER_QUEUED)
			send_queued();
		for (long i = 0; order == ORDER_WINDOW && i < WINDOW; i++)
			pair_send(&i, sizeof(i), TAG_STREAM);
	}
}

static void give(enum order order)
{
	pair_send(&order, sizeof(order), TAG_SIGNAL);
	if (order == ORDER_QUEUED)
		pair_receive(NULL, 0, TAG_SIGNAL);
}

static struct work stream_window(void)
{
	const uint64_t start = clock_now();
	pair_request requests[WINDOW];
	long received[WINDOW];

	for (int i = 0; i < WINDOW; i++)
		start_receive(&received[i], TAG_STREAM, &requests[i]);
	give(ORDER_WINDOW);
	pair_wait_all(requests, WINDOW);
	for (int i = 0; i < WINDOW; i++)
		check(received[i], i);
	return (struct work){ clock_now() - start, WINDOW };
}

static double measure_posted(void)
{
	double cost;

	for (int i = 0; i < length; i++)
		start_receive(&values[i], TAG_QUEUED + i, &queued[i]);
	cost = median_cost(stream_window);
	give(ORDER_QUEUED);
	pair_wait_all(queued, length);
	for (int i = 0; i < length; i++)
		check(values[i], i);
	return cost;
}

static double measure_unexpected(void)
{
	double cost;

	give(ORDER_QUEUED);
	cost = median_cost(stream_window);
	for (int i = 0; i < length; i++)
		receive_queued(i);
	return cost;
}

static struct work drain_in_reverse(void)
{
	uint64_t start;

	give(ORDER_QUEUED);
	start = clock_now();
	for (int i = length - 1; i >= 0; i--)
		receive_queued(i);
	return (struct work){ clock_now() - start, length };
}

static double measure_reverse(void)
{
	return median_cost(drain_in_reverse);
}

static const struct {
	const char *name;
	double (*measure)(void);
	bool is_from_any;
} kinds[] = {
	{ "posted:", measure_posted, false },
	{ "posted-any:", measure_posted, true },
	{ "unexpected:", measure_unexpected, false },
	{ "unexpected-any:", measure_unexpected, true },
	{ "reverse:", measure_reverse, false },
	{ "reverse-any:", measure_reverse, true },
};

static void run_case(const char *name)
{
	size_t kind = 0;
	long number;
	char *end;

	while (strncmp(name, kinds[kind].name, strlen(kinds[kind].name)) != 0) {
		if (++kind == ARRAY_SIZE(kinds))
			errx(2, "'%s' is not posted, unexpected or reverse, and :LENGTH", name);
	}
	number = strtol(name + strlen(kinds[kind].name), &end, 10);
	if (*end || number < 1 || number > LONGEST)
		errx(2, "the length in '%s' is not from 1 to %d", name, LONGEST);
	length = (int)number;
	is_from_any = kinds[kind].is_from_any;

	if (rank == 0) {
		obey();
		return;
	}
	printf("%s %.1f ns\n", name, kinds[kind].measure());
	fflush(stdout);
	give(ORDER_END);
}

int main(int argc, char **argv)
{
	if (pair_open() != 2 || argc < 2)
		errx(2, "usage, on two ranks: queues KIND:LENGTH...");
	for (int i = 1; i < argc; i++)
		run_case(argv[i]);
	pair_close();
	return 0;
}
