/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the files of the verbs engine share. A GID stands where the other engines have an IP
 * address. The port number only tells one host's processes apart, and a UDP socket reserves it.
 */
#ifndef VICQP_ENGINE_VERBS_VERBS_H
#define VICQP_ENGINE_VERBS_VERBS_H

#include "engine/matching.h"
#include "engine/paths.h"
#include "engine/udp.h"
#include "engine/verbs/gids.h"
#include "engine/verbs/queue.h"

/* Each packet's immediate data is its sender's port number and this flag. */
#define IMMEDIATE_IPV4 (1U << 16)

struct verbs_door {
	uint32_t qp_number;
	uint16_t lid;
};

struct verbs_endpoint {
	struct verbs_queue *queue;
	struct destination destination;
};

struct verbs_engine {
	struct udp_engine udp;
	struct verbs_queue *queues;
	struct verbs_queue *next_polled;
	struct gid *gids;
	uint32_t gid_count;
	uint32_t gid_capacity;

	/* Each of these tables numbers the array that follows it. */
	struct path_table paths;
	struct verbs_endpoint *endpoints;
	struct path_table known;
	struct verbs_door *doors;
	struct path_table hosts; /* the port of each is 1 + the number of our GID */
	struct ibv_ah **handles;
	uint32_t endpoint_capacity;
	uint32_t door_capacity;
	uint32_t handle_capacity;
	struct matched_peers peers;
};

static inline struct verbs_engine *to_verbs(struct engine *engine)
{
	return container_of(engine, struct verbs_engine, udp.engine);
}

void verbs_remember(struct verbs_engine *self, const struct vicqp_ip *remote, __be16 port,
		    struct verbs_door door);
/* Finds how to send along @path. */
int verbs_resolve(struct verbs_engine *self, const struct vicqp_path *path,
		  struct verbs_endpoint *result);
void verbs_forget_all(struct verbs_engine *self);

/* Operations for struct engine_ops. */
int verbs_route(struct engine *engine, const struct vicqp_path *path, struct route *route);
void verbs_describe_door(struct engine *engine, const struct vicqp_interface *interface,
			 uint8_t door[DOOR_SIZE]);
void verbs_learn_door(struct engine *engine, const struct vicqp_ip *remote, __be16 port,
		      const uint8_t door[DOOR_SIZE]);
unsigned int verbs_send(struct engine *engine, const struct burst *bursts, unsigned int count);
int verbs_send_to(struct engine *engine, const struct vicqp_path *path, const void *bytes,
		  uint32_t size);
unsigned int verbs_receive(struct engine *engine, struct arrival *arrivals);
int verbs_finish(struct engine *engine);

#endif
