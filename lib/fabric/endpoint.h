/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A reliable, unconnected endpoint. Its port's lock guards all that changes once it is enabled. */
#ifndef VICQP_FABRIC_ENDPOINT_H
#define VICQP_FABRIC_ENDPOINT_H

#include <rdma/fi_endpoint.h>

#include "fabric/av.h"
#include "fabric/berth.h"
#include "fabric/counter.h"
#include "fabric/operation.h"

/* For what MPI calls per message: with link-time optimisation, it takes in the port's code too. */
#define FLATTEN __attribute__((flatten))

enum counted {
	COUNT_SEND,
	COUNT_RECEIVE,
	COUNT_READ,
	COUNT_WRITE,
	COUNT_REMOTE_READ,
	COUNT_REMOTE_WRITE,
	COUNT_KINDS
};

/* The sending or the receiving half of an endpoint. */
struct direction {
	struct list *queue;
	struct list *first_stop; /* of its messages: @queue, unless they are to be counted */
	uint64_t default_flags; /* for calls that take none */
	uint64_t forced_flags; /* FI_COMPLETION, unless completions are selective */
};

struct endpoint {
	struct fid_ep fid;
	struct port *port;
	struct operation_pool pool;
	struct peer_map map;
	struct direction tx;
	struct direction rx;
	uint64_t caps;
	/* Whether a read of a queue has more to do than to poll the port. Once set, it stays. */
	bool has_chores;
	/* Done operations that need more work before they reach a queue; see settle.h. */
	struct list settling;
	struct list unacknowledged; /* sends that want a receipt, the oldest first */
	uint32_t settlements; /* their clock */
	struct counter *counters[COUNT_KINDS];

	struct list claims;
	struct list held; /* see multi.h */
	size_t least_multi_room;
	enum role role;
	uint32_t idle_reads;
	bool is_enabled;

	/* The domain's lock guards the rest. */
	struct list exposures;
	struct list target_node;
	struct feed feeds[2 + COUNT_KINDS];
	struct eq *eq; /* or NULL */
	struct berth *berth;
	struct domain *domain;
};

int endpoint_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **result,
		  void *context);

static ALWAYS_INLINE struct endpoint *endpoint_of(struct fid_ep *fid)
{
	return container_of(fid, struct endpoint, fid);
}

NOINLINE void endpoint_progress_with_chores(struct endpoint *endpoint, bool has_news);

/* Under the port's lock. A caller that @has_news to report is not held up by a poll. */
static ALWAYS_INLINE void endpoint_progress(struct endpoint *endpoint, bool has_news)
{
	if (unlikely(endpoint->has_chores))
		endpoint_progress_with_chores(endpoint, has_news);
	else if (has_news)
		port_push(endpoint->port);
	else
		port_progress(endpoint->port);
}

/* Under the port's lock. @flags are those of the completion. NULL if out of memory. */
static ALWAYS_INLINE struct operation *operation_start(struct endpoint *endpoint,
						       const struct direction *direction,
						       void *context, uint64_t flags)
{
	struct operation *operation = operation_get(&endpoint->pool);

	if (unlikely(!operation))
		return NULL;
	operation->context = context;
	operation->flags = flags;
	operation->request.done_queue = direction->first_stop;
	return operation;
}

/* Under the port's lock. Queues the entry of an operation that has no buffer, and is not counted.
 */
static inline void operation_report(struct endpoint *endpoint, struct operation *operation,
				    const struct envelope *envelope, int error)
{
	operation->request.envelope = *envelope;
	operation->request.buffer = NULL;
	operation->request.error = error;
	list_append(endpoint->rx.queue, &operation->request.node);
}

#endif
