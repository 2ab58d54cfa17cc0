/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Trees over a communicator's hosts, and over the ranks of this host. */
#ifndef VICQP_COLL_TREE_H
#define VICQP_COLL_TREE_H

#include "coll/call.h"

enum shape {
	SHAPE_FLAT,
	SHAPE_BINOMIAL,
	SHAPE_CHAIN,
	SHAPE_BINARY,
};

/* Places count from the top, which is at @origin in @ranks, but is itself the rank @top. */
struct tree {
	enum shape shape;
	const int *ranks;
	int count;
	int origin;
	int top;
	int place; /* this rank's */
};

/*
 * @root stands for its host, and on the others the lowest rank does. For a rank that stands for no
 * host, the tree across them is of that rank alone.
 */
struct tree tree_across_hosts(const struct vicqp_comm *comm, int root, enum shape shape);
struct tree tree_within_host(const struct vicqp_comm *comm, int root, enum shape shape);

/* The shape in which a small message reaches @count members soonest. */
enum shape shape_for_latency(int count);

/* These give a rank, or NO_RANK. Children with more below them come first. */
int tree_parent(const struct tree *tree);
int tree_child(const struct tree *tree, int index);

/* Sends @bytes to this rank's children in each of @count @trees. */
void trees_send_down(struct call *call, const struct tree *trees, int count, const void *bytes,
		     size_t size);

#endif
