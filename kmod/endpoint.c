// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <linux/rhashtable.h>

#include "endpoint.h"

/* Removing an endpoint walks those of its source, with interrupts off. */
#define MAX_ENDPOINTS_PER_SOURCE 1024

static const struct rhashtable_params source_params = {
	.head_offset = offsetof(struct vicqp_endpoint, node),
	.key_offset = offsetof(struct vicqp_endpoint, source),
	.key_len = sizeof(struct vicqp_source),
	.automatic_shrinking = true,
};

static void note_change(struct vicqp_endpoints *endpoints)
{
	/* Pairs with the acquire in vicqp_endpoint_look_up(). */
	smp_store_release(&endpoints->generation, endpoints->generation + 1);
}

int vicqp_endpoints_init(struct vicqp_endpoints *endpoints)
{
	endpoints->recent_number = VICQP_NO_ENDPOINT;
	xa_init_flags(&endpoints->by_number, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	return rhltable_init(&endpoints->by_source, &source_params);
}

/* No reader may be left. */
void vicqp_endpoints_free(struct vicqp_endpoints *endpoints)
{
	struct vicqp_endpoint *endpoint;
	unsigned long number;

	rhltable_destroy(&endpoints->by_source);
	xa_for_each(&endpoints->by_number, number, endpoint) {
		vicqp_route_release(&endpoint->route);
		kfree(endpoint);
		cond_resched();
	}
	xa_destroy(&endpoints->by_number);
}

static bool is_unicast(const struct in6_addr *address)
{
	const __be32 ipv4 = address->s6_addr32[3];

	if (ipv6_addr_v4mapped(address))
		return ipv4 && !ipv4_is_multicast(ipv4) && !ipv4_is_lbcast(ipv4);
	return !ipv6_addr_any(address) && !ipv6_addr_is_multicast(address);
}

static int parse_path(struct vicqp_flow *flow, const struct vicqp_path *path, const struct sock *sk)
{
	bool ipv4;

	memcpy(&flow->local, &path->local, sizeof(flow->local));
	memcpy(&flow->remote, &path->remote, sizeof(flow->remote));
	flow->ifindex = path->ifindex;
	flow->port = path->port;
	ipv4 = ipv6_addr_v4mapped(&flow->remote);

	if (path->reserved || !flow->port || flow->ifindex < 0 || !is_unicast(&flow->remote))
		return -EINVAL;
	if (!ipv6_addr_any(&flow->local) && ipv6_addr_v4mapped(&flow->local) != ipv4)
		return -EINVAL;
	if (ipv4 ? ipv6_only_sock(sk) : sk->sk_family != AF_INET6)
		return -EAFNOSUPPORT;
	return 0;
}

static bool source_is_full(struct vicqp_endpoints *endpoints, const struct vicqp_source *source)
{
	struct rhlist_head *node;
	u32 count = 0;

	rcu_read_lock();
	for (node = rhltable_lookup(&endpoints->by_source, source, source_params); node;
	     node = rcu_dereference(node->next))
		count++;
	rcu_read_unlock();
	return count >= MAX_ENDPOINTS_PER_SOURCE;
}

int vicqp_endpoint_add(struct vicqp_endpoints *endpoints, const struct sock *sk,
		       const struct vicqp_path *path, u32 *number)
{
	struct vicqp_endpoint *endpoint = kzalloc(sizeof(*endpoint), GFP_KERNEL_ACCOUNT);
	int err;

	if (!endpoint)
		return -ENOMEM;
	err = parse_path(&endpoint->flow, path, sk);
	if (err)
		goto free;
	endpoint->source.address = endpoint->flow.remote;
	endpoint->source.port = endpoint->flow.port;
	vicqp_route_init(&endpoint->route, &endpoint->flow);
	if (source_is_full(endpoints, &endpoint->source)) {
		err = -ENOSPC;
		goto free;
	}

	err = xa_alloc(&endpoints->by_number, &endpoint->number, endpoint,
		       XA_LIMIT(0, VICQP_MAX_ENDPOINTS - 1), GFP_KERNEL_ACCOUNT);
	if (err) {
		err = err == -EBUSY ? -ENOSPC : err;
		goto free;
	}
	err = rhltable_insert(&endpoints->by_source, &endpoint->node, source_params);
	if (err)
		goto erase;
	note_change(endpoints);
	*number = endpoint->number;
	return 0;

erase:
	xa_erase(&endpoints->by_number, endpoint->number);
free:
	kfree(endpoint);
	return err;
}

int vicqp_endpoint_remove(struct vicqp_endpoints *endpoints, unsigned long number)
{
	struct vicqp_endpoint *endpoint = xa_load(&endpoints->by_number, number);

	if (!endpoint)
		return -ENOENT;
	if (endpoint->is_claimed)
		return -EBUSY;
	xa_erase(&endpoints->by_number, number);
	rhltable_remove(&endpoints->by_source, &endpoint->node, source_params);
	note_change(endpoints);
	vicqp_route_release(&endpoint->route);
	kfree_rcu(endpoint, rcu);
	return 0;
}

void vicqp_endpoint_look_up(struct vicqp_endpoints *endpoints, const struct vicqp_source *source)
{
	struct rhlist_head *node;

	/* Pairs with the release in note_change(). */
	endpoints->recent_generation = smp_load_acquire(&endpoints->generation);
	node = rhltable_lookup(&endpoints->by_source, source, source_params);
	endpoints->recent_source = *source;
	endpoints->recent_number =
		node ? container_of(node, struct vicqp_endpoint, node)->number : VICQP_NO_ENDPOINT;
}
