// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* libfabric's calls for untagged messages, which travel under a tag of their own. */
#include "fabric/messages.h"
#include "fabric/receive.h"
#include "fabric/send.h"

static struct fi_msg_tagged with_tag(const struct fi_msg *message)
{
	return (struct fi_msg_tagged){
		.msg_iov = message->msg_iov,
		.iov_count = message->iov_count,
		.addr = message->addr,
		.tag = UNTAGGED,
		.context = message->context,
		.data = message->data,
	};
}

static ssize_t untagged_send_message(struct fid_ep *fid, const struct fi_msg *message,
				     uint64_t flags)
{
	const struct fi_msg_tagged send = with_tag(message);

	return send_message(fid, &send, flags);
}

static ssize_t untagged_send_vector(struct fid_ep *fid, const struct iovec *vector,
				    void **descriptors, size_t count, fi_addr_t to, void *context)
{
	return untagged_send_message(fid, &(struct fi_msg){ vector, NULL, count, to, context, 0 },
				     endpoint_of(fid)->tx.default_flags);
}

static ssize_t untagged_send(struct fid_ep *fid, const void *bytes, size_t size, void *descriptor,
			     fi_addr_t to, void *context)
{
	return send_buffer(fid, bytes, size, 0, 0, to, UNTAGGED, context);
}

static ssize_t untagged_send_data(struct fid_ep *fid, const void *bytes, size_t size,
				  void *descriptor, uint64_t data, fi_addr_t to, void *context)
{
	return send_buffer(fid, bytes, size, FI_REMOTE_CQ_DATA, data, to, UNTAGGED, context);
}

static ssize_t untagged_inject(struct fid_ep *fid, const void *bytes, size_t size, fi_addr_t to)
{
	const struct fi_msg_tagged send = { .addr = to, .tag = UNTAGGED };

	return send_inject(fid, &send, bytes, size, 0);
}

static ssize_t untagged_inject_data(struct fid_ep *fid, const void *bytes, size_t size,
				    uint64_t data, fi_addr_t to)
{
	const struct fi_msg_tagged send = { .addr = to, .tag = UNTAGGED, .data = data };

	return send_inject(fid, &send, bytes, size, FI_REMOTE_CQ_DATA);
}

static ssize_t untagged_receive_message(struct fid_ep *fid, const struct fi_msg *message,
					uint64_t flags)
{
	const struct fi_msg_tagged wanted = with_tag(message);

	if (flags & ~(RECEIVE_FLAGS | FI_MORE))
		return -FI_EBADFLAGS;
	return receive_message(fid, &wanted, flags);
}

static ssize_t untagged_receive_vector(struct fid_ep *fid, const struct iovec *vector,
				       void **descriptors, size_t count, fi_addr_t from,
				       void *context)
{
	const struct fi_msg message = { vector, NULL, count, from, context, 0 };

	return untagged_receive_message(fid, &message, endpoint_of(fid)->rx.default_flags);
}

static ssize_t untagged_receive(struct fid_ep *fid, void *bytes, size_t size, void *descriptor,
				fi_addr_t from, void *context)
{
	return untagged_receive_vector(fid, &(struct iovec){ bytes, size }, NULL, 1, from, context);
}

struct fi_ops_msg untagged_ops = {
	.size = sizeof(struct fi_ops_msg),
	.recv = untagged_receive,
	.recvv = untagged_receive_vector,
	.recvmsg = untagged_receive_message,
	.send = untagged_send,
	.sendv = untagged_send_vector,
	.sendmsg = untagged_send_message,
	.inject = untagged_inject,
	.senddata = untagged_send_data,
	.injectdata = untagged_inject_data,
};
