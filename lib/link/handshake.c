// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Connecting a channel: a hello to each address of the peer, and a rail where it is answered. */
#include <errno.h>
#include <unistd.h>

#include "link/internal.h"

#define FIRST_INTERVAL (500 * MICROSECOND)
#define LONGEST_INTERVAL (250 * MILLISECOND)
#define ASSUMED_ROUND_TRIP (100 * MICROSECOND)

struct handshake {
	uint64_t next_try;
	uint64_t interval;
	uint32_t refused; /* a bit for each candidate */
	unsigned int count;
	struct vicqp_ip candidates[MAX_CANDIDATES];
};

static int send_hello(struct channel *channel, const struct vicqp_path *path, uint8_t kind)
{
	struct link *link = channel->link;
	struct wire_hello hello = { .address = link->address,
				    .window = htole32(link_receive_window(link)) };
	struct route route;
	int error = link->engine->ops->route(link->engine, path, &route);

	if (error)
		return error;
	hello.mtu = htole32(route.mtu);
	gethostname(hello.host_name, sizeof(hello.host_name) - 1);
	return control_send(link, &channel_address(channel)->identity, path, kind, &hello,
			    sizeof(hello));
}

uint64_t handshake_tick(struct channel *channel)
{
	struct handshake *handshake = channel->handshake;
	struct vicqp_path path = { .port = channel_address(channel)->identity.port };

	if (channel->link->now < handshake->next_try)
		return handshake->next_try;
	for (unsigned int i = 0; i < handshake->count; i++) {
		int error;

		path.remote = handshake->candidates[i];
		error = send_hello(channel, &path, PACKET_HELLO);
		if (error)
			channel->last_fault = error;
	}
	handshake->next_try = channel->link->now + handshake->interval;
	handshake->interval = min_u64(2 * handshake->interval, LONGEST_INTERVAL);
	return handshake->next_try;
}

int handshake_start(struct channel *channel)
{
	const struct wire_address *address = channel_address(channel);
	struct handshake *handshake = calloc(1, sizeof(*handshake));

	if (!handshake)
		return -ENOMEM;
	handshake->interval = FIRST_INTERVAL;
	if (identity_same_host(&address->identity, &channel->link->address.identity))
		handshake->candidates[handshake->count++] = ip_from_v4(htonl(INADDR_LOOPBACK));
	else
		handshake->count = address_candidates(address, handshake->candidates);
	channel->handshake = handshake;
	channel_start_timers(channel);
	link_read_clock(channel->link);
	handshake_tick(channel);
	return 0;
}

void handshake_fault(struct channel *channel, const struct fault *fault)
{
	struct handshake *handshake = channel->handshake;

	channel->last_fault = fault->error;
	for (unsigned int i = 0; i < handshake->count && fault->error == -ECONNREFUSED; i++) {
		if (ip_equal(&handshake->candidates[i], &fault->path.remote))
			handshake->refused |= 1U << i;
	}
	if (handshake->refused == (1U << handshake->count) - 1)
		channel_doom(channel, -ECONNRESET);
}

void handshake_free(struct channel *channel)
{
	free(channel->handshake);
	channel->handshake = NULL;
}

static int connect_rail(struct channel *channel, const struct control *control)
{
	const struct wire_hello *hello = control->body;
	struct engine *engine = channel->link->engine;
	struct route route;
	int error = engine->ops->route(engine, &control->source, &route);

	if (!error)
		error = rail_create(channel, 0, &control->source,
				    max_u32(min_u32(route.mtu, le32toh(hello->mtu)), SMALLEST_MTU),
				    ASSUMED_ROUND_TRIP);
	if (error)
		return error;
	memcpy(channel->host_name, hello->host_name, sizeof(channel->host_name) - 1);
	channel->peer_window = min_u32(le32toh(hello->window), INT32_MAX);
	channel->best = channel->rails[0];
	channel->was_connected = true;
	handshake_free(channel);
	channel_make_ready(channel);
	return 0;
}

void handshake_receive(struct link *link, const struct control *control)
{
	const struct wire_hello *hello = control->body;
	struct channel *channel;
	uint32_t peer;

	if (control->kind > PACKET_WELCOME || control->size != sizeof(*hello) ||
	    link_add_peer(link, &hello->address, NO_RANK, &peer)) {
		link->counters.dropped_malformed++;
		return;
	}
	channel = link->peers[peer].channel;
	if (link->is_closing && (!channel || channel->error)) {
		goodbye_send(link, &control->parties.from, &control->source, channel);
		return;
	}
	if (!channel)
		channel = channel_create(link, peer);
	if (!channel || channel->error || (!channel->best && connect_rail(channel, control)))
		return;
	channel->is_heard = true;
	if (control->kind == PACKET_HELLO)
		send_hello(channel, &channel->best->path, PACKET_WELCOME);
}
