// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A channel's lifetime. A failed one keeps only its struct, which says why. */
#include <errno.h>

#include "link/internal.h"

struct channel *channel_create(struct link *link, uint32_t peer)
{
	const struct wire_identity *them = &link->peers[peer].address.identity;
	struct channel *channel =
		link->peers[peer].is_cut_off ? NULL : calloc(1, link->client->channel_size);

	if (!channel)
		return NULL;
	channel->link = link;
	channel->peer = peer;
	channel->connection_out = identity_connection(&link->address.identity, them);
	channel->connection_in = identity_connection(them, &link->address.identity);
	/* A follower may get its rails without having heard any window. */
	channel_set_peer_window(channel, 0);
	for (unsigned int kind = 0; kind < STREAM_KINDS; kind++) {
		list_init(&channel->out[kind].transfers);
		list_init(&channel->in[kind].transfers);
	}
	list_init(&channel->ready_node);
	list_init(&channel->timed_node);
	list_append(&link->channels, &channel->all_node);
	link->channel_count++;
	link->peers[peer].channel = channel;
	link->client->opened(channel);
	return channel;
}

void channel_doom(struct channel *channel, int error)
{
	if (channel->error)
		return;
	channel->error = error;
	channel->link->has_dropped_peers |= error == -ENOMEM;
	list_remove(&channel->all_node);
	list_append(&channel->link->doomed, &channel->all_node);
}

void channel_refuse(struct channel *channel, const char *what)
{
	struct text text;

	if (channel->error)
		return;
	text_init(&text);
	channel_describe(channel, &text);
	report(channel->link->rank, "%s broke the protocol: it sent %s", text.bytes, what);
	channel_doom(channel, -EPROTO);
}

void link_doom_all(struct link *link, int error)
{
	while (!list_empty(&link->channels))
		channel_doom(list_first(&link->channels, struct channel, all_node), error);
}

static void fail(struct channel *channel)
{
	list_remove(&channel->ready_node);
	list_remove(&channel->timed_node);
	channel->link->channel_count--;
	if (channel->shm)
		shm_disconnect(channel->shm);
	handshake_free(channel);
	rails_destroy(channel);
	outstreams_release(channel);
	instreams_release(channel);
	channel->link->client->failed(channel);
}

void link_fail_doomed(struct link *link)
{
	while (!list_empty(&link->doomed))
		fail(list_take(&link->doomed, struct channel, all_node));
}

void channel_describe(const struct channel *channel, struct text *text)
{
	const struct peer *peer = &channel->link->peers[channel->peer];
	struct vicqp_ip candidates[MAX_CANDIDATES];

	if (peer->rank != NO_RANK)
		text_add(text, "rank %d", peer->rank);
	else
		text_add(text, "the peer at UDP port %u", ntohs(peer->address.identity.port));
	if (channel->host_name[0])
		text_add(text, " on %s", channel->host_name);
	else if (identity_same_host(&peer->address.identity, &channel->link->address.identity))
		text_add(text, " on this host");
	else if (address_candidates(&peer->address, NULL, candidates))
		text_add(text, " on %s", ip_format(&candidates[0]).bytes);
}
