/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Numbered paths, found by their far end. */
#ifndef VICQP_ENGINE_PATHS_H
#define VICQP_ENGINE_PATHS_H

#include "base/hash.h"
#include "engine/ip.h"

/* Starts zero. */
struct path_table {
	struct vicqp_path *paths; /* the port of a free one is 0 */
	uint32_t capacity;
	uint32_t first_free; /* no lower one is */
	struct hash_index by_remote;
};

/* The number that the next path will get, so that the caller can make room in its own arrays. */
uint32_t paths_next(struct path_table *table);
int paths_add(struct path_table *table, const struct vicqp_path *path, uint32_t *number);
void paths_remove(struct path_table *table, uint32_t number);
/* VICQP_NO_ENDPOINT if there is none. */
uint32_t paths_find(const struct path_table *table, const struct vicqp_ip *remote, __be16 port);
void paths_destroy(struct path_table *table);

#endif
