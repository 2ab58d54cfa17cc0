/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the MPI test programs share: running their cases, and messages whose every byte is known. */
#ifndef VICQP_SELFTESTS_MPI_CASES_H
#define VICQP_SELFTESTS_MPI_CASES_H

#include <mpi.h>

#include "base/compiler.h"

#define WORLD MPI_COMM_WORLD

struct test_case {
	const char *name;
	void (*run)(void);
};

/* Partners are half the job apart, which puts them on different hosts. One of the two leads. */
extern int rank, ranks, partner;
extern bool leading;
/* Follows the name of the case in a failure's message. */
extern char failure_note[64];

/* Is the whole of main(): runs the cases named on the command line, or all of them. */
int run_cases(int argc, char **argv, int thread_level, const struct test_case *cases, size_t count);

__attribute__((noreturn)) PRINTF(1, 2) void fail(const char *format, ...);

#define REQUIRE(condition) \
	((condition) ? (void)0 : fail("%s:%d: %s", __FILE__, __LINE__, #condition))

/* Returns a buffer of bytes that depend on the seed, followed by a guard. */
uint8_t *message_new(int size, int seed);
/* Returns a buffer to receive into, followed by a guard. */
uint8_t *buffer_new(int size);
void message_fill(uint8_t *buffer, int size, int seed);
/* Checks every byte, and that the guard right after them is whole. */
void message_check(const uint8_t *buffer, int size, int seed);
void status_check(const MPI_Status *status, int source, int tag, int size);

/* Blocking transfers of a message whose seed is its tag. */
void send_message(int size, int destination, int tag);
void receive_message(int size, int source, int tag);
void exchange_messages(int size, int other, int tag);

#endif
