/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The program's calls as a component sees them: with their communicators, ranks and tags. */
#ifndef VICQP_API_INTERCEPT_H
#define VICQP_API_INTERCEPT_H

#include "job/request.h"
#include "msg/hooks.h"

typedef int post_function(const struct plan *plan, bool persistent, struct vicqp_request **result);
typedef int probe_function(struct vicqp_comm *comm, int source, int tag, bool block,
			   struct vicqp_message **message, struct vicqp_status *status);

/* For valid calls that hooks_intercept() wants, without the lock. Each makes its call again. */
COLD int intercept_transfer(const struct plan *plan, struct vicqp_status *status);
COLD int intercept_post(const struct plan *plan, bool persistent, struct vicqp_request **result,
			post_function *post);
COLD int intercept_start(struct vicqp_request *request);
COLD int intercept_probe(const struct plan *plan, bool block, struct vicqp_message **message,
			 struct vicqp_status *status, probe_function *probe);

#endif
