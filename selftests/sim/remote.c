// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sim.h"

static void *copy_of_contents(uint64_t data, uint64_t size)
{
	return memcpy(sim_allocate(size), message_contents(data), size);
}

static void count_access(struct region *region, const struct region_access *access)
{
	++*(uint64_t *)region->options.context;
}

uint64_t remote_accesses(const struct region *region)
{
	return *(const uint64_t *)region->options.context;
}

struct region *remote_expose(struct node *node, uint64_t key, uint64_t size, unsigned int rights)
{
	const struct region_options options = { .base = copy_of_contents(key, size),
						.size = size,
						.rights = rights,
						.has_key = true,
						.key = key,
						.accessed = count_access,
						.context = sim_allocate(sizeof(uint64_t)) };
	struct region *region;

	CHECK(!port_expose(node->port, &options, &region));
	return region;
}

struct request *remote_make(struct node *from, struct node *to, struct remote remote, uint64_t size)
{
	struct request *request = sim_allocate(sizeof(*request));

	request->envelope = (struct envelope){ .size = size, .peer = node_peer(from, to) };
	request->buffer = copy_of_contents(draw(), size);
	request->remote = remote;
	return request;
}

struct request *remote_start(struct node *from, struct request *request)
{
	port_remote(from->port, request);
	node_wake(from, sim.now);
	return request;
}
