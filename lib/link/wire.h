/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The link layer's packets, as docs/wire.md specifies them. Integers are little-endian. */
#ifndef VICQP_LINK_WIRE_H
#define VICQP_LINK_WIRE_H

#include <endian.h>

#include "engine/engine.h"

#define WIRE_VERSION 1
/* Added to the version of an address whose candidates are each followed by a door. */
#define WIRE_HAS_DOORS 0x80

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
	PACKET_KNOCK,
	PACKET_PROBE,
	PACKET_ECHO,
	PACKET_RAILS,
	PACKET_RAILS_TAKEN,
	PACKET_NO_PATH,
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

#define ACK_DELAY_UNKNOWN UINT32_MAX

/* Only as many ranges are sent as there are, the newest first. */
struct wire_ack {
	uint32_t window;
	uint32_t delay; /* nanoseconds since the host received the newest packet */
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

#define WIRE_NAME_SIZE 24

struct wire_interface {
	struct vicqp_ip address;
	uint32_t speed;
	uint16_t mtu;
	uint8_t device;
	uint8_t prefix;
	char name[16];
	uint8_t door[DOOR_SIZE];
} __attribute__((packed));

#define HELLO_WANTS_LIST 0x01
#define HELLO_SMALL 0x02 /* one interface to a packet */
#define HELLO_PINNED 0x04 /* sent by the device of its source address, as its welcome must be */
#define WIRE_HELLO_INTERFACES 18

/* A hello or a welcome. Only a follower lists interfaces, and only as many as there are. */
struct wire_hello {
	struct wire_address address;
	struct vicqp_ip called; /* where the hello was sent */
	char host_name[WIRE_NAME_SIZE];
	uint32_t window;
	uint8_t flags;
	uint8_t interface_total;
	uint8_t interface_first;
	uint8_t origin; /* 0 if routing chose the hello's source, else 1 + its index at the sender
			 */
	struct wire_interface interfaces[WIRE_HELLO_INTERFACES];
} __attribute__((packed));

/* A probe or its echo, padded with zeros to an IP packet of @size bytes. */
struct wire_probe {
	uint16_t pair; /* means something only to the leader */
	uint16_t size;
	uint16_t mtu; /* echo: of the route back */
	uint8_t verdict; /* echo */
	uint8_t follower_index;
	uint8_t flags; /* VICQP_MATCH_UNPINNED */
	uint8_t reserved[3];
	struct vicqp_ip leader;
} __attribute__((packed));

struct wire_rail {
	struct vicqp_ip leader;
	uint16_t mtu;
	uint8_t follower_index;
	uint8_t number;
} __attribute__((packed));

/* Only as many rails are sent as there are, the best first; none in PACKET_RAILS_TAKEN. */
struct wire_rails {
	uint32_t generation;
	uint8_t flags; /* VICQP_MATCH_UNPINNED */
	uint8_t reserved[3];
	struct wire_rail rails[VICQP_MAX_MATCH_DEVICES];
} __attribute__((packed));

/* The most text in PACKET_NO_PATH. */
#define WIRE_REASONS_SIZE 1152

/* A sender keeps the ordered stream within this distance of what is wholly acknowledged. */
#define WIRE_ORDERED_SPAN (4U << 20)

/* Packet numbers wrap. */
static inline bool number_before(uint32_t a, uint32_t b)
{
	return (int32_t)(a - b) < 0;
}

#endif
