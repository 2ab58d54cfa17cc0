/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef _VICQP_ROUTE_H
#define _VICQP_ROUTE_H

#include <net/dst.h>

#include "permit.h"

/* A cached route, as a connected socket keeps one. Used under the file's mutex. */
struct vicqp_route {
	struct dst_entry *dst;
	struct vicqp_flow flow; /* as permitted and routed */
	u32 cookie;
	u32 hash;
	u32 headroom;
	u16 ip_id;
	__be16 local_port;
	bool ipv4;
	/* The socket's settings that the lookup depended on. */
	u8 tos;
	u32 mark;
	int bound_device;
	const void *policy; /* its own for IPsec, which is only compared */
};

void vicqp_route_init(struct vicqp_route *route, const struct vicqp_flow *wanted);
void vicqp_route_release(struct vicqp_route *route);
int vicqp_route_update(struct vicqp_route *route, struct socket *socket, __be16 port,
		       const struct vicqp_flow *wanted);
int vicqp_route_send(struct vicqp_route *route, struct sock *sk, struct sk_buff *skb,
		     u32 packet_size, u32 count);

#endif /* _VICQP_ROUTE_H */
