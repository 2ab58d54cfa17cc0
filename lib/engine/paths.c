// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/paths.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"

static uint32_t hash_remote(const struct vicqp_ip *ip, __be16 port)
{
	uint64_t halves[2];

	memcpy(halves, ip, sizeof(halves));
	return hash_pair(halves[0] + port, halves[1]);
}

uint32_t paths_next(struct path_table *table)
{
	while (table->first_free < table->capacity && table->paths[table->first_free].port)
		table->first_free++;
	return table->first_free;
}

int paths_add(struct path_table *table, const struct vicqp_path *path, uint32_t *number)
{
	uint32_t next = paths_next(table);

	if (!path->port)
		return -EINVAL;
	if (ARRAY_RESERVE(table->paths, table->capacity, next + 1) ||
	    hash_add(&table->by_remote, hash_remote(&path->remote, path->port), next))
		return -ENOMEM;
	table->paths[next] = *path;
	*number = next;
	return 0;
}

void paths_remove(struct path_table *table, uint32_t number)
{
	struct vicqp_path *path = &table->paths[number];

	hash_remove(&table->by_remote, hash_remote(&path->remote, path->port), number);
	path->port = 0;
	table->first_free = min_u32(table->first_free, number);
}

uint32_t paths_find(const struct path_table *table, const struct vicqp_ip *remote, __be16 port)
{
	uint32_t hash = hash_remote(remote, port), step = 0, found;

	while ((found = hash_next(&table->by_remote, hash, &step)) != HASH_NONE) {
		if (table->paths[found].port == port &&
		    ip_equal(&table->paths[found].remote, remote))
			return found;
	}
	return VICQP_NO_ENDPOINT;
}

void paths_destroy(struct path_table *table)
{
	hash_destroy(&table->by_remote);
	free(table->paths);
}
