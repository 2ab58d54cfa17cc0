/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The RDMA adapters of this host. */
#ifndef VICQP_ENGINE_VERBS_ADAPTERS_H
#define VICQP_ENGINE_VERBS_ADAPTERS_H

#include <infiniband/verbs.h>

#include "base/compiler.h"

/* One port of an adapter, valid during the visit. */
struct adapter_port {
	struct ibv_device *device;
	struct ibv_port_attr attributes;
	const struct ibv_gid_entry *gids; /* those to use */
	size_t gid_count;
	uint8_t number;
};

/* Stops at the first visit that fails. With no adapter there is no visit, and no error. */
int adapters_visit(int (*visit)(void *context, const struct adapter_port *port), void *context);

uint32_t adapter_port_mtu(const struct adapter_port *port);
/* In Mb/s, or 0 if unknown. */
uint32_t adapter_port_speed(const struct adapter_port *port);

#endif
