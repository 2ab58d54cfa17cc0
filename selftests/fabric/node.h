/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Endpoints of our provider, made through libfabric's own calls. A step that fails ends the test.
 */
#ifndef VICQP_SELFTESTS_NODE_H
#define VICQP_SELFTESTS_NODE_H

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>

#define API_VERSION FI_VERSION(1, 5)
#define CQ_SIZE 4

struct node {
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_ep *ep;
};

/* What Open MPI asks for. */
struct fi_info *mpi_hints(void);

/* Makes the objects, and binds none. */
void node_create(struct node *node, enum fi_cq_format format);
/* Makes an endpoint that is ready, and bound as Open MPI binds it. */
void node_open(struct node *node);
void node_close(struct node *node);
fi_addr_t node_insert(const struct node *node, struct fid_ep *other);

/* Waits for the next completion. Its err is 0 unless it was an error entry. */
struct fi_cq_err_entry cq_next(struct fid_cq *cq);

#endif
