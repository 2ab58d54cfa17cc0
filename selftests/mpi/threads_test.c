// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Several threads of each rank in MPI at once. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "cases.h"

#define THREADS 4
#define ROUNDS 48
#define MESSAGES (THREADS * ROUNDS)

static int size_of(int tag)
{
	return tag % 23 == 0 ? 150001 : tag * 37 % 4000;
}

/* Each thread is given the first of its ROUNDS tags. */
static void in_threads(void *(*work)(void *first_tag))
{
	pthread_t threads[THREADS];
	int first_tags[THREADS];

	for (int i = 0; i < THREADS; i++) {
		first_tags[i] = i * ROUNDS;
		REQUIRE(pthread_create(&threads[i], NULL, work, &first_tags[i]) == 0);
	}
	for (int i = 0; i < THREADS; i++)
		REQUIRE(pthread_join(threads[i], NULL) == 0);
}

static void *exchange(void *first_tag)
{
	const int first = *(const int *)first_tag;

	for (int tag = first; tag < first + ROUNDS; tag++)
		exchange_messages(size_of(tag), partner, tag);
	return NULL;
}

static void parallel_exchanges(void)
{
	in_threads(exchange);
}

static atomic_bool claimed[MESSAGES];

static void claim_any_message(void)
{
	MPI_Message message;
	MPI_Status status;
	uint8_t *buffer;
	int tag;

	MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, &status);
	tag = status.MPI_TAG;
	REQUIRE(tag >= 0 && tag < MESSAGES);
	REQUIRE(!atomic_exchange(&claimed[tag], true));

	buffer = buffer_new(size_of(tag));
	MPI_Mrecv(buffer, size_of(tag), MPI_BYTE, &message, &status);
	status_check(&status, partner, tag, size_of(tag));
	message_check(buffer, size_of(tag), tag);
	free(buffer);
}

static void *send_or_claim(void *first_tag)
{
	const int first = *(const int *)first_tag;

	for (int tag = first; tag < first + ROUNDS; tag++) {
		if (leading)
			send_message(size_of(tag), partner, tag);
		else
			claim_any_message();
	}
	return NULL;
}

static void each_message_is_claimed_once(void)
{
	in_threads(send_or_claim);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "parallel_exchanges", parallel_exchanges },
		{ "each_message_is_claimed_once", each_message_is_claimed_once },
	};

	return run_cases(argc, argv, MPI_THREAD_MULTIPLE, cases, ARRAY_SIZE(cases));
}
