/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Copies the datagrams that leave a private host's eth0, and sends them again, changed or not. */
#ifndef VICQP_SELFTESTS_PACKETS_TAP_H
#define VICQP_SELFTESTS_PACKETS_TAP_H

#include <netinet/ip.h>
#include <netinet/udp.h>

#include "link/wire.h"

#define TAP_MTU 1500
#define LARGEST_PACKET 65507

struct datagram {
	struct iphdr ip;
	struct udphdr udp;
	union {
		struct wire_header header;
		uint8_t packet[LARGEST_PACKET];
	};
	size_t size; /* of the packet */
};

struct flaws {
	bool has_wrong_checksum;
	size_t missing; /* bytes that UDP's header counts, and IP's does not */
	size_t fragment_size; /* a multiple of 8; 0 for as few fragments as the link allows */
	bool loses_fragment;
};

/* The link must carry one packet to a frame. */
void tap_open(void);
/* Gives the next of those that have left since, or false. */
bool tap_take(struct datagram *datagram);
/* Sets its lengths and its checksum. Fragments leave last first. */
void tap_send(struct datagram *datagram, struct flaws flaws);

#endif
