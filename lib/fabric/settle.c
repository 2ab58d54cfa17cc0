// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/settle.h"

#include "msg/remote.h"
#include "msg/watch.h"

#define RECEIVING (FI_RECV | FI_MULTI_RECV)
#define SENDING (FI_SEND | FI_READ | FI_WRITE)
/* A reply carries the acknowledgement for free, so a send waits this many polls before it asks. */
#define PATIENCE 64

struct operation *settle_start_part(struct endpoint *endpoint, struct operation *whole,
				    uint64_t flags)
{
	struct operation *part =
		operation_start(endpoint, &endpoint->rx, whole ? whole->context : NULL, flags);

	if (!part)
		return NULL;
	settle_later(endpoint, part);
	part->whole = whole;
	if (whole) {
		settle_later(endpoint, whole);
		whole->parts++;
	}
	return part;
}

int settle_stage(struct endpoint *endpoint, struct operation *operation, struct vector vector,
		 enum staging_use use, void **buffer)
{
	int error = staging_begin(&operation->stagings, vector, use, buffer);

	if (operation->stagings)
		settle_later(endpoint, operation);
	return error;
}

int settle_abandon(struct endpoint *endpoint, struct operation *operation, int error)
{
	staging_end(&operation->stagings, 0);
	operation_put(&endpoint->pool, operation);
	return error;
}

static struct counter *counter_for(const struct endpoint *endpoint, uint64_t flags)
{
	if (flags & FI_WRITE)
		return endpoint->counters[COUNT_WRITE];
	if (flags & FI_READ)
		return endpoint->counters[COUNT_READ];
	if (flags & FI_SEND)
		return endpoint->counters[COUNT_SEND];
	return flags & FI_RECV ? endpoint->counters[COUNT_RECEIVE] : NULL;
}

static void complete(struct endpoint *endpoint, struct operation *operation)
{
	const struct direction *direction =
		operation->flags & RECEIVING ? &endpoint->rx : &endpoint->tx;
	struct request *request = &operation->request;

	if (operation->stagings) {
		bool is_filled = !request->error || request->error == -EMSGSIZE;

		staging_end(&operation->stagings, is_filled ? request->envelope.size : 0);
		request->buffer = NULL;
	}
	counter_note(counter_for(endpoint, operation->flags), request->error);
	if (request->error || (operation->flags & FI_COMPLETION))
		list_append(direction->queue, &request->node);
	else
		operation_put(&endpoint->pool, operation);
}

/* The answer to an empty get shows that the peer has dealt with all that went before it. */
static void ask_for_receipt(struct endpoint *endpoint, struct operation *send)
{
	const struct envelope *envelope = &send->request.envelope;
	struct operation *receipt = settle_start_part(endpoint, send, 0);

	if (!receipt) {
		send->request.error = -FI_ENOMEM;
		return;
	}
	receipt->request.envelope = (struct envelope){ .peer = envelope->peer };
	receipt->request.buffer = NULL;
	receipt->request.remote = (struct remote){ .kind = REMOTE_GET, .key = RECEIPT_KEY };
	port_remote(endpoint->port, &receipt->request);
}

/* Returns whether the send now waits for an acknowledgement, and will be settled again. */
static bool await_delivery(struct endpoint *endpoint, struct operation *send)
{
	send->wants_receipt = false;
	if (send->request.error)
		return false;
	send->mark = port_send_mark(endpoint->port, send->request.envelope.peer);
	if (send->mark == NO_MARK) {
		ask_for_receipt(endpoint, send);
		return false;
	}
	send->waits_since = endpoint->settlements;
	list_append(&endpoint->unacknowledged, &send->request.node);
	return true;
}

/* A peer that has had its last message may well close before it is asked for the receipt. */
static int error_for_whole(const struct endpoint *endpoint, const struct operation *part)
{
	const struct request *request = &part->request;

	if (request->error == -ECONNRESET && (part->whole->flags & FI_SEND) &&
	    !port_has_lost_messages(endpoint->port, request->envelope.peer))
		return 0;
	return request->error;
}

/* An operation comes here once for itself and once for each part. The last time counts. */
void settle(struct endpoint *endpoint, struct operation *operation)
{
	if (operation->wants_receipt && await_delivery(endpoint, operation))
		return;
	while (operation && !operation->parts) {
		struct operation *whole = operation->whole;

		if (!operation->request.error)
			operation->request.error = operation->part_error;
		if (whole && !operation->flags && !whole->part_error)
			whole->part_error = error_for_whole(endpoint, operation);
		operation->part_error = 0;
		operation->whole = NULL;
		if (operation->flags & (RECEIVING | SENDING))
			complete(endpoint, operation);
		else
			operation_put(&endpoint->pool, operation);
		operation = whole;
	}
	if (operation)
		operation->parts--;
}

static void settle_unacknowledged(struct endpoint *endpoint)
{
	endpoint->settlements++;
	list_for_each(node, &endpoint->unacknowledged) {
		struct operation *send = container_of(node, struct operation, request.node);

		if (!port_has_acknowledged(endpoint->port, send->request.envelope.peer,
					   send->mark)) {
			if (endpoint->settlements - send->waits_since < PATIENCE)
				break;
			ask_for_receipt(endpoint, send);
		}
		list_remove(node);
		settle(endpoint, send);
	}
}

void settle_all(struct endpoint *endpoint)
{
	while (!list_empty(&endpoint->settling))
		settle(endpoint, list_take(&endpoint->settling, struct operation, request.node));
	settle_unacknowledged(endpoint);
}

void settle_announce(struct endpoint *endpoint)
{
	if (endpoint->domain->waiters)
		port_raise_event(endpoint->port);
}
