/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Forks a test into ranks, the even ones on node1 and the odd ones on node2. */
#ifndef VICQP_SELFTESTS_RANKS_H
#define VICQP_SELFTESTS_RANKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <vicqp/vicqp.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define EAGER_LIMIT (64 * KIB)
#define PATTERN_SIZE (4 * MIB)

/* A rank that takes longer is killed. */
#define RANK_SECONDS 100

/* Runs @body in each of @count ranks, and says whether all returned 0. Shows what they reported. */
bool ranks_run(int count, int (*body)(void *argument, int rank), void *argument);

/* The rest is for the ranks. None of it calls into the library, except to join. */
int ranks_join(struct vicqp_comm **world);
void ranks_barrier(void);
pid_t rank_pid(int rank);
void rank_await_exit(int rank);
/* End this rank, or @rank, by SIGKILL, which does not fail the test. */
void rank_crash(void);
void rank_kill(int rank);
void rank_move_to(const char *node);
/* Enters the network that @rank is in now. */
void rank_move_beside(int rank);

/* All that this rank has written to standard error. */
const char *rank_reports(void);
bool rank_reported(const char *text);

/* Makes this rank's host drop the UDP that comes in, until told otherwise or the test ends. */
void host_drop_packets(void);
void host_lose_packets(int percent);
void host_await_dropped_packet(void);
void host_pass_packets(void);
/* Runs a shell command line, and says whether it succeeded. */
__attribute__((format(printf, 1, 2))) bool shell(const char *format, ...);
/* The path of a program from the same build as the test. */
const char *built_program(const char *name);
/* The entries of a folder such as /proc/self/fd. */
int count_entries(const char *path);
/* The size of this process's address space. */
size_t mapped_bytes(void);
/*
 * Ends this process with no check for leaks, even in an instrumented build. A rank's child needs
 * it, since it holds a copy of a job that it cannot free.
 */
__attribute__((noreturn)) void exit_unchecked(int status);

double seconds_now(void);
void sleep_seconds(double seconds);

/* PATTERN_SIZE bytes that are the same in every rank, and differ from seed to seed. */
const uint8_t *pattern(size_t seed);
/* Zeroed memory that lasts as long as the rank. */
void *scratch(size_t size);

#endif
