/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Communicators, as the rest of the library sees them. */
#ifndef VICQP_JOB_COMM_H
#define VICQP_JOB_COMM_H

#include <vicqp/job.h>

#include "base/list.h"

struct job;

/* Set in the contexts of the library's own communicators, which a quiesce leaves alone. */
#define LIBRARY_CONTEXT (UINT32_C(1) << 31)

/* The port's lock guards @users and @node. What is above them never changes. */
struct vicqp_comm {
	struct job *job;
	/*
	 * Tags the messages that come here. Each rank picks its own, so none need agree, and never
	 * picks it again, so a stale message matches nothing.
	 */
	uint32_t context;
	int rank;
	int size;
	uint32_t *peers; /* the port's number for each rank; the other tables share its memory */
	uint32_t *contexts; /* of each rank */

	int *hosts; /* of each rank */
	int *leaders; /* the lowest rank of each host */
	int *neighbours; /* the ranks on this host, in order */
	int host_count;
	int neighbour_count;
	int neighbour_index; /* of this rank */

	uint8_t xcast_mode; /* as lib/coll numbers them */
	/* Names it alike on all its ranks, and in every run of the same program. */
	uint64_t lineage;
	bool is_private; /* to the library */
	bool is_checkpointed; /* its messages are saved and restored */

	uint32_t users; /* its handle, and its requests */
	struct list node; /* in the job's list */

	/* These belong to the thread that is in a collective call. */
	uint32_t collectives;
	int lost_error; /* if it is private: that of the first lost connection */
	uint64_t children;
	uint64_t library_children;
};

/* A 64-bit hash, one value at a time. Checkpoints store lineages, so it must not change. */
static inline uint64_t digest_add(uint64_t digest, uint64_t value)
{
	const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);

	digest = (digest + 1) * golden + value;
	digest = (digest ^ digest >> 32) * golden;
	return digest ^ digest >> 29;
}

/*
 * Building one. All that can fail is done first, for up to @capacity ranks, while the other ranks
 * can still be told. Then the maker sets the rank, size, peers, contexts, mode and lineage.
 */
int comm_prepare(struct vicqp_comm *comm, struct job *job, int capacity);
/* Gives back the room for ranks that went elsewhere. The tables must still be empty. */
void comm_shrink_tables(struct vicqp_comm *comm);
/* For one that is on no list, or whose port is closed. It may be NULL, or only zeroed. */
void comm_destroy(struct vicqp_comm *comm);

/* The rest are called under the port's lock. This one fills in all that follows from the peers. */
void comm_find_hosts(struct vicqp_comm *comm);
/* These two find a live communicator, or give NULL. */
struct vicqp_comm *comm_by_context(const struct job *job, uint32_t context);
struct vicqp_comm *comm_by_lineage(const struct job *job, uint64_t lineage);

static inline void comm_get(struct vicqp_comm *comm)
{
	comm->users++;
}

static inline void comm_put(struct vicqp_comm *comm)
{
	if (likely(--comm->users))
		return;
	list_remove(&comm->node);
	comm_destroy(comm);
}

#endif
