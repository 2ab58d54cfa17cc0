/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Messages in terms that outlast a run, and their encoding, which docs/crcp.md specifies. */
#ifndef VICQP_CRCP_SAVED_H
#define VICQP_CRCP_SAVED_H

#include <vicqp/dss.h>

#include "msg/quiet.h"

/* One communicator's. A message's peer is its source's rank, and its tag has no context. */
struct saved_comm {
	struct saved_comm *next;
	uint64_t lineage;
	uint32_t size;
	uint32_t rank;
	bool has_collectives; /* whether the next field counts */
	uint32_t collectives;
	size_t count;
	struct waiting_message *messages;
	uint8_t *bytes; /* of all the messages, if it owns them */
};

int saved_pack(struct vicqp_dss *into, const struct saved_comm *list);
/* The list owns its bytes. */
int saved_unpack(struct vicqp_dss *from, struct saved_comm **list);
void saved_free(struct saved_comm *list);

#endif
