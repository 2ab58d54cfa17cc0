/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef _VICQP_PERMIT_H
#define _VICQP_PERMIT_H

#include <linux/ipv6.h>
#include <net/inet_sock.h>

/* Where packets go. IPv4 addresses are in their mapped form; an unset source is all zero. */
struct vicqp_flow {
	struct in6_addr local;
	struct in6_addr remote;
	int ifindex;
	__be16 port;
};

int vicqp_permit_flow(struct socket *socket, struct vicqp_flow *flow);
bool vicqp_permit_options_are_set(const struct sock *sk, bool ipv4);

/* Whether packets would need IP options or IPv6 extension headers. */
static inline bool vicqp_permit_has_options(const struct sock *sk, bool ipv4)
{
	if (ipv4 ? !rcu_access_pointer(inet_sk(sk)->inet_opt) :
		   !rcu_access_pointer(inet6_sk(sk)->opt))
		return false;
	return vicqp_permit_options_are_set(sk, ipv4);
}

#endif /* _VICQP_PERMIT_H */
