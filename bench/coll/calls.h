/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The calls that are timed. Each ends the program if it fails. */
#ifndef VICQP_BENCH_COLL_CALLS_H
#define VICQP_BENCH_COLL_CALLS_H

#include <stddef.h>

void job_join(int *rank, int *ranks);
void job_leave(void);

void job_barrier(void);
/* Gives the root's @size bytes, until the next call. Over MPI, receivers may know the size. */
const void *job_xcast(void *buffer, size_t size, int root);
void job_sum(const double *in, double *out, size_t count);
void job_allgather(const void *mine, void *all, size_t size);
void job_alltoall(const void *send, void *receive, size_t size);

#endif
