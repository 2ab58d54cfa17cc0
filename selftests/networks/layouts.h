/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The networks that several tests start from. */
#ifndef VICQP_SELFTESTS_NETWORKS_LAYOUTS_H
#define VICQP_SELFTESTS_NETWORKS_LAYOUTS_H

#include <stdio.h>

#include "network.h"

static inline void one_cable(void)
{
	cable("eth0", "10.0.0.@/24");
}

static inline void two_cables(void)
{
	one_cable();
	cable("eth1", "10.0.1.@/24");
}

/* An interface wanN on each host, on a subnet of its own, with a route to the other's. */
static inline void routed_pair(int number)
{
	char name[16], address[32], gateway[32];

	snprintf(name, sizeof(name), "wan%d", number);
	snprintf(address, sizeof(address), "10.%d.@.1/24", 100 + number);
	snprintf(gateway, sizeof(gateway), "10.%d.@.254/24", 100 + number);
	uplink(HOSTS, name, address, gateway);
	ip(HOSTS, "route add 10.%d.0.0/16 via 10.%d.@.254", 100 + number, 100 + number);
}

static inline void router(void)
{
	routed_pair(0);
}

static inline void jumbo_router(void)
{
	router();
	ip(HOSTS, "link set wan0 mtu 9000");
	ip(MIDDLE, "link set node1-wan0 mtu 9000\nlink set node2-wan0 mtu 9000");
}

/* The hosts reach each other's @device through wan0, whose own addresses are not routed. */
static inline void route_only_to(const char *device)
{
	uplink(HOSTS, "wan0", "10.100.@.1/24", "10.100.@.254/24");
	bring_up(HOSTS, device, "10.200.0.@/32");
	ip(HOSTS, "route add 10.200.0.0/24 via 10.100.@.254");
	ip(MIDDLE, "route add 10.200.0.1 via 10.100.1.1\nroute add 10.200.0.2 via 10.100.2.1");
}

/* Batches are cut into frames before they leave, so that each must fit the MTUs on its way. */
static inline void send_single_frames(const char *name)
{
	ip(HOSTS, "link set %s gso_max_segs 1", name);
}

#endif
