// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Packets that belong to no rail: they name both parties in full, and need no endpoint. */
#include "link/internal.h"

int control_send(struct link *link, const struct wire_identity *to, const struct vicqp_path *path,
		 uint8_t kind, const void *body, uint32_t size, uint16_t padded_size)
{
	uint32_t overhead = ip_udp_overhead(&path->remote);
	uint32_t total = max_u32(overhead + CONTROL_HEADER_SIZE + size, padded_size) - overhead;
	struct {
		struct wire_header header;
		struct wire_parties parties;
		uint8_t body[];
	} *packet = memset(link->control_packet, 0, total);

	packet->header.kind = kind;
	packet->header.connection = identity_connection(&link->address.identity, to);
	packet->parties = (struct wire_parties){ link->address.identity, *to };
	if (size)
		memcpy(packet->body, body, size);
	return link->engine->ops->send_to(link->engine, path, packet, total);
}

struct vicqp_path arrival_source(const struct arrival *arrival)
{
	return (struct vicqp_path){
		.remote = arrival->source,
		.ifindex = ip_is_link_local(&arrival->source) ? arrival->ifindex : 0,
		.port = arrival->port,
	};
}

void control_receive(struct link *link, const struct arrival *arrival,
		     const struct wire_header *header, struct piece *piece)
{
	struct control control = { .kind = header->kind, .source = arrival_source(arrival) };
	struct channel *channel;
	uint32_t peer;

	if (piece->size < sizeof(control.parties)) {
		link->counters.dropped_malformed++;
		return;
	}
	if (!piece_expose(link, piece, piece->size))
		return;
	memcpy(&control.parties, piece->bytes, sizeof(control.parties));
	if (!identity_equal(&control.parties.to, &link->address.identity)) {
		link->counters.dropped_stray++;
		return;
	}
	control.body = piece->bytes + sizeof(control.parties);
	control.size = piece->size - (uint32_t)sizeof(control.parties);
	link_read_clock(link);

	peer = link_find_peer(link, &control.parties.from);
	channel = peer == HASH_NONE ? NULL : link->peers[peer].channel;
	if (control.kind < PACKET_HELLO)
		goodbye_receive(link, &control, channel);
	else if (peer == HASH_NONE || !goodbye_turn_away(link, peer, &control.source))
		handshake_receive(link, &control, channel);
}
