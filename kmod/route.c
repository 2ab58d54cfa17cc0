// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Routes a flow, and puts UDP and IP headers on its packets. */
#include <linux/security.h>
#include <net/inet_ecn.h>
#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/ip6_route.h>
#include <net/route.h>
#include <net/udp.h>
#include <net/xfrm.h>

#include "route.h"

/* On a link too small even for this, the stack itself refuses to fragment. */
#define FITS_ANY_MTU 512
/* Stacked tunnels can ask for any amount, but the offsets of an skb's headers have 16 bits. */
#define MAX_HEADROOM SZ_16K

void vicqp_route_init(struct vicqp_route *route, const struct vicqp_flow *wanted)
{
	route->ipv4 = ipv6_addr_v4mapped(&wanted->remote);
	route->hash = get_random_u32() ?: 1;
	route->ip_id = get_random_u32();
}

void vicqp_route_release(struct vicqp_route *route)
{
	dst_release(route->dst);
	route->dst = NULL;
}

static u8 socket_tos(const struct vicqp_route *route, const struct sock *sk)
{
	return route->ipv4 ? READ_ONCE(inet_sk(sk)->tos) : inet6_sk(sk)->tclass;
}

static const void *socket_policy(const struct sock *sk)
{
#ifdef CONFIG_XFRM
	return rcu_access_pointer(sk->sk_policy[XFRM_POLICY_OUT]);
#else
	return NULL;
#endif
}

static struct dst_entry *lookup_ipv4(struct vicqp_route *route, struct sock *sk)
{
	struct vicqp_flow *flow = &route->flow;
	struct flowi4 key;
	struct rtable *rt;

	rt = ip_route_output_ports(sock_net(sk), &key, sk, flow->remote.s6_addr32[3],
				   flow->local.s6_addr32[3], flow->port, route->local_port,
				   IPPROTO_UDP, route->tos & ~INET_ECN_MASK, flow->ifindex);
	if (IS_ERR(rt))
		return ERR_CAST(rt);
	if (rt->rt_flags & (RTCF_BROADCAST | RTCF_MULTICAST)) {
		ip_rt_put(rt);
		return ERR_PTR(-EACCES);
	}
	flow->local.s6_addr32[3] = key.saddr;
	return &rt->dst;
}

static struct dst_entry *lookup_ipv6(struct vicqp_route *route, struct sock *sk)
{
	struct vicqp_flow *flow = &route->flow;
	struct flowi6 key = {
		.flowi6_oif = flow->ifindex,
		.flowi6_mark = route->mark,
		.flowi6_proto = IPPROTO_UDP,
		.flowi6_uid = sk->sk_uid,
		.daddr = flow->remote,
		.saddr = flow->local,
		.flowlabel = ip6_make_flowinfo(route->tos, 0),
		.fl6_dport = flow->port,
		.fl6_sport = route->local_port,
	};
	struct dst_entry *dst;

	security_sk_classify_flow(sk, flowi6_to_flowi_common(&key));
	dst = ip6_dst_lookup_flow(sock_net(sk), sk, &key, NULL);
	if (IS_ERR(dst))
		return dst;
	flow->local = key.saddr;
	route->cookie = rt6_get_cookie(container_of(dst, struct rt6_info, dst));
	return dst;
}

static u32 headroom(const struct vicqp_route *route, const struct dst_entry *dst)
{
	u32 link;

	rcu_read_lock();
	link = LL_RESERVED_SPACE(READ_ONCE(dst->dev));
	rcu_read_unlock();
	return link + dst->header_len + sizeof(struct udphdr) +
	       (route->ipv4 ? sizeof(struct iphdr) : sizeof(struct ipv6hdr));
}

static noinline int reroute(struct vicqp_route *route, struct socket *socket, __be16 port,
			    const struct vicqp_flow *wanted)
{
	struct sock *sk = socket->sk;
	struct dst_entry *dst;
	int err;

	vicqp_route_release(route);
	/* Disconnecting a socket gives up a port that the kernel chose. */
	if (READ_ONCE(inet_sk(sk)->inet_sport) != port)
		return -EADDRNOTAVAIL;
	route->flow = *wanted;
	route->tos = socket_tos(route, sk);
	route->mark = READ_ONCE(sk->sk_mark);
	route->bound_device = READ_ONCE(sk->sk_bound_dev_if);
	route->policy = socket_policy(sk);
	route->local_port = port;

	err = vicqp_permit_flow(socket, &route->flow);
	if (err)
		return err;
	dst = route->ipv4 ? lookup_ipv4(route, sk) : lookup_ipv6(route, sk);
	if (IS_ERR(dst))
		return PTR_ERR(dst);

	route->headroom = headroom(route, dst);
	if (route->headroom > MAX_HEADROOM) {
		dst_release(dst);
		return -EMSGSIZE;
	}
	route->dst = dst;
	return 0;
}

/* Makes @route lead to @wanted from @port, which the socket must still have. */
int vicqp_route_update(struct vicqp_route *route, struct socket *socket, __be16 port,
		       const struct vicqp_flow *wanted)
{
	const struct sock *sk = socket->sk;

	if (likely(route->dst && route->tos == socket_tos(route, sk) &&
		   route->mark == READ_ONCE(sk->sk_mark) &&
		   route->bound_device == READ_ONCE(sk->sk_bound_dev_if) &&
		   route->local_port == READ_ONCE(inet_sk(sk)->inet_sport) &&
		   route->policy == socket_policy(sk) &&
		   !vicqp_permit_has_options(sk, route->ipv4) &&
		   dst_check(route->dst, route->cookie)))
		return 0;
	return reroute(route, socket, port, wanted);
}

static int send_ipv4(struct vicqp_route *route, struct sock *sk, struct sk_buff *skb, u32 count)
{
	const __be32 from = route->flow.local.s6_addr32[3], to = route->flow.remote.s6_addr32[3];
	const int ttl = READ_ONCE(inet_sk(sk)->uc_ttl);
	struct iphdr *ip;

	udp_hdr(skb)->check = ~udp_v4_check(skb->len, from, to, 0);
	ip = __skb_push(skb, sizeof(*ip));
	skb_reset_network_header(skb);
	ip->version = 4;
	ip->ihl = sizeof(*ip) / 4;
	ip->tos = route->tos;
	ip->id = htons(route->ip_id);
	ip->frag_off = htons(IP_DF);
	ip->ttl = ttl < 0 ? ip4_dst_hoplimit(route->dst) : ttl;
	ip->protocol = IPPROTO_UDP;
	ip->saddr = from;
	ip->daddr = to;
	route->ip_id += count;
	return ip_local_out(sock_net(sk), sk, skb);
}

static int send_ipv6(const struct vicqp_route *route, struct sock *sk, struct sk_buff *skb)
{
	const int hop_limit = inet6_sk(sk)->hop_limit;
	struct ipv6hdr *ip;

	udp_hdr(skb)->check = ~udp_v6_check(skb->len, &route->flow.local, &route->flow.remote, 0);
	ip = __skb_push(skb, sizeof(*ip));
	skb_reset_network_header(skb);
	ip6_flow_hdr(ip, route->tos, 0);
	ip->nexthdr = IPPROTO_UDP;
	ip->hop_limit = hop_limit < 0 ? ip6_dst_hoplimit(route->dst) : hop_limit;
	ip->saddr = route->flow.local;
	ip->daddr = route->flow.remote;
	return ip6_local_out(sock_net(sk), sk, skb);
}

static bool fits_mtu(const struct vicqp_route *route, struct sock *sk, struct sk_buff *skb,
		     u32 packet_size)
{
	if (packet_size <= FITS_ANY_MTU)
		return true;
	packet_size += sizeof(struct udphdr);
	if (route->ipv4)
		return packet_size + sizeof(struct iphdr) <= ip_skb_dst_mtu(sk, skb);
	return packet_size + sizeof(struct ipv6hdr) <= ip6_skb_dst_mtu(skb);
}

static void push_udp_header(const struct vicqp_route *route, struct sk_buff *skb)
{
	struct udphdr *udp = __skb_push(skb, sizeof(*udp));

	skb_reset_transport_header(skb);
	udp->source = route->local_port;
	udp->dest = route->flow.port;
	udp->len = htons(skb->len);
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_headroom(skb);
	skb->csum_offset = offsetof(struct udphdr, check);
}

/* Consumes @skb: the payload of @count packets, all but the last of @packet_size bytes. */
int vicqp_route_send(struct vicqp_route *route, struct sock *sk, struct sk_buff *skb,
		     u32 packet_size, u32 count)
{
	int err;

	if (count > 1) {
		skb_shinfo(skb)->gso_type = SKB_GSO_UDP_L4;
		skb_shinfo(skb)->gso_size = packet_size;
		skb_shinfo(skb)->gso_segs = count;
	} else {
		packet_size = skb->len;
	}
	push_udp_header(route, skb);
	skb_set_owner_w(skb, sk);
	/* Spares the queue choice and the qdisc from dissecting each packet. */
	skb_set_hash(skb, route->hash, PKT_HASH_TYPE_L4);
	skb->mark = route->mark;
	skb->priority = READ_ONCE(sk->sk_priority);

	rcu_read_lock();
	skb_dst_set_noref(skb, route->dst);
	if (likely(fits_mtu(route, sk, skb, packet_size))) {
		err = route->ipv4 ? send_ipv4(route, sk, skb, count) : send_ipv6(route, sk, skb);
	} else {
		kfree_skb(skb);
		err = -EMSGSIZE;
	}
	rcu_read_unlock();
	return err > 0 ? net_xmit_errno(err) : err;
}
