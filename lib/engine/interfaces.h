/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_ENGINE_INTERFACES_H
#define VICQP_ENGINE_INTERFACES_H

#include "engine/engine.h"

/* The socket engine's answer to VICQP_IOC_QUERY_INTERFACES; @socket is any socket. */
int interfaces_query(int socket, struct vicqp_interface **list, uint32_t *count);

#endif
