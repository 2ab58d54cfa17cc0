/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef _VICQP_WAIT_H
#define _VICQP_WAIT_H

#include <linux/poll.h>
#include <net/busy_poll.h>

#include "qp.h"

#define VICQP_MAX_BUSY_POLL_US 10000UL

/* These take the file's pointer, not its mutex, so that other threads can go on sending. */
__poll_t vicqp_wait_poll(struct vicqp_qp __rcu *const *pointer);
int vicqp_wait_busy_poll(struct vicqp_qp __rcu *const *pointer, unsigned long microseconds);

static inline void vicqp_wait_wake(struct vicqp_qp *qp)
{
	/* Its barrier pairs with the one in vicqp_wait_poll(). */
	if (wq_has_sleeper(qp->wait))
		wake_up_interruptible_poll(qp->wait, EPOLLIN | EPOLLRDNORM);
}

/* Remembers the NAPI queue that packets last came through. Call under rx_lock. */
static inline void vicqp_wait_note_queue(struct vicqp_qp *qp, const struct sk_buff *skb)
{
#ifdef CONFIG_NET_RX_BUSY_POLL
	if (skb->napi_id >= MIN_NAPI_ID && unlikely(skb->napi_id != qp->napi_id)) {
		WRITE_ONCE(qp->napi_id, skb->napi_id);
		WRITE_ONCE(qp->rings.indices->flags, VICQP_RING_CAN_BUSY_POLL);
	}
#endif
}

#endif /* _VICQP_WAIT_H */
