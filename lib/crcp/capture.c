// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Finding the messages that a quiesced rank has not received. */
#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "crcp/crcp.h"
#include "crcp/saved.h"
#include "job/request.h"

/* The messages of one communicator. */
struct capture {
	const struct vicqp_comm *comm;
	struct waiting_message *messages;
	uint32_t count;
	uint32_t capacity;
};

/* Failed calls leave messages behind, and those made during the quiesce are not part of it. */
static bool is_for_coming_collective(const struct vicqp_comm *comm,
				     const struct waiting_message *message)
{
	const uint32_t tag = (uint32_t)message->envelope.tag;

	return (tag & ~COLLECTIVE_TAG_MASK) == LIBRARY_TAG && message->is_sealed &&
	       ((tag - comm->collectives) & COLLECTIVE_TAG_MASK) <= COLLECTIVE_TAG_MASK / 2;
}

static int stop_if_behind(void *job, const struct waiting_message *message)
{
	const struct vicqp_comm *comm;

	if (!(message->envelope.tag & LIBRARY_TAG))
		return 0;
	comm = comm_by_context(job, (uint32_t)(message->envelope.tag >> 32));
	return comm && comm->is_checkpointed && is_for_coming_collective(comm, message);
}

bool crcp_is_behind(struct job *job)
{
	return port_visit_messages(job->port, stop_if_behind, job);
}

static int add_message(void *context, const struct waiting_message *message)
{
	struct capture *capture = context;
	const struct vicqp_comm *comm = capture->comm;
	const struct envelope *envelope = &message->envelope;
	struct waiting_message *copy;

	if (envelope->tag >> 32 != comm->context ||
	    (envelope->tag & LIBRARY_TAG && !is_for_coming_collective(comm, message)))
		return 0;
	if (!message->bytes && envelope->size) {
		report(comm->job->wireup.name,
		       "a message from rank %d cannot be saved: it is still on its way, so its sender is not quiesced",
		       rank_of_peer(comm, envelope->peer));
		return -EBUSY;
	}
	if (ARRAY_RESERVE(capture->messages, capture->capacity, (uint64_t)capture->count + 1))
		return -ENOMEM;
	copy = &capture->messages[capture->count++];
	*copy = *message;
	copy->envelope.peer = envelope->tag & LIBRARY_TAG ?
				      (uint32_t)rank_of_peer(comm, envelope->peer) :
				      (uint32_t)envelope->data;
	return 0;
}

/* A receive that has a message, and that the program has not completed, has not received it. */
static int add_filled_receive(struct capture *capture, const struct vicqp_request *receive)
{
	const struct request *request = &receive->request;
	const struct waiting_message message = { .envelope = request->envelope,
						 .bytes = request->done ? request->buffer : NULL,
						 .arrival = request->arrival };

	if (!receive->active || receive->plan.comm != capture->comm ||
	    receive->plan.action != ACTION_RECEIVE || port_is_posted(request))
		return 0;
	if (!request->done || !request->error)
		return add_message(capture, &message);
	if (request->error != -EMSGSIZE)
		return 0;
	report(capture->comm->job->wireup.name,
	       "a message from rank %d cannot be saved: a receive has cut it short; complete that receive first",
	       (int)request->envelope.data);
	return -EMSGSIZE;
}

static int compare_arrivals(const void *left, const void *right)
{
	const struct waiting_message *a = left, *b = right;

	if (a->envelope.peer != b->envelope.peer)
		return a->envelope.peer < b->envelope.peer ? -1 : 1;
	return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

/* Adds @comm to the front of @list, if it has anything to save. The bytes are not copied. */
static int capture_comm(const struct vicqp_comm *comm, struct saved_comm **list)
{
	struct capture capture = { .comm = comm };
	const struct job *job = comm->job;
	struct saved_comm *saved;
	int error = port_visit_messages(job->port, add_message, &capture);

	for (const struct vicqp_request *each = job->made_requests; each && !error;
	     each = each->next_made)
		error = add_filled_receive(&capture, each);
	if (!error && !capture.count && !job->crcp->has_open_collectives)
		return 0;
	saved = error ? NULL : malloc(sizeof(*saved));
	if (!saved) {
		free(capture.messages);
		return error ?: -ENOMEM;
	}
	if (capture.count)
		qsort(capture.messages, capture.count, sizeof(*capture.messages), compare_arrivals);
	*saved = (struct saved_comm){ .next = *list,
				      .lineage = comm->lineage,
				      .size = (uint32_t)comm->size,
				      .rank = (uint32_t)comm->rank,
				      .has_collectives = job->crcp->has_open_collectives,
				      .collectives = comm->collectives,
				      .count = capture.count,
				      .messages = capture.messages };
	*list = saved;
	return 0;
}

static int save(const struct job *job, struct vicqp_dss *into)
{
	struct saved_comm *list = job->crcp->unclaimed;
	int error = 0;

	list_for_each(node, &job->comms) {
		const struct vicqp_comm *comm = container_of(node, struct vicqp_comm, node);

		if (!error && comm->is_checkpointed)
			error = capture_comm(comm, &list);
	}
	error = error ?: saved_pack(into, list);
	while (list != job->crcp->unclaimed) {
		struct saved_comm *captured = list;

		list = captured->next;
		captured->next = NULL;
		saved_free(captured);
	}
	return error;
}

int crcp_save_messages(struct vicqp_comm *world, struct vicqp_dss *into)
{
	const struct job *job = world->job;
	int error;

	port_enter(job->port);
	error = job->crcp->state == CRCP_QUIET ? save(job, into) : -EINVAL;
	port_leave(job->port);
	return error;
}
