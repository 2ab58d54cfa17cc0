// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The verbs engine: unreliable-datagram queue pairs on RoCE and InfiniBand adapters. */
#include "engine/verbs/verbs.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/array.h"
#include "engine/interfaces.h"

/* An InfiniBand port needs no network device, so it gets a number that none has. */
#define FIRST_INFINIBAND_IFINDEX (1U << 30)
#define INFINIBAND_PREFIX 64

struct opening {
	struct verbs_engine *self;
	struct vicqp_interface *addresses; /* of the host's network devices */
	uint32_t address_count;
	struct text *why;
};

/* Returns whether the GID belongs to an address of this network namespace, or needs none. */
static bool describe_gid(const struct opening *opening, const struct adapter_port *port,
			 const struct ibv_gid_entry *entry, struct vicqp_interface *interface)
{
	*interface =
		(struct vicqp_interface){ .ifindex = FIRST_INFINIBAND_IFINDEX +
						     opening->self->gid_count,
					  .speed = adapter_port_speed(port),
					  .flags = VICQP_INTERFACE_UP | VICQP_INTERFACE_RUNNING,
					  .prefix = INFINIBAND_PREFIX };
	memcpy(&interface->address, &entry->gid, sizeof(interface->address));
	snprintf(interface->name, sizeof(interface->name), "%.11s:%u",
		 ibv_get_device_name(port->device), port->number);
	if (entry->gid_type == IBV_GID_TYPE_IB)
		return true;
	for (uint32_t i = 0; i < opening->address_count; i++) {
		if (opening->addresses[i].ifindex == entry->ndev_ifindex &&
		    ip_equal(&opening->addresses[i].address, &interface->address)) {
			*interface = opening->addresses[i];
			return true;
		}
	}
	return false;
}

static int wake_on(struct engine *engine, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	return epoll_ctl(engine->arrival_fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

static int add_queue(const struct opening *opening, const struct adapter_port *port,
		     struct verbs_queue **queue)
{
	struct engine *engine = &opening->self->udp.engine;
	int error = queue_open(port, queue, opening->why);

	if (error)
		return error;
	(*queue)->next = opening->self->queues;
	opening->self->queues = *queue;
	/* Half is left for acknowledgements and other short packets, which take a slot too. */
	engine->capacity = min_u32(engine->capacity, (*queue)->mtu * QUEUE_RECEIVE_SLOTS / 2);
	return wake_on(engine, (*queue)->channel->fd) ?: wake_on(engine, (*queue)->verbs->async_fd);
}

static int add_port(void *context, const struct adapter_port *port)
{
	const struct opening *opening = context;
	struct verbs_engine *self = opening->self;
	struct verbs_queue *queue = NULL;

	for (size_t i = 0; i < port->gid_count && port->attributes.state == IBV_PORT_ACTIVE; i++) {
		struct gid gid = { .index = (uint8_t)port->gids[i].gid_index,
				   .is_routable = port->gids[i].gid_type == IBV_GID_TYPE_ROCE_V2 };
		int error;

		if (!describe_gid(opening, port, &port->gids[i], &gid.interface))
			continue;
		error = queue ? 0 : add_queue(opening, port, &queue);
		if (!error)
			error = ARRAY_RESERVE(self->gids, self->gid_capacity, self->gid_count + 1);
		if (error)
			return error;
		gid.queue = queue;
		/* The link takes an MTU to include the headers of IP and UDP. */
		gid.interface.mtu = queue->mtu + ip_udp_overhead(&gid.interface.address);
		self->gids[self->gid_count++] = gid;
	}
	return 0;
}

static int open_ports(struct verbs_engine *self, struct text *why)
{
	struct opening opening = { .self = self, .why = why };
	int error = interfaces_query(&self->udp, &opening.addresses, &opening.address_count);

	if (!error)
		error = adapters_visit(add_port, &opening);
	free(opening.addresses);
	if (error && !why->length)
		text_add(why, "cannot examine the adapters: %s", strerror(-error));
	if (error || self->gid_count)
		return error;
	text_add(
		why,
		"no RDMA adapter has an active port with an address; vicqp devices lists those that exist");
	return -ENODEV;
}

static int verbs_interfaces(struct engine *engine, struct vicqp_interface **list, uint32_t *count)
{
	const struct verbs_engine *self = to_verbs(engine);

	*list = calloc(self->gid_count, sizeof(**list));
	if (!*list)
		return -ENOMEM;
	for (uint32_t i = 0; i < self->gid_count; i++)
		(*list)[i] = self->gids[i].interface;
	*count = self->gid_count;
	return 0;
}

static int verbs_add_endpoint(struct engine *engine, const struct vicqp_path *path,
			      uint32_t *number)
{
	struct verbs_engine *self = to_verbs(engine);
	uint32_t next = paths_next(&self->paths);
	int error = ARRAY_RESERVE(self->endpoints, self->endpoint_capacity, next + 1);

	if (!error)
		error = verbs_resolve(self, path, &self->endpoints[next]);
	return error ? error : paths_add(&self->paths, path, number);
}

static void verbs_remove_endpoint(struct engine *engine, uint32_t number)
{
	paths_remove(&to_verbs(engine)->paths, number);
}

static int verbs_match(struct engine *engine, const struct vicqp_match_problem *problem,
		       __be16 port, struct vicqp_claim *claims, uint32_t *peer)
{
	return matched_peers_add(&to_verbs(engine)->peers, engine, problem, port, claims, peer);
}

static void verbs_release(struct engine *engine, uint32_t peer)
{
	matched_peers_release(&to_verbs(engine)->peers, engine, peer);
}

static void verbs_close(struct engine *engine)
{
	struct verbs_engine *self = to_verbs(engine);

	for (struct verbs_queue *queue = self->queues; queue; queue = queue->next)
		queue_stop(queue);
	verbs_forget_all(self);
	while (self->queues) {
		struct verbs_queue *queue = self->queues;

		self->queues = queue->next;
		queue_close(queue);
	}
	if (engine->arrival_fd >= 0)
		close(engine->arrival_fd);
	udp_destroy(&self->udp);
	matched_peers_destroy(&self->peers);
	paths_destroy(&self->paths);
	free(self->endpoints);
	free(self->gids);
	free(self);
}

/* No arrival is held, so no copy is ever queued. */
static int verbs_flush(struct engine *engine)
{
	return 0;
}

static void verbs_disown(struct engine *engine)
{
	close(to_udp(engine)->socket);
}

static const struct engine_ops verbs_ops = {
	.close = verbs_close,
	.disown = verbs_disown,
	.now = udp_now,
	.interfaces = verbs_interfaces,
	.route = verbs_route,
	.describe_door = verbs_describe_door,
	.learn_door = verbs_learn_door,
	.add_endpoint = verbs_add_endpoint,
	.remove_endpoint = verbs_remove_endpoint,
	.match = verbs_match,
	.release = verbs_release,
	.send = verbs_send,
	.send_to = verbs_send_to,
	.receive = verbs_receive,
	/* A completion has no time of its own. */
	.arrived_at = udp_now,
	.flush = verbs_flush,
	.finish = verbs_finish,
	.next_fault = udp_next_fault,
	.read_counters = udp_read_counters,
};

static int verbs_open(void *job, struct text *why)
{
	struct verbs_engine *self = calloc(1, sizeof(*self));
	struct engine_opening *opening = job;
	struct engine *engine;
	int error;

	if (!self) {
		text_add(why, "out of memory");
		return -ENOMEM;
	}
	error = udp_init(&self->udp, opening->ports, why);
	if (error) {
		free(self);
		return error;
	}
	engine = &self->udp.engine;
	engine->ops = &verbs_ops;
	engine->capacity = UINT32_MAX;
	engine->arrival_fd = epoll_create1(EPOLL_CLOEXEC);
	error = engine->arrival_fd < 0 ? -errno : open_ports(self, why);
	if (error) {
		if (!why->length)
			text_add(why, "%s", strerror(-error));
		verbs_close(engine);
		return error;
	}
	self->next_polled = self->queues;
	opening->engine = engine;
	return 0;
}

const struct component verbs_component = { "verbs", 0, verbs_open };
