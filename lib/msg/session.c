// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The message layer's side of a channel's life. */
#include <errno.h>

#include "msg/remote_internal.h"

/* A probe that found nothing counts as waiting for this long. */
#define PROBE_MEMORY SECOND

static void session_opened(struct channel *channel)
{
	struct session *session = to_session(channel);
	struct port *port = to_port(channel->link);
	struct vicqp_crcp_call call =
		call_of_peer(port, VICQP_CRCP_TRANSPORT_ADD_PROCS, channel->peer);

	session->credit = INITIAL_CREDIT;
	session->granted = INITIAL_CREDIT;
	session->grant_size = INITIAL_CREDIT;
	list_init(&session->offers);
	list_init(&session->throttled);
	list_init(&session->paused_node);
	if (!hooks_pre(port, &call))
		channel_doom(channel, call.result ?: -EHOSTUNREACH);
	hooks_post(port, &call);
}

static bool is_recent(const struct link *link, uint64_t time)
{
	return time && link->now - time < PROBE_MEMORY;
}

static bool session_awaits(struct channel *channel)
{
	const struct session *session = to_session(channel);
	const struct port *port = to_port(channel->link);

	if (!list_empty(&session->offers) || remote_awaits(session))
		return true;
	if (port->link.is_closing)
		return false;
	return session->receives || session->inbound.request || session->is_paused ||
	       session->bookmarks.result == -EINPROGRESS || port->wildcard_receives ||
	       is_recent(&port->link, session->probed_at) ||
	       is_recent(&port->link, port->wildcard_probed_at);
}

static void session_failed(struct channel *channel)
{
	struct session *session = to_session(channel);
	struct port *port = to_port(channel->link);
	struct vicqp_crcp_call call =
		call_of_peer(port, VICQP_CRCP_TRANSPORT_DEL_PROCS, channel->peer);
	const bool is_excused = !hooks_pre(port, &call) && !call.result;

	channel->error = call.result ?: channel->error;
	flow_forget(session);
	send_fail_all(session);
	receive_fail_all(session, is_excused);
	remote_fail_all(session);
	port->events++;
	hooks_post(port, &call);
}

int session_error(struct session *session)
{
	const struct channel *channel = &session->channel;
	struct text peer;

	/* The other causes were reported where they were found. */
	if (session->is_reported || (channel->error != -ECONNRESET && channel->error != -ENOMEM))
		return channel->error;
	session->is_reported = true;
	text_init(&peer);
	channel_describe(channel, &peer);
	if (channel->error == -ENOMEM)
		report(channel->link->rank, "out of memory for the messages of %s", peer.bytes);
	else
		report(channel->link->rank, "%s has %s, so calls that need it fail", peer.bytes,
		       channel->has_left       ? "finished" :
		       channel->has_dropped_us ? "run out of memory" :
						 "exited");
	return channel->error;
}

/* Returns whether the transfer was a remote operation's. */
static bool end_remote_transfer(struct channel *channel, struct transfer *transfer, int error)
{
	struct request *request = container_of(transfer, struct request, transfer);

	if (request->state == STATE_ORIGIN)
		origin_transfer_done(to_session(channel), request, error);
	else if (request->state == STATE_TARGET)
		target_transfer_done(to_session(channel), request, error);
	else
		return false;
	return true;
}

static void session_transfer_sent(struct channel *channel, struct transfer *transfer, int error)
{
	if (!end_remote_transfer(channel, transfer, error))
		send_transfer_done(channel, transfer, error);
}

static void session_transfer_received(struct channel *channel, struct transfer *transfer, int error)
{
	struct request *request = container_of(transfer, struct request, transfer);
	struct session *session = to_session(channel);

	if (request->state == STATE_DRAIN)
		drain_transfer_done(session, request, error);
	else if (!end_remote_transfer(channel, transfer, error))
		receive_transfer_done(channel, transfer, error);
	bookmark_try_answer(session);
}

static void session_drained(struct channel *channel)
{
	send_release_throttled(channel);
	if (to_session(channel)->remote)
		origin_resume(to_session(channel));
}

static void sessions_checked(struct link *link)
{
	stats_refresh(&to_port(link)->stats, link);
}

const struct link_client session_client = {
	.channel_size = sizeof(struct session),
	.opened = session_opened,
	.deliver = inbound_deliver,
	.copies_done = receive_copies_done,
	.transfer_sent = session_transfer_sent,
	.transfer_received = session_transfer_received,
	.drained = session_drained,
	.awaits = session_awaits,
	.failed = session_failed,
	.checked = sessions_checked,
};
