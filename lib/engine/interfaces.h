/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_ENGINE_INTERFACES_H
#define VICQP_ENGINE_INTERFACES_H

#include "engine/udp.h"

/* What VICQP_IOC_QUERY_INTERFACES and then interfaces_rank() give, without the module. */
int interfaces_query(struct udp_engine *udp, struct vicqp_interface **list, uint32_t *count);
/* Sorts @list, the likeliest to reach other hosts first, and corrects the speeds of bridges. */
int interfaces_rank(struct udp_engine *udp, struct vicqp_interface *list, uint32_t count);

#endif
