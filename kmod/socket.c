// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Ties queue pairs to their sockets. sk_user_data only marks a socket as taken: other subsystems
 * can overwrite it, so packets find their queue pair through a table.
 */
#include <linux/hashtable.h>
#include <linux/module.h>
#include <net/udp.h>

#include "rx.h"
#include "shortcut.h"
#include "socket.h"

static DEFINE_READ_MOSTLY_HASHTABLE(qps, 10);
static DEFINE_MUTEX(qps_lock);

static u32 table_key(const struct net *net, __be16 port)
{
	return net_hash_mix(net) ^ (__force u32)port;
}

/* The queue pair of @sk or, if that is NULL, any on the port. Call under RCU. */
struct vicqp_qp *vicqp_socket_find(const struct net *net, __be16 port, const struct sock *sk)
{
	struct vicqp_qp *qp;

	hash_for_each_possible_rcu(qps, qp, node, table_key(net, port))
		if (qp->port == port && qp->net == net && (!sk || qp->sk == sk))
			return qp;
	return NULL;
}

static bool net_has_qps(const struct net *net)
{
	const struct vicqp_qp *qp;
	unsigned int bucket;

	hash_for_each(qps, bucket, qp, node)
		if (qp->net == net)
			return true;
	return false;
}

/* __skb_recv_udp() would swallow a pending error, and may busy-poll, which a softirq must not. */
static struct sk_buff *dequeue(struct sock *sk)
{
	struct sk_buff_head *queue = &udp_sk(sk)->reader_queue;
	struct sk_buff *skb;

	if (skb_queue_empty_lockless(&sk->sk_receive_queue) && skb_queue_empty_lockless(queue))
		return NULL;
	spin_lock(&queue->lock);
	if (skb_queue_empty(queue)) {
		spin_lock(&sk->sk_receive_queue.lock);
		skb_queue_splice_tail_init(&sk->sk_receive_queue, queue);
		spin_unlock(&sk->sk_receive_queue.lock);
	}
	skb = __skb_dequeue(queue);
	if (skb)
		udp_skb_destructor(sk, skb);
	spin_unlock(&queue->lock);
	return skb;
}

/* This ends, because whoever queues another packet then waits for rx_lock. */
static void drain(struct vicqp_qp *qp)
{
	struct sk_buff *skb;

	spin_lock_bh(&qp->rx_lock);
	while ((skb = dequeue(qp->sk))) {
		/* A reader with MSG_PEEK may still be looking at it. */
		skb = skb_share_check(skb, GFP_ATOMIC);
		if (!skb)
			qp->counters.drop_held_full++;
		else if (udp_lib_checksum_complete(skb))
			vicqp_rx_drop_corrupt(qp, skb);
		else
			vicqp_rx_deliver(qp, skb);
	}
	spin_unlock_bh(&qp->rx_lock);
}

static void data_ready(struct sock *sk)
{
	struct vicqp_qp *qp;

	rcu_read_lock();
	qp = vicqp_socket_find(sock_net(sk), READ_ONCE(inet_sk(sk)->inet_sport), sk);
	if (qp)
		drain(qp);
	rcu_read_unlock();
}

int vicqp_socket_check(const struct sock *sk)
{
	if (!sk || (sk->sk_family != AF_INET && sk->sk_family != AF_INET6) ||
	    sk->sk_type != SOCK_DGRAM || sk->sk_protocol != IPPROTO_UDP)
		return -EPROTOTYPE;
	return 0;
}

static int claim(struct vicqp_qp *qp)
{
	struct sock *sk = qp->sk;
	int err = 0;

	/* Not the socket's lock: its owner can hold that for ever, and qps_lock is everyone's. */
	write_lock_bh(&sk->sk_callback_lock);
	qp->port = READ_ONCE(inet_sk(sk)->inet_sport);
	if (!qp->port) {
		err = -EDESTADDRREQ;
	} else if (sk->sk_user_data || READ_ONCE(udp_sk(sk)->encap_type)) {
		err = -EBUSY;
	} else {
		hash_add_rcu(qps, &qp->node, table_key(qp->net, qp->port));
		sk->sk_user_data = qp;
		qp->socket_data_ready = sk->sk_data_ready;
		WRITE_ONCE(sk->sk_data_ready, data_ready);
	}
	write_unlock_bh(&sk->sk_callback_lock);
	return err;
}

static void unclaim(struct vicqp_qp *qp)
{
	struct sock *sk = qp->sk;

	write_lock_bh(&sk->sk_callback_lock);
	if (sk->sk_user_data == qp)
		sk->sk_user_data = NULL;
	/* Whoever replaced data_ready() may call or restore it at any time. */
	if (sk->sk_data_ready == data_ready)
		WRITE_ONCE(sk->sk_data_ready, qp->socket_data_ready);
	else
		__module_get(THIS_MODULE);
	write_unlock_bh(&sk->sk_callback_lock);
	hash_del_rcu(&qp->node);
}

int vicqp_socket_attach(struct vicqp_qp *qp)
{
	bool first;
	int err;

	qp->net = sock_net(qp->sk);
	mutex_lock(&qps_lock);
	first = !net_has_qps(qp->net);
	err = first ? vicqp_shortcut_enable(qp->net) : 0;
	if (!err) {
		err = claim(qp);
		if (err && first)
			vicqp_shortcut_disable(qp->net);
	}
	mutex_unlock(&qps_lock);
	if (err)
		return err;

	rcu_read_lock();
	drain(qp);
	rcu_read_unlock();
	return 0;
}

/* Packets may still be using @qp until a grace period has passed. */
void vicqp_socket_detach(struct vicqp_qp *qp)
{
	mutex_lock(&qps_lock);
	unclaim(qp);
	if (!net_has_qps(qp->net))
		vicqp_shortcut_disable(qp->net);
	mutex_unlock(&qps_lock);
}
