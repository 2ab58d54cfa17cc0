// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Acting on packets that could not be sent, on ICMP errors, and on paths that have narrowed. */
#include <errno.h>

#include "link/internal.h"

#define FAULTS_PER_TICK 64
#define CHECKS_OF_A_BLACK_HOLE 10

static struct rail *rail_by_endpoint(const struct link *link, uint32_t endpoint)
{
	const struct channel *channel =
		endpoint < link->endpoint_capacity ? link->by_endpoint[endpoint] : NULL;

	if (!channel)
		return NULL;
	channel_for_each_rail(rail, channel) {
		if (rail->endpoint == endpoint)
			return rail;
	}
	return NULL;
}

static void shrink_packets(struct rail *rail)
{
	struct engine *engine = rail->channel->link->engine;
	struct route route;

	if (!engine->ops->route(engine, &rail->path, &route) && route.mtu < rail->mtu)
		rail_set_mtu(rail, route.mtu);
}

static COLD void step_down_mtu(struct rail *rail)
{
	struct link *link = rail->channel->link;
	const uint32_t mtu = rail->mtu;
	struct text peer;

	rail_set_mtu(rail, rail->hole.safe_mtu);
	if (link->has_warned_of_mtu)
		return;
	link->has_warned_of_mtu = true;
	text_init(&peer);
	channel_describe(rail->channel, &peer);
	report(link->rank,
	       "the path to %s no longer passes %u-byte packets, so it runs at a smaller size; check the MTU of the switches and of both hosts",
	       peer.bytes, mtu);
}

/* 0 if there is none. */
static uint16_t usual_mtu_below(uint32_t size)
{
	static const uint16_t steps[] = { 1500, 1280, 576, SMALLEST_MTU };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		if (steps[i] < size)
			return steps[i];
	}
	return 0;
}

void rail_check_black_hole(struct rail *rail)
{
	const uint32_t headers = PACKET_HEADER_SIZE + ip_udp_overhead(&rail->path.remote);
	struct black_hole *hole = &rail->hole;
	const uint32_t passed = hole->largest_acked + headers;
	const uint16_t safe_mtu = usual_mtu_below(min_u32(hole->largest_lost + headers, rail->mtu));

	hole->largest_acked = 0;
	hole->largest_lost = 0;
	if (passed > hole->safe_mtu)
		hole->checks = 0;
	if (passed > safe_mtu)
		return;
	hole->safe_mtu = safe_mtu;
	if (++hole->checks == CHECKS_OF_A_BLACK_HOLE) {
		hole->checks = 0;
		step_down_mtu(rail);
	}
}

static void rail_fault(struct rail *rail, int error, bool is_from_peer)
{
	struct channel *channel = rail->channel;

	channel->last_fault = error;
	if (error == -EMSGSIZE) {
		shrink_packets(rail);
	} else if (error == -EFAULT) {
		report(channel->link->rank, "cannot read a message from its send buffer: %s",
		       strerror(EFAULT));
		channel_doom(channel, error);
	} else if (error == -ECONNREFUSED && is_from_peer) {
		channel_note_refusal(channel, channel->rail_count == 1);
	}
}

/* The packet that an ICMP error quotes proves that it is ours, and says whom it was for. */
static void icmp_fault(struct link *link, const struct fault *fault)
{
	const struct wire_header *header = (const void *)fault->quoted;

	if (fault->quoted_size < sizeof(*header))
		return;
	list_for_each(node, &link->channels) {
		struct channel *channel = container_of(node, struct channel, all_node);

		if (channel->connection_out != header->connection ||
		    channel_address(channel)->identity.port != fault->path.port)
			continue;
		if (header->kind == PACKET_GOODBYE && fault->error == -ECONNREFUSED)
			channel_note_refusal(channel, channel->rail_count == 1);
		else if (channel->handshake && (header->kind & PACKET_KIND_MASK) >= PACKET_HELLO)
			handshake_fault(channel, fault);
		else if ((header->kind & PACKET_KIND_MASK) <= PACKET_ACK &&
			 channel_rail(channel, header->rail))
			rail_fault(channel->rails[header->rail], fault->error, true);
	}
}

void link_read_faults(struct link *link)
{
	struct fault fault;

	/* A goodbye that has already arrived explains the errors that follow it. */
	link_poll(link);
	for (unsigned int i = 0; i < FAULTS_PER_TICK; i++) {
		struct rail *rail;

		if (!link->engine->ops->next_fault(link->engine, &fault))
			break;
		rail = rail_by_endpoint(link, fault.endpoint);
		if (rail)
			rail_fault(rail, fault.error, false);
		else
			icmp_fault(link, &fault);
	}
}
