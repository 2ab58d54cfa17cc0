// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Sends. A message with credit is written to the ordered stream. Any other is offered, and its
 * bytes cross on the bulk stream once a receive has accepted it.
 */
#include <errno.h>

#include "base/array.h"
#include "msg/internal.h"

typedef int write_function(struct session *session, const struct envelope *envelope,
			   const void *buffer);

static int write_record(struct session *session, enum record_type type,
			const struct envelope *envelope, uint32_t handle, const void *body)
{
	const struct record record = { .type = (uint8_t)type,
				       .flags = envelope->flags & (RECORD_HAS_DATA | RECORD_SYNC),
				       .handle = htole32(handle),
				       .size = htole64(envelope->size),
				       .tag = htole64(envelope->tag),
				       .data = htole64(envelope->data) };
	uint32_t size = type == RECORD_MESSAGE ? (uint32_t)envelope->size : 0;

	stamp_tell(session);
	return channel_write(&session->channel, &record, body, size);
}

static uint64_t credit_needed(const struct envelope *envelope)
{
	return envelope->size > FREE_SIZE ? envelope->size : 0;
}

static int write_message(struct session *session, const struct envelope *envelope,
			 const void *buffer)
{
	int error = write_record(session, RECORD_MESSAGE, envelope, 0, buffer);

	if (unlikely(error))
		return error;
	session->sent++;
	session->credit -= credit_needed(envelope);
	session->last_message_end = session->channel.out[STREAM_ORDERED].end;
	return 0;
}

static COLD int write_between_hooks(struct session *session, const struct envelope *envelope,
				    const void *buffer)
{
	struct port *port = to_port(session->channel.link);
	struct vicqp_crcp_call call =
		call_of_message(port, VICQP_CRCP_TRANSPORT_SEND, envelope, buffer);

	if (hooks_pre(port, &call))
		call.result = write_message(session, envelope, buffer);
	return hooks_post(port, &call);
}

static int take_offer_slot(struct port *port, struct request *request)
{
	if (port->first_free_offer) {
		request->handle = port->first_free_offer - 1;
		port->first_free_offer = port->offers[request->handle].next_free;
	} else {
		if (ARRAY_RESERVE(port->offers, port->offer_capacity,
				  (uint64_t)port->offers_used + 1))
			return -ENOMEM;
		request->handle = port->offers_used++;
	}
	port->offers[request->handle].request = request;
	port->duties++;
	return 0;
}

static void withdraw_offer(struct port *port, struct request *request)
{
	list_remove(&request->node);
	port->offers[request->handle] = (struct offer_slot){ NULL, port->first_free_offer };
	port->first_free_offer = request->handle + 1;
	port->duties--;
}

static int write_offer(struct port *port, struct session *session, struct request *request)
{
	int error = take_offer_slot(port, request);

	if (error)
		return error;
	list_append(&session->offers, &request->node);
	error = write_record(session, RECORD_OFFER, &request->envelope, request->handle, NULL);
	if (error)
		withdraw_offer(port, request);
	else
		session->sent++;
	return error;
}

/* Returns 1 if the request is on offer, 0 if a hook has done with it, or an error. */
static int offer(struct port *port, struct session *session, struct request *request)
{
	struct vicqp_crcp_call call;

	if (likely(!port->is_hooked))
		return write_offer(port, session, request) ?: 1;
	call = call_of_request(port, VICQP_CRCP_TRANSPORT_PREPARE_SRC, request);
	if (hooks_pre(port, &call))
		call.result = write_offer(port, session, request);
	return hooks_post(port, &call) ?: call.answer == VICQP_CRCP_PROCEED;
}

static NOINLINE int offer_copy(struct port *port, struct session *session,
			       const struct envelope *envelope, const void *buffer)
{
	struct request *copy = malloc(sizeof(*copy) + envelope->size);
	int result;

	if (!copy)
		return -ENOMEM;
	*copy = (struct request){ .envelope = *envelope, .buffer = copy + 1, .state = STATE_COPY };
	memcpy(copy->buffer, buffer, envelope->size);
	result = offer(port, session, copy);
	if (result <= 0) {
		free(copy);
		return result;
	}
	port->copied_bytes += envelope->size;
	return 0;
}

static void finish_offered(struct port *port, struct request *request, int error)
{
	if (request->state != STATE_COPY) {
		request_finish(port, request, error);
		return;
	}
	if (error)
		port->undelivered_error = error;
	port->copied_bytes -= request->envelope.size;
	port->events++;
	free(request);
}

static bool send_fetched(struct session *session, struct request *request, uint64_t size)
{
	if (!size || size != request->envelope.size || request->state != STATE_OTHER)
		return false;
	request->state = STATE_FETCHED;
	channel_send_transfer(&session->channel, &request->transfer, request->buffer, size);
	return true;
}

bool send_answered(struct session *session, const struct record *answer)
{
	struct port *port = to_port(session->channel.link);
	uint32_t handle = le32toh(answer->handle);
	struct request *request = handle < port->offers_used ? port->offers[handle].request : NULL;
	uint64_t size = le64toh(answer->size);

	if (!request || request->envelope.peer != session->channel.peer ||
	    size > request->envelope.size)
		return false;
	if (answer->type == RECORD_FETCH)
		return send_fetched(session, request, size);
	if (request->state == STATE_FETCHED && size)
		return false;
	withdraw_offer(port, request);
	if (request->state == STATE_FETCHED) {
		request->state = STATE_ANSWERED;
		request->error = answer->type == RECORD_DECLINE ? -ECONNRESET : 0;
	} else if (answer->type == RECORD_DECLINE) {
		finish_offered(port, request, request->state == STATE_COPY ? 0 : -ECONNRESET);
	} else if (size) {
		channel_send_transfer(&session->channel, &request->transfer, request->buffer, size);
	} else {
		finish_offered(port, request, 0);
	}
	return true;
}

void send_transfer_done(struct channel *channel, struct transfer *transfer, int error)
{
	struct request *request = container_of(transfer, struct request, transfer);
	struct port *port = to_port(channel->link);

	if (request->state == STATE_FETCHED) {
		request->state = STATE_OTHER;
		port->events++;
	} else if (error) {
		finish_offered(port, request, session_error(to_session(channel)));
	} else {
		to_session(channel)->last_transfer_end = transfer->end;
		finish_offered(port, request,
			       request->state == STATE_ANSWERED ? request->error : 0);
	}
}

static bool must_wait(struct session *session)
{
	if (likely(!channel_is_backlogged(&session->channel)))
		return session->is_paused;
	session->channel.wants_drain = true;
	return true;
}

void send_release_throttled(struct channel *channel)
{
	struct session *session = to_session(channel);

	if (must_wait(session))
		return;
	while (!list_empty(&session->throttled))
		request_finish(to_port(channel->link),
			       list_take(&session->throttled, struct request, node), 0);
}

/* Finds the session of @envelope's peer, or says why nothing can be sent there. */
static ALWAYS_INLINE int find_session(struct port *port, const struct envelope *envelope,
				      bool is_eager, struct session **found)
{
	struct session *session = port_session(port, envelope->peer);

	if (unlikely(!session))
		return -ENOMEM;
	/* A program that only sends may not have read the credit that it has been given. */
	if (is_eager && unlikely(session->credit < credit_needed(envelope)))
		link_poll(&port->link);
	*found = session;
	return unlikely(session->channel.error) ? session_error(session) : 0;
}

/* This and start_send() are each compiled twice, so that the usual way tests for detours once. */
static ALWAYS_INLINE int inject(struct port *port, const struct envelope *envelope,
				const void *buffer, write_function *write)
{
	struct session *session;
	int error = find_session(port, envelope, true, &session);

	if (unlikely(error))
		return error;
	if (unlikely(must_wait(session)))
		return -EAGAIN;
	if (unlikely(session->credit < credit_needed(envelope)))
		return offer_copy(port, session, envelope, buffer);
	return write(session, envelope, buffer);
}

static COLD int inject_by_detour(struct port *port, const struct envelope *envelope,
				 const void *buffer)
{
	if (hooks_intercept(port))
		return hooked_inject(port, envelope, buffer);
	return gate_pass(port, envelope->tag) ?:
						inject(port, envelope, buffer, write_between_hooks);
}

/* Being compiled twice must not cost it its place in its callers. */
ALWAYS_INLINE int port_inject(struct port *port, const struct envelope *envelope,
			      const void *buffer)
{
	if (unlikely(port->has_detours))
		return inject_by_detour(port, envelope, buffer);
	return inject(port, envelope, buffer, write_message);
}

/* With no other traffic to hide behind, an offer's round trip costs more than a copy. */
static NOINLINE bool is_better_written(struct session *session, const struct envelope *envelope)
{
	return !(envelope->flags & REQUEST_SYNC) && session->credit >= envelope->size &&
	       list_empty(&session->offers) &&
	       channel_takes_lone_body(&session->channel, envelope->size);
}

/* Returns 0 if the request is done, 1 if it has to wait, or an error. */
static ALWAYS_INLINE int start_send(struct port *port, struct request *request,
				    write_function *write)
{
	const struct envelope *envelope = &request->envelope;
	bool is_eager = envelope->size <= PORT_EAGER_LIMIT && !(envelope->flags & REQUEST_SYNC);
	struct session *session;
	int error = find_session(port, envelope, is_eager, &session);

	if (unlikely(error))
		return error;
	if (likely(is_eager) ? session->credit >= credit_needed(envelope) :
			       is_better_written(session, envelope)) {
		error = write(session, envelope, request->buffer);
	} else if (is_eager && port->copied_bytes < max_u64(port->settings.unexpected_limit, 1)) {
		error = offer_copy(port, session, envelope, request->buffer);
	} else {
		return offer(port, session, request);
	}
	if (likely(error || !must_wait(session)))
		return error;
	list_append(&session->throttled, &request->node);
	return 1;
}

static COLD void send_by_detour(struct port *port, struct request *request)
{
	int result;

	if (hooks_intercept(port)) {
		hooked_send(port, request);
		return;
	}
	result = gate_pass(port, request->envelope.tag) ?:
			 start_send(port, request, write_between_hooks);
	if (result <= 0)
		request_finish(port, request, result);
}

void port_send(struct port *port, struct request *request)
{
	int result;

	request->done = false;
	request->state = STATE_OTHER;
	if (unlikely(port->has_detours)) {
		send_by_detour(port, request);
		return;
	}
	result = start_send(port, request, write_message);
	if (result <= 0)
		request_set_done(port, request, result);
}

void send_fail_all(struct session *session)
{
	struct channel *channel = &session->channel;
	struct port *port = to_port(channel->link);
	bool is_delivered = channel->out[STREAM_ORDERED].acked.front >= session->last_message_end;

	if (!is_delivered || channel->out[STREAM_BULK].acked.front < session->last_transfer_end)
		port->undelivered_error = session_error(session);
	while (!list_empty(&session->throttled))
		request_finish(port, list_take(&session->throttled, struct request, node),
			       is_delivered ? 0 : channel->error);
	while (!list_empty(&session->offers)) {
		struct request *request = list_first(&session->offers, struct request, node);

		withdraw_offer(port, request);
		finish_offered(port, request, session_error(session));
	}
}
