/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A completion queue. It stores nothing: entries are made from its endpoints' done operations. */
#ifndef VICQP_FABRIC_CQ_H
#define VICQP_FABRIC_CQ_H

#include <rdma/fi_domain.h>

#include "fabric/operation.h"
#include "msg/port.h"

/* What one endpoint has for one queue. */
struct cq_source {
	struct list done; /* guarded by the port's lock */
	struct port *port;
	struct operation_pool *pool;
	struct cq *cq;
	struct cq_source *_Atomic next;
};

int cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **result,
	    void *context);

/*
 * Both are called under the domain's lock. Readers take no such lock, so a source may be attached
 * while the queue is being read, but not detached. One that was never attached may be detached.
 */
void cq_source_attach(struct cq_source *source, struct fid *cq, struct port *port,
		      struct operation_pool *pool);
void cq_source_detach(struct cq_source *source);
bool cq_source_feeds(const struct cq_source *source, const struct fid *cq);

#endif
