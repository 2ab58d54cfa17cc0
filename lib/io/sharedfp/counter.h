/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A number that rank 0 keeps and every rank adds to: with a CPU atomic on rank 0's host, where the
 * memory can be mapped, and with one remote atomic anywhere else.
 */
#ifndef VICQP_IO_SHAREDFP_COUNTER_H
#define VICQP_IO_SHAREDFP_COUNTER_H

#include <stdatomic.h>
#include <vicqp/rma.h>

#include "base/compiler.h"

/* What the other ranks need to reach it. */
struct counter_address {
	uint64_t key;
	uint64_t cookie; /* in the memory file's name */
	int32_t pid;
	int32_t memory; /* rank 0's descriptor, or -1 */
};

struct counter {
	struct vicqp_comm *comm;
	struct counter_address address;
	atomic_uint_least64_t *_Atomic word; /* NULL if it is not in this process */
	atomic_bool may_map;
	struct vicqp_region *region;
	atomic_uint_least64_t unshared;
};

/* On rank 0, and on the others. A counter that is all zero may be closed too. */
int counter_create(struct counter *counter, struct vicqp_comm *comm, uint64_t value);
void counter_join(struct counter *counter, struct vicqp_comm *comm,
		  const struct counter_address *address);
void counter_close(struct counter *counter);

int counter_add(struct counter *counter, uint64_t add, uint64_t *old);

#endif
