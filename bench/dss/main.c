// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * usage: dss vicqp|msgpack|mpi|opal|memcpy plain|described CASE...
 *
 * Prints "CASE FIGURE" for each, or "CASE -" if the contender has no part in it.
 *   record:NxL    ns a record, N to a buffer, with strings of L/2+1 to L letters
 *   message:NxL   the same, but vicqp goes through the bytes to another buffer
 *   general:NxL   the same, but vicqp uses no inline call
 *   array:SIZE    MB/s at which doubles are packed and then unpacked, or copied twice
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <vicqp/dss.h>

#include "bench/batches.h"
#include "bench/dss/records.h"

static struct record records[RECORDS];
static uint64_t digests;
static size_t per_buffer;
static trip_t *trip;

static struct {
	double *source, *between, *destination;
	size_t count;
	struct vicqp_dss *dss; /* NULL for memcpy() */
} array;

void fail(const char *what)
{
	fprintf(stderr, "dss: failed: %s\n", what);
	exit(EXIT_FAILURE);
}

/* The doubles are quarters, which survive Open MPI's trip through text. */
static void make_records(size_t longest)
{
	static char strings[RECORDS * (LONGEST_STRING + 1)];
	char *string = strings;

	digests = 0;
	for (size_t i = 0; i < RECORDS; i++) {
		const size_t length = longest - i % DIV_ROUND_UP(longest, 2);

		memset(string, 'a' + (int)(i % 26), length);
		string[length] = '\0';
		records[i] = (struct record){ (int32_t)(i * 2654435761U), (double)i / 4, string };
		digests += digest(records[i].number, records[i].real, string);
		string += length + 1;
	}
}

static struct work records_step(void)
{
	const uint64_t start = clock_now();
	uint64_t sum = 0;

	for (size_t i = 0; i < RECORDS; i += per_buffer)
		sum += trip(&records[i], per_buffer);
	MUST(sum == digests);
	return (struct work){ clock_now() - start, RECORDS };
}

static double time_records(const struct contender *contender, bool described, const char *shape)
{
	double best = INFINITY;
	size_t longest;
	char *end;

	per_buffer = strtoul(shape, &end, 10);
	MUST(per_buffer && RECORDS % per_buffer == 0 && *end == 'x');
	longest = strtoul(end + 1, NULL, 10);
	MUST(longest && longest <= LONGEST_STRING);
	make_records(longest);
	contender->start(described);
	for (size_t i = 0; i < ARRAY_SIZE(contender->ways) && contender->ways[i]; i++) {
		trip = contender->ways[i];
		best = fmin(best, median_cost(records_step));
	}
	contender->stop();
	return best;
}

static struct work array_step(void)
{
	const size_t size = array.count * sizeof(double);
	const uint64_t start = clock_now();

	if (array.dss) {
		vicqp_dss_clear(array.dss);
		MUST(!vicqp_dss_pack(array.dss, VICQP_DSS_DOUBLE, array.source, array.count));
		MUST(!vicqp_dss_unpack(array.dss, VICQP_DSS_DOUBLE, array.destination,
				       &array.count));
	} else {
		memcpy(array.between, array.source, size);
		hand_over();
		memcpy(array.destination, array.between, size);
	}
	hand_over();
	return (struct work){ clock_now() - start, size };
}

static double time_array(bool ours, bool described, size_t size)
{
	double cost;

	array.count = size / sizeof(double);
	MUST(array.count);
	array.source = malloc(size);
	array.between = malloc(size);
	array.destination = malloc(size);
	MUST(array.source && array.between && array.destination);
	for (size_t i = 0; i < array.count; i++)
		array.source[i] = (double)i;
	if (ours)
		MUST(!vicqp_dss_create(described ? VICQP_DSS_DESCRIBED : VICQP_DSS_PLAIN,
				       &array.dss));
	cost = median_cost(array_step);
	for (size_t i = 0; i < array.count; i++)
		MUST(array.destination[i] == (double)i);
	vicqp_dss_free(&array.dss);
	free(array.source);
	free(array.between);
	free(array.destination);
	return 1000 / cost;
}

/* A peer goes by its name, and each way of using vicqp by the kind of case that times it. */
static const struct contender *contender_named(const char *name)
{
	static const struct contender *const all[] = {
		&vicqp_inline, &vicqp_message, &vicqp_general, &msgpack_peer, &mpi_peer, &opal_peer,
	};

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		if (!strcmp(all[i]->name, name))
			return all[i];
	}
	fail("no such contender or case");
}

int main(int argc, char **argv)
{
	bool ours, copies, described;

	MUST(argc > 3);
	ours = !strcmp(argv[1], "vicqp");
	copies = !strcmp(argv[1], "memcpy");
	described = !strcmp(argv[2], "described");
	for (int i = 3; i < argc; i++) {
		char *shape = argv[i];
		const char *kind = strsep(&shape, ":");
		const bool is_array = !strcmp(kind, "array");

		MUST(shape);
		printf("%s:%s ", kind, shape);
		if (!ours && copies != is_array)
			puts("-");
		else if (is_array)
			printf("%.0f\n", time_array(ours, described, strtoul(shape, NULL, 10)));
		else
			printf("%.2f\n", time_records(contender_named(ours ? kind : argv[1]),
						      described, shape));
	}
	return 0;
}
