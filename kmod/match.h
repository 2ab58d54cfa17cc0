/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Weighted matching of two hosts' interfaces. It is freestanding and allocates nothing, so that
 * the module and the library compile the same source and reach the same pairs.
 */
#ifndef _VICQP_MATCH_H
#define _VICQP_MATCH_H

#include "uapi/vicqp.h"

/* As struct vicqp_match, with the arrays at hand. */
struct vicqp_match_problem {
	const struct vicqp_interface *local;
	const struct vicqp_interface *remote;
	const __u8 *verdicts; /* may be NULL */
	unsigned int local_count;
	unsigned int remote_count;
	unsigned int flags;
};

/* The bytes of scratch memory, aligned as by malloc(), that solving @problem takes. */
unsigned long vicqp_match_scratch_size(const struct vicqp_match_problem *problem);

/*
 * Fills @table, of local_count * remote_count entries, and up to VICQP_MAX_MATCH_DEVICES @claims,
 * the heaviest first and with no endpoint yet. Returns how many claims, or -EINVAL.
 * The peer's own call gives the same claims in the same order.
 */
int vicqp_match_solve(const struct vicqp_match_problem *problem, void *scratch,
		      struct vicqp_weight *table, struct vicqp_claim *claims);

/* Whether it may lead to another host. */
static inline int vicqp_match_is_usable(const struct vicqp_interface *entry)
{
	return (entry->flags & (VICQP_INTERFACE_RUNNING | VICQP_INTERFACE_LOOPBACK)) ==
	       VICQP_INTERFACE_RUNNING;
}

/* Whether each lies within the other's prefix. */
int vicqp_match_same_subnet(const struct vicqp_interface *a, const struct vicqp_interface *b);

/* The path of the endpoint for one pair. */
struct vicqp_path vicqp_match_path(const struct vicqp_interface *local,
				   const struct vicqp_ip *remote, __be16 port, unsigned int flags);

#endif /* _VICQP_MATCH_H */
