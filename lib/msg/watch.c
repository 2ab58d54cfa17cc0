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

uint64_t port_send_mark(const struct port *port, uint32_t peer)
{
	const struct channel *channel = port->link.peers[peer].channel;

	return channel->shm ? NO_MARK : channel->out[STREAM_ORDERED].end;
}

bool port_has_acknowledged(const struct port *port, uint32_t peer, uint64_t mark)
{
	const struct channel *channel = port->link.peers[peer].channel;

	return !channel->shm && channel->out[STREAM_ORDERED].acked.front >= mark;
}

bool port_has_lost_messages(const struct port *port, uint32_t peer)
{
	struct channel *channel = port->link.peers[peer].channel;

	return channel && channel->error &&
	       channel->out[STREAM_ORDERED].acked.front < to_session(channel)->last_message_end;
}
