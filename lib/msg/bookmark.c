// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Settling what a port has sent. A bookmark follows the messages that it counts down the ordered
 * stream, so tags and wildcards play no part. The sender asks, since only it knows what is owed.
 */
#include <errno.h>

#include "msg/internal.h"
#include "msg/quiet.h"

void port_close_gate(struct port *port, uint64_t passing_tags)
{
	port->gate = (struct gate){ true, pthread_self(), passing_tags };
	port->has_detours = true;
}

void port_open_gate(struct port *port)
{
	port->gate.is_closed = false;
	port->has_detours = port->is_hooked;
	port->events++;
}

int gate_pass(struct port *port, uint64_t tag)
{
	const struct gate *gate = &port->gate;
	uint32_t spell = 0;

	while (gate->is_closed && !(tag & gate->passing_tags)) {
		if (pthread_equal(gate->keeper, pthread_self()))
			return -EDEADLK;
		port_wait(port, &spell);
	}
	return 0;
}

void port_place_bookmark(struct port *port, uint32_t peer, uint64_t spared_tags)
{
	struct channel *channel = port->link.peers[peer].channel;
	struct session *session = channel ? to_session(channel) : NULL;

	if (!session || channel->error || session->sent == session->bookmarks.settled)
		return;
	session->bookmarks.placed = session->sent;
	session->bookmarks.result = -EINPROGRESS;
	channel_queue(channel,
		      &(struct record){ .type = RECORD_BOOKMARK,
					.size = htole64(session->sent),
					.tag = htole64(spared_tags) },
		      NULL, 0);
}

int port_check_bookmark(struct port *port, uint32_t peer)
{
	struct channel *channel = port->link.peers[peer].channel;
	const struct bookmarks *bookmarks;

	if (!channel)
		return 0;
	if (channel->error)
		return session_error(to_session(channel));
	bookmarks = &to_session(channel)->bookmarks;
	/* The sends are done only once their acknowledgements are back. */
	if (channel->out[STREAM_BULK].acked.front < bookmarks->out_end)
		return -EINPROGRESS;
	return bookmarks->result;
}

bool bookmark_heard(struct session *session, const struct record *record)
{
	struct bookmarks *bookmarks = &session->bookmarks;

	if (le64toh(record->size) != (uint64_t)session->received)
		return false;
	/* A port that is closing has declined all offers, and its goodbye is the answer. */
	if (session->channel.link->is_closing)
		return true;
	bookmarks->heard = (uint64_t)session->received;
	bookmarks->ran_out_of_memory = drain_offers(session, le64toh(record->tag));
	bookmarks->in_end = session->channel.in[STREAM_BULK].end;
	bookmarks->owes_answer = true;
	bookmark_try_answer(session);
	return true;
}

void bookmark_try_answer(struct session *session)
{
	struct bookmarks *bookmarks = &session->bookmarks;

	if (likely(!bookmarks->owes_answer) || session->channel.error ||
	    session->channel.in[STREAM_BULK].received.front < bookmarks->in_end)
		return;
	bookmarks->owes_answer = false;
	record_queue(&session->channel, RECORD_DRAINED, bookmarks->ran_out_of_memory,
		     bookmarks->heard);
}

bool bookmark_answered(struct session *session, const struct record *record)
{
	struct bookmarks *bookmarks = &session->bookmarks;
	uint64_t count = le64toh(record->size);

	/* An answer to an earlier bookmark is from a quiesce that was given up. */
	if (count != bookmarks->placed)
		return count < bookmarks->placed;
	bookmarks->result = record->handle ? -ENOMEM : 0;
	if (!bookmarks->result)
		bookmarks->settled = count;
	bookmarks->out_end = session->channel.out[STREAM_BULK].end;
	to_port(session->channel.link)->events++;
	return true;
}

void port_send_note(struct port *port, const struct envelope *note)
{
	struct session *session = port_session(port, note->peer);

	if (!session || session->channel.error)
		return;
	stamp_tell(session);
	channel_queue(&session->channel,
		      &(struct record){ .type = RECORD_MESSAGE,
					.tag = htole64(note->tag),
					.data = htole64(note->data) },
		      NULL, 0);
	session->bookmarks.settled += session->bookmarks.settled == session->sent;
	session->sent++;
	link_flush(&port->link);
}

bool port_has_note(struct port *port, struct envelope *note)
{
	const struct message *message = unexpected_find(&port->unexpected, note, 0);

	if (message)
		*note = message->envelope;
	return message;
}

int port_take_note(struct port *port, struct envelope *note, uint64_t ignore)
{
	struct message *message;
	int error = port_probe(port, note, ignore, &message);

	if (error)
		return error;
	if (message->kind != MESSAGE_INLINE || note->size) {
		channel_refuse(&session_of(port, note->peer)->channel, "a note that is not empty");
		return -EPROTO;
	}
	flow_consumed(port, message);
	unexpected_free(&port->unexpected, message);
	return 0;
}
