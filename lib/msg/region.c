// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A port's regions, found by key. */
#include <errno.h>
#include <sys/random.h>

#include "base/array.h"
#include "msg/remote_internal.h"

static uint32_t hash_key(uint64_t key)
{
	return hash_pair(key, 0);
}

static uint32_t index_of(const struct regions *regions, uint64_t key)
{
	uint32_t step = 0, index;

	do
		index = hash_next(&regions->by_key, hash_key(key), &step);
	while (index != HASH_NONE && regions->items[index]->options.key != key);
	return index;
}

struct region *region_find(const struct port *port, uint64_t key)
{
	uint32_t index = index_of(&port->regions, key);

	if (index == HASH_NONE || port->regions.items[index]->is_hidden)
		return NULL;
	return port->regions.items[index];
}

static int choose_key(const struct regions *regions, struct region_options *options)
{
	if (options->has_key)
		return index_of(regions, options->key) == HASH_NONE ? 0 : -EEXIST;
	do {
		if (getrandom(&options->key, sizeof(options->key), 0) < 0)
			return -errno;
	} while (!options->key || index_of(regions, options->key) != HASH_NONE);
	return 0;
}

static int expose(struct port *port, const struct region_options *options, struct region **result)
{
	struct regions *regions = &port->regions;
	struct region_options chosen = *options;
	uint32_t index = regions->by_key.count;
	struct region *region;
	int error;

	if (options->size > UINTPTR_MAX - (uintptr_t)options->base)
		return -EINVAL;
	error = choose_key(regions, &chosen);
	if (error)
		return error;
	region = malloc(sizeof(*region));
	if (!region || ARRAY_RESERVE(regions->items, regions->capacity, (uint64_t)index + 1) ||
	    hash_add(&regions->by_key, hash_key(chosen.key), index)) {
		free(region);
		return -ENOMEM;
	}
	*region = (struct region){ .options = chosen, .port = port };
	regions->items[index] = region;
	*result = region;
	return 0;
}

int port_expose(struct port *port, const struct region_options *options, struct region **result)
{
	struct vicqp_crcp_call call = call_of_peer(port, VICQP_CRCP_TRANSPORT_REGISTER, ANY_PEER);
	bool proceeds;

	call.buffer = options->base;
	call.size = options->size;
	proceeds = hooks_pre(port, &call);
	call.result = call.result ?: expose(port, options, result);
	if (!call.result) {
		call.key = (*result)->options.key;
		(*result)->is_hidden = !proceeds;
	}
	return hooks_post(port, &call);
}

void region_hide(struct region *region)
{
	region->is_hidden = true;
}

/* The last region fills the gap. */
static void remove_region(struct regions *regions, uint64_t key)
{
	uint32_t index = index_of(regions, key), last = regions->by_key.count - 1;
	uint32_t moved_hash = hash_key(regions->items[last]->options.key);

	hash_remove(&regions->by_key, hash_key(key), index);
	if (index == last)
		return;
	regions->items[index] = regions->items[last];
	hash_remove(&regions->by_key, moved_hash, last);
	/* The index has just shrunk, so this needs no memory. */
	hash_add(&regions->by_key, moved_hash, index);
}

void region_withdraw(struct region *region)
{
	struct port *port = region->port;
	uint32_t spell = 0;

	region_hide(region);
	while (region->users)
		port_wait(port, &spell);
	remove_region(&port->regions, region->options.key);
	port->duties -= region->is_duty;
	free(region);
}

void regions_destroy(struct port *port)
{
	for (uint32_t index = 0; index < port->regions.by_key.count; index++)
		free(port->regions.items[index]);
	free(port->regions.items);
	hash_destroy(&port->regions.by_key);
}
