// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Receives: posting, matching with what has arrived, probing, cancelling and failing. */
#include <errno.h>

#include "msg/internal.h"

static void unpost(struct port *port, struct request *request)
{
	posted_remove(&port->posted, request);
	request->state = STATE_OTHER;
	if (request->envelope.peer == ANY_PEER)
		port->wildcard_receives--;
	else
		session_of(port, request->envelope.peer)->receives--;
}

struct request *receive_match(struct port *port, const struct envelope *envelope, int64_t arrival)
{
	struct request *request = posted_find(&port->posted, envelope);

	if (likely(request)) {
		unpost(port, request);
		request->envelope = *envelope;
		request->arrival = arrival;
	}
	return request;
}

void receive_finish(struct port *port, struct request *request, int error)
{
	if (unlikely(request->envelope.size > request->capacity) && !error)
		error = -EMSGSIZE;
	if (port->link.has_copies) {
		request->error = error;
		list_append(&port->landing, &request->node);
	} else {
		request_finish(port, request, error);
	}
}

void receive_copies_done(struct link *link, int error)
{
	struct port *port = to_port(link);

	while (!list_empty(&port->landing)) {
		struct request *request = list_take(&port->landing, struct request, node);

		request_finish(port, request, error ? error : request->error);
	}
}

void receive_transfer_done(struct channel *channel, struct transfer *transfer, int error)
{
	receive_finish(to_port(channel->link), container_of(transfer, struct request, transfer),
		       error ? session_error(to_session(channel)) : 0);
}

static void accept_bytes(struct session *session, struct request *request, uint32_t handle,
			 uint64_t size, int error)
{
	stamp_tell(session);
	record_queue(&session->channel, RECORD_ACCEPT, handle, size);
	if (size)
		channel_expect_transfer(&session->channel, &request->transfer, request->buffer,
					size);
	else
		receive_finish(to_port(session->channel.link), request, error);
}

void receive_accept_offer(struct session *session, struct request *request, uint32_t handle)
{
	uint64_t size = min_u64(request->envelope.size, request->capacity);
	struct port *port = to_port(session->channel.link);
	struct vicqp_crcp_call call;

	if (likely(!port->is_hooked)) {
		accept_bytes(session, request, handle, size, 0);
		return;
	}
	call = call_of_request(port, VICQP_CRCP_TRANSPORT_PREPARE_DST, request);
	call.size = size;
	if (!hooks_pre(port, &call))
		size = 0;
	accept_bytes(session, request, handle, size, call.result);
	hooks_post(port, &call);
}

static void take_stored(struct port *port, struct session *session, struct request *request,
			const struct message *message)
{
	struct inbound *inbound = &session->inbound;
	bool is_arriving = inbound->message == message;
	uint32_t room = (uint32_t)min_u64(request->capacity, message->envelope.size);
	uint32_t here = min_u32(room, (uint32_t)message->envelope.size -
					      (is_arriving ? inbound->body_left : 0));

	if (here)
		memcpy(request->buffer,
		       message->kind == MESSAGE_INLINE ? message->bytes : message->payload, here);
	if (!is_arriving) {
		receive_finish(port, request, 0);
		return;
	}
	inbound->message = NULL;
	inbound->request = request;
	inbound->to = room ? (uint8_t *)request->buffer + here : NULL;
	inbound->room_left = room - here;
}

static void take_message(struct port *port, struct request *request, struct message *message)
{
	struct session *session = session_of(port, message->envelope.peer);
	bool is_offer = message->kind == MESSAGE_OFFERED;

	request->done = false;
	request->state = STATE_OTHER;
	request->envelope = message->envelope;
	request->arrival = message->arrival;
	session->offers_waiting -= is_offer;
	/* A failed copy takes those queued behind it along, so no stored message can be trusted. */
	if (unlikely(session->channel.error) &&
	    (is_offer || message->kind == MESSAGE_BROKEN || port->link.copy_error))
		request_finish(port, request, session_error(session));
	else if (is_offer)
		receive_accept_offer(session, request, message->handle);
	else if (unlikely(message->kind == MESSAGE_DRAINED))
		drain_deliver(session, request, message);
	else
		take_stored(port, session, request, message);
	flow_consumed(port, message);
	if (unlikely(port->is_hooked))
		hooked_free(port, message);
	unexpected_free(&port->unexpected, message);
	link_flush(&port->link);
}

void port_receive_claimed(struct port *port, struct request *request, struct message *message)
{
	if (hooks_intercept(port))
		hooked_receive(port, request, message);
	else
		take_message(port, request, message);
}

/* Whether a message may yet come from @envelope's peer; if not, it is made to name the culprit. */
static int check_source(struct port *port, struct envelope *envelope, struct session **session)
{
	if (envelope->peer == ANY_PEER) {
		*session = NULL;
		if (likely(port->unreported_crash == ANY_PEER))
			return 0;
		envelope->peer = port->unreported_crash;
		port->unreported_crash = ANY_PEER;
	}
	*session = port_session(port, envelope->peer);
	if (unlikely(!*session))
		return -ENOMEM;
	return unlikely((*session)->channel.error) ? session_error(*session) : 0;
}

static void fail_unmatched(struct port *port, struct request *request, uint32_t peer, int error)
{
	request->envelope.peer = peer;
	request->envelope.size = 0;
	request->envelope.data = 0;
	request->envelope.flags = 0;
	request_finish(port, request, error);
}

void port_receive(struct port *port, struct request *request)
{
	struct session *session;
	int error;

	if (hooks_intercept(port)) {
		hooked_receive(port, request, NULL);
		return;
	}
	if (port->unexpected.count) {
		struct message *message =
			unexpected_find(&port->unexpected, &request->envelope, request->ignore);

		if (message) {
			unexpected_remove(&port->unexpected, message);
			take_message(port, request, message);
			return;
		}
	}
	error = check_source(port, &request->envelope, &session);
	if (unlikely(error)) {
		request->state = STATE_OTHER;
		fail_unmatched(port, request, request->envelope.peer, error);
		return;
	}
	if (session)
		session->receives++;
	else
		port->wildcard_receives++;
	request->done = false;
	request->state = STATE_POSTED;
	posted_add(&port->posted, request);
}

int port_probe(struct port *port, struct envelope *envelope, uint64_t ignore,
	       struct message **claim)
{
	struct message *message;
	struct session *session;
	int error;

	if (hooks_intercept(port) && !claim)
		return hooked_probe(port, envelope, ignore);
	message = unexpected_find(&port->unexpected, envelope, ignore);
	if (message) {
		*envelope = message->envelope;
		if (claim) {
			unexpected_remove(&port->unexpected, message);
			*claim = message;
		}
		return 0;
	}
	error = check_source(port, envelope, &session);
	if (error)
		return error;
	if (session)
		session->probed_at = port->link.now;
	else
		port->wildcard_probed_at = port->link.now;
	return -ENOMSG;
}

bool port_cancel(struct port *port, struct request *request)
{
	if (request->state != STATE_POSTED)
		return false;
	unpost(port, request);
	fail_unmatched(port, request, request->envelope.peer, -ECANCELED);
	return true;
}

void receive_fail_all(struct session *session, bool is_excused)
{
	const struct channel *channel = &session->channel;
	struct port *port = to_port(channel->link);
	/* Until a record has crossed, the peer may not know of the channel, and owes no goodbye. */
	bool is_crash = !channel->has_left && !is_excused &&
			(channel->error == -ENOMEM || channel->in[STREAM_ORDERED].received.front ||
			 channel->out[STREAM_ORDERED].acked.front);

	if (session->inbound.request)
		request_finish(port, session->inbound.request, session_error(session));
	if (session->inbound.message) {
		if (session->inbound.message->kind == MESSAGE_INLINE)
			session->inbound.message->payload = NULL;
		session->inbound.message->kind = MESSAGE_BROKEN;
	}
	session->inbound = (struct inbound){ 0 };

	if (is_crash && !port->wildcard_receives)
		port->unreported_crash = channel->peer;
	if (!session->receives && !(is_crash && port->wildcard_receives))
		return;
	list_for_each(node, &port->posted.queue) {
		struct request *request = container_of(node, struct request, node);
		uint32_t peer = request->envelope.peer;

		if (peer == channel->peer || (peer == ANY_PEER && is_crash)) {
			unpost(port, request);
			fail_unmatched(port, request, channel->peer, session_error(session));
		}
	}
}

void receive_stop(struct port *port)
{
	while (port->posted.count)
		unpost(port, list_first(&port->posted.queue, struct request, node));
	/* Claimed messages too: their senders would otherwise wait for us, and we for them. */
	for (uint32_t number = 1; number <= port->unexpected.numbers_used; number++) {
		const struct message *message = unexpected_by_number(&port->unexpected, number);

		if (message->kind == MESSAGE_OFFERED)
			record_queue(&session_of(port, message->envelope.peer)->channel,
				     RECORD_DECLINE, message->handle, 0);
		else if (message->kind == MESSAGE_DRAINED)
			drain_decline(session_of(port, message->envelope.peer), message);
	}
	flow_give_way(port);
}
