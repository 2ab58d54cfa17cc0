/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Joining a job, and leaving it. */
#ifndef VICQP_JOB_H
#define VICQP_JOB_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A group of processes, numbered from 0, with tags of its own. */
struct vicqp_comm;

/* Zero the whole structure, then set @struct_size and whatever else you need. */
struct vicqp_options {
	/* sizeof(struct vicqp_options), by which later versions add fields. */
	size_t struct_size;

	/*
	 * If set, this wires the job up in place of a launcher. Every rank calls it, only within
	 * vicqp_init(). It stores each rank's @size bytes at @mine into every rank's @all, in the
	 * order of ranks, and returns 0 or a negative errno.
	 */
	int (*allgather)(void *context, const void *mine, void *all, size_t size);
	void *context;
	/* This process's rank, and the number of ranks. They count only with @allgather. */
	int rank;
	int size;
};

/*
 * Joins the job, with all its other ranks, and sets @world to the communicator of them all.
 * @options may be NULL. Without an allgather, the job is that of the PMIx launcher that started
 * the process (mpirun, prterun, srun --mpi=pmix), or else the process alone.
 *
 * If one rank cannot open the network, every rank gets its error. The cause is printed on standard
 * error. Other errors: -ENOTCONN if the launcher cannot wire the job up, -E2BIG if @options sets a
 * field that this version lacks, and whatever the allgather returns.
 */
int vicqp_init(const struct vicqp_options *options, struct vicqp_comm **world);

/*
 * Leaves the job, without waiting for other ranks to do so. It first waits for every send that
 * was started, finished or not, until it is delivered or its receiver leaves; a large or
 * synchronous one is delivered by being received. Unfinished receives are dropped. The buffers of
 * all unfinished requests must stay valid until it returns. An error says that a rank was lost with
 * messages undelivered, or left without receiving a send that was given to vicqp_request_free().
 *
 * Either way @world and all its requests and messages are freed. No other call may be in progress.
 * In a forked child of the rank, it does nothing and returns 0.
 */
int vicqp_finalize(struct vicqp_comm *world);

/* The caller's rank in @comm and the number of its ranks, or -EINVAL. */
int vicqp_comm_rank(const struct vicqp_comm *comm);
int vicqp_comm_size(const struct vicqp_comm *comm);

#ifdef __cplusplus
}
#endif

#endif
