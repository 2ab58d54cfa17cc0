/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A reliable, unconnected endpoint: one port, whose lock guards all that changes once enabled. */
#ifndef VICQP_FABRIC_ENDPOINT_H
#define VICQP_FABRIC_ENDPOINT_H

#include <rdma/fi_endpoint.h>

#include "fabric/av.h"
#include "fabric/cq.h"

/* The sending or the receiving half of an endpoint. */
struct direction {
	struct list *done_queue;
	uint64_t default_flags; /* for calls that take none */
	uint64_t forced_flags; /* FI_COMPLETION, unless completions are selective */
};

/* A message that a peek has set aside for the receive with the same context. */
struct claim {
	struct list node;
	void *context;
	struct message *message;
};

struct endpoint {
	struct fid_ep fid;
	struct port *port;
	struct operation_pool pool;
	struct peer_map map;
	struct direction tx;
	struct direction rx;
	bool directed; /* a receive's address counts */
	struct list claims;
	struct cq_source sources[2]; /* the second is unused if both halves share a queue */
	struct domain *domain;
};

int endpoint_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **result,
		  void *context);

#endif
