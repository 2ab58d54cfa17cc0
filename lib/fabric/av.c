// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/av.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "fabric/domain.h"
#include "fabric/provider.h"
#include "fabric/unsupported.h"

struct av_entry {
	uint8_t address[PORT_ADDRESS_SIZE];
	bool present;
	bool is_free; /* it was removed */
};

struct av {
	struct fid_av fid;
	struct domain *domain;
	struct av_entry *entries;
	size_t count;
	uint32_t capacity;
	size_t lowest_free; /* no lower index is */
	struct list maps;
};

const struct domain *av_domain(struct fid *av)
{
	return container_of(av, struct av, fid.fid)->domain;
}

static int peer_map_grow(struct peer_map *map, size_t capacity)
{
	uint32_t *peers = reallocarray(map->peers, capacity, sizeof(*peers));

	if (!peers)
		return -FI_ENOMEM;
	map->peers = peers;
	while (map->capacity < capacity)
		peers[map->capacity++] = ANY_PEER;
	return 0;
}

/* A peer that was inserted several times is known by the first of its indices that remains. */
static void peer_map_forget(struct peer_map *map, size_t index)
{
	uint32_t peer = map->peers[index];

	map->peers[index] = ANY_PEER;
	if (peer_map_address(map, peer) != index)
		return;
	map->addresses[peer] = 0;
	for (size_t i = 0; map->has_repeats && i < map->capacity && !map->addresses[peer]; i++) {
		if (map->peers[i] == peer)
			map->addresses[peer] = (uint32_t)i + 1;
	}
}

static int peer_map_learn(struct peer_map *map, size_t index)
{
	uint32_t peer;
	int error = port_add_peer(map->port, map->av->entries[index].address, NO_RANK, &peer);

	if (!error)
		error = ARRAY_RESERVE(map->addresses, map->address_capacity, (uint64_t)peer + 1);
	if (error)
		return error;
	map->peers[index] = peer;
	if (map->addresses[peer])
		map->has_repeats = true;
	else
		map->addresses[peer] = (uint32_t)index + 1;
	return 0;
}

/* Makes @map agree with entry @index of its vector. */
static int peer_map_update(struct peer_map *map, size_t index)
{
	int error = 0;

	port_enter(map->port);
	if (index >= map->capacity)
		error = peer_map_grow(map, map->av->capacity);
	if (!error && map->av->entries[index].present)
		error = peer_map_learn(map, index);
	else if (!error)
		peer_map_forget(map, index);
	port_leave(map->port);
	return error;
}

int peer_map_attach(struct peer_map *map, struct fid *av, struct port *port)
{
	int error = 0;

	map->av = container_of(av, struct av, fid.fid);
	map->port = port;
	list_append(&map->av->maps, &map->node);
	for (size_t index = 0; index < map->av->count && !error; index++)
		error = peer_map_update(map, index);
	if (error)
		peer_map_detach(map);
	return error;
}

void peer_map_detach(struct peer_map *map)
{
	if (map->av)
		list_remove(&map->node);
	free(map->peers);
	free(map->addresses);
	*map = (struct peer_map){ 0 };
}

static int av_set_present(struct av *av, size_t index, bool present)
{
	int first_error = 0;

	av->entries[index].present = present;
	list_for_each(node, &av->maps) {
		int error = peer_map_update(container_of(node, struct peer_map, node), index);

		if (!first_error)
			first_error = error;
	}
	return first_error;
}

/* An address that is refused still takes its index, so that later ones are where they belong. */
static int av_add(struct av *av, const uint8_t *address, size_t *result)
{
	size_t index = av->lowest_free;
	int error;

	while (index < av->count && !av->entries[index].is_free)
		index++;
	av->lowest_free = index + 1;
	av->count = max_u64(av->count, index + 1);
	*result = index;
	av->entries[index].is_free = false;
	memcpy(av->entries[index].address, address, PORT_ADDRESS_SIZE);
	error = av_set_present(av, index, true);
	if (error)
		av_set_present(av, index, false);
	return error;
}

static int av_insert(struct fid_av *fid, const void *addresses, size_t count, fi_addr_t *indices,
		     uint64_t flags, void *context)
{
	struct av *av = container_of(fid, struct av, fid);
	int *errors = flags & FI_SYNC_ERR ? context : NULL;
	int inserted;

	if (flags & ~(FI_MORE | FI_SYNC_ERR))
		return -FI_EBADFLAGS;
	if (count > INT32_MAX || (count && !addresses))
		return -FI_EINVAL;

	pthread_mutex_lock(&av->domain->lock);
	inserted = ARRAY_RESERVE(av->entries, av->capacity, av->count + count);
	for (size_t i = 0; i < count && inserted >= 0; i++) {
		size_t index;
		int error = av_add(av, (const uint8_t *)addresses + i * PORT_ADDRESS_SIZE, &index);

		if (indices)
			indices[i] = error ? FI_ADDR_NOTAVAIL : index;
		if (errors)
			errors[i] = -error;
		inserted += !error;
	}
	pthread_mutex_unlock(&av->domain->lock);
	return inserted;
}

static bool av_holds(const struct av *av, fi_addr_t index)
{
	return index < av->count && av->entries[index].present;
}

static int av_drop(struct av *av, fi_addr_t index)
{
	if (!av_holds(av, index))
		return -FI_EINVAL;
	av->entries[index].is_free = true;
	av->lowest_free = min_u64(av->lowest_free, index);
	return av_set_present(av, index, false);
}

static int av_remove(struct fid_av *fid, fi_addr_t *indices, size_t count, uint64_t flags)
{
	struct av *av = container_of(fid, struct av, fid);
	int error = flags ? -FI_EBADFLAGS : 0;

	pthread_mutex_lock(&av->domain->lock);
	for (size_t i = 0; i < count && !error; i++)
		error = av_drop(av, indices[i]);
	pthread_mutex_unlock(&av->domain->lock);
	return error;
}

static int av_lookup(struct fid_av *fid, fi_addr_t index, void *address, size_t *size)
{
	struct av *av = container_of(fid, struct av, fid);
	int error = -FI_EINVAL;

	pthread_mutex_lock(&av->domain->lock);
	if (av_holds(av, index)) {
		memcpy(address, av->entries[index].address, min_u64(*size, PORT_ADDRESS_SIZE));
		*size = PORT_ADDRESS_SIZE;
		error = 0;
	}
	pthread_mutex_unlock(&av->domain->lock);
	return error;
}

static const char *av_address_text(struct fid_av *fid, const void *address, char *buffer,
				   size_t *size)
{
	char digits[2 * PORT_ADDRESS_SIZE + 1];

	for (size_t i = 0; i < PORT_ADDRESS_SIZE; i++)
		snprintf(&digits[2 * i], 3, "%02x", ((const uint8_t *)address)[i]);
	*size = (size_t)snprintf(buffer, *size, PROVIDER_NAME "://%s", digits) + 1;
	return buffer;
}

static int av_close(struct fid *fid)
{
	struct av *av = container_of(fid, struct av, fid.fid);

	if (!list_empty(&av->maps))
		return -FI_EBUSY;
	domain_put(av->domain);
	free(av->entries);
	free(av);
	return 0;
}

static struct fi_ops av_fid_ops = CLOSE_ONLY_OPS(av_close);

static struct fi_ops_av av_ops = {
	.size = sizeof(struct fi_ops_av),
	.insert = av_insert,
	.insertsvc = UNSUPPORTED,
	.insertsym = UNSUPPORTED,
	.remove = av_remove,
	.lookup = av_lookup,
	.straddr = av_address_text,
};

int av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **result,
	    void *context)
{
	struct av *av;

	if (attr->name || attr->rx_ctx_bits || (attr->flags & ~FI_SYMMETRIC))
		return -FI_ENOSYS;
	av = calloc(1, sizeof(*av));
	if (!av)
		return -FI_ENOMEM;
	if (attr->type == FI_AV_UNSPEC)
		attr->type = FI_AV_TABLE;
	av->fid = (struct fid_av){ { FI_CLASS_AV, context, &av_fid_ops }, &av_ops };
	av->domain = domain_get(domain);
	list_init(&av->maps);
	*result = &av->fid;
	return 0;
}
