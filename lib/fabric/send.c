// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/send.h"

#define RECEIPT_FLAGS (FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE)

void send_count_inject(struct endpoint *endpoint)
{
	counter_note(endpoint->counters[COUNT_SEND], 0);
	settle_announce(endpoint);
}

static int post_send(struct endpoint *endpoint, const struct fi_msg_tagged *send,
		     const struct envelope *envelope, uint64_t flags)
{
	struct operation *operation =
		operation_start(endpoint, &endpoint->tx, send->context,
				FI_SEND | tag_kind(send->tag) | (flags & FI_COMPLETION));
	int error;

	if (!operation)
		return -FI_ENOMEM;
	error = settle_stage(endpoint, operation, (struct vector){ send->msg_iov, send->iov_count },
			     flags & FI_INJECT ? STAGE_SOURCE_NOW : STAGE_SOURCE,
			     &operation->request.buffer);
	if (error)
		return settle_abandon(endpoint, operation, error);

	operation->request.envelope = *envelope;
	if (flags & FI_MATCH_COMPLETE) {
		operation->request.envelope.flags |= REQUEST_SYNC;
	} else if (flags & RECEIPT_FLAGS) {
		operation->wants_receipt = true;
		settle_later(endpoint, operation);
	}
	port_send(endpoint->port, &operation->request);
	return 0;
}

static int send_by_flags(struct endpoint *endpoint, const struct fi_msg_tagged *send, uint64_t size,
			 uint64_t flags)
{
	struct envelope envelope = send_envelope(endpoint, send, size, flags);

	if (envelope.peer == ANY_PEER)
		return -FI_EINVAL;
	/*
	 * Open MPI acknowledges a synchronous send like this, while it walks its completions. It
	 * survives neither -FI_EAGAIN there nor an error entry, which would have no context.
	 */
	if (!(flags & (FI_COMPLETION | FI_MATCH_COMPLETE | RECEIPT_FLAGS)) &&
	    size <= INJECT_LIMIT && send->iov_count <= 1) {
		int error = send_inject_locked(endpoint, &envelope,
					       size ? send->msg_iov->iov_base : NULL);

		if (error != -FI_EAGAIN)
			return error;
	}
	return post_send(endpoint, send, &envelope, flags);
}

ssize_t send_message(struct fid_ep *fid, const struct fi_msg_tagged *send, uint64_t flags)
{
	struct endpoint *endpoint = endpoint_of(fid);
	uint64_t size;
	int error = vector_size((struct vector){ send->msg_iov, send->iov_count }, &size);

	if (error)
		return error;
	if (flags & ~SEND_CALL_FLAGS)
		return -FI_EBADFLAGS;
	if ((flags & FI_INJECT) && size > INJECT_LIMIT)
		return -FI_EMSGSIZE;
	port_enter(endpoint->port);
	error = send_by_flags(endpoint, send, size, flags | endpoint->tx.forced_flags);
	port_leave(endpoint->port);
	return error;
}

ssize_t send_buffer(struct fid_ep *fid, const void *bytes, size_t size, uint64_t flags,
		    uint64_t data, fi_addr_t to, uint64_t tag, void *context)
{
	const struct fi_msg_tagged send = {
		.msg_iov = &(struct iovec){ (void *)bytes, size },
		.iov_count = 1,
		.addr = to,
		.tag = tag,
		.context = context,
		.data = data,
	};

	return send_message(fid, &send, endpoint_of(fid)->tx.default_flags | flags);
}
