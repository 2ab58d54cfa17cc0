/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Receives, tagged or not. A struct fi_msg_tagged describes both, with the tag as it travels. */
#ifndef VICQP_FABRIC_RECEIVE_H
#define VICQP_FABRIC_RECEIVE_H

#include <rdma/fi_tagged.h>

#include "fabric/endpoint.h"

/* Any receive, peek or discard. The caller has checked @flags. */
ssize_t receive_message(struct fid_ep *fid, const struct fi_msg_tagged *wanted, uint64_t flags);

/* The rest are called under the port's lock. This one returns whether it found the receive. */
bool receive_cancel(struct endpoint *endpoint, void *context);
/* Cancels every receive, and discards the messages that wait or are claimed. */
void receive_give_up(struct endpoint *endpoint);
/* Leaves the claimed messages to the port, which is closing. */
void receive_forget_claims(struct endpoint *endpoint);

static ALWAYS_INLINE int receive_find_sender(const struct endpoint *endpoint, fi_addr_t from,
					     uint32_t *peer)
{
	if (from == FI_ADDR_UNSPEC || !(endpoint->caps & FI_DIRECTED_RECV)) {
		*peer = ANY_PEER;
		return 0;
	}
	*peer = peer_map_find(&endpoint->map, from);
	return unlikely(*peer == ANY_PEER) ? -FI_EINVAL : 0;
}

#endif
