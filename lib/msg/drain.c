// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Messages that came without credit: offers drained for a bookmark, and restored ones. */
#include <errno.h>

#include "base/bulk.h"
#include "msg/internal.h"
#include "msg/quiet.h"

/* It belongs to its message or, if a receive takes that while the bytes arrive, to @fetch. */
struct drained {
	struct request fetch; /* done once the bytes are here, or never will be */
	struct request *taker;
	uint8_t bytes[];
};

static struct drained *drained_of(const struct message *message)
{
	return (struct drained *)(void *)message->payload;
}

static struct drained *drained_create(uint64_t size)
{
	struct drained *drained = size <= PTRDIFF_MAX ? bulk_alloc(sizeof(*drained) + size) : NULL;

	if (drained)
		*drained = (struct drained){ .fetch = { .state = STATE_DRAIN, .done = true } };
	return drained;
}

static int drain_offer(struct session *session, struct message *message)
{
	uint64_t size = message->envelope.size;
	struct drained *drained = drained_create(size);

	if (!drained)
		return -ENOMEM;
	drained->fetch.handle = message->handle;
	drained->fetch.done = !size;
	if (size || !message->is_sync)
		record_queue(&session->channel, message->is_sync ? RECORD_FETCH : RECORD_ACCEPT,
			     message->handle, size);
	if (size)
		channel_expect_transfer(&session->channel, &drained->fetch.transfer, drained->bytes,
					size);
	message->kind = MESSAGE_DRAINED;
	message->payload = (uint8_t *)drained;
	session->offers_waiting--;
	return 0;
}

int drain_offers(struct session *session, uint64_t spared_tags)
{
	const struct unexpected *unexpected = &to_port(session->channel.link)->unexpected;
	uint32_t unseen = session->offers_waiting;

	for (uint32_t number = 1; unseen && number <= unexpected->numbers_used; number++) {
		struct message *message = unexpected_by_number(unexpected, number);

		if (message->kind != MESSAGE_OFFERED ||
		    message->envelope.peer != session->channel.peer)
			continue;
		unseen--;
		if (!(message->envelope.tag & spared_tags) && drain_offer(session, message))
			return -ENOMEM;
	}
	return 0;
}

static void fill_receive(struct port *port, struct request *request, const void *bytes, int error)
{
	uint64_t size = min_u64(request->envelope.size, request->capacity);

	if (size && !error)
		memcpy(request->buffer, bytes, size);
	receive_finish(port, request, error);
}

void drain_transfer_done(struct session *session, struct request *fetch, int error)
{
	struct drained *drained = container_of(fetch, struct drained, fetch);

	fetch->done = true;
	if (error || !link_flush_copies(session->channel.link))
		fetch->error = session_error(session);
	if (!drained->taker)
		return;
	fill_receive(to_port(session->channel.link), drained->taker, drained->bytes, fetch->error);
	free(drained);
}

static void answer_sender(struct session *session, const struct message *message,
			  enum record_type answer)
{
	if (!message->is_sync || session->channel.error)
		return;
	stamp_tell(session);
	record_queue(&session->channel, answer, drained_of(message)->fetch.handle, 0);
}

void drain_deliver(struct session *session, struct request *request, struct message *message)
{
	struct drained *drained = drained_of(message);

	answer_sender(session, message, RECORD_ACCEPT);
	if (drained->fetch.done) {
		fill_receive(to_port(session->channel.link), request, drained->bytes,
			     drained->fetch.error);
	} else {
		drained->taker = request;
		message->payload = NULL;
	}
}

void drain_decline(struct session *session, const struct message *message)
{
	answer_sender(session, message, RECORD_DECLINE);
}

static const void *whole_bytes(const struct port *port, const struct message *message)
{
	const struct drained *drained;

	if (session_of(port, message->envelope.peer)->inbound.message == message)
		return NULL;
	switch (message->kind) {
	case MESSAGE_INLINE:
		return message->bytes;
	case MESSAGE_STORED:
		return message->payload;
	case MESSAGE_DRAINED:
		drained = drained_of(message);
		return drained->fetch.done && !drained->fetch.error ? drained->bytes : NULL;
	default:
		return NULL;
	}
}

bool port_is_posted(const struct request *request)
{
	return request->state == STATE_POSTED;
}

void port_seal(struct port *port)
{
	for (uint32_t number = 1; number <= port->unexpected.numbers_used; number++)
		unexpected_by_number(&port->unexpected, number)->is_sealed = true;
}

int port_visit_messages(struct port *port,
			int (*visit)(void *context, const struct waiting_message *message),
			void *context)
{
	int error = 0;

	for (uint32_t number = 1; !error && number <= port->unexpected.numbers_used; number++) {
		const struct message *message = unexpected_by_number(&port->unexpected, number);

		if (message->kind != MESSAGE_FREE)
			error = visit(context,
				      &(struct waiting_message){
					      message->envelope, whole_bytes(port, message),
					      message->arrival, message->is_sealed });
	}
	return error;
}

/* Sets *@first to the message, if it is the first that no posted receive takes. */
static int restore(struct port *port, const struct waiting_message *saved, int64_t arrival,
		   struct message **first)
{
	struct session *session = port_session(port, saved->envelope.peer);
	struct request *request = session ? receive_match(port, &saved->envelope, arrival) : NULL;
	struct drained *drained;
	struct message *message;

	if (request) {
		fill_receive(port, request, saved->bytes, 0);
		return 0;
	}
	drained = session ? drained_create(saved->envelope.size) : NULL;
	message = drained ? unexpected_add(&port->unexpected, &saved->envelope) : NULL;
	if (!message) {
		free(drained);
		return -ENOMEM;
	}
	if (saved->envelope.size)
		memcpy(drained->bytes, saved->bytes, saved->envelope.size);
	message->kind = MESSAGE_DRAINED;
	message->payload = (uint8_t *)drained;
	message->arrival = arrival;
	message->is_sealed = true;
	flow_stored(session, message);
	port->events++;
	if (!*first)
		*first = message;
	return 0;
}

int port_restore_messages(struct port *port, const struct waiting_message *messages, size_t count)
{
	struct message *first = NULL;
	int error = 0;

	port->earliest_arrival -= (int64_t)count;
	for (size_t i = 0; i < count && !error; i++)
		error = restore(port, &messages[i], port->earliest_arrival + (int64_t)i, &first);
	if (first)
		unexpected_promote(&port->unexpected, first);
	link_flush(&port->link);
	return error;
}
