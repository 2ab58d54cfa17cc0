// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The socket engine: plain UDP, with GSO and GRO, for hosts that lack the module. */
#include "engine/socket.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "engine/interfaces.h"

/* With a second device, routing could move the path there when the first goes down. */
static bool is_what_routing_gives(struct socket_engine *self, const struct vicqp_path *path)
{
	const struct vicqp_path plain = { .remote = path->remote, .port = path->port };
	struct route route;

	return self->sole_device && !udp_route(&self->udp.engine, &plain, &route) &&
	       route.ifindex == self->sole_device &&
	       (!path->ifindex || path->ifindex == route.ifindex) &&
	       (ip_is_unset(&path->local) || ip_equal(&path->local, &route.local));
}

static int socket_add_endpoint(struct engine *engine, const struct vicqp_path *path,
			       uint32_t *number)
{
	struct socket_engine *self = to_socket(engine);
	struct socket_endpoint *endpoint;
	int error = ARRAY_RESERVE(self->endpoints, self->endpoint_capacity,
				  paths_next(&self->paths) + 1);

	if (!error)
		error = paths_add(&self->paths, path, number);
	if (error)
		return error;
	endpoint = &self->endpoints[*number];
	endpoint->lacks_gso = false;
	udp_make_target(path, &endpoint->target);
	/* A control message adds to the latency of every packet. */
	if (endpoint->target.control_size && is_what_routing_gives(self, path))
		endpoint->target.control_size = 0;
	return 0;
}

static void socket_remove_endpoint(struct engine *engine, uint32_t number)
{
	struct socket_engine *self = to_socket(engine);

	if (self->favourite.endpoint == number)
		favourite_close(self);
	paths_remove(&self->paths, number);
}

static int socket_match(struct engine *engine, const struct vicqp_match_problem *problem,
			__be16 port, struct vicqp_claim *claims, uint32_t *peer)
{
	return matched_peers_add(&to_socket(engine)->peers, engine, problem, port, claims, peer);
}

static void socket_release(struct engine *engine, uint32_t peer)
{
	matched_peers_release(&to_socket(engine)->peers, engine, peer);
}

static uint32_t find_sole_device(const struct vicqp_interface *list, uint32_t count)
{
	uint32_t found = 0;

	for (uint32_t i = 0; i < count; i++) {
		if (!vicqp_match_is_usable(&list[i]))
			continue;
		if (found && found != list[i].ifindex)
			return 0;
		found = list[i].ifindex;
	}
	return found;
}

static int socket_interfaces(struct engine *engine, struct vicqp_interface **list, uint32_t *count)
{
	int error = interfaces_query(to_udp(engine), list, count);

	if (!error)
		to_socket(engine)->sole_device = find_sole_device(*list, *count);
	return error;
}

static void socket_close(struct engine *engine)
{
	struct socket_engine *self = to_socket(engine);

	favourite_close(self);
	udp_destroy(&self->udp);
	matched_peers_destroy(&self->peers);
	paths_destroy(&self->paths);
	free(self->endpoints);
	free(self);
}

static void socket_disown(struct engine *engine)
{
	if (to_socket(engine)->favourite.socket >= 0)
		close(to_socket(engine)->favourite.socket);
	close(to_udp(engine)->socket);
}

static const struct engine_ops socket_ops = {
	.close = socket_close,
	.disown = socket_disown,
	.now = udp_now,
	.interfaces = socket_interfaces,
	.route = udp_route,
	.add_endpoint = socket_add_endpoint,
	.remove_endpoint = socket_remove_endpoint,
	.match = socket_match,
	.release = socket_release,
	.send = socket_send,
	.send_to = udp_send_to,
	.receive = socket_receive,
	.arrived_at = socket_arrived_at,
	.copy = socket_copy,
	.flush = socket_flush,
	.finish = socket_finish,
	.next_fault = udp_next_fault,
	.read_counters = udp_read_counters,
};

static int socket_open(void *job, struct text *why)
{
	struct socket_engine *self = aligned_alloc(_Alignof(struct socket_engine), sizeof(*self));
	struct engine_opening *opening = job;
	int error;

	if (!self) {
		text_add(why, "out of memory");
		return -ENOMEM;
	}
	memset(self, 0, sizeof(*self));
	error = udp_init(&self->udp, opening->ports, why);
	if (error) {
		free(self);
		return error;
	}
	self->favourite = NO_FAVOURITE;
	self->udp.engine.ops = &socket_ops;
	self->udp.engine.arrival_fd = self->udp.socket;
	/* The kernel charges a packet for its whole buffer, which can be twice its payload. */
	self->udp.engine.capacity = self->udp.receive_buffer / 2;
	opening->engine = &self->udp.engine;
	return 0;
}

const struct component socket_component = { "socket", 10, socket_open };
