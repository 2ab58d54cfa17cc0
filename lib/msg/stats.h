/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What a port shows to "vicqp stat": a snapshot in a memfd, which is found through /proc/PID/fd.
 * So the kernel decides who may read it, and frees it however the process ends. The owner holds a
 * record lock on it, which a forked child does not inherit with the descriptor.
 */
#ifndef VICQP_MSG_STATS_H
#define VICQP_MSG_STATS_H

#include "link/link.h"

#define STATS_NAME "vicqp-stat"
#define STATS_VERSION 1
/* Only the pages that are used take memory. */
#define STATS_MAX_RAILS 8192

enum stats_state {
	STATS_CONNECTING, /* stands for a peer that has no rail yet */
	STATS_UP,
	STATS_DEAD,
	STATS_SHARED, /* stands for a peer that is reached through shared memory */
};

struct stats_rail {
	uint64_t sent_bytes;
	uint64_t received_bytes;
	struct vicqp_ip local;
	struct vicqp_ip remote;
	char interface[16];
	char peer_host[WIRE_NAME_SIZE];
	uint32_t peer;
	int32_t peer_rank;
	uint32_t mtu;
	uint16_t peer_port;
	uint8_t number;
	uint8_t state;
};

struct stats_snapshot {
	uint32_t version;
	uint32_t head_size; /* the offset of @rails, which moves when a counter is added */
	uint32_t sequence; /* odd while the rest is being written */
	int32_t rank;
	char engine[14];
	uint16_t port;
	uint64_t time;
	struct link_counters link;
	struct engine_counters engine_counters;
	uint32_t peer_count;
	uint32_t rail_count; /* above STATS_MAX_RAILS, it says only that some are left out */
	struct stats_rail rails[];
};

/* Starts zero, and then stats_refresh() and stats_close() do nothing. */
struct stats {
	struct stats_snapshot *snapshot;
	int fd;
};

/* libfabric does not tell a provider its rank, but the launcher tells the process. */
int launched_rank(const struct link *link);

int stats_open(struct stats *stats, const struct link *link);
COLD void stats_refresh(const struct stats *stats, const struct link *link);
void stats_close(const struct stats *stats);

#endif
