/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef _VICQP_DEMUX_H
#define _VICQP_DEMUX_H

#include <linux/skbuff.h>
#include <net/inet_dscp.h>

#define VICQP_DEMUX_BITS 6

/* Everything that the route of a packet to one port can depend on. */
struct vicqp_demux_key {
	__be32 source;
	__be32 destination;
	int ifindex;
	u32 mark;
	__be16 port;
	dscp_t dscp;
};

struct vicqp_demux_entry {
	struct dst_entry *dst;
	unsigned long expires;
	struct vicqp_demux_key key;
};

/* The input routes of a queue pair's recent IPv4 senders. */
struct vicqp_demux {
	spinlock_t lock; /* guards the entries */
	struct vicqp_demux_entry entries[1 << VICQP_DEMUX_BITS];
};

void vicqp_demux_init(struct vicqp_demux *demux);
void vicqp_demux_free(struct vicqp_demux *demux);
bool vicqp_demux_route(struct vicqp_demux *demux, struct sk_buff *skb);

#endif /* _VICQP_DEMUX_H */
