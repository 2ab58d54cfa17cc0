/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Registered memory. It belongs to a domain, and is exposed as a region of the same key in the port
 * of each endpoint that peers may access. Nothing is pinned.
 */
#ifndef VICQP_FABRIC_MEMORY_H
#define VICQP_FABRIC_MEMORY_H

#include "fabric/endpoint.h"

extern struct fi_ops_mr memory_ops;

/* It holds nothing that would need to be unmapped. */
int memory_map_raw_key(const struct fi_mr_map_raw *map);

/* Both are called under the domain's lock. The second waits for accesses that have begun. */
int memory_add_target(struct endpoint *endpoint);
void memory_remove_target(struct endpoint *endpoint);

#endif
