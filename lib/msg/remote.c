// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What both ends of remote operations share: a peer's state, and the way to the link. */
#include <errno.h>

#include "msg/remote_internal.h"

struct remote_peer *remote_peer_of(struct session *session)
{
	if (likely(session->remote))
		return session->remote;
	session->remote = calloc(1, sizeof(*session->remote));
	if (session->remote) {
		list_init(&session->remote->origin.small);
		list_init(&session->remote->origin.waiting);
	}
	return session->remote;
}

bool remote_take_record(struct session *session, const struct record *record)
{
	if (unlikely(!remote_peer_of(session))) {
		channel_doom(&session->channel, -ENOMEM);
		return true;
	}
	switch (record->type) {
	case RECORD_DATA:
		session->remote->target.data = le64toh(record->data);
		return true;
	case RECORD_RESULT:
		return origin_take_result(session, record);
	case RECORD_READY:
		return origin_take_ready(session, record);
	case RECORD_PULL:
		return target_take_pull(session, record);
	default:
		return target_take_operation(session, record);
	}
}

bool remote_awaits(const struct session *session)
{
	const struct remote_peer *peer = session->remote;

	return peer && (peer->origin.result_bytes || peer->origin.large_count ||
			!list_empty(&peer->origin.waiting) || peer->target.service_count ||
			peer->target.region);
}

void remote_fail_all(struct session *session)
{
	if (!session->remote)
		return;
	origin_fail_all(session);
	target_fail_all(session);
}

void remote_close(struct port *port)
{
	struct link *link = &port->link;

	link_fail_all(link);
	for (uint32_t number = 0; number < link->peer_count; number++) {
		struct channel *channel = link->peers[number].channel;
		struct remote_peer *peer = channel ? to_session(channel)->remote : NULL;

		if (!peer)
			continue;
		if (!port->undelivered_error)
			port->undelivered_error = peer->origin.injected_error;
		free(peer->target.many_operands);
		free(peer);
	}
	regions_destroy(port);
}

uint64_t port_remote_pending(const struct port *port)
{
	return port->remote_pending;
}
