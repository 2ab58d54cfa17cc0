/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An address vector. In a map as in a table, an fi_addr_t is the lowest index that was free. */
#ifndef VICQP_FABRIC_AV_H
#define VICQP_FABRIC_AV_H

#include <rdma/fi_domain.h>

#include "msg/port.h"

struct domain;

/* One endpoint's view of a vector: its port's number for each address. */
struct peer_map {
	/* The port's lock guards these, so that a send needs no other. */
	uint32_t *peers; /* ANY_PEER where there is no address */
	size_t capacity;
	uint32_t *addresses; /* by peer, plus 1; 0 where there is none */
	uint32_t address_capacity;
	bool has_repeats;

	struct port *port;
	struct av *av;
	struct list node;
};

int av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **result,
	    void *context);
const struct domain *av_domain(struct fid *av);

/* Both are called under the domain's lock. A map that was never attached may be detached. */
int peer_map_attach(struct peer_map *map, struct fid *av, struct port *port);
void peer_map_detach(struct peer_map *map);

/* Gives ANY_PEER if @address is not in the vector. */
static inline uint32_t peer_map_find(const struct peer_map *map, fi_addr_t address)
{
	return likely(address < map->capacity) ? map->peers[address] : ANY_PEER;
}

static inline fi_addr_t peer_map_address(const struct peer_map *map, uint32_t peer)
{
	if (peer >= map->address_capacity || !map->addresses[peer])
		return FI_ADDR_NOTAVAIL;
	return map->addresses[peer] - 1;
}

#endif
