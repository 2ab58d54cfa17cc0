// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Takes IPv4 packets from the end of NF_INET_LOCAL_IN straight to the rings, which saves queueing
 * them on the socket. It makes every check that UDP would, and leaves anything unusual to UDP.
 * A hook at the end of NF_INET_PRE_ROUTING gives the packets their route.
 */
#include <linux/filter.h>
#include <linux/inetdevice.h>
#include <linux/netfilter.h>
#include <linux/netfilter_bridge.h>
#include <linux/netfilter_ipv4.h>
#include <net/ip.h>
#include <net/udp.h>
#include <net/xfrm.h>

#include "rx.h"
#include "shortcut.h"
#include "socket.h"

#define HEADERS_SIZE (sizeof(struct iphdr) + sizeof(struct udphdr))

static __always_inline const struct udphdr *plain_udp_header(struct sk_buff *skb)
{
	const struct iphdr *ip = ip_hdr(skb);

	if (ip->protocol != IPPROTO_UDP || ip->ihl != sizeof(*ip) / 4 ||
	    !pskb_may_pull(skb, HEADERS_SIZE))
		return NULL;
	return (const struct udphdr *)(skb->data + sizeof(*ip));
}

/* The queue pair whose socket UDP would give @skb to as it is. skb->data is at the UDP header. */
static struct vicqp_qp *lookup(struct net *net, struct sk_buff *skb, struct vicqp_qp *likely_qp)
{
	const struct udphdr *udp = udp_hdr(skb);
	const struct iphdr *ip = ip_hdr(skb);
	const __be16 port = udp->dest;
	struct sock *sk;

	if (skb->sk || skb_rtable(skb)->rt_type != RTN_LOCAL || ntohs(udp->len) != skb->len)
		return NULL;
	sk = __udp4_lib_lookup(net, ip->saddr, udp->source, ip->daddr, port, inet_iif(skb),
			       inet_sdif(skb), &udp_table, skb);
	if (!sk || READ_ONCE(udp_sk(sk)->encap_type) || udp_unexpected_gso(sk, skb))
		return NULL;
	return sk == likely_qp->sk ? likely_qp : vicqp_socket_find(net, port, sk);
}

static void receive(struct vicqp_qp *qp, struct sk_buff *skb)
{
	const bool corrupt = skb_checksum_validate_zero_check(skb, IPPROTO_UDP, udp_hdr(skb)->check,
							      inet_compute_pseudo);
	const bool allowed = !corrupt && xfrm4_policy_check(qp->sk, XFRM_POLICY_IN, skb) &&
			     !sk_filter_trim_cap(qp->sk, skb, sizeof(struct udphdr));

	spin_lock(&qp->rx_lock);
	if (likely(allowed)) {
		__skb_pull(skb, sizeof(struct udphdr));
		qp->counters.rx_short_cuts++;
		vicqp_rx_deliver(qp, skb);
	} else if (corrupt) {
		vicqp_rx_drop_corrupt(qp, skb);
	} else {
		qp->counters.drop_filter++;
		__UDP_INC_STATS(qp->net, UDP_MIB_INERRORS, false);
		kfree_skb_reason(skb, SKB_DROP_REASON_SOCKET_FILTER);
	}
	spin_unlock(&qp->rx_lock);
	__IP_INC_STATS(qp->net, IPSTATS_MIB_INDELIVERS);
}

static bool take(struct net *net, struct sk_buff *skb, struct vicqp_qp *likely_qp)
{
	struct vicqp_qp *qp;

	__skb_pull(skb, sizeof(struct iphdr));
	qp = lookup(net, skb, likely_qp);
	if (qp)
		receive(qp, skb);
	else
		__skb_push(skb, sizeof(struct iphdr));
	return qp;
}

static unsigned int local_in(void *unused, struct sk_buff *skb, const struct nf_hook_state *state)
{
	const struct udphdr *udp = plain_udp_header(skb);
	const struct nf_hook_entries *hooks;
	struct net *net = state->net;
	struct nf_hook_state rest;
	struct vicqp_qp *qp;
	unsigned int next;

	/* Packets come back from a netfilter queue in process context. */
	if (!udp || !in_softirq())
		return NF_ACCEPT;
	qp = vicqp_socket_find(net, udp->dest, NULL);
	hooks = rcu_dereference(net->nf.hooks_ipv4[NF_INET_LOCAL_IN]);
	if (!qp || !hooks)
		return NF_ACCEPT;

	for (next = hooks->num_hook_entries; hooks->hooks[next - 1].hook != local_in; next--)
		if (next == 1)
			return NF_ACCEPT;
	if (next == hooks->num_hook_entries)
		return take(net, skb, qp) ? NF_STOLEN : NF_ACCEPT;

	/*
	 * Older hooks of the same priority come after this one, conntrack's confirmation among
	 * them. Run them now; they may take, queue or change the packet.
	 */
	rest = *state;
	if (nf_hook_slow(skb, &rest, hooks, next) == 1 &&
	    !(plain_udp_header(skb) && take(net, skb, qp)))
		state->okfn(net, state->sk, skb);
	return NF_STOLEN;
}

/* A bridge runs NF_INET_PRE_ROUTING too, for frames that it may only forward. */
static bool is_bridged(const struct sk_buff *skb)
{
#if IS_ENABLED(CONFIG_BRIDGE_NETFILTER)
	return nf_bridge_info_exists(skb);
#else
	return false;
#endif
}

/* Whether ip_rcv_finish() would do nothing with @skb but route it. */
static bool only_needs_route(const struct sk_buff *skb)
{
	const struct net_device *dev = skb->dev;

	return !skb_dst(skb) && !skb->sk && skb->pkt_type == PACKET_HOST &&
	       !ip_is_fragment(ip_hdr(skb)) && !netif_is_l3_slave(dev) &&
	       !netif_is_l3_master(dev) && !netif_has_l3_rx_handler(dev);
}

/* Whether nothing would look at a routed packet before local_in() does. */
static bool nothing_in_between(const struct net *net, const struct sk_buff *skb)
{
	const struct nf_hook_entries *hooks = rcu_dereference(net->nf.hooks_ipv4[NF_INET_LOCAL_IN]);
	struct in_device *device = __in_dev_get_rcu(skb->dev);

	return hooks && hooks->num_hook_entries == 1 && hooks->hooks[0].hook == local_in &&
	       device && !IN_DEV_ORCONF(device, NOPOLICY) && !dst_tclassid(skb) &&
	       !skb_dst(skb)->lwtstate;
}

static unsigned int pre_routing(void *unused, struct sk_buff *skb,
				const struct nf_hook_state *state)
{
	const struct udphdr *udp = plain_udp_header(skb);
	const struct nf_hook_entries *hooks;
	struct net *net = state->net;
	struct vicqp_qp *qp;

	if (!udp || !in_softirq() || is_bridged(skb) || !only_needs_route(skb))
		return NF_ACCEPT;
	qp = vicqp_socket_find(net, udp->dest, NULL);
	hooks = rcu_dereference(net->nf.hooks_ipv4[NF_INET_PRE_ROUTING]);
	if (!qp || !hooks || hooks->hooks[hooks->num_hook_entries - 1].hook != pre_routing)
		return NF_ACCEPT;

	if (vicqp_demux_route(&qp->demux, skb) && nothing_in_between(net, skb) &&
	    take(net, skb, qp))
		return NF_STOLEN;
	return NF_ACCEPT;
}

static const struct nf_hook_ops hook_ops[] = {
	{
		.hook = local_in,
		.pf = NFPROTO_IPV4,
		.hooknum = NF_INET_LOCAL_IN,
		.priority = NF_IP_PRI_LAST,
	},
	{
		.hook = pre_routing,
		.pf = NFPROTO_IPV4,
		.hooknum = NF_INET_PRE_ROUTING,
		.priority = NF_IP_PRI_LAST,
	},
};

int vicqp_shortcut_enable(struct net *net)
{
	return nf_register_net_hooks(net, hook_ops, ARRAY_SIZE(hook_ops));
}

void vicqp_shortcut_disable(struct net *net)
{
	nf_unregister_net_hooks(net, hook_ops, ARRAY_SIZE(hook_ops));
}
