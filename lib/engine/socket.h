/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the files of the socket engine share. */
#ifndef VICQP_ENGINE_SOCKET_H
#define VICQP_ENGINE_SOCKET_H

#include "engine/matching.h"
#include "engine/paths.h"
#include "engine/udp.h"

/* Up to this size, gathering a burst here is cheaper than having the kernel do it. */
#define GATHER_LIMIT 9216

struct socket_endpoint {
	struct udp_target target;
	bool lacks_gso;
};

/*
 * While nearly all packets come from one endpoint, it gets a connected socket, for which the
 * kernel looks up no route in either direction. That is a sixth of the latency.
 */
struct favourite {
	int socket;
	uint32_t endpoint;
	uint32_t standing; /* at 0 the socket is drained and closed */
	uint32_t polls;
	uint32_t contender; /* with no favourite: the source of the last @streak packets */
	uint32_t streak;
};

#define NO_FAVOURITE ((struct favourite){ .socket = -1, .endpoint = VICQP_NO_ENDPOINT })

struct socket_engine {
	struct udp_engine udp;
	struct path_table paths;
	struct socket_endpoint *endpoints; /* numbered as the paths are */
	uint32_t endpoint_capacity;
	struct matched_peers peers;
	uint32_t sole_device; /* if the last listing had just one that was usable */
	struct favourite favourite;
	int last_read; /* the socket */
	bool was_busy;
	bool expects_batch;
	int copy_error;
	/* The held arrival's bodies, which lie where they were guessed to belong or in @received.
	 */
	uint8_t *bodies;
	uint32_t bodies_size;
	uint8_t shown[VICQP_HELD_LEAD + (VICQP_MAX_SEGMENTS - 1) * PACKET_HEADER_SIZE];
	_Alignas(64) uint8_t gathered[GATHER_LIMIT];
	_Alignas(64) uint8_t received[1 << 16];
};

static inline struct socket_engine *to_socket(struct engine *engine)
{
	return container_of(engine, struct socket_engine, udp.engine);
}

/* The socket that should be read next. */
int favourite_choose_socket(struct socket_engine *self);
/* Takes note of a read from @socket: a packet from @endpoint or, with @error, none. */
void favourite_note(struct socket_engine *self, int socket, uint32_t endpoint, int error);
/* New packets go to the main socket, and the favourite's is closed once it has been drained. */
void favourite_dismiss(struct socket_engine *self);
void favourite_close(struct socket_engine *self);

/* Operations for struct engine_ops. */
unsigned int socket_send(struct engine *engine, const struct burst *bursts, unsigned int count);
unsigned int socket_receive(struct engine *engine, struct arrival *arrival);
uint64_t socket_arrived_at(struct engine *engine);
void socket_copy(struct engine *engine, const struct arrival *arrival, uint32_t offset,
		 uint32_t size, void *to);
int socket_flush(struct engine *engine);
int socket_finish(struct engine *engine);

#endif
