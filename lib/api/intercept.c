// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/intercept.h"

#include <errno.h>

static struct vicqp_crcp_call call_of_plan(enum vicqp_crcp_op op, const struct plan *plan)
{
	return (struct vicqp_crcp_call){
		.op = op,
		.comm = plan->comm,
		.rank = plan->rank,
		.peer = (int)plan_envelope(plan).peer,
		.tag = plan->tag,
		.buffer = plan->buffer,
		.size = plan->size,
	};
}

static bool enter(const struct plan *plan, struct vicqp_crcp_call *call)
{
	struct port *port = plan->comm->job->port;
	bool proceeds;

	port_enter(port);
	proceeds = hooks_enter_call(port, call);
	port_leave(port);
	return proceeds;
}

static int leave(struct port *port, const struct vicqp_crcp_call *call)
{
	port_enter(port);
	hooks_leave_call(port, call);
	port_leave(port);
	return call->result;
}

/* What a call that was not made has come to. The component says what a receive or probe found. */
static struct envelope made_up_envelope(const struct plan *plan, struct vicqp_crcp_call *call)
{
	struct envelope envelope = plan_envelope(plan);

	if (call->result || plan->action != ACTION_RECEIVE)
		return envelope;
	if (call->rank < 0 || call->rank >= plan->comm->size || call->tag < 0 ||
	    call->tag > INT32_MAX) {
		call->result = -EINVAL;
		return envelope;
	}
	envelope.tag = (uint64_t)plan->comm->context << 32 | (uint64_t)call->tag;
	envelope.data = (uint64_t)call->rank;
	envelope.size = call->size;
	envelope.peer = plan->comm->peers[call->rank];
	return envelope;
}

static struct envelope made_up_transfer(const struct plan *plan, struct vicqp_crcp_call *call)
{
	const struct envelope envelope = made_up_envelope(plan, call);

	if (!call->result && envelope.size > plan->size)
		call->result = -EMSGSIZE;
	return envelope;
}

static void take_status(const struct plan *plan, const struct vicqp_status *status,
			struct vicqp_crcp_call *call)
{
	call->rank = status->source;
	call->peer = status->source < 0 ? -1 : (int)plan->comm->peers[status->source];
	call->tag = status->tag;
	call->size = status->size;
}

int intercept_transfer(const struct plan *plan, struct vicqp_status *status)
{
	const bool receives = plan->action == ACTION_RECEIVE;
	struct vicqp_crcp_call call =
		call_of_plan(receives ? VICQP_CRCP_RECV : VICQP_CRCP_SEND, plan);
	struct vicqp_status outcome;

	if (!enter(plan, &call)) {
		const struct envelope envelope = made_up_transfer(plan, &call);

		plan_describe(plan, &envelope, call.result, &outcome);
	} else if (receives) {
		call.result = vicqp_recv(plan->comm, plan->buffer, plan->size, plan->rank,
					 plan->tag, &outcome);
	} else {
		call.result = (plan->action == ACTION_SEND ? vicqp_send : vicqp_ssend)(
			plan->comm, plan->buffer, plan->size, plan->rank, plan->tag);
	}
	if (receives)
		take_status(plan, &outcome, &call);
	if (receives && status)
		*status = outcome;
	return leave(plan->comm->job->port, &call);
}

/* Makes an inactive request active and done, with no operation. */
static void pretend(struct vicqp_request *request, struct vicqp_crcp_call *call)
{
	struct port *port = request->plan.comm->job->port;

	port_enter(port);
	request->active = true;
	request->request.envelope = made_up_transfer(&request->plan, call);
	request->request.buffer = request->plan.buffer;
	request->request.done_queue = NULL;
	hooks_end_request(port, &request->request, call->result);
	port_leave(port);
	call->result = 0;
}

int intercept_post(const struct plan *plan, bool persistent, struct vicqp_request **result,
		   post_function *post)
{
	static const enum vicqp_crcp_op ops[2][2] = {
		{ VICQP_CRCP_ISEND, VICQP_CRCP_ISEND_INIT },
		{ VICQP_CRCP_IRECV, VICQP_CRCP_IRECV_INIT },
	};
	struct vicqp_crcp_call call =
		call_of_plan(ops[plan->action == ACTION_RECEIVE][persistent], plan);

	if (enter(plan, &call)) {
		call.result = post(plan, persistent, result);
	} else if (!call.result && persistent) {
		*result = NULL;
	} else if (!call.result) {
		call.result = post(plan, true, result);
		if (!call.result) {
			(*result)->persistent = false;
			pretend(*result, &call);
		}
	}
	call.request = call.result ? NULL : *result;
	return leave(plan->comm->job->port, &call);
}

int intercept_start(struct vicqp_request *request)
{
	struct vicqp_crcp_call call = call_of_plan(VICQP_CRCP_START, &request->plan);

	call.request = request;
	if (enter(&request->plan, &call))
		call.result = vicqp_start(request);
	else if (!call.result)
		pretend(request, &call);
	return leave(request->plan.comm->job->port, &call);
}

int intercept_probe(const struct plan *plan, bool block, struct vicqp_message **message,
		    struct vicqp_status *status, probe_function *probe)
{
	struct vicqp_crcp_call call =
		call_of_plan(block ? VICQP_CRCP_PROBE : VICQP_CRCP_IPROBE, plan);
	struct vicqp_status outcome = { .source = plan->rank, .tag = plan->tag };

	if (enter(plan, &call)) {
		call.result = probe(plan->comm, plan->rank, plan->tag, block, message, &outcome);
	} else {
		const struct envelope envelope = made_up_envelope(plan, &call);

		/* A component has no way to make up a message that can be received. */
		if (message && call.answer > 0)
			call.result = -ENOMSG;
		plan_describe(plan, &envelope, call.result, &outcome);
	}
	take_status(plan, &outcome, &call);
	if (status && call.result != -EAGAIN)
		*status = outcome;
	return leave(plan->comm->job->port, &call);
}
