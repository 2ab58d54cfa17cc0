/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The port of an endpoint. Open MPI opens one endpoint for messages and another for windows, and
 * polls both. Two such endpoints cannot take each other's traffic, so they share a port and its
 * address: a process then has one socket, one thread and one channel to each peer.
 */
#ifndef VICQP_FABRIC_BERTH_H
#define VICQP_FABRIC_BERTH_H

#include "msg/port.h"

/* Every port has an empty region of this key, which libfabric gives to no other. */
#define RECEIPT_KEY UINT64_MAX

enum role {
	ROLE_MESSAGES = 1 << 0,
	ROLE_MEMORY = 1 << 1,
	ROLE_BOTH = ROLE_MESSAGES | ROLE_MEMORY,
};

struct berth {
	struct port *port;
	unsigned int roles; /* of all who have ever joined */
	unsigned int users;
};

int berth_join(enum role role, struct berth **result);
/* Lets no one else join. Returns whether another endpoint still uses the port. */
bool berth_seal(struct berth *berth);
/* The last to leave closes the port. */
void berth_leave(struct berth *berth);

#endif
