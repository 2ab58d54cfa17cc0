// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Remote memory: each call checks its arguments, and hands the port a region or a request. */
#include <errno.h>
#include <vicqp/rma.h>

#include "job/request.h"
#include "msg/remote.h"

_Static_assert(VICQP_REGION_READ == REGION_READ && VICQP_REGION_WRITE == REGION_WRITE,
	       "rights are passed on as they are");

struct vicqp_region {
	struct region region;
};

/* An operation, as the caller gave it. */
struct call {
	struct vicqp_comm *comm;
	int rank;
	void *buffer;
	size_t size;
	struct remote remote;
	uint64_t values[2]; /* an atomic's operand and comparand */
};

#define TRANSFER(which, bytes)                      \
	(&(struct call){ .comm = comm,              \
			 .rank = rank,              \
			 .buffer = (void *)(bytes), \
			 .size = size,              \
			 .remote = { .key = key, .offset = offset, .kind = (which) } })

#define ATOMIC(which, operand, comparand)                   \
	(&(struct call){ .comm = comm,                      \
			 .rank = rank,                      \
			 .size = sizeof(uint64_t),          \
			 .remote = { .key = key,            \
				     .offset = offset,      \
				     .kind = REMOTE_ATOMIC, \
				     .operation = (which),  \
				     .type = ATOMIC_U64,    \
				     .result = old },       \
			 .values = { operand, comparand } })

EXPORT int vicqp_region_expose(struct vicqp_comm *comm, void *base, size_t size,
			       unsigned int rights, struct vicqp_region **region)
{
	const struct region_options options = { .base = base, .size = size, .rights = rights };
	struct region *exposed;
	int error;

	if (!comm || (size && !base) || !rights || rights & ~(REGION_READ | REGION_WRITE) ||
	    !region)
		return -EINVAL;
	port_enter(comm->job->port);
	error = port_expose(comm->job->port, &options, &exposed);
	port_leave(comm->job->port);
	if (!error)
		*region = container_of(exposed, struct vicqp_region, region);
	return error;
}

EXPORT uint64_t vicqp_region_key(const struct vicqp_region *region)
{
	return region ? region->region.options.key : 0;
}

EXPORT int vicqp_region_withdraw(struct vicqp_region **region)
{
	struct port *port;

	if (!region)
		return -EINVAL;
	if (!*region)
		return 0;
	port = (*region)->region.port;
	port_enter(port);
	region_withdraw(&(*region)->region);
	port_leave(port);
	*region = NULL;
	return 0;
}

static bool call_is_valid(const struct call *call)
{
	return call->comm && call->rank >= 0 && call->rank < call->comm->size &&
	       (call->remote.kind == REMOTE_ATOMIC ||
		((call->buffer || !call->size) && call->size <= PTRDIFF_MAX));
}

/* @values must last as long as the request. */
static void call_describe(const struct call *call, uint64_t *values, struct request *request)
{
	request->envelope = (struct envelope){ .tag = (uint64_t)call->comm->context << 32,
					       .size = call->size,
					       .peer = call->comm->peers[call->rank] };
	request->buffer = call->remote.kind == REMOTE_ATOMIC ? &values[0] : call->buffer;
	request->remote = call->remote;
	request->remote.comparands = &values[1];
	request->done_queue = NULL;
}

static int run_request(struct job *job, struct request *request)
{
	port_remote(job->port, request);
	job_await(job, request);
	return request->error;
}

static int call_run(struct call *call, bool may_inject)
{
	struct request request;
	struct port *port;
	uint32_t spell = 0;
	int error;

	if (!call_is_valid(call))
		return -EINVAL;
	port = call->comm->job->port;
	call_describe(call, call->values, &request);

	port_enter(port);
	if (may_inject && call->size <= REMOTE_SMALL_LIMIT) {
		while ((error = port_remote_inject(port, &request)) == -EAGAIN)
			job_wait(call->comm->job, &spell);
	} else {
		error = run_request(call->comm->job, &request);
	}
	port_leave(port);
	return error;
}

/* To vicqp_wait() and its kin, the request is a send of tag 0. */
static int call_post(const struct call *call, struct vicqp_request **result)
{
	const struct plan plan = {
		.comm = call->comm, .size = call->size, .rank = call->rank, .action = ACTION_SEND
	};
	struct vicqp_request *request;
	struct port *port;

	if (!call_is_valid(call) || !result)
		return -EINVAL;
	port = call->comm->job->port;

	port_enter(port);
	request = request_get(&plan, false);
	if (request) {
		request->active = true;
		request->values[0] = call->values[0];
		request->values[1] = call->values[1];
		call_describe(call, request->values, &request->request);
		port_remote(port, &request->request);
		*result = request;
	}
	port_leave(port);
	return request ? 0 : -ENOMEM;
}

EXPORT int vicqp_put(struct vicqp_comm *comm, const void *buffer, size_t size, int rank,
		     uint64_t key, uint64_t offset)
{
	return call_run(TRANSFER(REMOTE_PUT, buffer), false);
}

EXPORT int vicqp_put_nowait(struct vicqp_comm *comm, const void *buffer, size_t size, int rank,
			    uint64_t key, uint64_t offset)
{
	return call_run(TRANSFER(REMOTE_PUT, buffer), true);
}

EXPORT int vicqp_get(struct vicqp_comm *comm, void *buffer, size_t size, int rank, uint64_t key,
		     uint64_t offset)
{
	return call_run(TRANSFER(REMOTE_GET, buffer), false);
}

EXPORT int vicqp_fetch_add(struct vicqp_comm *comm, int rank, uint64_t key, uint64_t offset,
			   uint64_t add, uint64_t *old)
{
	return call_run(ATOMIC(ATOMIC_SUM, add, 0), false);
}

EXPORT int vicqp_compare_swap(struct vicqp_comm *comm, int rank, uint64_t key, uint64_t offset,
			      uint64_t expected, uint64_t desired, uint64_t *old)
{
	return call_run(ATOMIC(ATOMIC_SWAP_IF_EQ, desired, expected), false);
}

EXPORT int vicqp_iput(struct vicqp_comm *comm, const void *buffer, size_t size, int rank,
		      uint64_t key, uint64_t offset, struct vicqp_request **request)
{
	return call_post(TRANSFER(REMOTE_PUT, buffer), request);
}

EXPORT int vicqp_iget(struct vicqp_comm *comm, void *buffer, size_t size, int rank, uint64_t key,
		      uint64_t offset, struct vicqp_request **request)
{
	return call_post(TRANSFER(REMOTE_GET, buffer), request);
}

EXPORT int vicqp_ifetch_add(struct vicqp_comm *comm, int rank, uint64_t key, uint64_t offset,
			    uint64_t add, uint64_t *old, struct vicqp_request **request)
{
	return call_post(ATOMIC(ATOMIC_SUM, add, 0), request);
}

EXPORT int vicqp_icompare_swap(struct vicqp_comm *comm, int rank, uint64_t key, uint64_t offset,
			       uint64_t expected, uint64_t desired, uint64_t *old,
			       struct vicqp_request **request)
{
	return call_post(ATOMIC(ATOMIC_SWAP_IF_EQ, desired, expected), request);
}

EXPORT int vicqp_flush(struct vicqp_comm *comm, int rank)
{
	struct request flush = { .remote.kind = REMOTE_FLUSH };
	int first_error = 0, last = rank;

	if (!comm || rank < VICQP_ALL_RANKS || rank >= comm->size)
		return -EINVAL;
	if (rank == VICQP_ALL_RANKS) {
		rank = 0;
		last = comm->size - 1;
	}
	port_enter(comm->job->port);
	for (; rank <= last; rank++) {
		int error;

		flush.envelope.peer = comm->peers[rank];
		error = run_request(comm->job, &flush);
		if (!first_error)
			first_error = error;
	}
	port_leave(comm->job->port);
	return first_error;
}
