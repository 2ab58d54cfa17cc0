// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <linux/file.h>
#include <linux/netdevice.h>
#include <linux/time_namespace.h>

#include "peer.h"
#include "qp.h"
#include "socket.h"

/* A record of up to half the ring fits an empty ring wherever its tail stands. */
static bool valid_request(const struct vicqp_qp_create *request)
{
	return !request->flags && !request->layout.reserved &&
	       request->copy_break <= request->receive_bytes / 2 &&
	       request->header_size <= VICQP_MAX_HEADER_SIZE;
}

struct vicqp_qp *vicqp_qp_create(struct vicqp_qp_create *request, wait_queue_head_t *wait)
{
	struct timespec64 offset = {};
	struct vicqp_qp *qp;
	int err;

	if (!valid_request(request))
		return ERR_PTR(-EINVAL);
	qp = kzalloc(sizeof(*qp), GFP_KERNEL_ACCOUNT);
	if (!qp)
		return ERR_PTR(-ENOMEM);
	spin_lock_init(&qp->rx_lock);
	vicqp_demux_init(&qp->demux);
	xa_init_flags(&qp->peers, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	timens_add_monotonic(&offset);
	qp->clock_offset = offset.tv_sec * NSEC_PER_SEC + offset.tv_nsec;
	qp->wait = wait;
	qp->copy_break = request->copy_break;
	qp->header_size = request->header_size;

	qp->socket = sockfd_lookup(request->socket, &err);
	if (!qp->socket)
		goto free_qp;
	qp->sk = qp->socket->sk;
	err = vicqp_socket_check(qp->sk);
	if (err)
		goto put_socket;
	err = vicqp_held_init(&qp->held, qp->sk, request->held_bytes);
	if (err)
		goto put_socket;
	err = vicqp_rings_init(&qp->rings, request);
	if (err)
		goto free_held;
	err = vicqp_endpoints_init(&qp->endpoints);
	if (err)
		goto free_rings;
	err = vicqp_socket_attach(qp);
	if (err)
		goto free_endpoints;
	return qp;

free_endpoints:
	vicqp_endpoints_free(&qp->endpoints);
free_rings:
	vicqp_rings_free(&qp->rings);
free_held:
	vicqp_held_free(&qp->held);
put_socket:
	sockfd_put(qp->socket);
free_qp:
	kfree(qp);
	return ERR_PTR(err);
}

/* The file must no longer point to @qp: the one grace period covers its readers too. */
void vicqp_qp_destroy(struct vicqp_qp *qp)
{
	vicqp_socket_detach(qp);
	synchronize_net();

	consume_skb(qp->spare);
	vicqp_demux_free(&qp->demux);
	vicqp_pool_free(&qp->pool);
	vicqp_peers_free(qp);
	vicqp_endpoints_free(&qp->endpoints);
	vicqp_rings_free(&qp->rings);
	vicqp_held_free(&qp->held);
	sockfd_put(qp->socket);
	kfree(qp);
}

void vicqp_qp_read_counters(struct vicqp_qp *qp, struct vicqp_counters *counters)
{
	spin_lock_bh(&qp->rx_lock);
	*counters = qp->counters;
	spin_unlock_bh(&qp->rx_lock);
	counters->busy_polls = atomic64_read(&qp->busy_polls);
}
