// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The life of a request: starting, completing, cancelling and freeing. */
#include "job/request.h"

#include <errno.h>
#include <stdlib.h>

#include "crcp/calls.h"

static struct port *port_of(const struct vicqp_request *request)
{
	return request->plan.comm->job->port;
}

COLD int rank_of_peer(const struct vicqp_comm *comm, uint32_t peer)
{
	for (int rank = 0; rank < comm->size; rank++) {
		if (comm->peers[rank] == peer)
			return rank;
	}
	return VICQP_ANY_SOURCE;
}

int plan_describe(const struct plan *plan, const struct envelope *envelope, int error,
		  struct vicqp_status *status)
{
	if (!status)
		return error;
	*status = (struct vicqp_status){ .source = plan->rank, .tag = plan->tag, .error = error };
	if (unlikely(error && error != -EMSGSIZE)) {
		status->source = rank_of_peer(plan->comm, envelope->peer);
	} else if (plan->action == ACTION_RECEIVE) {
		status->size = envelope->size;
		status->source = (int)envelope->data;
		status->tag = (int)(envelope->tag & INT32_MAX);
	} else {
		status->size = plan->size;
	}
	return error;
}

void plan_start(const struct plan *plan, struct request *request)
{
	struct port *port = plan->comm->job->port;

	request->envelope = plan_envelope(plan);
	request->buffer = plan->buffer;
	request->done_queue = NULL;
	if (plan->action == ACTION_RECEIVE) {
		request->capacity = plan->size;
		request->ignore = plan_ignored_bits(plan);
		port_receive(port, request);
	} else {
		port_send(port, request);
	}
}

/* Of a request that is done, and whose outcome the caller has given up. */
static int abandoned_error(const struct vicqp_request *request)
{
	return request->plan.action == ACTION_RECEIVE ? 0 : request->request.error;
}

struct vicqp_request *request_get(const struct plan *plan, bool persistent)
{
	struct job *job = plan->comm->job;
	struct vicqp_request *request;

	if (likely(!list_empty(&job->spare_requests))) {
		request = list_take(&job->spare_requests, struct vicqp_request, request.node);
		if (unlikely(request->request.done_queue) && !job->abandoned_error)
			job->abandoned_error = abandoned_error(request);
	} else {
		request = calloc(1, sizeof(*request));
		if (!request)
			return NULL;
		request->next_made = job->made_requests;
		job->made_requests = request;
	}
	request->request.done_queue = NULL;
	request->plan = *plan;
	request->persistent = persistent;
	comm_get(plan->comm);
	return request;
}

/* A request that is still in the port's hands becomes spare when the port is done with it. */
void request_put(struct vicqp_request *request)
{
	struct list *spares = &request->plan.comm->job->spare_requests;

	/* Until it is used again, this also marks it as abandoned. */
	if (request->active)
		request->request.done_queue = spares;
	if (!request->active || request->request.done)
		list_append(spares->next, &request->request.node);
	request->active = false;
	comm_put(request->plan.comm);
}

int requests_abandoned_error(const struct job *job)
{
	int error = job->abandoned_error;

	for (const struct vicqp_request *each = job->made_requests; each; each = each->next_made) {
		if (!error && each->request.done_queue)
			error = abandoned_error(each);
	}
	return error;
}

void requests_destroy(struct job *job)
{
	while (job->made_requests) {
		struct vicqp_request *request = job->made_requests;

		job->made_requests = request->next_made;
		free(request);
	}
}

static bool is_active(const struct vicqp_request *request)
{
	return request && request->active;
}

/* Hands the outcome of a request that is done to the caller. */
static int request_complete(struct vicqp_request **handle, struct vicqp_status *status)
{
	struct vicqp_request *request = *handle;
	int error = plan_describe(&request->plan, &request->request.envelope,
				  request->request.error, status);

	request->active = false;
	if (!request->persistent) {
		request_put(request);
		*handle = NULL;
	}
	return error;
}

static int request_poll(struct vicqp_request **handle, bool block, struct vicqp_status *status)
{
	const struct request *request;
	struct port *port;
	int error;

	if (!handle)
		return -EINVAL;
	if (!is_active(*handle)) {
		if (status)
			*status = (struct vicqp_status){ .source = VICQP_ANY_SOURCE,
							 .tag = VICQP_ANY_TAG };
		return 0;
	}
	request = &(*handle)->request;
	port = port_of(*handle);

	port_enter(port);
	if (request->done)
		port_push(port);
	else if (block)
		job_await((*handle)->plan.comm->job, request);
	else
		port_progress(port);
	error = request->done ? request_complete(handle, status) : -EAGAIN;
	port_leave(port);
	return error;
}

EXPORT int vicqp_wait(struct vicqp_request **request, struct vicqp_status *status)
{
	return request_poll(request, true, status);
}

EXPORT int vicqp_test(struct vicqp_request **request, struct vicqp_status *status)
{
	return request_poll(request, false, status);
}

EXPORT int vicqp_waitall(struct vicqp_request **requests, size_t count,
			 struct vicqp_status *statuses)
{
	int first_error = 0;

	if (count && !requests)
		return -EINVAL;
	for (size_t i = 0; i < count; i++) {
		int error = request_poll(&requests[i], true, statuses ? &statuses[i] : NULL);

		if (!first_error)
			first_error = error;
	}
	return first_error;
}

static bool find_done(struct vicqp_request *const *requests, size_t count, size_t *index)
{
	for (size_t i = 0; i < count; i++) {
		if (is_active(requests[i]) && requests[i]->request.done) {
			*index = i;
			return true;
		}
	}
	return false;
}

EXPORT int vicqp_waitany(struct vicqp_request **requests, size_t count, size_t *index,
			 struct vicqp_status *status)
{
	struct port *port = NULL;
	struct job *job = NULL;
	uint32_t spell = 0;
	int error;

	if ((count && !requests) || !index)
		return -EINVAL;
	for (size_t i = 0; i < count; i++) {
		if (!is_active(requests[i]))
			continue;
		if (port && port != port_of(requests[i]))
			return -EINVAL;
		job = requests[i]->plan.comm->job;
		port = job->port;
	}
	if (!port)
		return -ENOENT;

	port_enter(port);
	while (!find_done(requests, count, index))
		job_wait(job, &spell);
	error = request_complete(&requests[*index], status);
	port_leave(port);
	return error;
}

EXPORT int vicqp_start(struct vicqp_request *request)
{
	if (!request || !request->persistent)
		return -EINVAL;
	if (request->active)
		return -EBUSY;
	if (hooks_intercept(port_of(request)))
		return crcp_start(request);
	port_enter(port_of(request));
	request->active = true;
	plan_start(&request->plan, &request->request);
	port_leave(port_of(request));
	return 0;
}

EXPORT int vicqp_cancel(struct vicqp_request *request)
{
	bool cancelled;

	if (!is_active(request))
		return -EINVAL;
	port_enter(port_of(request));
	cancelled = request->plan.action == ACTION_RECEIVE && !request->request.done &&
		    port_cancel(port_of(request), &request->request);
	port_leave(port_of(request));
	return cancelled ? 0 : -EBUSY;
}

EXPORT int vicqp_request_free(struct vicqp_request **request)
{
	struct port *port;

	if (!request)
		return -EINVAL;
	if (!*request)
		return 0;
	port = port_of(*request);
	port_enter(port);
	request_put(*request);
	port_leave(port);
	*request = NULL;
	return 0;
}
