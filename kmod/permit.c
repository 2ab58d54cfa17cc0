// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Decides whether sendmsg() on the socket could use a flow. */
#include <linux/bpf-cgroup.h>
#include <net/addrconf.h>
#include <net/ipv6.h>
#include <net/l3mdev.h>

#include "permit.h"

#ifdef HAVE_SENDMSG_HOOK_LENGTH
#define run_cgroup_hook(hook, sk, to, from) \
	hook(sk, (struct sockaddr *)(to), &(int){ sizeof(struct sockaddr_in6) }, from)
#else
#define run_cgroup_hook(hook, sk, to, from) hook(sk, (struct sockaddr *)(to), from)
#endif

/*
 * MSG_PROBE sends nothing, but security modules have their say. It cannot stand in for the other
 * checks: UDP skips them while the socket is corked, and hides what a cgroup hook rewrites.
 */
static int probe(struct socket *socket, void *to, int to_size, int level, int type,
		 const void *info, size_t info_size)
{
	union {
		struct cmsghdr header;
		u8 bytes[CMSG_SPACE(sizeof(struct in6_pktinfo))];
	} control = {};
	struct msghdr message = {
		.msg_name = to,
		.msg_namelen = to_size,
		.msg_control = &control,
		.msg_controllen = CMSG_SPACE(info_size),
		.msg_flags = MSG_PROBE | MSG_DONTWAIT,
	};

	control.header.cmsg_len = CMSG_LEN(info_size);
	control.header.cmsg_level = level;
	control.header.cmsg_type = type;
	memcpy(control.bytes + CMSG_LEN(0), info, info_size);
	return kernel_sendmsg(socket, &message, NULL, 0, 0);
}

/* The route lookup checks an IPv4 source. */
static int permit_ipv4(struct socket *socket, struct vicqp_flow *flow)
{
	struct sock *sk = socket->sk;
	struct sockaddr_in to = {
		.sin_family = AF_INET,
		.sin_port = flow->port,
		.sin_addr.s_addr = flow->remote.s6_addr32[3],
	};
	struct in_pktinfo info = {
		.ipi_ifindex = flow->ifindex,
		.ipi_spec_dst.s_addr = flow->local.s6_addr32[3] ?: inet_sk(sk)->inet_saddr,
	};
	int err;

	err = probe(socket, &to, sizeof(to), SOL_IP, IP_PKTINFO, &info, sizeof(info));
	if (err)
		return err;
	err = run_cgroup_hook(BPF_CGROUP_RUN_PROG_UDP4_SENDMSG_LOCK, sk, &to, &info.ipi_spec_dst);
	ipv6_addr_set_v4mapped(info.ipi_spec_dst.s_addr, &flow->local);
	ipv6_addr_set_v4mapped(to.sin_addr.s_addr, &flow->remote);
	flow->port = to.sin_port;
	return err;
}

static int permit_ipv6(struct socket *socket, struct vicqp_flow *flow)
{
	struct sock *sk = socket->sk;
	struct sockaddr_in6 to = {
		.sin6_family = AF_INET6,
		.sin6_port = flow->port,
		.sin6_addr = flow->remote,
	};
	const struct in6_pktinfo info = { .ipi6_addr = flow->local, .ipi6_ifindex = flow->ifindex };
	int err;

	if (ipv6_addr_any(&flow->local))
		flow->local = inet6_sk(sk)->saddr;
	else if (!ipv6_can_nonlocal_bind(sock_net(sk), inet_sk(sk)) &&
		 !ipv6_chk_addr(sock_net(sk), &flow->local, NULL, 0))
		return -EINVAL;
	err = probe(socket, &to, sizeof(to), SOL_IPV6, IPV6_PKTINFO, &info, sizeof(info));
	if (err)
		return err;
	err = run_cgroup_hook(BPF_CGROUP_RUN_PROG_UDP6_SENDMSG_LOCK, sk, &to, &flow->local);
	if (!err && ipv6_addr_v4mapped(&to.sin6_addr))
		return -EAFNOSUPPORT;
	flow->remote = to.sin6_addr;
	flow->port = to.sin6_port;
	return err;
}

/* Clearing a socket's options can leave an empty set of them. */
bool vicqp_permit_options_are_set(const struct sock *sk, bool ipv4)
{
	bool are_set;

	rcu_read_lock();
	if (ipv4) {
		const struct ip_options_rcu *options = rcu_dereference(inet_sk(sk)->inet_opt);

		are_set = options && options->opt.optlen;
	} else {
		const struct ipv6_txoptions *options = rcu_dereference(inet6_sk(sk)->opt);

		are_set = options && (options->opt_flen || options->opt_nflen);
	}
	rcu_read_unlock();
	return are_set;
}

/* Completes @flow from the socket's own address and device, and as cgroup hooks rewrite it. */
int vicqp_permit_flow(struct socket *socket, struct vicqp_flow *flow)
{
	const int bound = READ_ONCE(socket->sk->sk_bound_dev_if);
	const bool ipv4 = ipv6_addr_v4mapped(&flow->remote);

	/* Options may carry a security label, which packets must not leave without. */
	if (vicqp_permit_has_options(socket->sk, ipv4))
		return -EOPNOTSUPP;
	if (!flow->ifindex)
		flow->ifindex = bound;
	if (bound && flow->ifindex != bound &&
	    l3mdev_master_ifindex_by_index(sock_net(socket->sk), flow->ifindex) != bound)
		return -EINVAL;
	return ipv4 ? permit_ipv4(socket, flow) : permit_ipv6(socket, flow);
}
