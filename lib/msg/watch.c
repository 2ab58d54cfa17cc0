// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "msg/watch.h"

#include "msg/internal.h"

uint32_t port_events(const struct port *port)
{
	return port->events;
}

void port_raise_event(struct port *port)
{
	port->events++;
}

bool port_send_was_acknowledged(const struct port *port, const struct envelope *envelope)
{
	const struct channel *channel = port->link.peers[envelope->peer].channel;

	/* A send that a hook has skipped may have left its peer without a channel. */
	return !channel || (envelope->size > PORT_EAGER_LIMIT && !channel->shm);
}

bool port_has_lost_messages(const struct port *port, uint32_t peer)
{
	struct channel *channel = port->link.peers[peer].channel;

	return channel && channel->error &&
	       channel->out[STREAM_ORDERED].acked.front < to_session(channel)->last_message_end;
}
