// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A link's lifetime, and its table of peers. */
#include <errno.h>
#include <stdio.h>

#include "base/array.h"
#include "engine/filter.h"
#include "link/internal.h"

#define SPARE_FLIGHTS 1024

static uint32_t hash_identity(const struct wire_identity *identity)
{
	return hash_pair(identity_id(identity), identity->port);
}

uint32_t link_find_peer(const struct link *link, const struct wire_identity *identity)
{
	uint32_t hash = hash_identity(identity), step = 0, peer;

	do
		peer = hash_next(&link->by_identity, hash, &step);
	while (peer != HASH_NONE && !identity_equal(&link->peers[peer].address.identity, identity));
	return peer;
}

int link_reserve_peers(struct link *link, uint32_t more)
{
	return ARRAY_RESERVE(link->peers, link->peer_capacity, (uint64_t)link->peer_count + more) ?:
		       hash_reserve(&link->by_identity, more);
}

int link_add_peer(struct link *link, const struct wire_address *address, int rank, uint32_t *peer)
{
	int error = address_check(address, &link->address);
	uint32_t found;

	if (error)
		return error;
	found = link_find_peer(link, &address->identity);
	if (found == HASH_NONE) {
		found = link->peer_count;
		if (link_reserve_peers(link, 1) ||
		    hash_add(&link->by_identity, hash_identity(&address->identity), found))
			return -ENOMEM;
		link->peers[link->peer_count++] =
			(struct peer){ .address = *address, .rank = NO_RANK };
	}
	if (rank != NO_RANK)
		link->peers[found].rank = rank;
	*peer = found;
	return 0;
}

struct channel *link_connect(struct link *link, uint32_t peer)
{
	struct channel *channel = channel_create(link, peer);
	int error = channel && !shm_connect(channel) ? handshake_start(channel) : 0;

	if (error)
		channel_doom(channel, error);
	return channel;
}

static int find_interfaces(struct link *link, const struct settings *settings)
{
	int error = link->engine->ops->interfaces(link->engine, &link->interfaces,
						  &link->interface_count);
	struct text why;

	if (error)
		return error;
	text_init(&why);
	error = interfaces_filter(link->interfaces, &link->interface_count, settings->if_include,
				  settings->if_exclude, &why);
	if (error)
		report(link->rank, "%s", why.bytes);
	else
		link->interface_count =
			address_choose_interfaces(link->interfaces, link->interface_count);
	return error;
}

uint8_t link_device_number(const struct link *link, uint32_t index)
{
	uint8_t first = 0;

	while (link->interfaces[first].ifindex != link->interfaces[index].ifindex)
		first++;
	return first;
}

const char *link_device_name(const struct link *link, uint32_t ifindex)
{
	for (uint32_t i = 0; i < link->interface_count; i++) {
		if (link->interfaces[i].ifindex == ifindex)
			return link->interfaces[i].name;
	}
	return "from";
}

int link_open(struct link *link, const struct link_options *options)
{
	struct engine *engine = options->engine;
	int error;

	*link = (struct link){
		.engine = engine,
		.client = options->client,
		.address.identity = options->identity,
		.rank = options->rank,
		.timeout = options->settings->timeout,
		.uses_routed_rails = options->settings->routed_rails,
		.bounce = malloc(BOUNCE_SIZE + UINT16_MAX),
		.shm_fd = -1,
	};
	if (!link->bounce)
		return -ENOMEM;
	link->control_packet = link->bounce + BOUNCE_SIZE;
	error = find_interfaces(link, options->settings);
	if (error) {
		free(link->interfaces);
		free(link->bounce);
		return error;
	}
	snprintf(link->host_name, sizeof(link->host_name), "%s", options->host_name);
	address_fill(&link->address, engine, link->interfaces, link->interface_count);
	engine->guess_place = link_guess_place;
	engine->caller = link;
	list_init(&link->ready);
	list_init(&link->acks_due);
	list_init(&link->timed);
	list_init(&link->doomed);
	list_init(&link->channels);
	pool_init(&link->flights, sizeof(struct flight), SPARE_FLIGHTS);
	chunk_pools_init(link);
	link_read_clock(link);
	link->checked_at = link->now;
	if (options->settings->shm)
		shm_start(link, options->settings->verbose);
	return 0;
}

void link_fail_all(struct link *link)
{
	link_doom_all(link, -ESHUTDOWN);
	link_fail_doomed(link);
}

void link_close(struct link *link)
{
	link_fail_all(link);
	if (link->shm)
		shm_stop(link->shm);
	for (uint32_t peer = 0; peer < link->peer_count; peer++)
		free(link->peers[peer].channel);
	pool_destroy(&link->flights);
	for (unsigned int i = 0; i < CHUNK_CLASSES; i++)
		pool_destroy(&link->chunks[i]);
	hash_destroy(&link->by_identity);
	free(link->peers);
	free(link->by_endpoint);
	free(link->interfaces);
	free(link->bounce);
}
