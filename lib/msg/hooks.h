/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Showing a port's calls to its CRCP component. Under the port's lock, a hooked call goes:
 *
 *	if (hooks_pre(port, &call))
 *		call.result = the_real_call();
 *	return hooks_post(port, &call);
 *
 * A call on the path of every message only asks hooks_intercept(), and leaves the rest to a cold
 * function. That calls it again, between hooks_enter_call() and hooks_leave_call().
 */
#ifndef VICQP_MSG_HOOKS_H
#define VICQP_MSG_HOOKS_H

#include <vicqp/crcp.h>

#include "msg/port.h"

struct hooks {
	struct vicqp_crcp_component component;
	void *state;
};

/* Returns whether the real call is to be made. If not, @call has its result. */
bool hooks_pre(const struct port *port, struct vicqp_crcp_call *call);
/* Returns the result. */
int hooks_post(const struct port *port, const struct vicqp_crcp_call *call);

/* Whether there are hooks, and this thread is in no call that they have seen. Needs no lock. */
bool hooks_intercept(const struct port *port);
/* As hooks_pre() and hooks_post(), but the calls that this one is made of are not intercepted. */
bool hooks_enter_call(const struct port *port, struct vicqp_crcp_call *call);
int hooks_leave_call(const struct port *port, const struct vicqp_crcp_call *call);

/* Ends a request that the hooks kept from starting. */
void hooks_end_request(struct port *port, struct request *request, int error);

/* These two make the calls of their names at both levels. */
int hooks_ft_event(struct port *port, struct vicqp_crcp_call *call);
int hooks_dump(struct port *port, struct vicqp_crcp_call *call, FILE *stream);

#endif
