// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a component is told of communicators and of the job. */
#include <errno.h>

#include "crcp/crcp.h"
#include "job/job.h"
#include "msg/hooks.h"

int crcp_add_comm(struct vicqp_comm *comm)
{
	struct vicqp_crcp_call call = call_of_comm(VICQP_CRCP_ADD_COMM, comm);

	if (hooks_pre(comm->job->port, &call)) {
		comm->is_checkpointed = !(comm->context & LIBRARY_CONTEXT);
		call.result = crcp_claim_messages(comm);
	}
	return hooks_post(comm->job->port, &call);
}

int crcp_del_comm(struct vicqp_comm *comm)
{
	struct vicqp_crcp_call call = call_of_comm(VICQP_CRCP_DEL_COMM, comm);
	const bool proceeds = hooks_pre(comm->job->port, &call);

	/* The last put frees it, and post() may still look. */
	hooks_post(comm->job->port, &call);
	if (proceeds)
		comm_put(comm);
	return call.result;
}

int crcp_announce(struct vicqp_comm *world, enum vicqp_ft_event event)
{
	struct vicqp_crcp_call call = call_of_comm(VICQP_CRCP_FT_EVENT, world);
	int error;

	call.event = event;
	port_enter(world->job->port);
	world->job->crcp->has_handed_over = event == VICQP_FT_TERM;
	error = hooks_ft_event(world->job->port, &call);
	port_leave(world->job->port);
	return error;
}

EXPORT int vicqp_crcp_dump(struct vicqp_comm *world, FILE *stream)
{
	struct vicqp_crcp_call call = call_of_comm(VICQP_CRCP_DUMP, world);
	int error;

	if (!world || !stream)
		return -EINVAL;
	port_enter(world->job->port);
	error = hooks_dump(world->job->port, &call, stream);
	port_leave(world->job->port);
	return error;
}
