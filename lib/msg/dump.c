// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A port's state, for a person who wants to know what a rank is waiting for. */
#include <errno.h>
#include <inttypes.h>

#include "msg/internal.h"

static int dump_channel(struct port *port, struct channel *channel, FILE *stream)
{
	struct vicqp_crcp_call call = call_of_peer(port, VICQP_CRCP_TRANSPORT_DUMP, channel->peer);
	const struct session *session = to_session(channel);
	uint64_t unacknowledged = 0;

	for (enum stream_kind kind = 0; kind < STREAM_KINDS; kind++)
		unacknowledged += channel->out[kind].end - channel->out[kind].acked.front;
	if (hooks_pre(port, &call) &&
	    fprintf(stream,
		    "  rank %d: %" PRIu64 " messages sent, %" PRId64 " arrived, %" PRIu32
		    " receives posted, %" PRIu64 " bytes unacknowledged\n",
		    port->link.peers[channel->peer].rank, session->sent, session->received,
		    session->receives, unacknowledged) < 0)
		call.result = -errno;
	return hooks_post(port, &call);
}

static int dump(struct port *port, FILE *stream)
{
	int error = 0;

	if (fprintf(stream,
		    "rank %d: %" PRIu32 " messages waiting, %" PRIu32 " receives posted, %" PRIu64
		    " one-sided calls pending\n",
		    port->link.rank, port->unexpected.allocated, port->posted.count,
		    port->remote_pending) < 0)
		return -errno;
	list_for_each(node, &port->link.channels)
		error = error ?:
				dump_channel(port, container_of(node, struct channel, all_node),
					     stream);
	return error;
}

int hooks_dump(struct port *port, struct vicqp_crcp_call *call, FILE *stream)
{
	if (hooks_pre(port, call))
		call->result = dump(port, stream);
	return hooks_post(port, call);
}
