/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Accesses to a peer's memory. Each completes once it has been applied, whatever its flags. */
#ifndef VICQP_FABRIC_RMA_H
#define VICQP_FABRIC_RMA_H

#include <rdma/fi_rma.h>

#include "fabric/staging.h"
#include "msg/remote.h"

struct rma {
	struct remote remote; /* less its pointers */
	uint64_t kind; /* FI_RMA or FI_ATOMIC, with FI_READ or FI_WRITE */
	uint64_t size;
	/* Each of these is empty or has @size bytes. */
	struct vector source;
	struct vector comparands;
	struct vector destination;
	fi_addr_t target;
	uint64_t data;
	void *context;
};

extern struct fi_ops_rma rma_ops;

/* @flags are final: those of an inject have no FI_COMPLETION, even if the endpoint forces it. */
ssize_t rma_post(struct fid_ep *fid, const struct rma *rma, uint64_t flags);

#endif
