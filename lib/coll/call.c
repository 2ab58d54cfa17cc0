// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "coll/call.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/bulk.h"
#include "job/request.h"

void call_begin(struct call *call, struct vicqp_comm *comm, uint64_t signature, int error)
{
	/* Each call has its own tag, so what a failed one leaves behind does no harm. */
	*call = (struct call){
		.comm = comm,
		.tag = LIBRARY_TAG | (comm->collectives++ & COLLECTIVE_TAG_MASK),
		.signature = signature & SIGNATURE_MASK,
		.error = comm->lost_error ?: error,
	};
	port_enter(comm->job->port);
}

static bool is_loss(int error)
{
	return error == -ECONNRESET || error == -ETIMEDOUT || error == -EHOSTUNREACH;
}

/*
 * Ranks may end differently the call in which a connection is lost, and the library's routines then
 * take different turns. A rank that knows of the loss waits for nothing more, so none can deadlock.
 */
static void note_loss(struct call *call, int error)
{
	struct vicqp_comm *comm = call->comm;

	if (comm->is_private)
		call->error = comm->lost_error = comm->lost_error ?: error;
}

int call_end(struct call *call)
{
	struct port *port = call->comm->job->port;

	/* -ENOMEM would say that all failed, but others may be waiting in a later call. */
	if (unlikely(call->is_starved || call->send_error == -ENOMEM))
		call->error = -ECONNRESET;
	if (unlikely(is_loss(call->error)))
		note_loss(call, call->error);
	else if (unlikely(is_loss(call->send_error)))
		note_loss(call, call->send_error);
	port_push(port);
	port_leave(port);
	return call->error ? call->error : call->send_error;
}

void call_start_send(struct call *call, struct request *request, int rank, const void *bytes,
		     size_t size)
{
	const struct vicqp_comm *comm = call->comm;

	request->envelope = (struct envelope){
		.tag = (uint64_t)comm->contexts[rank] << 32 | call->tag,
		.data = (uint64_t)-call->error << SIGNATURE_BITS | call->signature,
		.size = call->error ? 0 : size,
		.peer = comm->peers[rank],
		.flags = REQUEST_HAS_DATA,
	};
	request->buffer = (void *)bytes;
	request->done_queue = NULL;
	port_send(comm->job->port, request);
	cut_off_if_starved(call->comm, rank, request->done ? request->error : 0);
}

void call_finish_send(struct call *call, struct request *request)
{
	job_await(call->comm->job, request);
	if (!call->send_error)
		call->send_error = request->error;
}

static struct envelope envelope_from(const struct call *call, int rank)
{
	return (struct envelope){ .tag = (uint64_t)call->comm->context << 32 | call->tag,
				  .peer = call->comm->peers[rank] };
}

void call_start_receive(struct call *call, struct request *request, int rank, void *bytes,
			size_t size)
{
	request->envelope = envelope_from(call, rank);
	request->buffer = bytes;
	request->capacity = call->error ? 0 : size;
	request->ignore = 0;
	request->done_queue = NULL;
	if (unlikely(call->comm->lost_error)) {
		request->done = true;
		request->error = call->comm->lost_error;
		return;
	}
	port_receive(call->comm->job->port, request);
	cut_off_if_starved(call->comm, rank, request->done ? request->error : 0);
}

void call_finish_receive(struct call *call, struct request *request)
{
	job_await(call->comm->job, request);
	call->is_starved |= request->error == -ENOMEM;
	call_fail(call, request->error);
	call_fail(call, -(int)(request->envelope.data >> SIGNATURE_BITS));
	if (signature_of(request) != call->signature || request->envelope.size != request->capacity)
		call_fail(call, -EMSGSIZE);
}

void call_send(struct call *call, int rank, const void *bytes, size_t size)
{
	struct request send;

	call_start_send(call, &send, rank, bytes, size);
	call_finish_send(call, &send);
}

void call_receive(struct call *call, int rank, void *bytes, size_t size)
{
	struct request receive;

	call_start_receive(call, &receive, rank, bytes, size);
	call_finish_receive(call, &receive);
}

uint64_t call_exchange(struct call *call, int to, const void *out, size_t out_size, int from,
		       void *in, size_t in_size)
{
	struct request send, receive;

	call_start_send(call, &send, to, out, out_size);
	call_start_receive(call, &receive, from, in, in_size);
	call_finish_receive(call, &receive);
	call_finish_send(call, &send);
	return signature_of(&receive);
}

uint64_t call_peek(struct call *call, int rank)
{
	struct job *job = call->comm->job;
	uint32_t spell = 0;

	for (;;) {
		struct envelope envelope = envelope_from(call, rank);
		int error = call->comm->lost_error ?: port_probe(job->port, &envelope, 0, NULL);

		if (!error) {
			call_fail(call, -(int)(envelope.data >> SIGNATURE_BITS));
			return envelope.data & SIGNATURE_MASK;
		}
		if (error != -ENOMSG) {
			call_fail(call, error);
			return SIGNATURE_MASK;
		}
		job_wait(job, &spell);
	}
}

void scratch_get(struct scratch *scratch, struct call *call, size_t size)
{
	scratch->bytes = NULL;
	if (call->error)
		return;
	scratch->bytes = size <= sizeof(scratch->small) ? scratch->small : bulk_alloc(size);
	if (!scratch->bytes)
		call_fail(call, -ENOMEM);
}

void scratch_put(struct scratch *scratch)
{
	if (scratch->bytes != scratch->small)
		free(scratch->bytes);
}

void call_copy(const struct call *call, void *to, const void *from, size_t size)
{
	if (!call->error && size && to != from)
		memmove(to, from, size);
}
