/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef _VICQP_QP_H
#define _VICQP_QP_H

#include <linux/wait.h>

#include "demux.h"
#include "endpoint.h"
#include "held.h"
#include "pool.h"
#include "ring.h"

#define VICQP_MAX_HEADER_SIZE 256

/*
 * Packets find a queue pair under RCU, and everything else through its file. Locks nest in this
 * order: the file's mutex, rx_lock, the socket's reader_queue, its sk_receive_queue.
 */
struct vicqp_qp {
	struct hlist_node node;
	struct net *net;
	struct sock *sk;
	struct socket *socket; /* its file is held */
	void (*socket_data_ready)(struct sock *sk);
	wait_queue_head_t *wait;
	__be16 port;
	u16 copy_break;
	u16 header_size;
	struct vicqp_endpoints endpoints;
	struct vicqp_rings rings;

	spinlock_t rx_lock; /* orders completions; guards the rx_ and drop_ counters */
	unsigned int napi_id;
	u64 clock_offset; /* of the creator's time namespace */
	struct vicqp_held held;
	struct vicqp_counters counters;
	atomic64_t busy_polls;
	struct vicqp_demux demux;

	/* Under the file's mutex, as are the tx_ counters. */
	u32 send_head ____cacheline_aligned_in_smp;
	u32 spare_size;
	struct sk_buff *spare; /* for the next small packet */
	struct vicqp_pool pool;
	struct xarray peers;
};

struct vicqp_qp *vicqp_qp_create(struct vicqp_qp_create *request, wait_queue_head_t *wait);
void vicqp_qp_destroy(struct vicqp_qp *qp);
void vicqp_qp_read_counters(struct vicqp_qp *qp, struct vicqp_counters *counters);

#endif /* _VICQP_QP_H */
