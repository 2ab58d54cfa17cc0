/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The link of a rank's host, and what the kernel and "vicqp stat" have counted there. */
#ifndef VICQP_SELFTESTS_HOST_H
#define VICQP_SELFTESTS_HOST_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Both ranks call it before they join. Unless @is_framed, the link carries a batch whole. */
void link_set(int mtu, bool is_framed);

/* Since the host was made. A batch that crosses the link whole counts as one frame. */
struct host_counters {
	uint64_t sent_frames;
	uint64_t sent_bytes;
	uint64_t received_frames;
	uint64_t received_bytes;
};

struct host_counters host_counters(void);
/* A counter of the host's network stack, such as "Udp" "RcvbufErrors". */
uint64_t host_snmp(const char *protocol, const char *name);

/* This rank's row of "vicqp stat", once its counter @name has reached @least. Until the next call.
 */
const json_t *stat_await(const char *name, uint64_t least);
uint64_t stat_counter(const json_t *object, const char *name);

bool engine_is_module(void);

#endif
