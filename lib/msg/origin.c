// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Remote operations at their origin. The ordered stream keeps small ones in order. The bytes of
 * large ones overtake it and are overtaken, so whatever follows one of those waits here.
 */
#include <errno.h>

#include "msg/remote_internal.h"

static const int verdict_errors[REMOTE_VERDICTS] = {
	[REMOTE_NO_KEY] = -ENOKEY,	 [REMOTE_NO_RIGHT] = -EACCES,
	[REMOTE_OUT_OF_RANGE] = -ERANGE, [REMOTE_MISALIGNED] = -EINVAL,
	[REMOTE_LEAVING] = -ECONNRESET,
};

static struct port *port_of(const struct session *session)
{
	return to_port(session->channel.link);
}

static bool is_large(const struct request *request)
{
	return request->envelope.size > REMOTE_SMALL_LIMIT;
}

static bool is_valid(const struct request *request)
{
	const struct remote *remote = &request->remote;

	if (remote->kind == REMOTE_ATOMIC)
		return atomic_is_valid(remote->operation, remote->type, request->envelope.size);
	return remote->kind <= REMOTE_GET;
}

static bool fetches(const struct request *request)
{
	return request->remote.kind == REMOTE_GET ||
	       (request->remote.kind == REMOTE_ATOMIC && request->remote.result);
}

/* Of a small operation that succeeds. */
static uint32_t result_size(const struct request *request)
{
	return fetches(request) ? (uint32_t)request->envelope.size : 0;
}

static bool may_run_beside(const struct request *a, const struct request *b)
{
	uint64_t distance = b->remote.offset - a->remote.offset;

	if (a->remote.kind != b->remote.kind)
		return false;
	return a->remote.kind == REMOTE_GET ||
	       (a->remote.key == b->remote.key && distance >= a->envelope.size &&
		-distance >= b->envelope.size);
}

/* Whether @request, with nothing waiting before it, may be written now. */
static bool may_start(struct session *session, const struct request *request)
{
	const struct origin *origin = &session->remote->origin;

	if (unlikely(request->remote.kind == REMOTE_FLUSH))
		return !origin->large_count && !origin->result_bytes;
	if (unlikely(is_large(request))) {
		for (uint32_t handle = 0; handle < MOST_LARGE; handle++) {
			const struct request *other = origin->large[handle].request;

			if (other && !may_run_beside(other, request))
				return false;
		}
		return origin->large_count < MOST_LARGE;
	}
	if (unlikely(channel_is_backlogged(&session->channel))) {
		session->channel.wants_drain = true;
		return false;
	}
	return !origin->large_count &&
	       origin->result_bytes + RECORD_SIZE + result_size(request) <= RESULT_WINDOW;
}

/* From within the link's calls, a record may only be queued. */
static int write_record(struct session *session, const struct record *record, const void *body,
			uint32_t size, bool is_within_link)
{
	if (likely(!is_within_link))
		return channel_write(&session->channel, record, body, size);
	channel_queue(&session->channel, record, body, size);
	return 0;
}

static NOINLINE int write_comparison(struct session *session, const struct record *record,
				     const struct request *request, bool is_within_link)
{
	uint32_t size = (uint32_t)request->envelope.size;
	uint8_t body[2 * REMOTE_ATOMIC_LIMIT];

	memcpy(body, request->buffer, size);
	memcpy(body + size, request->remote.comparands, size);
	return write_record(session, record, body, 2 * size, is_within_link);
}

static int write_operation(struct session *session, const struct request *request, uint32_t handle,
			   bool is_within_link)
{
	const struct envelope *envelope = &request->envelope;
	const struct remote *remote = &request->remote;
	struct record record = { .type = (uint8_t)(RECORD_PUT + remote->kind),
				 .flags = envelope->flags & RECORD_HAS_DATA,
				 .handle = htole32(handle),
				 .size = htole64(envelope->size),
				 .tag = htole64(remote->key),
				 .data = htole64(remote->offset) };
	uint32_t arity = remote->kind == REMOTE_PUT && !is_large(request);

	stamp_tell(session);
	if (unlikely(record.flags))
		channel_queue(
			&session->channel,
			&(struct record){ .type = RECORD_DATA, .data = htole64(envelope->data) },
			NULL, 0);
	if (is_large(request))
		record.flags |= RECORD_LARGE;
	if (remote->kind == REMOTE_ATOMIC) {
		record.flags |= remote->result ? RECORD_FETCHES : 0;
		record.operation = remote->operation;
		record.element = remote->type;
		arity = atomic_arity(remote->operation);
	}
	if (arity > 1 && envelope->size)
		return write_comparison(session, &record, request, is_within_link);
	return write_record(session, &record, request->buffer, arity * (uint32_t)envelope->size,
			    is_within_link);
}

static int write_small(struct session *session, const struct request *request, bool is_within_link)
{
	struct origin *origin = &session->remote->origin;
	int error = write_operation(session, request, origin->small_written, is_within_link);

	if (unlikely(error))
		return error;
	origin->small_written++;
	origin->result_bytes += RECORD_SIZE + result_size(request);
	return 0;
}

static int start_small(struct session *session, struct request *request, bool is_within_link)
{
	struct origin *origin = &session->remote->origin;
	int error;

	request->handle = origin->small_written;
	error = write_small(session, request, is_within_link);
	if (likely(!error))
		list_append(&origin->small, &request->node);
	return error;
}

static int start_large(struct session *session, struct request *request, bool is_within_link)
{
	struct origin *origin = &session->remote->origin;
	uint32_t handle = 0;
	int error;

	while (origin->large[handle].request)
		handle++;
	error = write_operation(session, request, handle, is_within_link);
	if (error)
		return error;
	origin->large[handle] = (struct large){ .request = request };
	origin->large_count++;
	port_of(session)->duties++;
	return 0;
}

static void finish(struct session *session, struct request *request, int error)
{
	struct origin *origin = &session->remote->origin;

	if (unlikely(request->remote.kind == REMOTE_FLUSH) && origin->injected_error) {
		error = origin->injected_error;
		origin->injected_error = 0;
	}
	port_of(session)->remote_pending--;
	request_finish(port_of(session), request, error);
}

static void finish_injected(struct session *session, int error)
{
	struct origin *origin = &session->remote->origin;
	struct port *port = port_of(session);

	if (!origin->injected_error)
		origin->injected_error = error;
	port->remote_pending--;
	port->events++;
}

static void start(struct session *session, struct request *request, bool is_within_link)
{
	int error = -ECONNRESET;

	if (unlikely(request->remote.kind == REMOTE_FLUSH)) {
		finish(session, request, 0);
		return;
	}
	if (likely(!session->remote->origin.is_target_leaving))
		error = is_large(request) ? start_large(session, request, is_within_link) :
					    start_small(session, request, is_within_link);
	if (unlikely(error))
		finish(session, request, error);
}

void origin_resume(struct session *session)
{
	struct list *waiting = &session->remote->origin.waiting;

	while (!list_empty(waiting) && !session->channel.error &&
	       may_start(session, list_first(waiting, struct request, node)))
		start(session, list_take(waiting, struct request, node), true);
}

/* Finds the session of @request's target, or says why the operation cannot start. */
static int find_target(struct port *port, const struct request *request, struct session **found)
{
	struct session *session;

	if (unlikely(!is_valid(request)))
		return -EINVAL;
	if (unlikely(port->has_detours) && gate_pass(port, request->envelope.tag))
		return -EDEADLK;
	session = port_session(port, request->envelope.peer);
	if (unlikely(!session || !remote_peer_of(session)))
		return -ENOMEM;
	*found = session;
	if (unlikely(session->channel.error))
		return session_error(session);
	return unlikely(session->remote->origin.is_target_leaving) ? -ECONNRESET : 0;
}

static bool is_next(struct session *session, const struct request *request)
{
	return list_empty(&session->remote->origin.waiting) && may_start(session, request);
}

static void take_on(struct port *port, struct request *request)
{
	request->done = false;
	request->state = STATE_ORIGIN;
	port->remote_pending++;
}

static void start_or_queue(struct port *port, struct request *request)
{
	struct channel *channel = port->link.peers[request->envelope.peer].channel;
	struct session *session = channel ? to_session(channel) : NULL;
	int error = request->remote.kind == REMOTE_FLUSH ? 0 : find_target(port, request, &session);

	if (unlikely(error || !session || !session->remote)) {
		request->state = STATE_OTHER;
		request_finish(port, request, error);
		return;
	}
	take_on(port, request);
	if (likely(is_next(session, request)))
		start(session, request, false);
	else
		list_append(&session->remote->origin.waiting, &request->node);
}

void port_remote(struct port *port, struct request *request)
{
	if (hooks_intercept(port) && request->remote.kind < REMOTE_FLUSH)
		hooked_remote(port, request);
	else
		start_or_queue(port, request);
}

static int find_free_target(struct port *port, const struct request *request,
			    struct session **session)
{
	int error = is_large(request) ? -EINVAL : find_target(port, request, session);

	return error || is_next(*session, request) ? error : -EAGAIN;
}

int port_remote_try(struct port *port, struct request *request)
{
	struct session *session;
	int error;

	if (hooks_intercept(port) && request->remote.kind < REMOTE_FLUSH)
		return hooked_remote_try(port, request);
	error = find_free_target(port, request, &session);
	if (likely(!error))
		error = start_small(session, request, false);
	if (likely(!error))
		take_on(port, request);
	return error;
}

int port_remote_inject(struct port *port, const struct request *model)
{
	struct session *session;
	int error;

	if (hooks_intercept(port) && model->remote.kind < REMOTE_FLUSH)
		return hooked_remote_inject(port, model);
	error = fetches(model) ? -EINVAL : find_free_target(port, model, &session);
	if (likely(!error))
		error = write_small(session, model, false);
	port->remote_pending += !error;
	return error;
}

/* The request of the oldest small operation, or NULL if that was injected. */
static struct request *oldest_small(const struct origin *origin)
{
	struct request *request = list_first(&origin->small, struct request, node);

	if (list_empty(&origin->small) || request->handle != origin->small_answered)
		return NULL;
	return request;
}

static void end_oldest_small(struct session *session, int error)
{
	struct origin *origin = &session->remote->origin;
	struct request *request = oldest_small(origin);

	origin->small_answered++;
	origin->result_bytes -= RECORD_SIZE + (request ? result_size(request) : 0);
	if (request) {
		list_remove(&request->node);
		finish(session, request, error);
	} else {
		finish_injected(session, error);
	}
}

static void result_has_arrived(struct session *session)
{
	if (!link_flush_copies(session->channel.link))
		return;
	end_oldest_small(session, 0);
	origin_resume(session);
}

static bool take_small_result(struct session *session, uint32_t handle, uint64_t size, int error)
{
	struct origin *origin = &session->remote->origin;
	const struct request *request = oldest_small(origin);

	if (handle != origin->small_answered || handle == origin->small_written ||
	    size != (request && !error ? result_size(request) : 0))
		return false;
	if (size && request) {
		inbound_expect(session,
			       request->remote.kind == REMOTE_GET ? request->buffer :
								    request->remote.result,
			       (uint32_t)size, result_has_arrived);
		return true;
	}
	end_oldest_small(session, error);
	origin_resume(session);
	return true;
}

static void end_large(struct session *session, struct large *large, int error)
{
	struct request *request = large->request;

	*large = (struct large){ 0 };
	session->remote->origin.large_count--;
	port_of(session)->duties--;
	finish(session, request, error);
}

static struct large *large_of(struct session *session, const struct record *record)
{
	struct large *large = session->remote->origin.large;
	uint32_t handle = le32toh(record->handle);

	return handle < MOST_LARGE && large[handle].request ? &large[handle] : NULL;
}

bool origin_take_result(struct session *session, const struct record *record)
{
	uint64_t verdict = le64toh(record->tag);
	struct large *large;

	if (verdict >= REMOTE_VERDICTS)
		return false;
	session->remote->origin.is_target_leaving |= verdict == REMOTE_LEAVING;
	if (likely(!(record->flags & RECORD_LARGE)))
		return take_small_result(session, le32toh(record->handle), le64toh(record->size),
					 verdict_errors[verdict]);
	/* A refusal comes in place of READY, and success after it. */
	large = large_of(session, record);
	if (!large || large->has_verdict || large->is_admitted != (verdict == REMOTE_APPLIED))
		return false;
	large->has_verdict = true;
	if (!large->is_moving) {
		end_large(session, large, verdict_errors[verdict]);
		origin_resume(session);
	}
	return true;
}

bool origin_take_ready(struct session *session, const struct record *record)
{
	struct large *large = large_of(session, record);
	struct channel *channel = &session->channel;
	struct request *request;

	if (!large || large->is_admitted)
		return false;
	request = large->request;
	large->is_admitted = true;
	large->is_moving = true;
	if (request->remote.kind == REMOTE_PUT) {
		channel_send_transfer(channel, &request->transfer, request->buffer,
				      request->envelope.size);
		return true;
	}
	/* The bytes of a get are its result. */
	large->has_verdict = true;
	record_queue(channel, RECORD_PULL, le32toh(record->handle), 0);
	channel_expect_transfer(channel, &request->transfer, request->buffer,
				request->envelope.size);
	return true;
}

void origin_transfer_done(struct session *session, struct request *request, int error)
{
	struct large *large = session->remote->origin.large;

	while (large->request != request)
		large++;
	large->is_moving = false;
	if (request->remote.kind == REMOTE_GET)
		large->has_verdict = !error && link_flush_copies(session->channel.link);
	if (!large->has_verdict)
		return;
	end_large(session, large, 0);
	/* This may run in the middle of a write, when no record may be queued. */
	if (!list_empty(&session->remote->origin.waiting))
		channel_ask_for_drain(&session->channel);
}

void origin_fail_all(struct session *session)
{
	struct origin *origin = &session->remote->origin;

	while (origin->small_answered != origin->small_written)
		end_oldest_small(session, session_error(session));
	for (uint32_t handle = 0; handle < MOST_LARGE; handle++) {
		if (origin->large[handle].request)
			end_large(session, &origin->large[handle], session_error(session));
	}
	while (!list_empty(&origin->waiting))
		finish(session, list_take(&origin->waiting, struct request, node),
		       session_error(session));
}
