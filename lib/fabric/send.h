/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Sends, tagged or not. A struct fi_msg_tagged describes both, with the tag as it travels. What MPI
 * calls for each message is inlined, which leaves it no flags to test.
 */
#ifndef VICQP_FABRIC_SEND_H
#define VICQP_FABRIC_SEND_H

#include <rdma/fi_tagged.h>

#include "fabric/provider.h"
#include "fabric/settle.h"

/* Any send but an inject. */
ssize_t send_message(struct fid_ep *fid, const struct fi_msg_tagged *send, uint64_t flags);
/* The same for one buffer, with the endpoint's flags and @flags. */
NOINLINE ssize_t send_buffer(struct fid_ep *fid, const void *bytes, size_t size, uint64_t flags,
			     uint64_t data, fi_addr_t to, uint64_t tag, void *context);
COLD void send_count_inject(struct endpoint *endpoint);

/* Its peer is ANY_PEER if the address is unknown. */
static ALWAYS_INLINE struct envelope send_envelope(const struct endpoint *endpoint,
						   const struct fi_msg_tagged *send, size_t size,
						   uint64_t flags)
{
	return (struct envelope){
		.tag = send->tag,
		.data = send->data,
		.size = size,
		.peer = peer_map_find(&endpoint->map, send->addr),
		.flags = flags & FI_REMOTE_CQ_DATA ? REQUEST_HAS_DATA : 0,
	};
}

static ALWAYS_INLINE int send_inject_locked(struct endpoint *endpoint,
					    const struct envelope *envelope, const void *bytes)
{
	int error;

	if (unlikely(envelope->peer == ANY_PEER))
		return -FI_EINVAL;
	if (unlikely(envelope->size > INJECT_LIMIT))
		return -FI_EMSGSIZE;
	error = port_inject(endpoint->port, envelope, bytes);
	if (unlikely(endpoint->counters[COUNT_SEND]) && !error)
		send_count_inject(endpoint);
	return error;
}

static ALWAYS_INLINE ssize_t send_inject(struct fid_ep *fid, const struct fi_msg_tagged *send,
					 const void *bytes, size_t size, uint64_t flags)
{
	struct endpoint *endpoint = endpoint_of(fid);
	struct envelope envelope;
	int error;

	port_enter(endpoint->port);
	envelope = send_envelope(endpoint, send, size, flags);
	error = send_inject_locked(endpoint, &envelope, bytes);
	port_leave(endpoint->port);
	return error;
}

#endif
