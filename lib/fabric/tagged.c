// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Tagged sends and receives. Each call takes the port's lock once, and the helpers run under it.
 * They are inlined into the calls that MPI makes per message, which leaves those no flags to test.
 */
#include "fabric/tagged.h"

#include "fabric/endpoint.h"
#include "fabric/provider.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

struct buffer {
	void *bytes;
	size_t size;
};

static ALWAYS_INLINE struct endpoint *endpoint_of(struct fid_ep *fid)
{
	return container_of(fid, struct endpoint, fid);
}

static int buffer_from_vector(const struct iovec *vector, size_t count, struct buffer *buffer)
{
	if (count > 1)
		return -FI_EINVAL;
	*buffer =
		count ? (struct buffer){ vector->iov_base, vector->iov_len } : (struct buffer){ 0 };
	return 0;
}

static ALWAYS_INLINE struct operation *operation_start(struct endpoint *endpoint, void *context,
						       uint64_t kind, uint64_t flags)
{
	struct operation *operation = operation_get(&endpoint->pool);
	const struct direction *direction = kind == FI_SEND ? &endpoint->tx : &endpoint->rx;

	if (unlikely(!operation))
		return NULL;
	operation->context = context;
	operation->flags = FI_TAGGED | kind | (flags & FI_COMPLETION);
	operation->request.done_queue = direction->done_queue;
	return operation;
}

/* Completes an operation that the port never saw. */
static void operation_finish(struct operation *operation, int error)
{
	operation->request.error = error;
	operation->request.done = true;
	list_append(operation->request.done_queue, &operation->request.node);
}

/* A send's envelope, whose peer is ANY_PEER if the address is unknown. */
static ALWAYS_INLINE struct envelope envelope_of(const struct endpoint *endpoint,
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

static ALWAYS_INLINE int inject(struct endpoint *endpoint, const struct fi_msg_tagged *send,
				struct buffer buffer, uint64_t flags)
{
	struct envelope envelope = envelope_of(endpoint, send, buffer.size, flags);

	if (unlikely(envelope.peer == ANY_PEER))
		return -FI_EINVAL;
	if (unlikely(buffer.size > INJECT_SIZE))
		return -FI_EMSGSIZE;
	return port_inject(endpoint->port, &envelope, buffer.bytes);
}

static ALWAYS_INLINE int post_send(struct endpoint *endpoint, const struct fi_msg_tagged *send,
				   struct buffer buffer, uint64_t flags)
{
	struct envelope envelope = envelope_of(endpoint, send, buffer.size, flags);
	struct operation *operation;

	if (unlikely(envelope.peer == ANY_PEER))
		return -FI_EINVAL;
	operation = operation_start(endpoint, send->context, FI_SEND, flags);
	if (unlikely(!operation))
		return -FI_ENOMEM;
	if (flags & FI_MATCH_COMPLETE)
		envelope.flags |= REQUEST_SYNC;
	operation->request.envelope = envelope;
	operation->request.buffer = buffer.bytes;
	port_send(endpoint->port, &operation->request);
	return 0;
}

static int inject_with_completion(struct endpoint *endpoint, const struct fi_msg_tagged *send,
				  struct buffer buffer, uint64_t flags)
{
	struct operation *operation = operation_start(endpoint, send->context, FI_SEND, flags);
	int error;

	if (!operation)
		return -FI_ENOMEM;
	error = inject(endpoint, send, buffer, flags);
	if (error)
		operation_put(&endpoint->pool, operation);
	else
		operation_finish(operation, 0);
	return error;
}

static int send_by_flags(struct endpoint *endpoint, const struct fi_msg_tagged *send,
			 struct buffer buffer, uint64_t flags)
{
	if ((flags & FI_INJECT) && (flags & FI_MATCH_COMPLETE))
		return -FI_EBADFLAGS;
	if (flags & FI_INJECT)
		return inject_with_completion(endpoint, send, buffer, flags);
	/*
	 * Open MPI acknowledges a synchronous send like this, while it walks its completions. It
	 * survives neither -FI_EAGAIN there nor an error entry, which would have no context.
	 */
	if (!(flags & (FI_COMPLETION | FI_MATCH_COMPLETE)) && buffer.size <= INJECT_SIZE) {
		int error = inject(endpoint, send, buffer, flags);

		if (error != -FI_EAGAIN)
			return error;
	}
	return post_send(endpoint, send, buffer, flags);
}

static ssize_t tagged_send_message(struct fid_ep *fid, const struct fi_msg_tagged *send,
				   uint64_t flags)
{
	struct endpoint *endpoint = endpoint_of(fid);
	struct buffer buffer;
	int error = buffer_from_vector(send->msg_iov, send->iov_count, &buffer);

	if (error)
		return error;
	if (flags & ~(SEND_FLAGS | FI_REMOTE_CQ_DATA | FI_MORE))
		return -FI_EBADFLAGS;
	port_enter(endpoint->port);
	error = send_by_flags(endpoint, send, buffer, flags | endpoint->tx.forced_flags);
	port_leave(endpoint->port);
	return error;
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
	return tagged_send_vector(fid, &(struct iovec){ (void *)bytes, size }, NULL, 1, to, tag,
				  context);
}

static NOINLINE ssize_t send_data_by_flags(struct fid_ep *fid, const void *bytes, size_t size,
					   void *descriptor, uint64_t data, fi_addr_t to,
					   uint64_t tag, void *context)
{
	const struct fi_msg_tagged send = {
		.msg_iov = &(struct iovec){ (void *)bytes, size },
		.iov_count = 1,
		.addr = to,
		.tag = tag,
		.context = context,
		.data = data,
	};

	return tagged_send_message(fid, &send,
				   endpoint_of(fid)->tx.default_flags | FI_REMOTE_CQ_DATA);
}

static ssize_t tagged_send_data(struct fid_ep *fid, const void *bytes, size_t size,
				void *descriptor, uint64_t data, fi_addr_t to, uint64_t tag,
				void *context)
{
	const struct fi_msg_tagged send = {
		.addr = to, .tag = tag, .context = context, .data = data
	};
	struct endpoint *endpoint = endpoint_of(fid);
	int error;

	if (unlikely(endpoint->tx.default_flags != FI_COMPLETION))
		return send_data_by_flags(fid, bytes, size, descriptor, data, to, tag, context);
	port_enter(endpoint->port);
	error = post_send(endpoint, &send, (struct buffer){ (void *)bytes, size },
			  FI_COMPLETION | FI_REMOTE_CQ_DATA);
	port_leave(endpoint->port);
	return error;
}

static ALWAYS_INLINE ssize_t enter_and_inject(struct fid_ep *fid, const struct fi_msg_tagged *send,
					      const void *bytes, size_t size, uint64_t flags)
{
	struct endpoint *endpoint = endpoint_of(fid);
	int error;

	port_enter(endpoint->port);
	error = inject(endpoint, send, (struct buffer){ (void *)bytes, size }, flags);
	port_leave(endpoint->port);
	return error;
}

static ssize_t tagged_inject(struct fid_ep *fid, const void *bytes, size_t size, fi_addr_t to,
			     uint64_t tag)
{
	return enter_and_inject(fid, &(struct fi_msg_tagged){ .addr = to, .tag = tag }, bytes, size,
				0);
}

static ssize_t tagged_inject_data(struct fid_ep *fid, const void *bytes, size_t size, uint64_t data,
				  fi_addr_t to, uint64_t tag)
{
	const struct fi_msg_tagged send = { .addr = to, .tag = tag, .data = data };

	return enter_and_inject(fid, &send, bytes, size, FI_REMOTE_CQ_DATA);
}

static ALWAYS_INLINE int find_sender(const struct endpoint *endpoint, fi_addr_t from,
				     uint32_t *peer)
{
	if (from == FI_ADDR_UNSPEC || !endpoint->directed) {
		*peer = ANY_PEER;
		return 0;
	}
	*peer = peer_map_find(&endpoint->map, from);
	return unlikely(*peer == ANY_PEER) ? -FI_EINVAL : 0;
}

static ALWAYS_INLINE struct request *receive_start(struct endpoint *endpoint, void *context,
						   struct buffer buffer, uint64_t flags)
{
	struct operation *operation = operation_start(endpoint, context, FI_RECV, flags);

	if (unlikely(!operation))
		return NULL;
	operation->request.buffer = buffer.bytes;
	operation->request.capacity = buffer.size;
	return &operation->request;
}

static ALWAYS_INLINE int post_receive(struct endpoint *endpoint, const struct fi_msg_tagged *wanted,
				      struct buffer buffer, uint64_t flags)
{
	struct request *request;
	uint32_t peer;

	if (find_sender(endpoint, wanted->addr, &peer))
		return -FI_EINVAL;
	request = receive_start(endpoint, wanted->context, buffer, flags);
	if (unlikely(!request))
		return -FI_ENOMEM;
	request->envelope.tag = wanted->tag;
	request->envelope.peer = peer;
	request->ignore = wanted->ignore;
	port_receive(endpoint->port, request);
	return 0;
}

/*
 * A miss is an error entry, but a failed peer is the call's own error: Open MPI hands that to the
 * program's error handler, whereas it exits on any other entry than FI_ENOMSG.
 */
static int peek(struct endpoint *endpoint, const struct fi_msg_tagged *wanted, uint64_t flags)
{
	struct envelope envelope = { .tag = wanted->tag };
	struct operation *operation;
	struct claim *claim = NULL;
	int error = find_sender(endpoint, wanted->addr, &envelope.peer);

	if (error)
		return error;
	operation = operation_start(endpoint, wanted->context, FI_RECV, flags);
	if (!operation)
		return -FI_ENOMEM;
	if (flags & FI_CLAIM) {
		claim = malloc(sizeof(*claim));
		error = claim ? 0 : -FI_ENOMEM;
	}
	if (!error)
		error = port_probe(endpoint->port, &envelope, wanted->ignore,
				   claim ? &claim->message : NULL);
	if (error) {
		free(claim);
	} else if (claim) {
		claim->context = wanted->context;
		list_append(&endpoint->claims, &claim->node);
	}

	operation->request.envelope = envelope;
	if (error && error != -FI_ENOMSG) {
		operation->request.done = true;
		operation_put(&endpoint->pool, operation);
		return error;
	}
	operation_finish(operation, error);
	return 0;
}

/* Only the context identifies a claim: Open MPI gives no address with it. */
static int receive_claimed(struct endpoint *endpoint, void *context, struct buffer buffer,
			   uint64_t flags)
{
	list_for_each(node, &endpoint->claims) {
		struct claim *claim = container_of(node, struct claim, node);
		struct request *request;

		if (claim->context != context)
			continue;
		request = receive_start(endpoint, context, buffer, flags);
		if (!request)
			return -FI_ENOMEM;
		port_receive_claimed(endpoint->port, request, claim->message);
		list_remove(node);
		free(claim);
		return 0;
	}
	return -FI_EINVAL;
}

static ssize_t tagged_receive_message(struct fid_ep *fid, const struct fi_msg_tagged *wanted,
				      uint64_t flags)
{
	struct endpoint *endpoint = endpoint_of(fid);
	struct buffer buffer;
	int error = buffer_from_vector(wanted->msg_iov, wanted->iov_count, &buffer);

	if (error)
		return error;
	if (flags & ~(RECEIVE_FLAGS | FI_PEEK | FI_CLAIM | FI_MORE))
		return -FI_EBADFLAGS;
	flags |= endpoint->rx.forced_flags;

	port_enter(endpoint->port);
	if (flags & FI_PEEK)
		error = peek(endpoint, wanted, flags);
	else if (flags & FI_CLAIM)
		error = receive_claimed(endpoint, wanted->context, buffer, flags);
	else
		error = post_receive(endpoint, wanted, buffer, flags);
	port_leave(endpoint->port);
	return error;
}

static ssize_t tagged_receive(struct fid_ep *fid, void *bytes, size_t size, void *descriptor,
			      fi_addr_t from, uint64_t tag, uint64_t ignore, void *context)
{
	const struct fi_msg_tagged wanted = {
		.addr = from, .tag = tag, .ignore = ignore, .context = context
	};
	struct endpoint *endpoint = endpoint_of(fid);
	int error;

	port_enter(endpoint->port);
	error = post_receive(endpoint, &wanted, (struct buffer){ bytes, size },
			     endpoint->rx.default_flags);
	port_leave(endpoint->port);
	return error;
}

static ssize_t tagged_receive_vector(struct fid_ep *fid, const struct iovec *vector,
				     void **descriptors, size_t count, fi_addr_t from, uint64_t tag,
				     uint64_t ignore, void *context)
{
	struct buffer buffer;
	int error = buffer_from_vector(vector, count, &buffer);

	if (error)
		return error;
	return tagged_receive(fid, buffer.bytes, buffer.size, NULL, from, tag, ignore, context);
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
