// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Early demultiplexing spares a connected socket the route lookup and source validation of each
 * packet. This does the same for a queue pair, which has many peers.
 */
#include <linux/hash.h>
#include <linux/udp.h>
#include <net/route.h>

#include "demux.h"

/* Route changes take effect at once, but some sysctls, such as rp_filter, invalidate nothing. */
#define LIFETIME (HZ / 10)

void vicqp_demux_init(struct vicqp_demux *demux)
{
	spin_lock_init(&demux->lock);
}

void vicqp_demux_free(struct vicqp_demux *demux)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(demux->entries); i++)
		dst_release(demux->entries[i].dst);
}

static bool matches(const struct vicqp_demux_entry *entry, const struct vicqp_demux_key *key)
{
	return entry->dst && entry->key.source == key->source && entry->key.port == key->port &&
	       entry->key.destination == key->destination && entry->key.ifindex == key->ifindex &&
	       entry->key.mark == key->mark && entry->key.dscp == key->dscp &&
	       time_before(jiffies, entry->expires) && dst_check(entry->dst, 0);
}

static noinline bool look_up(struct vicqp_demux_entry *entry, const struct vicqp_demux_key *key,
			     struct sk_buff *skb)
{
	if (ip_route_input_noref(skb, key->destination, key->source, key->dscp, skb->dev) ||
	    skb_rtable(skb)->rt_type != RTN_LOCAL || !dst_hold_safe(skb_dst(skb)))
		return false;
	dst_release(entry->dst);
	entry->dst = skb_dst(skb);
	entry->expires = jiffies + LIFETIME;
	entry->key = *key;
	return true;
}

/*
 * Routes an unfragmented UDP packet, or leaves it as it is for the stack to refuse. Returns whether
 * it is for this host. Call in a softirq, under RCU.
 */
bool vicqp_demux_route(struct vicqp_demux *demux, struct sk_buff *skb)
{
	const struct iphdr *ip = ip_hdr(skb);
	const struct vicqp_demux_key key = {
		.source = ip->saddr,
		.destination = ip->daddr,
		.ifindex = skb->dev->ifindex,
		.mark = skb->mark,
		.port = udp_hdr(skb)->source,
		.dscp = inet_dsfield_to_dscp(ip->tos),
	};
	const u32 hash = (__force u32)key.source ^ (__force u32)key.port;
	struct vicqp_demux_entry *entry = &demux->entries[hash_32(hash, VICQP_DEMUX_BITS)];
	bool local = true;

	spin_lock(&demux->lock);
	if (likely(matches(entry, &key)))
		skb_dst_set_noref(skb, entry->dst);
	else
		local = look_up(entry, &key, skb);
	spin_unlock(&demux->lock);
	return local;
}
