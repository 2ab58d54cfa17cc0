// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Handing a plan to the port, and the job's pool of requests. */
#include "job/request.h"

#include <errno.h>
#include <stdlib.h>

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
