/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Endpoints of our provider, made by libfabric's calls. A step that fails ends the test. */
#ifndef VICQP_SELFTESTS_NODE_H
#define VICQP_SELFTESTS_NODE_H

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>
#include <stdbool.h>

#define API_VERSION FI_VERSION(1, 5)
#define CQ_SIZE 4

struct node {
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_ep *ep;
	struct fid_cntr *counters[4];
	size_t counter_count;
};

/* What Open MPI asks for. */
struct fi_info *mpi_hints(void);

/* The same with other capabilities, and for any threads. */
struct fi_info *hints_for(uint64_t caps);

/* Makes the objects, and binds none. Frees @hints. */
void node_create(struct node *node, struct fi_info *hints, enum fi_cq_format format);
/* Binds the vector, and the queue with selective completion. */
void node_enable(struct node *node);
void node_open_for(struct node *node, uint64_t caps);
/* Makes an endpoint that is ready, and bound as Open MPI binds it. */
void node_open(struct node *node);
void node_close(struct node *node);
fi_addr_t node_insert(const struct node *node, struct fid_ep *other);

/* Waits for the next completion. Its err is 0 unless it was an error entry. */
struct fi_cq_err_entry cq_next(struct fid_cq *cq);
bool cq_is_empty(struct fid_cq *cq);
/* Opens a counter that closes with the node, and binds it to @object. */
struct fid_cntr *node_count(struct node *node, struct fid *object, uint64_t flags);

/*
 * Whether memory that @node's background thread writes holds @expected. It makes no progress, and
 * so shows only what was done before.
 */
bool node_holds(const struct node *node, const void *bytes, const void *expected, size_t size);

/* No byte of it is zero. */
void fill_pattern(char *bytes, size_t size);

#endif
