/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The link layer's packets, as docs/wire.md specifies them. Integers are little-endian. */
#ifndef VICQP_LINK_WIRE_H
#define VICQP_LINK_WIRE_H

#include <endian.h>

#include "engine/engine.h"

#define WIRE_VERSION 1

/* The first two kinds carry the stream of the same number. */
enum packet_kind {
	PACKET_ORDERED,
	PACKET_BULK,
	PACKET_PING,
	PACKET_ACK,
	/* The rest belong to no rail, and their bodies start with struct wire_parties. */
	PACKET_GOODBYE,
	PACKET_FAREWELL,
	PACKET_HELLO,
	PACKET_WELCOME,
};

#define PACKET_KIND_MASK 0x1f
#define PACKET_ACK_NOW 0x80
/* On an ACK: a packet has come after a later one. */
#define PACKET_REORDERED 0x40

struct wire_header {
	uint8_t kind;
	uint8_t rail;
	uint16_t ack_count; /* the packets just before @ack_end, which have all arrived */
	uint32_t connection;
	uint32_t number;
	uint32_t ack_end;
	uint64_t offset;
} __attribute__((packed));

_Static_assert(sizeof(struct wire_header) == PACKET_HEADER_SIZE, "the engines rely on this");

#define WIRE_ACK_RANGES 16

/* Only as many ranges are sent as there are, the newest first. */
struct wire_ack {
	uint32_t window;
	struct {
		uint32_t start;
		uint32_t end;
	} __attribute__((packed)) ranges[WIRE_ACK_RANGES];
} __attribute__((packed));

/* Tells one port from every other, of any job. */
struct wire_identity {
	uint8_t version;
	uint8_t candidate_counts; /* IPv4 in the high four bits, IPv6 in the low four */
	__be16 port;
	uint8_t host[6]; /* the same wherever loopback is the same */
	uint8_t connection_id[6]; /* random */
} __attribute__((packed));

struct wire_address {
	struct wire_identity identity;
	uint8_t candidates[48]; /* the IPv4 addresses, then the IPv6 ones */
} __attribute__((packed));

struct wire_parties {
	struct wire_identity from;
	struct wire_identity to;
} __attribute__((packed));

struct wire_goodbye {
	uint64_t received[2]; /* of each stream */
} __attribute__((packed));

#define WIRE_NAME_SIZE 32

struct wire_hello {
	struct wire_address address;
	uint32_t window;
	uint32_t mtu;
	char host_name[WIRE_NAME_SIZE];
} __attribute__((packed));

/* A sender keeps the ordered stream within this distance of what is wholly acknowledged. */
#define WIRE_ORDERED_SPAN (4U << 20)

/* Packet numbers wrap. */
static inline bool number_before(uint32_t a, uint32_t b)
{
	return (int32_t)(a - b) < 0;
}

#endif
