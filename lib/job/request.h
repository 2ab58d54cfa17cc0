/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The public requests. All but requests_*() are called under the port's lock. */
#ifndef VICQP_JOB_REQUEST_H
#define VICQP_JOB_REQUEST_H

#include <errno.h>
#include <vicqp/msg.h>

#include "job/job.h"

enum action {
	ACTION_SEND,
	ACTION_SYNC_SEND,
	ACTION_RECEIVE,
};

/* An operation, as the caller gave it. */
struct plan {
	struct vicqp_comm *comm;
	void *buffer;
	size_t size;
	int rank;
	int tag;
	enum action action;
};

struct vicqp_request {
	struct request request;
	struct plan plan;
	bool persistent;
	bool active; /* started, and not yet completed or freed by the caller */
	struct message *claimed; /* between a matched probe and its receive */
	uint64_t values[2]; /* a remote atomic's operand and comparand */
	struct vicqp_request *next_made;
};

/*
 * A port's tag holds the receiver's context above the caller's tag. The bit between them is not
 * covered by the wildcard, which leaves tags for the library's own messages. Collectives take those
 * in which the next bit is clear.
 */
#define LIBRARY_TAG (UINT32_C(1) << 31)
#define COLLECTIVE_TAG_MASK ((UINT32_C(1) << 30) - 1)

static inline struct envelope plan_envelope(const struct plan *plan)
{
	const struct vicqp_comm *comm = plan->comm;
	uint32_t context =
		plan->action == ACTION_RECEIVE ? comm->context : comm->contexts[plan->rank];

	return (struct envelope){
		.tag = (uint64_t)context << 32 | (plan->tag & INT32_MAX),
		.data = (uint64_t)comm->rank,
		.size = plan->size,
		.peer = plan->rank == VICQP_ANY_SOURCE ? ANY_PEER : comm->peers[plan->rank],
		.flags = REQUEST_HAS_DATA | (plan->action == ACTION_SYNC_SEND ? REQUEST_SYNC : 0),
	};
}

static inline uint64_t plan_ignored_bits(const struct plan *plan)
{
	return plan->tag == VICQP_ANY_TAG ? INT32_MAX : 0;
}

/* Gives VICQP_ANY_SOURCE for a peer that is not in @comm. */
COLD int rank_of_peer(const struct vicqp_comm *comm, uint32_t peer);
/* Says in @status, unless that is NULL, that @plan ended with @envelope and @error. Gives @error.
 */
int plan_describe(const struct plan *plan, const struct envelope *envelope, int error,
		  struct vicqp_status *status);
void plan_start(const struct plan *plan, struct request *request);

/*
 * For the library's own protocols. If a message with @rank had no memory, that rank would wait for
 * it for ever, or take the next one for it.
 */
static inline void cut_off_if_starved(const struct vicqp_comm *comm, int rank, int error)
{
	if (unlikely(error == -ENOMEM))
		port_cut_off(comm->job->port, comm->peers[rank]);
}

/* Gives an inactive request, or NULL. It keeps its communicator alive until it is put. */
struct vicqp_request *request_get(const struct plan *plan, bool persistent);
void request_put(struct vicqp_request *request);

/* The port must be closed for these two. This gives an error of a send freed while active, or 0. */
int requests_abandoned_error(const struct job *job);
void requests_destroy(struct job *job);

#endif
