// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Reading the ordered stream as records, and sending each message's body where it belongs. */
#include <errno.h>

#include "msg/remote_internal.h"

/* After a body this large the next is probably large too, and worth a system call of its own. */
#define LARGE_BODY 8192

static struct envelope envelope_of(const struct session *session, const struct record *record)
{
	return (struct envelope){ .tag = le64toh(record->tag),
				  .data = le64toh(record->data),
				  .size = le64toh(record->size),
				  .peer = session->channel.peer,
				  .flags = record->flags & RECORD_HAS_DATA };
}

static int allocate_payload(struct port *port, const struct envelope *envelope, uint8_t **payload)
{
	if (unlikely(port->is_hooked))
		return hooked_alloc(port, envelope, payload);
	*payload = malloc(envelope->size);
	return *payload ? 0 : -ENOMEM;
}

static NOINLINE void store_message(struct port *port, struct session *session,
				   const struct envelope *envelope)
{
	struct inbound *inbound = &session->inbound;
	struct message *message = unexpected_add(&port->unexpected, envelope);
	uint8_t *payload = NULL;
	int error = message ? 0 : -ENOMEM;

	if (message && envelope->size > FREE_SIZE)
		error = allocate_payload(port, envelope, &payload);
	if (unlikely(error)) {
		if (message) {
			unexpected_remove(&port->unexpected, message);
			unexpected_free(&port->unexpected, message);
		}
		channel_doom(&session->channel, error);
		return;
	}
	if (payload) {
		message->kind = MESSAGE_STORED;
		message->payload = payload;
	}
	message->arrival = session->received;
	inbound->message = message;
	inbound->to = payload ? payload : message->bytes;
	inbound->room_left = inbound->body_left;
	flow_stored(session, message);
	port->events++;
}

static void begin_message(struct port *port, struct session *session, const struct record *record)
{
	struct envelope envelope = envelope_of(session, record);
	struct inbound *inbound = &session->inbound;
	struct request *request;

	if (envelope.size > FREE_SIZE &&
	    (envelope.size > LONE_BODY_LIMIT || !flow_spend(session, (uint32_t)envelope.size))) {
		channel_refuse(&session->channel, "a message without the credit for it");
		return;
	}
	inbound->body_left = (uint32_t)envelope.size;
	inbound->had_large_body = envelope.size >= LARGE_BODY;
	inbound->room_left = 0;
	request = receive_match(port, &envelope, ++session->received);
	if (likely(request)) {
		inbound->request = request;
		inbound->to = request->buffer;
		inbound->room_left = (uint32_t)min_u64(request->capacity, envelope.size);
	} else if (!port->link.is_closing) {
		store_message(port, session, &envelope);
	}
	if (envelope.size > FREE_SIZE)
		flow_grant(session, false);
}

static void take_offer(struct port *port, struct session *session, const struct record *record)
{
	struct envelope envelope = envelope_of(session, record);
	struct request *request = receive_match(port, &envelope, ++session->received);
	uint32_t handle = le32toh(record->handle);
	struct message *message;

	if (request) {
		receive_accept_offer(session, request, handle);
	} else if (port->link.is_closing) {
		record_queue(&session->channel, RECORD_DECLINE, handle, 0);
	} else {
		message = unexpected_add(&port->unexpected, &envelope);
		if (!message) {
			channel_doom(&session->channel, -ENOMEM);
			return;
		}
		message->kind = MESSAGE_OFFERED;
		message->handle = handle;
		message->is_sync = record->flags & RECORD_SYNC;
		message->arrival = session->received;
		session->offers_waiting++;
		flow_stored(session, message);
		port->events++;
	}
	/* So small a message was probably offered for want of credit. */
	if (envelope.size > FREE_SIZE &&
	    (envelope.size <= PORT_EAGER_LIMIT ||
	     (envelope.size <= LONE_BODY_LIMIT && envelope.size > session->granted &&
	      !session->channel.shm)))
		flow_grant(session, true);
}

void inbound_expect(struct session *session, void *to, uint32_t size,
		    void (*arrived)(struct session *session))
{
	struct inbound *inbound = &session->inbound;

	if (!size) {
		arrived(session);
		return;
	}
	inbound->to = to;
	inbound->body_left = size;
	inbound->room_left = to ? size : 0;
	inbound->had_large_body = size >= LARGE_BODY;
	inbound->arrived = arrived;
}

static NOINLINE void end_other_body(struct inbound *inbound)
{
	void (*arrived)(struct session * session) = inbound->arrived;

	inbound->arrived = NULL;
	arrived(container_of(inbound, struct session, inbound));
}

static NOINLINE void take_other_record(struct port *port, struct session *session,
				       const struct record *record)
{
	switch (record->type) {
	case RECORD_OFFER:
		take_offer(port, session, record);
		break;
	case RECORD_ACCEPT:
	case RECORD_DECLINE:
	case RECORD_FETCH:
		if (!send_answered(session, record))
			channel_refuse(&session->channel, "an answer that fits no offer");
		break;
	case RECORD_CREDIT:
		session->credit += le64toh(record->size);
		break;
	case RECORD_PAUSE:
	case RECORD_RESUME:
		session->is_paused = record->type == RECORD_PAUSE;
		send_release_throttled(&session->channel);
		break;
	case RECORD_CLOCK:
		if (!stamp_heard(session, le64toh(record->size)))
			channel_refuse(&session->channel, "a time that no clock shows");
		break;
	case RECORD_PUT ... RECORD_PULL:
		if (!remote_take_record(session, record))
			channel_refuse(&session->channel,
				       "a remote operation or result that makes no sense");
		break;
	case RECORD_BOOKMARK:
		if (!bookmark_heard(session, record))
			channel_refuse(&session->channel, "a bookmark that miscounts its messages");
		break;
	case RECORD_DRAINED:
		if (!bookmark_answered(session, record))
			channel_refuse(&session->channel, "an answer that fits no bookmark");
		break;
	default:
		channel_refuse(&session->channel, "a record of an unknown type");
	}
}

/* Returns false if the piece ends before the record does. */
static NOINLINE bool gather_record(struct link *link, struct inbound *inbound, struct piece *piece)
{
	uint32_t size = min_u32(RECORD_SIZE - inbound->record_size, piece->size);

	if (size > piece->visible &&
	    !piece_expose(link, piece, inbound->had_large_body ? size : piece->size))
		return false;
	piece_take(link, piece, (uint8_t *)&inbound->record + inbound->record_size, size);
	inbound->record_size = (uint8_t)((inbound->record_size + size) % RECORD_SIZE);
	return !inbound->record_size;
}

static void take_body(struct port *port, struct inbound *inbound, struct piece *piece)
{
	uint32_t size = min_u32(inbound->body_left, piece->size);
	uint32_t kept = min_u32(size, inbound->room_left);

	if (kept) {
		piece_take(&port->link, piece, inbound->to, kept);
		inbound->to += kept;
		inbound->room_left -= kept;
	}
	if (unlikely(size > kept))
		piece_skip(piece, size - kept);
	inbound->body_left -= size;
	if (inbound->body_left)
		return;
	if (inbound->request)
		receive_finish(port, inbound->request, 0);
	else if (unlikely(inbound->arrived))
		end_other_body(inbound);
	inbound->request = NULL;
	inbound->message = NULL;
}

void inbound_deliver(struct channel *channel, struct piece *piece)
{
	struct session *session = to_session(channel);
	struct inbound *inbound = &session->inbound;
	struct port *port = to_port(channel->link);

	while (piece->size && !channel->error) {
		if (!inbound->body_left) {
			const struct record *record = &inbound->record;

			/* It is copied, because in shared memory it could change once checked. */
			if (likely(!inbound->record_size && piece->visible >= RECORD_SIZE))
				piece_take(&port->link, piece, &inbound->record, RECORD_SIZE);
			else if (!gather_record(&port->link, inbound, piece))
				return;
			if (unlikely(record->type != RECORD_MESSAGE)) {
				inbound->had_large_body = false;
				take_other_record(port, session, record);
				continue;
			}
			begin_message(port, session, record);
		}
		take_body(port, inbound, piece);
	}
}
