/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef _VICQP_PERMIT_H
#define _VICQP_PERMIT_H

#include <linux/in6.h>
#include <net/sock.h>

/* Where packets go. IPv4 addresses are in their mapped form; an unset source is all zero. */
struct vicqp_flow {
	struct in6_addr local;
	struct in6_addr remote;
	int ifindex;
	__be16 port;
};

int vicqp_permit_flow(struct socket *socket, struct vicqp_flow *flow);

#endif /* _VICQP_PERMIT_H */
