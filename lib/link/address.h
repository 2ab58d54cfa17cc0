/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The 64 bytes by which a port is reached. */
#ifndef VICQP_LINK_ADDRESS_H
#define VICQP_LINK_ADDRESS_H

#include "link/wire.h"

#define MAX_CANDIDATES 12

/* Finds the random and the per-host part of a new port's identity. */
int identity_create(struct wire_identity *identity);
/*
 * Cuts a list of usable addresses, likeliest first, down to those to publish, and reorders it so
 * that every device's first address precedes any second one. Returns the new count.
 */
uint32_t address_choose_interfaces(struct vicqp_interface *interfaces, uint32_t count);
/* Completes @address with the engine's port and the first of @interfaces that fit. */
void address_fill(struct wire_address *address, struct engine *engine,
		  const struct vicqp_interface *interfaces, uint32_t count);
/* -EINVAL if it is malformed or of another version, -EPROTONOSUPPORT if of another kind than @own.
 */
int address_check(const struct wire_address *address, const struct wire_address *own);
/* Also tells @learner, unless that is NULL, their doors. */
unsigned int address_candidates(const struct wire_address *address, struct engine *learner,
				struct vicqp_ip candidates[MAX_CANDIDATES]);

static inline uint64_t identity_id(const struct wire_identity *identity)
{
	uint64_t id = 0;

	memcpy(&id, identity->connection_id, sizeof(identity->connection_id));
	return le64toh(id);
}

static inline bool identity_equal(const struct wire_identity *a, const struct wire_identity *b)
{
	return !memcmp(a, b, sizeof(*a));
}

/* Of two hosts' ports, the one that comes first leads the matching. */
static inline bool identity_before(const struct wire_identity *a, const struct wire_identity *b)
{
	if (identity_id(a) != identity_id(b))
		return identity_id(a) < identity_id(b);
	return memcmp(a, b, sizeof(*a)) < 0;
}

static inline bool identity_same_host(const struct wire_identity *a, const struct wire_identity *b)
{
	return !memcmp(a->host, b->host, sizeof(a->host));
}

/* The header's connection field, in wire order. It differs by direction, so echoes are strays. */
static inline uint32_t identity_connection(const struct wire_identity *from,
					   const struct wire_identity *to)
{
	return htole32((uint32_t)(2 * identity_id(from) + identity_id(to)));
}

#endif
