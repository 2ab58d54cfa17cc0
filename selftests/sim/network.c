// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Hosts on switches, with one router between the switches. */
#include <stdarg.h>
#include <stdio.h>

#include "base/array.h"
#include "sim.h"

#define ETHERNET_OVERHEAD 38
#define LOOPBACK_MTU 65536

static struct network {
	struct host **hosts;
	uint32_t host_count;
	uint32_t host_capacity;
	struct hash_index by_address; /* the hosts that have each */
	bool is_traced;
} network;

static uint32_t hash_ip(const struct vicqp_ip *ip)
{
	return hash_pair(ip->words[0] ^ ip->words[1], ip->words[3]);
}

struct host *host_add(void)
{
	const struct wire wire = { .rate = 100 * GIGABIT, .queue_limit = 64 * MIB };
	struct host *host = sim_allocate(sizeof(*host));

	host->number = network.host_count++;
	host->loopback = (struct nic){
		.host = host,
		.interface = { .name = "lo",
			       .address = ip_from_v4(htonl(INADDR_LOOPBACK)),
			       .prefix = 96 + 8,
			       .ifindex = 1,
			       .mtu = LOOPBACK_MTU,
			       .flags = VICQP_INTERFACE_UP | VICQP_INTERFACE_RUNNING |
					VICQP_INTERFACE_LOOPBACK },
		.out = wire,
		.in = wire,
	};
	list_init(&host->nodes);
	CHECK(!ARRAY_RESERVE(network.hosts, network.host_capacity, network.host_count));
	network.hosts[host->number] = host;
	network.is_traced = getenv("TRACE");
	return host;
}

static void parse_address(char *text, struct vicqp_interface *interface)
{
	char *slash = strchr(text, '/');

	CHECK(slash);
	*slash = '\0';
	interface->address = ip_from_v4(0);
	interface->prefix = (uint8_t)strtoul(slash + 1, NULL, 10);
	if (inet_pton(AF_INET, text, &interface->address.words[3]))
		interface->prefix += 96;
	else
		CHECK(inet_pton(AF_INET6, text, &interface->address));
}

struct nic *nic_add(struct host *host, int segment, const char *format, ...)
{
	struct nic *nic = sim_allocate(sizeof(*nic));
	struct vicqp_interface *interface = &nic->interface;
	va_list arguments;
	char text[64];

	CHECK(host->nic_count < MOST_NICS);
	*nic = (struct nic){ .host = host, .segment = segment, .out = sim.wire, .in = sim.wire };
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	parse_address(text, interface);
	snprintf(interface->name, sizeof(interface->name), "eth%u", host->nic_count);
	interface->ifindex = 2 + host->nic_count;
	interface->mtu = sim.mtu;
	interface->speed = (uint32_t)(sim.wire.rate / MEGABIT);
	interface->flags = VICQP_INTERFACE_UP | VICQP_INTERFACE_RUNNING;
	host->nics[host->nic_count++] = nic;
	CHECK(!hash_add(&network.by_address, hash_ip(&interface->address), host->number));
	return nic;
}

struct host *host_add_plain(void)
{
	struct host *host = host_add();

	nic_add(host, 0, "10.0.%u.%u/16", host->number / 250, host->number % 250 + 1);
	return host;
}

void nic_set_loss(struct nic *nic, double loss)
{
	nic->in.loss = loss;
	nic->out.loss = loss;
}

void network_reset(void)
{
	for (uint32_t i = 0; i < network.host_count; i++) {
		list_for_each(node, &network.hosts[i]->nodes)
			node_kill(container_of(node, struct node, host_node));
	}
	free(network.hosts);
	hash_destroy(&network.by_address);
	network = (struct network){ 0 };
}

static bool is_on_link(const struct nic *nic, const struct vicqp_ip *ip)
{
	const uint8_t *own = (const void *)&nic->interface.address, *other = (const void *)ip;
	unsigned int whole = nic->interface.prefix / 8, bits = nic->interface.prefix % 8;

	return !memcmp(own, other, whole) &&
	       (!bits || !((own[whole] ^ other[whole]) >> (8 - bits)));
}

struct nic *network_route(struct host *host, const struct vicqp_path *path)
{
	struct nic *on_link = NULL, *gateway = NULL;

	if (is_on_link(&host->loopback, &path->remote))
		return &host->loopback;
	for (unsigned int i = host->nic_count; i--;) {
		struct nic *nic = host->nics[i];

		if (ip_equal(&nic->interface.address, &path->remote))
			return &host->loopback;
		if (!(nic->interface.flags & VICQP_INTERFACE_UP) ||
		    (path->ifindex && path->ifindex != nic->interface.ifindex) ||
		    ip_is_v4(&nic->interface.address) != ip_is_v4(&path->remote))
			continue;
		if (is_on_link(nic, &path->remote))
			on_link = nic;
		if (nic->has_gateway)
			gateway = nic;
	}
	return on_link ? on_link : gateway;
}

/* The interface at which a packet for @ip that leaves by @from arrives, or NULL. */
static struct nic *find_target(struct nic *from, const struct vicqp_ip *ip)
{
	uint32_t step = 0, number;

	if (from == &from->host->loopback)
		return from;
	while ((number = hash_next(&network.by_address, hash_ip(ip), &step)) != HASH_NONE) {
		for (unsigned int i = 0; i < network.hosts[number]->nic_count; i++) {
			struct nic *nic = network.hosts[number]->nics[i];

			if (ip_equal(&nic->interface.address, ip) &&
			    (nic->interface.flags & VICQP_INTERFACE_UP) &&
			    (is_on_link(from, ip) ? nic->segment == from->segment : nic->is_routed))
				return nic;
		}
	}
	return NULL;
}

struct packet *packet_create(uint32_t size)
{
	struct packet *packet = malloc(sizeof(*packet) + size);

	CHECK(packet);
	*packet = (struct packet){ .size = size };
	list_init(&packet->borrower_node);
	return packet;
}

void packet_free(struct packet *packet)
{
	list_remove(&packet->borrower_node);
	free(packet);
}

static struct packet *duplicate(struct packet *packet)
{
	struct packet *twin = packet_create(packet->size);

	memcpy(twin, packet, sizeof(*packet) + packet->size);
	list_init(&twin->borrower_node);
	if (packet->borrowed)
		list_append(&packet->borrower_node, &twin->borrower_node);
	return twin;
}

static void trace(const struct packet *packet, const char *what)
{
	struct wire_header header = { 0 };

	if (!network.is_traced)
		return;
	memcpy(&header, packet->bytes, min_u64(packet->size, sizeof(header)));
	dprintf(1,
		"# %.6f %-7s %s:%u > %s:%u%s size %u kind %#x rail %u number %d ack %d offset %llu\n",
		(double)sim.now / SECOND, what, ip_format(&packet->source).bytes,
		ntohs(packet->source_port), ip_format(&packet->destination).bytes,
		ntohs(packet->port), packet->is_refusal ? " refusal" : "", packet->size,
		header.kind, header.rail, (int)le32toh(header.number), (int)le32toh(header.ack_end),
		(unsigned long long)le64toh(header.offset));
}

static void drop(struct packet *packet)
{
	trace(packet, "drop");
	packet_free(packet);
}

static uint64_t time_on(const struct wire *wire, uint64_t bytes)
{
	return bytes * 8 * SECOND / wire->rate;
}

bool wire_is_full(const struct wire *wire)
{
	return wire->free_at > sim.now + time_on(wire, wire->queue_limit);
}

static void cross(struct wire *wire, struct packet *packet, void (*then)(void *packet))
{
	uint32_t size = packet->size + ip_udp_overhead(&packet->destination);
	uint64_t start = max_u64(wire->free_at, sim.now), end;

	wire->free_at = start + time_on(wire, size + ETHERNET_OVERHEAD);
	wire->total_wait += start - sim.now;
	wire->packets++;
	if (draw_chance(wire->loss) || (wire->largest_packet && size > wire->largest_packet)) {
		drop(packet);
		return;
	}
	end = wire->free_at + wire->delay;
	if (draw_chance(wire->duplication))
		sim_schedule(end + draw_between(0, wire->reorder_delay), then, duplicate(packet));
	if (draw_chance(wire->reordering))
		end += draw_between(0, wire->reorder_delay);
	sim_schedule(end, then, packet);
}

static void refuse(struct host *host, struct packet *packet)
{
	const struct vicqp_path back = { .local = packet->destination,
					 .remote = packet->source,
					 .port = packet->source_port };
	struct nic *nic = network_route(host, &back);

	if (!nic || host->drops_icmp || packet->is_refusal || sim.now < host->next_icmp) {
		drop(packet);
		return;
	}
	host->next_icmp = sim.now + host->icmp_interval;
	list_remove(&packet->borrower_node);
	packet->size = min_u32(packet->size, 520);
	packet->source_port = packet->port;
	packet->is_refusal = true;
	network_send(nic, &back, packet);
}

static void reach_host(void *argument)
{
	struct packet *packet = argument;

	list_for_each(item, &packet->target->host->nodes) {
		struct node *node = container_of(item, struct node, host_node);

		if (node->udp_port == packet->port && node->engine) {
			trace(packet, "arrive");
			sim_engine_deliver(node->engine, packet);
			return;
		}
	}
	refuse(packet->target->host, packet);
}

static void reach_switch(void *argument)
{
	struct packet *packet = argument;
	struct nic *target = packet->target;

	if (!target || packet->size + ip_udp_overhead(&packet->source) > target->interface.mtu ||
	    wire_is_full(&target->in))
		drop(packet);
	else
		cross(&target->in, packet, reach_host);
}

void network_send(struct nic *nic, const struct vicqp_path *path, struct packet *packet)
{
	packet->sender = nic->host;
	packet->source = ip_is_unset(&path->local) ? nic->interface.address : path->local;
	if (nic == &nic->host->loopback && ip_is_unset(&path->local))
		packet->source = path->remote;
	packet->destination = path->remote;
	packet->port = path->port;
	packet->target = find_target(nic, &path->remote);
	trace(packet, "send");
	if (sim.filter && !sim.filter(packet))
		drop(packet);
	else
		cross(&nic->out, packet, reach_switch);
}
