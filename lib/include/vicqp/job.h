/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Joining a job, leaving it, and grouping its ranks into communicators. */
#ifndef VICQP_JOB_H
#define VICQP_JOB_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A group of processes, numbered from 0, with tags of its own. */
struct vicqp_comm;

/* A flag: make a job of this process alone, whatever launched it. See vicqp_comm_create(). */
#define VICQP_ALONE 1

/* The colour of a rank that wants no part in a split. */
#define VICQP_NO_COLOUR (-1)

/* Zero the whole structure, then set @struct_size and whatever else you need. */
struct vicqp_options {
	/* sizeof(struct vicqp_options), by which later versions add fields. */
	size_t struct_size;

	/*
	 * If set, this wires the job up in place of a launcher. Every rank calls it once, within
	 * the call given the options. It stores each rank's @size bytes at @mine into every rank's
	 * @all, in the order of ranks, and returns 0 or a negative errno.
	 */
	int (*allgather)(void *context, const void *mine, void *all, size_t size);
	void *context;
	/*
	 * This process's rank, and the number of ranks, for @allgather. With VICQP_ALONE, @rank is
	 * only what messages for people call this process, here and at its peers.
	 */
	int rank;
	int size;

	/*
	 * If set, every call that waits for other ranks calls this now and then, with @context and
	 * no lock held, so that another library can make progress. Such waits yield, but never
	 * sleep.
	 */
	void (*idle)(void *context);
	uint64_t flags;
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
 * Either way all the communicators, requests and messages of the job are freed. No other call may
 * be in progress. In a forked child of the rank, it does nothing and returns 0.
 */
int vicqp_finalize(struct vicqp_comm *world);

/* The caller's rank in @comm and the number of its ranks, or -EINVAL. */
int vicqp_comm_rank(const struct vicqp_comm *comm);
int vicqp_comm_size(const struct vicqp_comm *comm);
/* The number of @comm's hosts, and the host of @rank. They count from 0, by their lowest ranks. */
int vicqp_comm_hosts(const struct vicqp_comm *comm);
int vicqp_comm_host(const struct vicqp_comm *comm, int rank);

/*
 * These two are collective calls on @comm, under the rules of <vicqp/coll.h>. No message of the
 * new communicator matches a receive of any other, past or present.
 *
 * A split groups the ranks that give the same @colour, from 0 up, ordered by @key and then by their
 * rank in @comm. VICQP_NO_COLOUR sets @result to NULL.
 */
int vicqp_comm_dup(struct vicqp_comm *comm, struct vicqp_comm **result);
int vicqp_comm_split(struct vicqp_comm *comm, int colour, int key, struct vicqp_comm **result);

/*
 * Makes a communicator of any processes that have each called vicqp_init(), together or not. It
 * belongs to the job of @world. All its members call this, and it calls the allgather of @options
 * once. Only @options' allgather, context, rank and size count.
 */
int vicqp_comm_create(struct vicqp_comm *world, const struct vicqp_options *options,
		      struct vicqp_comm **result);

/*
 * Frees @comm and sets it to NULL, without waiting for other ranks. Its requests stay valid, and
 * complete as usual. A job's world gives -EINVAL: that is for vicqp_finalize().
 */
int vicqp_comm_free(struct vicqp_comm **comm);

#ifdef __cplusplus
}
#endif

#endif
