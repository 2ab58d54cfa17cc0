// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>

#include "msg/internal.h"

#define LARGEST_ERRNO 255

static _Thread_local bool is_within_call;

static bool is_wanted(const struct port *port, const struct vicqp_crcp_call *call)
{
	return port->hooks.component.ops & VICQP_CRCP_BIT(call->op);
}

bool hooks_pre(const struct port *port, struct vicqp_crcp_call *call)
{
	const enum vicqp_crcp_op op = call->op;
	const int result = call->result;
	int answer;

	if (!is_wanted(port, call) || !port->hooks.component.pre)
		return true;
	answer = port->hooks.component.pre(port->hooks.state, call);
	/* Errors travel to other ranks in a byte. */
	if (answer > VICQP_CRCP_DONE || answer < -LARGEST_ERRNO)
		answer = -EINVAL;
	call->op = op;
	call->answer = answer;
	call->result = answer < 0 ? answer : 0;
	if (answer == VICQP_CRCP_PROCEED)
		call->result = result;
	return answer == VICQP_CRCP_PROCEED;
}

int hooks_post(const struct port *port, const struct vicqp_crcp_call *call)
{
	if (is_wanted(port, call) && port->hooks.component.post && call->answer != VICQP_CRCP_DONE)
		port->hooks.component.post(port->hooks.state, call);
	return call->result;
}

static COLD bool is_outermost(void)
{
	return !is_within_call;
}

bool hooks_intercept(const struct port *port)
{
	return unlikely(port->is_hooked) && is_outermost();
}

bool hooks_enter_call(const struct port *port, struct vicqp_crcp_call *call)
{
	is_within_call = true;
	return hooks_pre(port, call);
}

int hooks_leave_call(const struct port *port, const struct vicqp_crcp_call *call)
{
	is_within_call = false;
	return hooks_post(port, call);
}

void hooks_end_request(struct port *port, struct request *request, int error)
{
	request->state = STATE_OTHER;
	request_finish(port, request, error);
}

struct vicqp_crcp_call call_of_peer(const struct port *port, enum vicqp_crcp_op op, uint32_t peer)
{
	return (struct vicqp_crcp_call){
		.op = op,
		.rank = peer == ANY_PEER ? NO_RANK : port->link.peers[peer].rank,
		.peer = (int)peer,
	};
}

struct vicqp_crcp_call call_of_message(const struct port *port, enum vicqp_crcp_op op,
				       const struct envelope *envelope, const void *buffer)
{
	struct vicqp_crcp_call call = call_of_peer(port, op, envelope->peer);

	call.tag = (int64_t)envelope->tag;
	call.size = envelope->size;
	call.buffer = (void *)buffer;
	return call;
}

struct vicqp_crcp_call call_of_request(const struct port *port, enum vicqp_crcp_op op,
				       const struct request *request)
{
	struct vicqp_crcp_call call =
		call_of_message(port, op, &request->envelope, request->buffer);

	call.request = request;
	return call;
}

int hooked_inject(struct port *port, const struct envelope *envelope, const void *buffer)
{
	struct vicqp_crcp_call call = call_of_message(port, VICQP_CRCP_SEND, envelope, buffer);

	if (hooks_enter_call(port, &call))
		call.result = port_inject(port, envelope, buffer);
	return hooks_leave_call(port, &call);
}

static void start_between_hooks(struct port *port, struct vicqp_crcp_call *call,
				struct request *request,
				void (*start)(struct port *port, struct request *request))
{
	if (hooks_enter_call(port, call))
		start(port, request);
	else
		hooks_end_request(port, request, call->result);
	if (request->done)
		call->result = request->error;
	hooks_leave_call(port, call);
}

void hooked_send(struct port *port, struct request *request)
{
	struct vicqp_crcp_call call = call_of_request(port, VICQP_CRCP_ISEND, request);

	start_between_hooks(port, &call, request, port_send);
}

void hooked_receive(struct port *port, struct request *request, struct message *claimed)
{
	struct vicqp_crcp_call call;

	if (claimed)
		request->envelope = claimed->envelope;
	call = call_of_request(port, VICQP_CRCP_IRECV, request);
	call.size = request->capacity;
	call.ignore = claimed ? 0 : request->ignore;
	if (!hooks_enter_call(port, &call)) {
		request->envelope.size = call.result ? 0 : min_u64(call.size, request->capacity);
		request->envelope.tag = (uint64_t)call.tag;
		hooks_end_request(port, request, call.result);
	} else if (claimed) {
		port_receive_claimed(port, request, claimed);
	} else {
		port_receive(port, request);
	}
	if (request->done)
		call.result = request->error;
	hooks_leave_call(port, &call);
}

int hooked_probe(struct port *port, struct envelope *envelope, uint64_t ignore)
{
	struct vicqp_crcp_call call = call_of_peer(port, VICQP_CRCP_IPROBE, envelope->peer);
	int error = -ENOMSG;

	call.tag = (int64_t)envelope->tag;
	call.ignore = ignore;
	if (hooks_enter_call(port, &call))
		error = port_probe(port, envelope, ignore, NULL);
	else if (call.result && call.result != -EAGAIN)
		error = call.result;
	if (!error) {
		call.peer = (int)envelope->peer;
		call.rank = port->link.peers[envelope->peer].rank;
		call.tag = (int64_t)envelope->tag;
		call.size = envelope->size;
	}
	call.result = error == -ENOMSG ? -EAGAIN : error;
	hooks_leave_call(port, &call);
	return error;
}

static struct vicqp_crcp_call call_of_remote(const struct port *port, const struct request *request)
{
	static const enum vicqp_crcp_op ops[] = { [REMOTE_PUT] = VICQP_CRCP_TRANSPORT_PUT,
						  [REMOTE_GET] = VICQP_CRCP_TRANSPORT_GET,
						  [REMOTE_ATOMIC] = VICQP_CRCP_TRANSPORT_ATOMIC };
	struct vicqp_crcp_call call = call_of_request(port, ops[request->remote.kind], request);

	call.tag = 0;
	call.key = request->remote.key;
	call.offset = request->remote.offset;
	return call;
}

void hooked_remote(struct port *port, struct request *request)
{
	struct vicqp_crcp_call call = call_of_remote(port, request);

	start_between_hooks(port, &call, request, port_remote);
}

int hooked_remote_try(struct port *port, struct request *request)
{
	struct vicqp_crcp_call call = call_of_remote(port, request);

	if (hooks_enter_call(port, &call))
		call.result = port_remote_try(port, request);
	else if (!call.result)
		hooks_end_request(port, request, 0);
	return hooks_leave_call(port, &call);
}

int hooked_remote_inject(struct port *port, const struct request *model)
{
	struct vicqp_crcp_call call = call_of_remote(port, model);

	call.request = NULL;
	if (hooks_enter_call(port, &call))
		call.result = port_remote_inject(port, model);
	return hooks_leave_call(port, &call);
}

void hooked_finish(struct port *port, struct request *request, int error)
{
	struct vicqp_crcp_call call = call_of_request(port, VICQP_CRCP_REQUEST_COMPLETE, request);

	call.result = error;
	hooks_pre(port, &call);
	request_set_done(port, request, call.result);
	hooks_post(port, &call);
}

int hooked_alloc(struct port *port, const struct envelope *envelope, uint8_t **payload)
{
	struct vicqp_crcp_call call =
		call_of_message(port, VICQP_CRCP_TRANSPORT_ALLOC, envelope, NULL);

	if (hooks_pre(port, &call))
		call.buffer = malloc(envelope->size);
	if (!call.result && !call.buffer)
		call.result = -ENOMEM;
	*payload = call.buffer;
	return hooks_post(port, &call);
}

void hooked_free(struct port *port, struct message *message)
{
	struct vicqp_crcp_call call;

	if ((message->kind != MESSAGE_STORED && message->kind != MESSAGE_BROKEN) ||
	    !message->payload)
		return;
	call = call_of_message(port, VICQP_CRCP_TRANSPORT_FREE, &message->envelope,
			       message->payload);
	if (hooks_pre(port, &call))
		free(message->payload);
	message->payload = NULL;
	hooks_post(port, &call);
}

int hooks_ft_event(struct port *port, struct vicqp_crcp_call *call)
{
	struct vicqp_crcp_call below = call_of_peer(port, VICQP_CRCP_TRANSPORT_FT_EVENT, ANY_PEER);

	below.event = call->event;
	if (hooks_pre(port, call)) {
		if (hooks_pre(port, &below))
			link_push(&port->link);
		call->result = hooks_post(port, &below);
	}
	return hooks_post(port, call);
}
