// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* libfabric's calls for tagged messages, with short cuts for those that MPI makes per message. */
#include "fabric/messages.h"
#include "fabric/receive.h"
#include "fabric/send.h"

static struct fi_msg_tagged as_it_travels(const struct fi_msg_tagged *message)
{
	struct fi_msg_tagged result = *message;

	result.tag &= TAG_BITS;
	result.ignore &= TAG_BITS;
	return result;
}

static ssize_t tagged_send_message(struct fid_ep *fid, const struct fi_msg_tagged *message,
				   uint64_t flags)
{
	const struct fi_msg_tagged send = as_it_travels(message);

	return send_message(fid, &send, flags);
}

static ssize_t tagged_send_vector(struct fid_ep *fid, const struct iovec *vector,
				  void **descriptors, size_t count, fi_addr_t to, uint64_t tag,
				  void *context)
{
	const struct fi_msg_tagged send = {
		.msg_iov = vector, .iov_count = count, .addr = to, .tag = tag, .context = context
	};

	return tagged_send_message(fid, &send, endpoint_of(fid)->tx.default_flags);
}

static ssize_t tagged_send(struct fid_ep *fid, const void *bytes, size_t size, void *descriptor,
			   fi_addr_t to, uint64_t tag, void *context)
{
	return send_buffer(fid, bytes, size, 0, 0, to, tag & TAG_BITS, context);
}

static ALWAYS_INLINE int post_plain_send(struct endpoint *endpoint,
					 const struct fi_msg_tagged *send, const void *bytes,
					 size_t size)
{
	struct envelope envelope = send_envelope(endpoint, send, size, FI_REMOTE_CQ_DATA);
	struct operation *operation;

	if (unlikely(envelope.peer == ANY_PEER))
		return -FI_EINVAL;
	operation = operation_start(endpoint, &endpoint->tx, send->context,
				    FI_SEND | FI_TAGGED | FI_COMPLETION);
	if (unlikely(!operation))
		return -FI_ENOMEM;
	operation->request.envelope = envelope;
	operation->request.buffer = (void *)bytes;
	port_send(endpoint->port, &operation->request);
	return 0;
}

static FLATTEN ssize_t tagged_send_data(struct fid_ep *fid, const void *bytes, size_t size,
					void *descriptor, uint64_t data, fi_addr_t to, uint64_t tag,
					void *context)
{
	const struct fi_msg_tagged send = {
		.addr = to, .tag = tag & TAG_BITS, .context = context, .data = data
	};
	struct endpoint *endpoint = endpoint_of(fid);
	int error;

	if (unlikely(endpoint->tx.default_flags != FI_COMPLETION))
		return send_buffer(fid, bytes, size, FI_REMOTE_CQ_DATA, data, to, send.tag,
				   context);
	port_enter(endpoint->port);
	error = post_plain_send(endpoint, &send, bytes, size);
	port_leave(endpoint->port);
	return error;
}

static ssize_t tagged_inject(struct fid_ep *fid, const void *bytes, size_t size, fi_addr_t to,
			     uint64_t tag)
{
	const struct fi_msg_tagged send = { .addr = to, .tag = tag & TAG_BITS };

	return send_inject(fid, &send, bytes, size, 0);
}

static FLATTEN ssize_t tagged_inject_data(struct fid_ep *fid, const void *bytes, size_t size,
					  uint64_t data, fi_addr_t to, uint64_t tag)
{
	const struct fi_msg_tagged send = { .addr = to, .tag = tag & TAG_BITS, .data = data };

	return send_inject(fid, &send, bytes, size, FI_REMOTE_CQ_DATA);
}

static ssize_t tagged_receive_message(struct fid_ep *fid, const struct fi_msg_tagged *message,
				      uint64_t flags)
{
	const struct fi_msg_tagged wanted = as_it_travels(message);

	if (flags & ~(FI_COMPLETION | FI_PEEK | FI_CLAIM | FI_DISCARD | FI_MORE))
		return -FI_EBADFLAGS;
	return receive_message(fid, &wanted, flags);
}

static ssize_t tagged_receive_vector(struct fid_ep *fid, const struct iovec *vector,
				     void **descriptors, size_t count, fi_addr_t from, uint64_t tag,
				     uint64_t ignore, void *context)
{
	const struct fi_msg_tagged wanted = {
		.msg_iov = vector,
		.iov_count = count,
		.addr = from,
		.tag = tag,
		.ignore = ignore,
		.context = context,
	};

	return tagged_receive_message(fid, &wanted,
				      endpoint_of(fid)->rx.default_flags & FI_COMPLETION);
}

static ALWAYS_INLINE int post_plain_receive(struct endpoint *endpoint,
					    const struct fi_msg_tagged *wanted, void *bytes,
					    size_t size)
{
	struct operation *operation;
	uint32_t peer;

	if (receive_find_sender(endpoint, wanted->addr, &peer))
		return -FI_EINVAL;
	operation =
		operation_start(endpoint, &endpoint->rx, wanted->context,
				FI_RECV | FI_TAGGED | (endpoint->rx.default_flags & FI_COMPLETION));
	if (unlikely(!operation))
		return -FI_ENOMEM;
	operation->request.buffer = bytes;
	operation->request.capacity = size;
	operation->request.envelope.tag = wanted->tag & TAG_BITS;
	operation->request.envelope.peer = peer;
	operation->request.ignore = wanted->ignore & TAG_BITS;
	port_receive(endpoint->port, &operation->request);
	return 0;
}

static FLATTEN ssize_t tagged_receive(struct fid_ep *fid, void *bytes, size_t size,
				      void *descriptor, fi_addr_t from, uint64_t tag,
				      uint64_t ignore, void *context)
{
	const struct fi_msg_tagged wanted = {
		.addr = from, .tag = tag, .ignore = ignore, .context = context
	};
	struct endpoint *endpoint = endpoint_of(fid);
	int error;

	port_enter(endpoint->port);
	error = post_plain_receive(endpoint, &wanted, bytes, size);
	port_leave(endpoint->port);
	return error;
}

struct fi_ops_tagged tagged_ops = {
	.size = sizeof(struct fi_ops_tagged),
	.recv = tagged_receive,
	.recvv = tagged_receive_vector,
	.recvmsg = tagged_receive_message,
	.send = tagged_send,
	.sendv = tagged_send_vector,
	.sendmsg = tagged_send_message,
	.inject = tagged_inject,
	.senddata = tagged_send_data,
	.injectdata = tagged_inject_data,
};
