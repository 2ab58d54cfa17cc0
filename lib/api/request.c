// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The public calls on requests: starting, completing, cancelling and freeing. */
#include "job/request.h"

#include <errno.h>

#include "api/intercept.h"

static struct port *port_of(const struct vicqp_request *request)
{
	return request->plan.comm->job->port;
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
		return intercept_start(request);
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
