// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cases.h"

#define GUARD_SIZE 64
#define GUARD_BYTE 0xa5

int rank, ranks, partner;
bool leading;
char failure_note[64];

static const char *running = "start";

void fail(const char *format, ...)
{
	char text[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	fprintf(stderr, "rank %d failed in %s%s: %s\n", rank, running, failure_note, text);
	MPI_Abort(WORLD, 1);
	abort();
}

/* No two words of a message are alike, so a misplaced packet shows. */
static uint64_t word_at(int offset, int seed)
{
	uint64_t word = (((uint64_t)seed << 32) + (uint64_t)offset + 1) * 0x9e3779b97f4a7c15;

	return word ^ word >> 32;
}

void message_fill(uint8_t *buffer, int size, int seed)
{
	int offset = 0;
	uint64_t word;

	for (; offset + 8 <= size; offset += 8) {
		word = word_at(offset, seed);
		memcpy(buffer + offset, &word, 8);
	}
	word = word_at(offset, seed);
	memcpy(buffer + offset, &word, size - offset);
}

uint8_t *buffer_new(int size)
{
	uint8_t *buffer = malloc(size + GUARD_SIZE);

	REQUIRE(buffer);
	return memset(buffer, GUARD_BYTE, size + GUARD_SIZE);
}

uint8_t *message_new(int size, int seed)
{
	uint8_t *buffer = buffer_new(size);

	message_fill(buffer, size, seed);
	return buffer;
}

void message_check(const uint8_t *buffer, int size, int seed)
{
	uint8_t *expected = message_new(size, seed);

	if (memcmp(buffer, expected, size + GUARD_SIZE) != 0) {
		int offset = 0;

		while (buffer[offset] == expected[offset])
			offset++;
		fail("byte %d of message %d, of %d bytes, is %#x and not %#x", offset, seed, size,
		     buffer[offset], expected[offset]);
	}
	free(expected);
}

void status_check(const MPI_Status *status, int source, int tag, int size)
{
	int count;

	MPI_Get_count(status, MPI_BYTE, &count);
	if (status->MPI_SOURCE != source || status->MPI_TAG != tag || count != size)
		fail("got %d bytes from rank %d with tag %d, not %d from %d with tag %d", count,
		     status->MPI_SOURCE, status->MPI_TAG, size, source, tag);
}

void send_message(int size, int destination, int tag)
{
	uint8_t *message = message_new(size, tag);

	MPI_Send(message, size, MPI_BYTE, destination, tag, WORLD);
	/* The buffer is the program's again: no resend may read it. */
	explicit_bzero(message, size);
	free(message);
}

void receive_message(int size, int source, int tag)
{
	uint8_t *buffer = buffer_new(size);
	MPI_Status status;

	MPI_Recv(buffer, size, MPI_BYTE, source, tag, WORLD, &status);
	status_check(&status, source, tag, size);
	message_check(buffer, size, tag);
	free(buffer);
}

void exchange_messages(int size, int other, int tag)
{
	uint8_t *message = message_new(size, tag);
	MPI_Request request;

	MPI_Isend(message, size, MPI_BYTE, other, tag, WORLD, &request);
	receive_message(size, other, tag);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	free(message);
}

static void run_case(const struct test_case *test)
{
	double start = MPI_Wtime();

	running = test->name;
	test->run();
	MPI_Barrier(WORLD);
	if (rank == 0) {
		printf("%s passed in %.2f s\n", test->name, MPI_Wtime() - start);
		fflush(stdout);
	}
}

static const struct test_case *find_case(const char *name, const struct test_case *cases,
					 size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(cases[i].name, name) == 0)
			return &cases[i];
	fail("there is no case named %s", name);
}

int run_cases(int argc, char **argv, int thread_level, const struct test_case *cases, size_t count)
{
	int provided;

	MPI_Init_thread(&argc, &argv, thread_level, &provided);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &ranks);
	REQUIRE(provided >= thread_level);
	REQUIRE(ranks % 2 == 0);
	partner = (rank + ranks / 2) % ranks;
	leading = rank < partner;

	for (size_t i = 0; argc == 1 && i < count; i++)
		run_case(&cases[i]);
	for (int i = 1; i < argc; i++)
		run_case(find_case(argv[i], cases, count));

	if (rank == 0)
		puts("all cases passed");
	return MPI_Finalize();
}
