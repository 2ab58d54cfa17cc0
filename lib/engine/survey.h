/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A snapshot of the devices and addresses of an engine's network namespace. */
#ifndef VICQP_ENGINE_SURVEY_H
#define VICQP_ENGINE_SURVEY_H

#include "engine/netlink.h"

enum device_kind {
	DEVICE_VIRTUAL, /* veth, tun, wireguard, dummy and the like */
	DEVICE_BRIDGE,
	DEVICE_STACKED, /* shares the link of the device below, as a VLAN does */
	DEVICE_PHYSICAL, /* or a bond */
};

struct surveyed_device {
	char name[16];
	uint64_t received_packets;
	uint32_t ifindex;
	uint32_t master; /* its bridge or bond, or 0 */
	uint32_t lower; /* 0 unless in this namespace */
	uint32_t mtu;
	uint16_t flags; /* VICQP_INTERFACE_*, without VIC */
	enum device_kind kind;
	bool has_default_route;
};

struct surveyed_address {
	struct vicqp_ip ip;
	uint32_t ifindex;
	uint8_t prefix; /* of the 128-bit form */
	bool is_fleeting; /* temporary or deprecated */
};

/* Addresses that duplicate detection has not passed are left out. */
struct survey {
	struct surveyed_device *devices;
	struct surveyed_address *addresses;
	uint32_t device_count;
	uint32_t device_capacity;
	uint32_t address_count;
	uint32_t address_capacity;
};

int survey_take(struct netlink *netlink, struct survey *survey);
void survey_destroy(struct survey *survey);
/* NULL if there is none. */
struct surveyed_device *survey_device(const struct survey *survey, uint32_t ifindex);

#endif
