/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which of an adapter's GIDs serve as interfaces, and which of those leads to an address. */
#ifndef VICQP_ENGINE_VERBS_GIDS_H
#define VICQP_ENGINE_VERBS_GIDS_H

#include <infiniband/verbs.h>

#include "engine/ip.h"

struct verbs_queue;

struct gid {
	struct vicqp_interface interface; /* its address is the GID */
	struct verbs_queue *queue;
	uint8_t index; /* in the table of the adapter's port */
	bool is_routable;
};

/* Whether @entry is one to use, of the @count in its adapter's @table. */
bool gid_is_preferred(const struct ibv_gid_entry *entry, const struct ibv_gid_entry *table,
		      size_t count);
/* The GID that @path leaves by, or NULL. */
const struct gid *gid_for_path(const struct gid *gids, uint32_t count,
			       const struct vicqp_path *path);

#endif
