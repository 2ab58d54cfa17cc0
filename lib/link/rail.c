// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A rail's lifetime, and the packets that it sends for its own upkeep. */
#include "link/internal.h"

void rail_set_mtu(struct rail *rail, uint32_t mtu)
{
	uint32_t packet_size, packets;

	rail->mtu = max_u32(mtu, SMALLEST_MTU);
	packet_size = min_u32(rail->mtu - ip_udp_overhead(&rail->path.remote), VICQP_MAX_BURST);
	/* Whole words are copied faster. */
	rail->piece_size = (uint16_t)((packet_size - PACKET_HEADER_SIZE) & ~7U);
	packets = VICQP_MAX_BURST / (rail->piece_size + PACKET_HEADER_SIZE);
	rail->largest_burst = (uint16_t)(min_u32(packets, VICQP_MAX_SEGMENTS) * rail->piece_size);
}

void rail_set_path(struct rail *rail, const struct vicqp_path *path, uint32_t mtu)
{
	if (memcmp(&rail->path, path, sizeof(*path)) != 0) {
		rail->path = *path;
		rail->is_dead = false;
		congestion_restart(&rail->congestion);
	}
	rail_set_mtu(rail, mtu);
}

const struct vicqp_interface *rail_interface(const struct rail *rail)
{
	const struct link *link = rail->channel->link;

	for (uint32_t i = 0; i < link->interface_count; i++) {
		const struct vicqp_interface *interface = &link->interfaces[i];

		if (ip_equal(&interface->address, &rail->path.local) &&
		    (!rail->path.ifindex || rail->path.ifindex == interface->ifindex))
			return interface;
	}
	return NULL;
}

struct rail *rail_create(struct channel *channel, uint8_t number)
{
	struct rail *rail = calloc(1, sizeof(*rail));

	if (!rail)
		return NULL;
	rail->channel = channel;
	rail->number = number;
	rail->endpoint = VICQP_NO_ENDPOINT;
	rail->next_number = FIRST_PACKET_NUMBER;
	rail->acked_end = FIRST_PACKET_NUMBER;
	list_init(&rail->flights);
	list_init(&rail->ack_node);
	receipts_init(&rail->receipts, FIRST_PACKET_NUMBER);
	return rail;
}

void rail_destroy(struct rail *rail)
{
	struct link *link = rail->channel->link;

	while (!list_empty(&rail->flights))
		pool_put(&link->flights, list_take(&rail->flights, struct flight, node));
	if (link->unsettled == rail)
		link->unsettled = NULL;
	list_remove(&rail->ack_node);
	free(rail);
}

static void send_packet(struct rail *rail, uint8_t kind, const void *body, uint32_t size)
{
	struct engine *engine = rail->channel->link->engine;
	struct wire_header header;
	struct burst burst = { .headers = &header,
			       .payload = body,
			       .payload_size = size,
			       .endpoint = rail->endpoint,
			       .count = 1 };

	rail_fill_header(rail, &header, kind, 0);
	if (engine->ops->send(engine, &burst, 1)) {
		rail->ack_debt = ACK_NONE;
	} else if (rail->ack_debt) {
		rail->ack_debt = ACK_OVERDUE;
		channel_start_timers(rail->channel);
	}
}

void rail_send_ack(struct rail *rail)
{
	const struct receipts *receipts = &rail->receipts;
	uint64_t delay = rail->channel->link->now - rail->newest_arrived_at;
	struct wire_ack ack;

	ack.delay = htole32(rail->newest_arrived_at ? (uint32_t)min_u64(delay, ACK_DELAY_UNKNOWN) :
						      ACK_DELAY_UNKNOWN);
	rail->newest_arrived_at = 0;
	ack.window = htole32(link_receive_window(rail->channel->link));
	for (uint32_t i = 0; i < receipts->count; i++) {
		ack.ranges[i].start = htole32(receipts->ranges[i].start);
		ack.ranges[i].end = htole32(receipts->ranges[i].end);
	}
	send_packet(rail, PACKET_ACK | (rail->saw_reordering ? PACKET_REORDERED : 0), &ack,
		    (uint32_t)offsetof(struct wire_ack, ranges[receipts->count]));
	rail->saw_reordering = false;
}

void rail_send_ping(struct rail *rail)
{
	send_packet(rail, PACKET_PING | PACKET_ACK_NOW, NULL, 0);
	rail->next_number++;
}
