/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef _VICQP_ENDPOINT_H
#define _VICQP_ENDPOINT_H

#include <linux/rhashtable-types.h>
#include <linux/xarray.h>
#include <net/ipv6.h>

#include "route.h"
#include "uapi/vicqp.h"

#define VICQP_MAX_ENDPOINTS 1048576

/* A remote address and port. Hashed as bytes, so @zero must be. */
struct vicqp_source {
	struct in6_addr address;
	__be16 port;
	u16 zero;
};

struct vicqp_endpoint {
	struct rhlist_head node;
	struct vicqp_source source;
	u32 number;
	bool is_claimed; /* by a peer, and goes only with it */
	struct vicqp_flow flow;
	struct vicqp_route route;
	struct rcu_head rcu;
};

/* Changed under the file's mutex; @by_source is read under RCU. */
struct vicqp_endpoints {
	struct xarray by_number;
	struct rhltable by_source;
	unsigned long generation; /* changes after the tables do */

	/* The last lookup by source, under the queue pair's rx_lock. */
	struct vicqp_source recent_source;
	u32 recent_number;
	unsigned long recent_generation;
};

int vicqp_endpoints_init(struct vicqp_endpoints *endpoints);
void vicqp_endpoints_free(struct vicqp_endpoints *endpoints);
int vicqp_endpoint_add(struct vicqp_endpoints *endpoints, const struct sock *sk,
		       const struct vicqp_path *path, u32 *number);
int vicqp_endpoint_remove(struct vicqp_endpoints *endpoints, unsigned long number);
void vicqp_endpoint_look_up(struct vicqp_endpoints *endpoints, const struct vicqp_source *source);

/* Call under RCU and rx_lock. */
static inline u32 vicqp_endpoint_number(struct vicqp_endpoints *endpoints,
					const struct vicqp_source *source)
{
	if (endpoints->recent_generation != READ_ONCE(endpoints->generation) ||
	    endpoints->recent_source.port != source->port ||
	    !ipv6_addr_equal(&endpoints->recent_source.address, &source->address))
		vicqp_endpoint_look_up(endpoints, source);
	return endpoints->recent_number;
}

static inline struct vicqp_endpoint *vicqp_endpoint_get(struct vicqp_endpoints *endpoints,
							u32 number)
{
	return xa_load(&endpoints->by_number, number);
}

#endif /* _VICQP_ENDPOINT_H */
