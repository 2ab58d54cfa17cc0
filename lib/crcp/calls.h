/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The program's calls as a component sees them: with their communicators, ranks and tags. */
#ifndef VICQP_CRCP_CALLS_H
#define VICQP_CRCP_CALLS_H

#include "job/request.h"
#include "msg/hooks.h"

typedef int post_function(const struct plan *plan, bool persistent, struct vicqp_request **result);
typedef int probe_function(struct vicqp_comm *comm, int source, int tag, bool block,
			   struct vicqp_message **message, struct vicqp_status *status);

static inline struct vicqp_crcp_call call_of_comm(enum vicqp_crcp_op op, struct vicqp_comm *comm)
{
	return (struct vicqp_crcp_call){ .op = op, .comm = comm, .rank = -1, .peer = -1 };
}

/* For valid calls that hooks_intercept() wants, without the lock. Each makes its call again. */
COLD int crcp_transfer(const struct plan *plan, struct vicqp_status *status);
COLD int crcp_post(const struct plan *plan, bool persistent, struct vicqp_request **result,
		   post_function *post);
COLD int crcp_start(struct vicqp_request *request);
COLD int crcp_probe(const struct plan *plan, bool block, struct vicqp_message **message,
		    struct vicqp_status *status, probe_function *probe);

/* Under the lock. The first takes a new communicator into checkpoints; the second puts its handle.
 */
int crcp_add_comm(struct vicqp_comm *comm);
int crcp_del_comm(struct vicqp_comm *comm);

#endif
