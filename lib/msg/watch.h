/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For a layer that waits on conditions of its own. All are called under the port's lock. */
#ifndef VICQP_MSG_WATCH_H
#define VICQP_MSG_WATCH_H

#include "msg/port.h"

/* Changes whenever something has happened that ends a sleep in port_wait(). */
uint32_t port_events(const struct port *port);
void port_raise_event(struct port *port);

/*
 * For a send that has just succeeded: the peer has it once it has acknowledged this mark. In shared
 * memory, where acknowledgements say nothing of the reader, it is NO_MARK, which never is.
 */
#define NO_MARK UINT64_MAX
uint64_t port_send_mark(const struct port *port, uint32_t peer);
bool port_has_acknowledged(const struct port *port, uint32_t peer, uint64_t mark);
/* Whether @peer has failed, or left, without acknowledging all our eager messages. */
bool port_has_lost_messages(const struct port *port, uint32_t peer);

#endif
