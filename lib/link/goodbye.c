// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Leaving. A goodbye is sent only once the peer has everything, and says how much was received,
 * so that no transfer fails for want of a last acknowledgement.
 */
#include <errno.h>

#include "link/internal.h"

void goodbye_send(struct link *link, const struct wire_identity *to, const struct vicqp_path *path,
		  const struct channel *channel)
{
	struct wire_goodbye goodbye = { 0 };

	for (unsigned int kind = 0; channel && kind < STREAM_KINDS; kind++)
		goodbye.received[kind] = htole64(channel->in[kind].received.front);
	control_send(link, to, path, PACKET_GOODBYE, &goodbye, sizeof(goodbye), 0);
}

static bool is_dropped(const struct peer *peer)
{
	return peer->channel ? peer->channel->error == -ENOMEM : peer->is_cut_off;
}

/* A peer that was dropped for want of memory learns so whenever it is next heard from. */
bool goodbye_turn_away(struct link *link, uint32_t peer, const struct vicqp_path *source)
{
	if (!is_dropped(&link->peers[peer]))
		return false;
	control_send(link, &link->peers[peer].address.identity, source, PACKET_GOODBYE, NULL, 0, 0);
	return true;
}

void goodbye_answer_stray(struct link *link, const struct arrival *arrival,
			  const struct wire_header *header)
{
	const struct vicqp_path source = arrival_source(arrival);

	for (uint32_t peer = 0; peer < link->peer_count; peer++) {
		const struct channel *channel = link->peers[peer].channel;

		if (channel && channel->connection_in == header->connection)
			goodbye_turn_away(link, peer, &source);
	}
}

void goodbye_receive(struct link *link, const struct control *control, struct channel *channel)
{
	const struct wire_goodbye *goodbye = control->body;

	if (control->kind == PACKET_FAREWELL) {
		if (channel && channel->goodbyes_sent)
			channel_doom(channel, -ESHUTDOWN);
		return;
	}
	if (control->kind == PACKET_GOODBYE && !control->size) {
		if (channel && !channel->error) {
			channel->has_dropped_us = true;
			channel_doom(channel, -ECONNRESET);
		}
		return;
	}
	if (control->kind != PACKET_GOODBYE || control->size != sizeof(*goodbye)) {
		link->counters.dropped_malformed++;
		return;
	}
	control_send(link, &control->parties.from,
		     channel ? rails_path_back(channel, &control->source) : &control->source,
		     PACKET_FAREWELL, NULL, 0, 0);
	if (!channel || channel->error)
		return;
	channel->has_left = true;
	channel_doom(channel, -ECONNRESET);
	for (enum stream_kind kind = 0; kind < STREAM_KINDS; kind++)
		outstream_acked(channel, kind, 0,
				min_u64(le64toh(goodbye->received[kind]), channel->out[kind].sent));
}

/* Enough tries to get through heavy loss, spread over a second for a peer that is slow to run. */
#define MOST_GOODBYES 12
#define FIRST_GOODBYE_INTERVAL (250 * MICROSECOND)

static void leave(struct channel *channel)
{
	struct link *link = channel->link;

	if (link->now < channel->next_goodbye)
		return;
	if (channel->goodbyes_sent == MOST_GOODBYES) {
		channel_doom(channel, -ESHUTDOWN);
		return;
	}
	channel->next_goodbye = link->now + (FIRST_GOODBYE_INTERVAL << channel->goodbyes_sent++);
	channel_for_each_rail(rail, channel)
		goodbye_send(link, &channel_address(channel)->identity, &rail->path, channel);
}

uint32_t link_leave(struct link *link)
{
	uint32_t remaining = 0;

	list_for_each(node, &link->channels) {
		struct channel *channel = container_of(node, struct channel, all_node);

		if (channel->goodbyes_sent ||
		    (channel_is_all_acked(channel) && !link->client->awaits(channel))) {
			if (channel->best)
				leave(channel);
			else
				channel_doom(channel, -ESHUTDOWN);
		}
		remaining += !channel->error;
	}
	link_flush(link);
	return remaining;
}
