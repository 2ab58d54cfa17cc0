/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tests that each lay out a network of their own: two hosts, and a router or switch between. */
#ifndef VICQP_SELFTESTS_NETWORKS_NETWORK_H
#define VICQP_SELFTESTS_NETWORKS_NETWORK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum place {
	NODE1 = 1 << 0, /* has the even ranks */
	NODE2 = 1 << 1,
	MIDDLE = 1 << 2,
	HOSTS = NODE1 | NODE2,
};

/* Of ranks 0 and 1, the one that leads the matching. Of ranks 2 and 3, the other host's does. */
extern int leader;

/* Runs @body in @count ranks, on the network that @lay_out describes. */
bool network_run(void (*lay_out)(void), int count, int (*body)(void *argument, int rank),
		 void *argument);

/* The rest of this block is for layouts. An address has a prefix length, and may be NULL. */
/* Adds a line for "ip -batch". In a host's, each '@' stands for its number. */
__attribute__((format(printf, 2, 3))) void ip(enum place places, const char *format, ...);
/* Adds an nft rule to the input hook of a host, or to the forward hook in the middle. */
void firewall(enum place places, const char *rule);
void set_sysctl(enum place places, const char *name, int value);
void bring_up(enum place places, const char *name, const char *address);
/* Joins the hosts directly, by an interface of this name on each. */
void cable(const char *name, const char *address);
/* Joins each of @hosts to the middle, where the port is named as in "node1-eth0". */
void uplink(enum place hosts, const char *name, const char *address, const char *port_address);
/* Joins both hosts to a bridge in the middle, which is named "switch". */
void plug_into_switch(const char *name, const char *address);

/* For the ranks: what this host has sent on an interface. */
uint64_t bytes_sent(const char *interface);
/* The interfaces that have sent a large part of a message since mark_traffic(), as "eth0 eth1". */
const char *carriers(void);
void mark_traffic(void);

#endif
