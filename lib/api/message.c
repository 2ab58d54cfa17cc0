// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Sends, receives and probes: each checks its arguments, and hands the port a request. */
#include <errno.h>

#include "api/intercept.h"
#include "job/request.h"

/* Up to here, copying a message costs less than waiting to hear that it arrived. */
#define COPY_LIMIT 8192

#define PLAN(action, comm, buffer, size, rank, tag) \
	(&(struct plan){ comm, (void *)(buffer), size, rank, tag, action })

/* A matched probe makes the request that will receive its message. */
struct vicqp_message {
	struct vicqp_request request;
};

static bool buffer_is_valid(const void *buffer, size_t size)
{
	return (buffer || !size) && size <= PTRDIFF_MAX;
}

static bool plan_is_valid(const struct plan *plan)
{
	bool receives = plan->action == ACTION_RECEIVE;

	return plan->comm && buffer_is_valid(plan->buffer, plan->size) &&
	       plan->rank >= (receives ? VICQP_ANY_SOURCE : 0) && plan->rank < plan->comm->size &&
	       plan->tag >= (receives ? VICQP_ANY_TAG : 0);
}

static inline int plan_run(const struct plan *plan, struct vicqp_status *status)
{
	struct request request;
	struct port *port;
	int error = -EAGAIN;

	if (!plan_is_valid(plan))
		return -EINVAL;
	port = plan->comm->job->port;
	if (hooks_intercept(port))
		return intercept_transfer(plan, status);

	port_enter(port);
	if (plan->action == ACTION_SEND && plan->size <= COPY_LIMIT) {
		request.envelope = plan_envelope(plan);
		error = port_inject(port, &request.envelope, plan->buffer);
	}
	if (error == -EAGAIN) {
		plan_start(plan, &request);
		job_await(plan->comm->job, &request);
		error = request.error;
	}
	port_leave(port);
	return plan_describe(plan, &request.envelope, error, status);
}

static int plan_post(const struct plan *plan, bool persistent, struct vicqp_request **result)
{
	struct vicqp_request *request;
	struct port *port;

	if (!plan_is_valid(plan) || !result)
		return -EINVAL;
	port = plan->comm->job->port;
	if (hooks_intercept(port))
		return intercept_post(plan, persistent, result, plan_post);

	port_enter(port);
	request = request_get(plan, persistent);
	if (request && !persistent) {
		request->active = true;
		plan_start(plan, &request->request);
	}
	port_leave(port);
	if (!request)
		return -ENOMEM;
	*result = request;
	return 0;
}

EXPORT int vicqp_send(struct vicqp_comm *comm, const void *buffer, size_t size, int destination,
		      int tag)
{
	return plan_run(PLAN(ACTION_SEND, comm, buffer, size, destination, tag), NULL);
}

EXPORT int vicqp_ssend(struct vicqp_comm *comm, const void *buffer, size_t size, int destination,
		       int tag)
{
	return plan_run(PLAN(ACTION_SYNC_SEND, comm, buffer, size, destination, tag), NULL);
}

EXPORT int vicqp_recv(struct vicqp_comm *comm, void *buffer, size_t capacity, int source, int tag,
		      struct vicqp_status *status)
{
	return plan_run(PLAN(ACTION_RECEIVE, comm, buffer, capacity, source, tag), status);
}

EXPORT int vicqp_isend(struct vicqp_comm *comm, const void *buffer, size_t size, int destination,
		       int tag, struct vicqp_request **request)
{
	return plan_post(PLAN(ACTION_SEND, comm, buffer, size, destination, tag), false, request);
}

EXPORT int vicqp_issend(struct vicqp_comm *comm, const void *buffer, size_t size, int destination,
			int tag, struct vicqp_request **request)
{
	return plan_post(PLAN(ACTION_SYNC_SEND, comm, buffer, size, destination, tag), false,
			 request);
}

EXPORT int vicqp_irecv(struct vicqp_comm *comm, void *buffer, size_t capacity, int source, int tag,
		       struct vicqp_request **request)
{
	return plan_post(PLAN(ACTION_RECEIVE, comm, buffer, capacity, source, tag), false, request);
}

EXPORT int vicqp_send_init(struct vicqp_comm *comm, const void *buffer, size_t size,
			   int destination, int tag, struct vicqp_request **request)
{
	return plan_post(PLAN(ACTION_SEND, comm, buffer, size, destination, tag), true, request);
}

EXPORT int vicqp_ssend_init(struct vicqp_comm *comm, const void *buffer, size_t size,
			    int destination, int tag, struct vicqp_request **request)
{
	return plan_post(PLAN(ACTION_SYNC_SEND, comm, buffer, size, destination, tag), true,
			 request);
}

EXPORT int vicqp_recv_init(struct vicqp_comm *comm, void *buffer, size_t capacity, int source,
			   int tag, struct vicqp_request **request)
{
	return plan_post(PLAN(ACTION_RECEIVE, comm, buffer, capacity, source, tag), true, request);
}

/* Gives -EAGAIN if nothing has come and it may not @block. */
static int look(const struct plan *plan, bool block, struct message **claim,
		struct vicqp_status *status)
{
	struct port *port = plan->comm->job->port;
	struct envelope envelope;
	uint32_t spell = 0;
	int error;

	if (!block)
		port_progress(port);
	for (;;) {
		envelope = plan_envelope(plan);
		error = port_probe(port, &envelope, plan_ignored_bits(plan), claim);
		if (error != -ENOMSG)
			return plan_describe(plan, &envelope, error, status);
		if (!block)
			return -EAGAIN;
		job_wait(plan->comm->job, &spell);
	}
}

static int look_and_claim(const struct plan *plan, bool block, struct vicqp_message **message,
			  struct vicqp_status *status)
{
	struct vicqp_request *request = request_get(plan, false);
	int error;

	if (!request)
		return -ENOMEM;
	error = look(plan, block, &request->claimed, status);
	if (error)
		request_put(request);
	else
		*message = container_of(request, struct vicqp_message, request);
	return error;
}

static int probe(struct vicqp_comm *comm, int source, int tag, bool block,
		 struct vicqp_message **message, struct vicqp_status *status)
{
	const struct plan *plan = PLAN(ACTION_RECEIVE, comm, NULL, 0, source, tag);
	int error;

	if (!plan_is_valid(plan))
		return -EINVAL;
	if (hooks_intercept(comm->job->port))
		return intercept_probe(plan, block, message, status, probe);
	port_enter(comm->job->port);
	error = message ? look_and_claim(plan, block, message, status) :
			  look(plan, block, NULL, status);
	port_leave(comm->job->port);
	return error;
}

EXPORT int vicqp_probe(struct vicqp_comm *comm, int source, int tag, struct vicqp_status *status)
{
	return probe(comm, source, tag, true, NULL, status);
}

EXPORT int vicqp_iprobe(struct vicqp_comm *comm, int source, int tag, struct vicqp_status *status)
{
	return probe(comm, source, tag, false, NULL, status);
}

EXPORT int vicqp_mprobe(struct vicqp_comm *comm, int source, int tag,
			struct vicqp_message **message, struct vicqp_status *status)
{
	return message ? probe(comm, source, tag, true, message, status) : -EINVAL;
}

EXPORT int vicqp_improbe(struct vicqp_comm *comm, int source, int tag,
			 struct vicqp_message **message, struct vicqp_status *status)
{
	return message ? probe(comm, source, tag, false, message, status) : -EINVAL;
}

EXPORT int vicqp_imrecv(struct vicqp_message **message, void *buffer, size_t capacity,
			struct vicqp_request **request)
{
	struct vicqp_request *receive;
	struct port *port;

	if (!message || !*message || !buffer_is_valid(buffer, capacity) || !request)
		return -EINVAL;
	receive = &(*message)->request;
	port = receive->plan.comm->job->port;

	port_enter(port);
	receive->active = true;
	receive->request.buffer = buffer;
	receive->request.capacity = capacity;
	port_receive_claimed(port, &receive->request, receive->claimed);
	port_leave(port);
	*message = NULL;
	*request = receive;
	return 0;
}

EXPORT int vicqp_mrecv(struct vicqp_message **message, void *buffer, size_t capacity,
		       struct vicqp_status *status)
{
	struct vicqp_request *request;
	int error = vicqp_imrecv(message, buffer, capacity, &request);

	return error ? error : vicqp_wait(&request, status);
}
