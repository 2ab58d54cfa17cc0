// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A job for kill_test.sh that always has messages in flight, and receives only with wildcards. At
 * each step every rank sends one to every other, and receives as many; but it is LAG steps behind.
 *
 * usage: traffic_test STEPS OUTPUT [FOLDER]
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vicqp/checkpoint.h>
#include <vicqp/coll.h>

#include "selftests/api/ranks.h"

#define LAG 3
#define STEPS_PER_CHECKPOINT 4
#define MOST_RANKS 8
#define LARGEST_MESSAGE (150 * KIB)

/* What has come from each rank. */
static struct {
	uint64_t count;
	uint64_t digest;
} heard[MOST_RANKS];

static struct vicqp_comm *comm;
static int rank, ranks;

static void check(int error, const char *what)
{
	if (error)
		errx(EXIT_FAILURE, "cannot %s: %s", what, strerror(-error));
}

/* Empty, small, eager, and too large to go before it is asked for. */
static size_t message_size(uint64_t step, int from, int to)
{
	static const size_t sizes[] = { 0, 8, 300, 20 * KIB, 40, LARGEST_MESSAGE, 2000 };

	return sizes[(step + from + 3 * to) % (sizeof(sizes) / sizeof(sizes[0]))];
}

static void send_to_all(uint64_t step)
{
	for (int to = 0; to < ranks; to++) {
		struct vicqp_request *request;

		check(vicqp_isend(comm, pattern(step + rank), message_size(step, rank, to), to,
				  (int)step, &request),
		      "send");
		check(vicqp_request_free(&request), "free a send");
	}
}

static void receive_any(void)
{
	static uint8_t bytes[LARGEST_MESSAGE];
	struct vicqp_status status;
	uint64_t step;

	check(vicqp_recv(comm, bytes, sizeof(bytes), VICQP_ANY_SOURCE, VICQP_ANY_TAG, &status),
	      "receive");
	step = ++heard[status.source].count;
	if ((uint64_t)status.tag != step || status.size != message_size(step, status.source, rank))
		errx(EXIT_FAILURE, "WRONG: message %d of rank %d came in place of its %ju",
		     status.tag, status.source, (uintmax_t)step);
	for (size_t i = 0; i < status.size; i++)
		heard[status.source].digest = heard[status.source].digest * 31 + bytes[i];
}

static void write_results(const char *path)
{
	static char all[MOST_RANKS * sizeof(heard)];
	FILE *file;

	check(vicqp_allgather(comm, heard, all, sizeof(heard)), "gather");
	if (!vicqp_iprobe(comm, VICQP_ANY_SOURCE, VICQP_ANY_TAG, NULL))
		errx(EXIT_FAILURE, "WRONG: a message is left over");
	if (rank)
		return;
	file = fopen(path, "w");
	if (!file || fwrite(all, sizeof(all), 1, file) != 1 || fclose(file))
		err(EXIT_FAILURE, "%s", path);
}

int main(int argc, char **argv)
{
	struct vicqp_checkpoint *checkpoint = NULL;
	struct vicqp_checkpoint_info start = { 0 };
	struct vicqp_comm *world;
	uint64_t steps;

	if (argc < 3)
		errx(2, "usage: traffic_test STEPS OUTPUT [FOLDER]");
	steps = strtoull(argv[1], NULL, 10);
	setlinebuf(stdout);
	check(vicqp_init(NULL, &world), "join");
	check(vicqp_comm_dup(world, &comm), "make a communicator");
	rank = vicqp_comm_rank(comm);
	ranks = vicqp_comm_size(comm);
	if (ranks > MOST_RANKS)
		errx(2, "too many ranks");
	if (argc > 3) {
		check(vicqp_checkpoint_open(world, argv[3], NULL, &checkpoint), "open");
		check(vicqp_checkpoint_add_region(checkpoint, "heard", heard, sizeof(heard)),
		      "add");
		check(vicqp_checkpoint_restore(checkpoint, &start), "restart");
	}
	if (start.number && !rank)
		printf("restarted at step %ju\n", (uintmax_t)start.step);

	for (uint64_t step = start.step + 1; step <= steps + LAG; step++) {
		if (step <= steps)
			send_to_all(step);
		for (int i = 0; i < ranks && step > LAG; i++)
			receive_any();
		if (checkpoint && step <= steps && step % STEPS_PER_CHECKPOINT == 0)
			check(vicqp_checkpoint_save(checkpoint, step), "save");
	}
	write_results(argv[2]);
	check(vicqp_checkpoint_close(&checkpoint), "save");
	check(vicqp_finalize(world), "leave");
	return EXIT_SUCCESS;
}
