/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Buffers for many untagged messages. The port knows nothing of them: they are held here, and
 * filled from its unexpected messages when a queue or counter is read. Plain untagged receives
 * that come after one are held too, to keep their turn. All calls are made under the port's lock.
 */
#ifndef VICQP_FABRIC_MULTI_H
#define VICQP_FABRIC_MULTI_H

#include "fabric/endpoint.h"

/* @operation is ready for port_receive(), and has FI_MULTI_RECV in its flags if it takes many. */
void multi_hold(struct endpoint *endpoint, struct operation *operation);
void multi_serve(struct endpoint *endpoint);
bool multi_cancel(struct endpoint *endpoint, void *context);

#endif
