// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * In a held buffer's request, @buffer and @capacity are the room that is left, and envelope.size
 * counts the messages. Each is a part, so the buffer's release is reported after them all.
 */
#include "fabric/multi.h"

#include "fabric/provider.h"
#include "fabric/settle.h"

void multi_hold(struct endpoint *endpoint, struct operation *operation)
{
	settle_later(endpoint, operation);
	list_append(&endpoint->held, &operation->request.node);
	settle_announce(endpoint);
}

static void release(struct endpoint *endpoint, struct operation *operation, int error)
{
	list_remove(&operation->request.node);
	if (operation->flags & FI_MULTI_RECV)
		operation->flags = FI_MULTI_RECV | FI_COMPLETION;
	operation->request.envelope.size = 0;
	operation->request.buffer = NULL;
	operation->request.error = error;
	settle(endpoint, operation);
}

/* Returns whether the buffer is still held, and may take another message. */
static bool fill(struct endpoint *endpoint, struct operation *operation,
		 const struct envelope *message)
{
	struct request *room = &operation->request;
	uint64_t size = min_u64(message->size, room->capacity);
	struct operation *part;

	/* Only a message that is too long for an unused buffer is truncated. */
	if (size < message->size && room->envelope.size) {
		release(endpoint, operation, 0);
		return false;
	}
	part = settle_start_part(endpoint, operation, operation->flags & ~FI_MULTI_RECV);
	if (!part) {
		release(endpoint, operation, -FI_ENOMEM);
		return false;
	}
	part->request.envelope = *message;
	part->request.ignore = 0;
	part->request.buffer = room->buffer;
	part->request.capacity = size;
	port_receive(endpoint->port, &part->request);

	room->buffer = (uint8_t *)room->buffer + size;
	room->capacity -= size;
	room->envelope.size++;
	if (room->capacity && room->capacity >= endpoint->least_multi_room)
		return true;
	release(endpoint, operation, 0);
	return false;
}

/* Returns whether the receive is still held, with no message left that it would take. */
static bool serve(struct endpoint *endpoint, struct operation *operation)
{
	for (;;) {
		struct envelope message = operation->request.envelope;
		int error = port_probe(endpoint->port, &message, 0, NULL);

		if (error == -FI_ENOMSG)
			return true;
		if (error) {
			release(endpoint, operation, error);
			return false;
		}
		if (!(operation->flags & FI_MULTI_RECV)) {
			list_remove(&operation->request.node);
			port_receive(endpoint->port, &operation->request);
			return false;
		}
		if (!fill(endpoint, operation, &message))
			return false;
	}
}

void multi_serve(struct endpoint *endpoint)
{
	list_for_each(node, &endpoint->held) {
		struct operation *operation = container_of(node, struct operation, request.node);

		if (serve(endpoint, operation) && operation->request.envelope.peer == ANY_PEER)
			break;
	}
}

bool multi_cancel(struct endpoint *endpoint, void *context)
{
	list_for_each(node, &endpoint->held) {
		struct operation *operation = container_of(node, struct operation, request.node);

		if (operation->context == context) {
			release(endpoint, operation, -FI_ECANCELED);
			settle_announce(endpoint);
			return true;
		}
	}
	return false;
}
