// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The socket engine: plain UDP, with GSO and GRO, for hosts that lack the module. */
#include <errno.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/hash.h"
#include "engine/interfaces.h"
#include "engine/matching.h"

/* Up to this size, gathering a packet here is cheaper than having the kernel do it. */
#define GATHER_LIMIT 2048

struct socket_endpoint {
	struct udp_target target;
	struct vicqp_ip remote;
	__be16 port; /* 0 while the slot is free */
	bool lacks_gso;
};

struct socket_engine {
	struct udp_engine udp;
	struct socket_endpoint *endpoints;
	uint32_t endpoint_capacity;
	uint32_t first_free; /* no lower slot is */
	struct hash_index by_source;
	struct matched_peers peers;
	uint32_t sole_device; /* if the last listing had just one that was usable */
	bool was_busy;
	_Alignas(64) uint8_t gathered[GATHER_LIMIT];
	_Alignas(64) uint8_t received[1 << 16];
};

static struct socket_engine *to_socket(struct engine *engine)
{
	return container_of(engine, struct socket_engine, udp.engine);
}

static uint32_t hash_source(const struct vicqp_ip *ip, __be16 port)
{
	uint64_t halves[2];

	memcpy(halves, ip, sizeof(halves));
	return hash_pair(halves[0] + port, halves[1]);
}

static uint32_t find_endpoint(const struct socket_engine *self, const struct vicqp_ip *ip,
			      __be16 port)
{
	uint32_t hash = hash_source(ip, port), step = 0, found;

	while ((found = hash_next(&self->by_source, hash, &step)) != HASH_NONE) {
		if (self->endpoints[found].port == port &&
		    ip_equal(&self->endpoints[found].remote, ip))
			return found;
	}
	return VICQP_NO_ENDPOINT;
}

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

	if (!path->port)
		return -EINVAL;
	while (self->first_free < self->endpoint_capacity && self->endpoints[self->first_free].port)
		self->first_free++;
	if (ARRAY_RESERVE(self->endpoints, self->endpoint_capacity, self->first_free + 1) ||
	    hash_add(&self->by_source, hash_source(&path->remote, path->port), self->first_free))
		return -ENOMEM;
	endpoint = &self->endpoints[self->first_free];
	*endpoint = (struct socket_endpoint){ .remote = path->remote, .port = path->port };
	udp_make_target(path, &endpoint->target);
	/* A control message adds to the latency of every packet. */
	if (endpoint->target.control_size && is_what_routing_gives(self, path))
		endpoint->target.control_size = 0;
	*number = self->first_free;
	return 0;
}

static void socket_remove_endpoint(struct engine *engine, uint32_t number)
{
	struct socket_engine *self = to_socket(engine);
	struct socket_endpoint *endpoint = &self->endpoints[number];

	hash_remove(&self->by_source, hash_source(&endpoint->remote, endpoint->port), number);
	endpoint->port = 0;
	self->first_free = min_u32(self->first_free, number);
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

/* Sends the parts as one packet or, if @packet_size is not 0, as a GSO batch. */
static int send_parts(const struct socket_engine *self, const struct udp_target *target,
		      struct iovec *parts, size_t count, uint16_t packet_size)
{
	_Alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(2) + sizeof(target->control)];
	struct msghdr message = { .msg_name = (void *)&target->name,
				  .msg_namelen = target->name_size,
				  .msg_iov = parts,
				  .msg_iovlen = count,
				  .msg_control = (void *)target->control,
				  .msg_controllen = target->control_size };

	if (packet_size) {
		const struct cmsghdr header = { .cmsg_len = CMSG_LEN(sizeof(packet_size)),
						.cmsg_level = SOL_UDP,
						.cmsg_type = UDP_SEGMENT };

		memset(control, 0, CMSG_SPACE(2));
		memcpy(control, &header, sizeof(header));
		memcpy(control + CMSG_LEN(0), &packet_size, sizeof(packet_size));
		memcpy(control + CMSG_SPACE(2), target->control, sizeof(target->control));
		message.msg_control = control;
		message.msg_controllen += CMSG_SPACE(2);
	}
	return udp_sendmsg(&self->udp, &message);
}

static int send_small(struct socket_engine *self, const struct burst *burst)
{
	uint8_t *end = mempcpy(self->gathered, burst->headers, PACKET_HEADER_SIZE);
	struct iovec whole = { .iov_base = self->gathered };

	if (burst->lead_size)
		end = mempcpy(end, burst->lead, burst->lead_size);
	if (burst->payload_size)
		end = mempcpy(end, burst->payload, burst->payload_size);
	whole.iov_len = (size_t)(end - self->gathered);
	return send_parts(self, &self->endpoints[burst->endpoint].target, &whole, 1, 0);
}

static NOINLINE int send_large(struct socket_engine *self, const struct burst *burst)
{
	struct socket_endpoint *endpoint = &self->endpoints[burst->endpoint];
	struct iovec parts[2 * VICQP_MAX_SEGMENTS + 1], *part = parts;
	uint32_t done = 0;
	int error = 0;

	/* The first packet has three parts, and the others two. */
	for (size_t i = 0; i < burst->count; i++) {
		uint32_t size = burst->payload_size - done;

		if (burst->count > 1)
			size = min_u32(size, burst->piece_size - (i ? 0 : burst->lead_size));
		*part++ = (struct iovec){ (char *)burst->headers + i * PACKET_HEADER_SIZE,
					  PACKET_HEADER_SIZE };
		if (!i)
			*part++ = (struct iovec){ (void *)burst->lead, burst->lead_size };
		*part++ = (struct iovec){ (char *)burst->payload + done, size };
		done += size;
	}
	if (burst->count > 1 && !endpoint->lacks_gso) {
		error = send_parts(self, &endpoint->target, parts, (size_t)(part - parts),
				   PACKET_HEADER_SIZE + burst->piece_size);
		/* Older kernels say EINVAL for a batch whose packets exceed the MTU. */
		if (error != -EIO)
			return error == -EINVAL ? -EMSGSIZE : error;
		/* The route uses IPsec, or a device that cannot checksum. */
		endpoint->lacks_gso = true;
	}
	error = send_parts(self, &endpoint->target, parts, 3, 0);
	/* Once a packet has left, the burst counts as taken and any others as lost. */
	for (size_t i = 1; !error && i < burst->count; i++) {
		if (send_parts(self, &endpoint->target, &parts[1 + 2 * i], 2, 0))
			break;
	}
	return error;
}

static unsigned int socket_send(struct engine *engine, const struct burst *bursts,
				unsigned int count)
{
	struct socket_engine *self = to_socket(engine);

	for (unsigned int i = 0; i < count; i++) {
		const struct burst *burst = &bursts[i];
		uint32_t size = PACKET_HEADER_SIZE + burst->lead_size + burst->payload_size;
		int error = burst->count == 1 && size <= GATHER_LIMIT ? send_small(self, burst) :
									send_large(self, burst);

		if (unlikely(error == -EAGAIN))
			return i;
		if (unlikely(error))
			udp_note_fault(&self->udp, burst->endpoint, error);
	}
	return count;
}

static unsigned int socket_receive(struct engine *engine, struct arrival *arrival)
{
	struct socket_engine *self = to_socket(engine);
	_Alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(sizeof(int))];
	struct iovec whole = { self->received, sizeof(self->received) };
	union udp_name name;
	struct msghdr message = { .msg_name = &name,
				  .msg_namelen = sizeof(name),
				  .msg_iov = &whole,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	long size = syscall(SYS_recvmsg, self->udp.socket, &message, 0);

	/* A lone packet is probably awaited, so looking for a second would only delay it. */
	engine->has_more = size >= 0 && self->was_busy;
	self->was_busy = size >= 0;
	if (size < 0) {
		engine->has_faults |= errno != EAGAIN;
		return 0;
	}
	arrival->bytes = self->received;
	arrival->size = (uint32_t)size;
	arrival->packet_size = (uint32_t)size;
	arrival->is_held = false;
	/* UDP_GRO is the only control message that this socket asks for. */
	if (message.msg_controllen)
		memcpy(&arrival->packet_size, control + CMSG_LEN(0), sizeof(int));
	udp_read_name(&name, &arrival->source, &arrival->port, &arrival->ifindex);
	arrival->endpoint = find_endpoint(self, &arrival->source, arrival->port);
	return 1;
}

/* Nothing is ever held, so there is nothing to copy or to free. */
static int socket_finish(struct engine *engine)
{
	(void)engine;
	return 0;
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

	udp_destroy(&self->udp);
	matched_peers_destroy(&self->peers);
	hash_destroy(&self->by_source);
	free(self->endpoints);
	free(self);
}

static const struct engine_ops socket_ops = {
	.close = socket_close,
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
	.flush = socket_finish,
	.finish = socket_finish,
	.next_fault = udp_next_fault,
	.read_counters = udp_read_counters,
};

static int socket_open(void *job, struct text *why)
{
	struct socket_engine *self = aligned_alloc(_Alignof(struct socket_engine), sizeof(*self));
	struct engine **engine = job;
	int error;

	if (!self) {
		text_add(why, "out of memory");
		return -ENOMEM;
	}
	memset(self, 0, sizeof(*self));
	error = udp_init(&self->udp, why);
	if (error) {
		free(self);
		return error;
	}
	self->udp.engine.ops = &socket_ops;
	self->udp.engine.arrival_fd = self->udp.socket;
	/* The kernel charges a packet for its whole buffer, which can be twice its payload. */
	self->udp.engine.capacity = self->udp.receive_buffer / 2;
	*engine = &self->udp.engine;
	return 0;
}

const struct component socket_component = { "socket", 10, socket_open };
