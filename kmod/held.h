/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef _VICQP_HELD_H
#define _VICQP_HELD_H

#include <net/sock.h>

#include "uapi/vicqp.h"

#define VICQP_MAX_HELD_BYTES SZ_1G

/*
 * Received batches that wait to be copied, numbered from @first up to @next. The receive path adds
 * under the queue pair's rx_lock; ioctls read and release under the file's mutex.
 */
struct vicqp_held {
	struct sock *sk;
	struct sk_buff **slots;
	u32 capacity;
	u32 max_bytes;
	u32 next;
	/* Changed under sk_receive_queue.lock, which also guards a UDP socket's memory account. */
	u32 first;
	u32 bytes;
};

int vicqp_held_init(struct vicqp_held *held, struct sock *sk, u32 max_bytes);
void vicqp_held_free(struct vicqp_held *held);
bool vicqp_held_add(struct vicqp_held *held, struct sk_buff *skb, u32 segment_size, u32 *number);
int vicqp_held_copy(struct vicqp_held *held, const struct vicqp_copy_batch __user *argument);

#endif /* _VICQP_HELD_H */
