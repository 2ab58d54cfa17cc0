// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/verbs/gids.h"

#include "kmod/match.h"

bool gid_is_preferred(const struct ibv_gid_entry *entry, const struct ibv_gid_entry *table,
		      size_t count)
{
	/* An address handle has 8 bits for the index. InfiniBand's other GIDs are aliases. */
	if (entry->gid_index > (entry->gid_type == IBV_GID_TYPE_IB ? 0 : UINT8_MAX))
		return false;
	/* A port lists each address once for each version of RoCE. */
	for (size_t i = 0; i < count && entry->gid_type == IBV_GID_TYPE_ROCE_V1; i++) {
		if (table[i].port_num == entry->port_num &&
		    table[i].gid_type == IBV_GID_TYPE_ROCE_V2)
			return false;
	}
	return true;
}

static bool may_carry(const struct vicqp_interface *interface, const struct vicqp_path *path)
{
	return (!path->ifindex || path->ifindex == interface->ifindex) &&
	       (ip_is_unset(&path->local) || ip_equal(&path->local, &interface->address)) &&
	       ip_is_v4(&path->remote) == ip_is_v4(&interface->address) &&
	       ip_is_link_local(&path->remote) == ip_is_link_local(&interface->address);
}

const struct gid *gid_for_path(const struct gid *gids, uint32_t count,
			       const struct vicqp_path *path)
{
	const struct gid *routed = NULL;

	for (const struct gid *gid = gids; gid < gids + count; gid++) {
		const struct vicqp_interface remote = { .address = path->remote };

		if (!may_carry(&gid->interface, path))
			continue;
		if (vicqp_match_same_subnet(&gid->interface, &remote))
			return gid;
		if (gid->is_routable && !routed)
			routed = gid;
	}
	return routed;
}
