// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/rma.h"

#include "fabric/provider.h"
#include "fabric/settle.h"

static int stage(struct endpoint *endpoint, struct operation *operation, const struct rma *rma)
{
	struct request *request = &operation->request;
	void *comparands = NULL;
	int error;

	if (rma->remote.kind == REMOTE_GET)
		return settle_stage(endpoint, operation, rma->destination, STAGE_DESTINATION,
				    &request->buffer);
	error = settle_stage(endpoint, operation, rma->source, STAGE_SOURCE, &request->buffer);
	if (error || rma->remote.kind == REMOTE_PUT)
		return error;
	error = settle_stage(endpoint, operation, rma->comparands, STAGE_SOURCE, &comparands);
	request->remote.comparands = comparands;
	return error ? error :
		       settle_stage(endpoint, operation, rma->destination, STAGE_DESTINATION,
				    &request->remote.result);
}

static int post(struct endpoint *endpoint, const struct rma *rma, uint64_t flags)
{
	uint32_t peer = peer_map_find(&endpoint->map, rma->target);
	struct operation *operation;
	int error;

	if (peer == ANY_PEER)
		return -FI_EINVAL;
	operation = operation_start(endpoint, &endpoint->tx, rma->context,
				    rma->kind | (flags & FI_COMPLETION));
	if (!operation)
		return -FI_ENOMEM;
	settle_later(endpoint, operation);
	operation->request.remote = rma->remote;
	operation->request.envelope = (struct envelope){
		.data = rma->data,
		.size = rma->size,
		.peer = peer,
		.flags = flags & FI_REMOTE_CQ_DATA ? REQUEST_HAS_DATA : 0,
	};
	error = stage(endpoint, operation, rma);
	if (!error && (flags & FI_INJECT))
		error = port_remote_try(endpoint->port, &operation->request);
	else if (!error)
		port_remote(endpoint->port, &operation->request);
	return error ? settle_abandon(endpoint, operation, error) : 0;
}

ssize_t rma_post(struct fid_ep *fid, const struct rma *rma, uint64_t flags)
{
	struct endpoint *endpoint = endpoint_of(fid);
	int error;

	if (flags & ~SEND_CALL_FLAGS)
		return -FI_EBADFLAGS;
	if (rma->remote.kind == REMOTE_GET) {
		if (flags & FI_REMOTE_CQ_DATA)
			return -FI_EBADFLAGS;
		/* It may be the endpoint's default, but a get has no source to give back. */
		flags &= ~FI_INJECT;
	}
	if ((flags & FI_INJECT) && rma->size > INJECT_LIMIT)
		return -FI_EMSGSIZE;
	port_enter(endpoint->port);
	error = post(endpoint, rma, flags);
	port_leave(endpoint->port);
	return error;
}

static ssize_t transfer(struct fid_ep *fid, enum remote_kind kind, const struct fi_msg_rma *message,
			uint64_t flags)
{
	const struct vector local = { message->msg_iov, message->iov_count };
	struct rma rma = {
		.kind = FI_RMA | (kind == REMOTE_GET ? FI_READ : FI_WRITE),
		.target = message->addr,
		.data = message->data,
		.context = message->context,
	};
	int error = vector_size(local, &rma.size);

	if (error)
		return error;
	if (message->rma_iov_count != 1 || message->rma_iov->len < rma.size)
		return -FI_EINVAL;
	rma.remote = (struct remote){ .key = message->rma_iov->key,
				      .offset = message->rma_iov->addr,
				      .kind = (uint8_t)kind };
	*(kind == REMOTE_GET ? &rma.destination : &rma.source) = local;
	return rma_post(fid, &rma, flags);
}

/* For the calls that name the target's memory by its start. */
static ssize_t transfer_at(struct fid_ep *fid, enum remote_kind kind, struct fi_msg_rma message,
			   uint64_t offset, uint64_t key, uint64_t flags)
{
	const struct fi_rma_iov remote = { offset, SIZE_MAX, key };

	message.rma_iov = &remote;
	message.rma_iov_count = 1;
	return transfer(fid, kind, &message, flags);
}

static ssize_t rma_read_message(struct fid_ep *fid, const struct fi_msg_rma *message,
				uint64_t flags)
{
	return transfer(fid, REMOTE_GET, message, flags | endpoint_of(fid)->tx.forced_flags);
}

static ssize_t rma_write_message(struct fid_ep *fid, const struct fi_msg_rma *message,
				 uint64_t flags)
{
	return transfer(fid, REMOTE_PUT, message, flags | endpoint_of(fid)->tx.forced_flags);
}

static ssize_t transfer_vector(struct fid_ep *fid, enum remote_kind kind, struct vector local,
			       fi_addr_t target, uint64_t offset, uint64_t key, void *context)
{
	const struct fi_msg_rma message = { .msg_iov = local.pieces,
					    .iov_count = local.count,
					    .addr = target,
					    .context = context };

	return transfer_at(fid, kind, message, offset, key, endpoint_of(fid)->tx.default_flags);
}

static ssize_t rma_read_vector(struct fid_ep *fid, const struct iovec *vector, void **descriptors,
			       size_t count, fi_addr_t from, uint64_t offset, uint64_t key,
			       void *context)
{
	return transfer_vector(fid, REMOTE_GET, (struct vector){ vector, count }, from, offset, key,
			       context);
}

static ssize_t rma_write_vector(struct fid_ep *fid, const struct iovec *vector, void **descriptors,
				size_t count, fi_addr_t to, uint64_t offset, uint64_t key,
				void *context)
{
	return transfer_vector(fid, REMOTE_PUT, (struct vector){ vector, count }, to, offset, key,
			       context);
}

static ssize_t rma_read(struct fid_ep *fid, void *bytes, size_t size, void *descriptor,
			fi_addr_t from, uint64_t offset, uint64_t key, void *context)
{
	return rma_read_vector(fid, &(struct iovec){ bytes, size }, NULL, 1, from, offset, key,
			       context);
}

static ssize_t rma_write(struct fid_ep *fid, const void *bytes, size_t size, void *descriptor,
			 fi_addr_t to, uint64_t offset, uint64_t key, void *context)
{
	return rma_write_vector(fid, &(struct iovec){ (void *)bytes, size }, NULL, 1, to, offset,
				key, context);
}

static ssize_t write_by_flags(struct fid_ep *fid, const void *bytes, size_t size, uint64_t data,
			      fi_addr_t to, uint64_t offset, uint64_t key, void *context,
			      uint64_t flags)
{
	const struct fi_msg_rma message = {
		.msg_iov = &(struct iovec){ (void *)bytes, size },
		.iov_count = 1,
		.addr = to,
		.context = context,
		.data = data,
	};

	return transfer_at(fid, REMOTE_PUT, message, offset, key, flags);
}

static ssize_t rma_write_data(struct fid_ep *fid, const void *bytes, size_t size, void *descriptor,
			      uint64_t data, fi_addr_t to, uint64_t offset, uint64_t key,
			      void *context)
{
	return write_by_flags(fid, bytes, size, data, to, offset, key, context,
			      endpoint_of(fid)->tx.default_flags | FI_REMOTE_CQ_DATA);
}

static ssize_t rma_inject(struct fid_ep *fid, const void *bytes, size_t size, fi_addr_t to,
			  uint64_t offset, uint64_t key)
{
	return write_by_flags(fid, bytes, size, 0, to, offset, key, NULL, FI_INJECT);
}

static ssize_t rma_inject_data(struct fid_ep *fid, const void *bytes, size_t size, uint64_t data,
			       fi_addr_t to, uint64_t offset, uint64_t key)
{
	return write_by_flags(fid, bytes, size, data, to, offset, key, NULL,
			      FI_INJECT | FI_REMOTE_CQ_DATA);
}

struct fi_ops_rma rma_ops = {
	.size = sizeof(struct fi_ops_rma),
	.read = rma_read,
	.readv = rma_read_vector,
	.readmsg = rma_read_message,
	.write = rma_write,
	.writev = rma_write_vector,
	.writemsg = rma_write_message,
	.inject = rma_inject,
	.writedata = rma_write_data,
	.injectdata = rma_inject_data,
};
