// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* From a path to what an adapter needs: a queue pair number and an address handle. */
#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "engine/verbs/verbs.h"

#define ROUTED_HOP_LIMIT 64
/* Any packet can add a door, so strays must not fill the memory. */
#define MOST_DOORS (4 * VICQP_MAX_PEERS)

int verbs_route(struct engine *engine, const struct vicqp_path *path, struct route *route)
{
	const struct verbs_engine *self = to_verbs(engine);
	const struct gid *gid = gid_for_path(self->gids, self->gid_count, path);

	if (!gid)
		return -ENETUNREACH;
	*route = (struct route){ gid->interface.address, gid->interface.ifindex,
				 gid->interface.mtu };
	return 0;
}

void verbs_describe_door(struct engine *engine, const struct vicqp_interface *interface,
			 uint8_t door[DOOR_SIZE])
{
	const struct verbs_engine *self = to_verbs(engine);
	const struct vicqp_path own = { interface->address, interface->address, interface->ifindex,
					0, 0 };
	const struct verbs_queue *queue = gid_for_path(self->gids, self->gid_count, &own)->queue;
	uint64_t packed = htole64(queue->qp->qp_num | (uint64_t)queue->lid << 24);

	memcpy(door, &packed, DOOR_SIZE);
}

void verbs_learn_door(struct engine *engine, const struct vicqp_ip *remote, __be16 port,
		      const uint8_t door[DOOR_SIZE])
{
	uint64_t packed = 0;

	memcpy(&packed, door, DOOR_SIZE);
	packed = le64toh(packed);
	verbs_remember(to_verbs(engine), remote, port,
		       (struct verbs_door){ packed & 0xffffff, (uint16_t)(packed >> 24) });
}

/* Without the memory for it, sends fail until the door is learned again. */
void verbs_remember(struct verbs_engine *self, const struct vicqp_ip *remote, __be16 port,
		    struct verbs_door door)
{
	uint32_t number = paths_find(&self->known, remote, port);

	if (number == VICQP_NO_ENDPOINT &&
	    (paths_next(&self->known) >= MOST_DOORS ||
	     ARRAY_RESERVE(self->doors, self->door_capacity, paths_next(&self->known) + 1) ||
	     paths_add(&self->known, &(struct vicqp_path){ .remote = *remote, .port = port },
		       &number)))
		return;
	self->doors[number] = door;
}

/* All the processes of a host share a handle, which is kept because posted sends may refer to it.
 */
static int find_handle(struct verbs_engine *self, const struct gid *gid,
		       const struct vicqp_ip *remote, uint16_t lid, struct ibv_ah **handle)
{
	const struct vicqp_path key = { .remote = *remote,
					.port = (__be16)(1 + (gid - self->gids)) };
	struct ibv_ah_attr address = { .grh = { .sgid_index = gid->index,
						.hop_limit =
							gid->is_routable ? ROUTED_HOP_LIMIT : 1 },
				       .dlid = lid,
				       .is_global = 1,
				       .port_num = gid->queue->port_number };
	uint32_t number = paths_find(&self->hosts, remote, key.port);

	if (number != VICQP_NO_ENDPOINT) {
		*handle = self->handles[number];
		return 0;
	}
	memcpy(&address.grh.dgid, remote, sizeof(*remote));
	*handle = ibv_create_ah(gid->queue->domain, &address);
	if (!*handle)
		return errno == ENOMEM ? -ENOMEM : -EHOSTUNREACH;
	if (ARRAY_RESERVE(self->handles, self->handle_capacity, paths_next(&self->hosts) + 1) ||
	    paths_add(&self->hosts, &key, &number)) {
		ibv_destroy_ah(*handle);
		return -ENOMEM;
	}
	self->handles[number] = *handle;
	return 0;
}

int verbs_resolve(struct verbs_engine *self, const struct vicqp_path *path,
		  struct verbs_endpoint *result)
{
	const struct gid *gid = gid_for_path(self->gids, self->gid_count, path);
	uint32_t door = paths_find(&self->known, &path->remote, path->port);

	if (!gid)
		return -ENETUNREACH;
	if (door == VICQP_NO_ENDPOINT)
		return -EHOSTUNREACH;
	result->queue = gid->queue;
	result->destination.qp_number = self->doors[door].qp_number;
	result->destination.immediate =
		htonl(ntohs(self->udp.engine.port) |
		      (gid->is_routable && ip_is_v4(&path->remote) ? IMMEDIATE_IPV4 : 0));
	return find_handle(self, gid, &path->remote, self->doors[door].lid,
			   &result->destination.handle);
}

void verbs_forget_all(struct verbs_engine *self)
{
	for (uint32_t i = 0; i < paths_next(&self->hosts); i++)
		ibv_destroy_ah(self->handles[i]);
	paths_destroy(&self->hosts);
	paths_destroy(&self->known);
	free(self->handles);
	free(self->doors);
}
