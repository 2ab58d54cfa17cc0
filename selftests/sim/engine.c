// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The simulator's engine. It takes every liberty that the real ones may: arrivals live in memory
 * of just their size, copies wait for a flush, and stable payload changes with the sender's buffer.
 */
#include <errno.h>

#include "base/array.h"
#include "engine/matching.h"
#include "sim.h"

#define COPY_BREAK 2048
#define PACKET_CHARGE 256
#define MOST_FAULTS 256

struct batch {
	uint8_t *bytes;
	uint32_t count;
	struct packet *packets[VICQP_MAX_SEGMENTS];
};

struct copy {
	uint32_t batch;
	uint32_t offset;
	uint32_t size;
	uint8_t *to;
};

struct sim_engine {
	struct engine engine;
	struct node *node;
	struct vicqp_path *endpoints; /* with a port of 0 while free */
	uint32_t endpoint_capacity;
	struct hash_index by_source;
	struct matched_peers matched;
	struct list inbox;
	uint64_t inbox_charge;
	struct list borrowers;
	struct fault *faults;
	uint32_t fault_count;
	uint32_t fault_capacity;
	struct batch *batches[ENGINE_MAX_ARRIVALS];
	uint32_t batch_count;
	struct copy *copies;
	uint32_t copy_count;
	uint32_t copy_capacity;
	int copy_error;
};

static struct sim_engine *to_sim(struct engine *engine)
{
	return container_of(engine, struct sim_engine, engine);
}

static uint64_t sim_now(struct engine *engine)
{
	return sim.now;
}

static int sim_interfaces(struct engine *engine, struct vicqp_interface **list, uint32_t *count)
{
	const struct host *host = to_sim(engine)->node->host;

	*count = 1 + host->nic_count;
	*list = must_allocate(*count * sizeof(**list));
	(*list)[0] = host->loopback.interface;
	for (unsigned int i = 0; i < host->nic_count; i++)
		(*list)[1 + i] = host->nics[i]->interface;
	return 0;
}

static int sim_route(struct engine *engine, const struct vicqp_path *path, struct route *route)
{
	const struct nic *nic = network_route(to_sim(engine)->node->host, path);

	if (!nic)
		return -ENETUNREACH;
	if (nic == &nic->host->loopback && !ip_equal(&path->remote, &nic->interface.address))
		return -EADDRINUSE;
	*route = (struct route){ .local = ip_is_unset(&path->local) ? nic->interface.address :
								      path->local,
				 .ifindex = nic->interface.ifindex,
				 .mtu = nic->interface.mtu };
	return 0;
}

static uint32_t hash_source(const struct vicqp_ip *ip, __be16 port)
{
	return hash_pair(ip->words[3], port);
}

static int sim_add_endpoint(struct engine *engine, const struct vicqp_path *path,
			    uint32_t *endpoint)
{
	struct sim_engine *self = to_sim(engine);
	uint32_t number = 0;

	if (!path->port)
		return -EINVAL;
	while (number < self->endpoint_capacity && self->endpoints[number].port)
		number++;
	CHECK(!ARRAY_RESERVE(self->endpoints, self->endpoint_capacity, number + 1));
	CHECK(!hash_add(&self->by_source, hash_source(&path->remote, path->port), number));
	self->endpoints[number] = *path;
	*endpoint = number;
	return 0;
}

static struct vicqp_path *path_of(const struct sim_engine *self, uint32_t endpoint)
{
	CHECK(endpoint < self->endpoint_capacity && self->endpoints[endpoint].port);
	return &self->endpoints[endpoint];
}

static void sim_remove_endpoint(struct engine *engine, uint32_t endpoint)
{
	struct vicqp_path *path = path_of(to_sim(engine), endpoint);

	hash_remove(&to_sim(engine)->by_source, hash_source(&path->remote, path->port), endpoint);
	path->port = 0;
}

static int sim_match(struct engine *engine, const struct vicqp_match_problem *problem, __be16 port,
		     struct vicqp_claim *claims, uint32_t *peer)
{
	return matched_peers_add(&to_sim(engine)->matched, engine, problem, port, claims, peer);
}

static void sim_release(struct engine *engine, uint32_t peer)
{
	matched_peers_release(&to_sim(engine)->matched, engine, peer);
}

static uint32_t find_endpoint(const struct sim_engine *self, const struct packet *packet)
{
	uint32_t hash = hash_source(&packet->source, packet->source_port), step = 0, found;

	while ((found = hash_next(&self->by_source, hash, &step)) != HASH_NONE) {
		if (self->endpoints[found].port == packet->source_port &&
		    ip_equal(&self->endpoints[found].remote, &packet->source))
			break;
	}
	return found;
}

static void note_fault(struct sim_engine *self, const struct fault *fault)
{
	if (self->fault_count == MOST_FAULTS)
		return;
	CHECK(!ARRAY_RESERVE(self->faults, self->fault_capacity, self->fault_count + 1));
	self->faults[self->fault_count++] = *fault;
	self->engine.has_faults = true;
}

static bool sim_next_fault(struct engine *engine, struct fault *fault)
{
	struct sim_engine *self = to_sim(engine);

	engine->has_faults = self->fault_count;
	if (!self->fault_count)
		return false;
	*fault = self->faults[0];
	memmove(self->faults, self->faults + 1, --self->fault_count * sizeof(*fault));
	return true;
}

/* Finds the interface for packets of up to @size, or says why they cannot be sent. */
static int find_way(const struct sim_engine *self, const struct vicqp_path *path, uint32_t size,
		    struct nic **nic)
{
	*nic = network_route(self->node->host, path);
	if (!*nic)
		return -ENETUNREACH;
	if (size + ip_udp_overhead(&path->remote) > (*nic)->interface.mtu)
		return -EMSGSIZE;
	return wire_is_full(&(*nic)->out) || draw_chance(self->node->reluctance) ? -EAGAIN : 0;
}

static int send_burst(struct sim_engine *self, const struct burst *burst)
{
	const struct vicqp_path *path = path_of(self, burst->endpoint);
	const uint32_t total = burst->lead_size + burst->payload_size;
	const uint32_t piece = burst->count == 1 ? total : burst->piece_size;
	struct nic *nic;
	int error;

	CHECK(burst->count && burst->count <= VICQP_MAX_SEGMENTS && burst->payload_size <= total);
	CHECK_THAT((uint64_t)total + burst->count * PACKET_HEADER_SIZE, <=, VICQP_MAX_BURST);
	CHECK(burst->count == 1 ||
	      (burst->lead_size < piece && DIV_ROUND_UP(total, piece) == burst->count));
	error = find_way(self, path, PACKET_HEADER_SIZE + piece, &nic);
	for (uint32_t i = 0; i < burst->count && !error; i++) {
		uint32_t size = min_u32(piece, total - i * piece), lead = i ? 0 : burst->lead_size;
		uint32_t offset = i ? i * piece - burst->lead_size : 0;
		struct packet *packet = packet_create(PACKET_HEADER_SIZE + size);
		uint8_t *body = mempcpy(packet->bytes,
					(const uint8_t *)burst->headers + i * PACKET_HEADER_SIZE,
					PACKET_HEADER_SIZE);

		if (lead)
			body = mempcpy(body, burst->lead, lead);
		if (burst->is_stable && !lead) {
			packet->borrowed = (const uint8_t *)burst->payload + offset;
			list_append(&self->borrowers, &packet->borrower_node);
		}
		if (size > lead)
			memcpy(body, (const uint8_t *)burst->payload + offset, size - lead);
		packet->source_port = self->engine.port;
		network_send(nic, path, packet);
	}
	return error;
}

static unsigned int sim_send(struct engine *engine, const struct burst *bursts, unsigned int count)
{
	CHECK(count <= ENGINE_MAX_BURSTS);
	for (unsigned int i = 0; i < count; i++) {
		int error = send_burst(to_sim(engine), &bursts[i]);

		if (error == -EAGAIN)
			return i;
		if (error)
			note_fault(
				to_sim(engine),
				&(struct fault){ .error = error, .endpoint = bursts[i].endpoint });
	}
	return count;
}

static int sim_send_to(struct engine *engine, const struct vicqp_path *path, const void *bytes,
		       uint32_t size)
{
	struct packet *packet;
	struct nic *nic;
	int error = find_way(to_sim(engine), path, size, &nic);

	if (error)
		return error;
	packet = packet_create(size);
	memcpy(packet->bytes, bytes, size);
	packet->source_port = engine->port;
	network_send(nic, path, packet);
	return 0;
}

void sim_engine_deliver(struct engine *engine, struct packet *packet)
{
	struct sim_engine *self = to_sim(engine);

	node_wake(self->node, sim.now + draw_between(0, self->node->wake_delay));
	if (packet->is_refusal) {
		struct fault fault = { .error = -ECONNREFUSED,
				       .endpoint = VICQP_NO_ENDPOINT,
				       .path = { .remote = packet->source,
						 .port = packet->source_port },
				       .quoted_size = min_u32(packet->size, sizeof(fault.quoted)) };

		memcpy(fault.quoted, packet->bytes, fault.quoted_size);
		note_fault(self, &fault);
	} else if (self->inbox_charge < 2 * (uint64_t)engine->capacity) {
		self->inbox_charge += packet->size + PACKET_CHARGE;
		packet->arrived_at = sim.now;
		list_append(&self->inbox, &packet->node);
		return;
	}
	packet_free(packet);
}

bool sim_engine_has_arrivals(struct engine *engine)
{
	return !list_empty(&to_sim(engine)->inbox);
}

static bool can_join(const struct sim_engine *self, const struct batch *batch, uint32_t size)
{
	const struct packet *first = batch->packets[0];
	const struct packet *next = list_first(&self->inbox, struct packet, node);

	return self->node->coalesces && !list_empty(&self->inbox) &&
	       batch->count < VICQP_MAX_SEGMENTS && size == batch->count * first->size &&
	       next->size && next->size <= first->size && size + next->size <= UINT16_MAX &&
	       next->source_port == first->source_port && ip_equal(&next->source, &first->source) &&
	       ip_equal(&next->destination, &first->destination);
}

/* Shows the first @size bytes of the batch, then @header_size bytes of each later packet. */
static void show(struct batch *batch, uint32_t size, uint32_t header_size)
{
	batch->bytes = must_allocate(size + (batch->count - 1) * header_size);
	for (uint32_t i = 0, done = 0; i < batch->count; i++) {
		const struct packet *packet = batch->packets[i];
		uint32_t part = min_u32(packet->size, size - done);

		memcpy(batch->bytes + done, packet->bytes, part);
		done += part;
		if (i)
			memcpy(batch->bytes + size + (i - 1) * header_size, packet->bytes,
			       min_u32(packet->size, header_size));
	}
}

static struct arrival take_arrival(struct sim_engine *self)
{
	struct batch *batch = must_allocate(sizeof(*batch));
	const struct packet *first = list_first(&self->inbox, struct packet, node);
	struct arrival arrival = { .packet_size = first->size,
				   .endpoint = find_endpoint(self, first),
				   .held = self->batch_count,
				   .port = first->source_port,
				   .ifindex = first->target->interface.ifindex,
				   .source = first->source };

	self->batches[self->batch_count++] = batch;
	do {
		batch->packets[batch->count] = list_take(&self->inbox, struct packet, node);
		arrival.size += batch->packets[batch->count++]->size;
	} while (can_join(self, batch, arrival.size));
	arrival.time = batch->packets[batch->count - 1]->arrived_at;
	self->inbox_charge -= arrival.size + batch->count * PACKET_CHARGE;
	arrival.is_held = self->node->holds && arrival.size > COPY_BREAK;
	if (arrival.is_held)
		show(batch, VICQP_HELD_LEAD, PACKET_HEADER_SIZE);
	else
		show(batch, arrival.size, 0);
	arrival.bytes = batch->bytes;
	return arrival;
}

/* The socket engine may receive into a place that the link has guessed, and guessed wrongly. */
static void spoil_guessed_place(struct engine *engine, const struct arrival *arrival)
{
	const uint32_t packets = DIV_ROUND_UP(arrival->size, arrival->packet_size);
	void *place = engine->guess_place(engine->caller, arrival);

	if (place)
		memset(place, 0xee, arrival->size - packets * PACKET_HEADER_SIZE);
}

static unsigned int sim_receive(struct engine *engine, struct arrival *arrivals)
{
	struct sim_engine *self = to_sim(engine);
	const uint32_t most = self->node->holds ? ENGINE_MAX_ARRIVALS : 1;

	CHECK(!self->batch_count);
	for (uint32_t i = 0; i < most && !list_empty(&self->inbox); i++)
		arrivals[i] = take_arrival(self);
	if (self->batch_count && arrivals->is_held && engine->wants_places)
		spoil_guessed_place(engine, arrivals);
	engine->has_more = !list_empty(&self->inbox);
	return self->batch_count;
}

static void sim_copy(struct engine *engine, const struct arrival *arrival, uint32_t offset,
		     uint32_t size, void *to)
{
	struct sim_engine *self = to_sim(engine);

	CHECK(arrival->is_held && arrival->held < self->batch_count);
	CHECK(!ARRAY_RESERVE(self->copies, self->copy_capacity, self->copy_count + 1));
	self->copies[self->copy_count++] = (struct copy){ arrival->held, offset, size, to };
}

static void run_copy(const struct batch *batch, struct copy copy)
{
	const uint32_t body_size = batch->packets[0]->size - PACKET_HEADER_SIZE;

	while (copy.size) {
		uint32_t index = copy.offset / body_size;
		uint32_t start = PACKET_HEADER_SIZE + copy.offset % body_size, part;

		CHECK(index < batch->count && start < batch->packets[index]->size);
		part = min_u32(copy.size, batch->packets[index]->size - start);
		memcpy(copy.to, batch->packets[index]->bytes + start, part);
		copy.offset += part;
		copy.size -= part;
		copy.to += part;
	}
}

static int sim_flush(struct engine *engine)
{
	struct sim_engine *self = to_sim(engine);

	if (self->copy_count && self->node->copy_error)
		self->copy_error = self->node->copy_error;
	for (uint32_t i = 0; i < self->copy_count && !self->node->copy_error; i++)
		run_copy(self->batches[self->copies[i].batch], self->copies[i]);
	self->copy_count = 0;
	return self->copy_error;
}

static int sim_finish_pass(struct engine *engine)
{
	struct sim_engine *self = to_sim(engine);
	int error = sim_flush(engine);

	while (self->batch_count) {
		struct batch *batch = self->batches[--self->batch_count];

		while (batch->count)
			packet_free(batch->packets[--batch->count]);
		free(batch->bytes);
		free(batch);
	}
	self->copy_error = 0;
	return error;
}

void sim_engine_overwrite(struct engine *engine, const void *buffer, size_t size)
{
	list_for_each(node, &to_sim(engine)->borrowers) {
		struct packet *packet = container_of(node, struct packet, borrower_node);

		if ((uintptr_t)packet->borrowed - (uintptr_t)buffer < size &&
		    packet->size > PACKET_HEADER_SIZE)
			memset(packet->bytes + PACKET_HEADER_SIZE, 0xee,
			       packet->size - PACKET_HEADER_SIZE);
	}
}

static void sim_close(struct engine *engine)
{
	struct sim_engine *self = to_sim(engine);

	CHECK_THAT(self->by_source.count, ==, 0);
	while (!list_empty(&self->borrowers))
		list_pop(&self->borrowers);
	while (!list_empty(&self->inbox))
		packet_free(list_take(&self->inbox, struct packet, node));
	hash_destroy(&self->by_source);
	matched_peers_destroy(&self->matched);
	self->node->engine = NULL;
	free(self->endpoints);
	free(self->faults);
	free(self->copies);
	free(self);
}

static const struct engine_ops sim_ops = {
	.close = sim_close,
	.now = sim_now,
	.interfaces = sim_interfaces,
	.route = sim_route,
	.add_endpoint = sim_add_endpoint,
	.remove_endpoint = sim_remove_endpoint,
	.match = sim_match,
	.release = sim_release,
	.send = sim_send,
	.send_to = sim_send_to,
	.receive = sim_receive,
	.copy = sim_copy,
	.flush = sim_flush,
	.finish = sim_finish_pass,
	.next_fault = sim_next_fault,
};

struct engine *sim_engine_open(struct node *node)
{
	struct sim_engine *self = must_allocate(sizeof(*self));

	self->engine = (struct engine){ .ops = &sim_ops,
					.name = "simulated",
					.capacity = sim.capacity,
					.port = node->udp_port };
	self->node = node;
	list_init(&self->inbox);
	list_init(&self->borrowers);
	return &self->engine;
}
