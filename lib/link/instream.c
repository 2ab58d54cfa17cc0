// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The receiving side of streams: each byte is taken once, however often it arrives. */
#include <errno.h>

#include "link/internal.h"

/* Past this, bytes that would make another hole are refused, and so sent again. */
#define MAX_HOLES 4096
/* Likewise past this, which only copies that overlap can reach. */
#define MOST_KEPT (UINT64_C(2) * WIRE_ORDERED_SPAN)
#define SMALLEST_WINDOW (16U << 10)

/* Ordered bytes that came before their turn. */
struct early {
	struct transfer transfer;
	uint8_t bytes[];
};

void channel_set_peer_window(struct channel *channel, uint32_t window)
{
	/* No peer offers less, and a smaller one could cut a direct write inside its record. */
	channel->peer_window = min_u32(max_u32(window, SMALLEST_WINDOW), INT32_MAX);
}

uint32_t link_receive_window(const struct link *link)
{
	return max_u32(link->engine->capacity / max_u32(link->bulk_senders, 1), SMALLEST_WINDOW);
}

/* Which buffer was at fault is not known, so nothing that was being received can be trusted. */
void link_fail_copies(struct link *link, int error)
{
	if (!link->copy_error)
		report(link->rank, "cannot copy a message into its receive buffer: %s",
		       strerror(-error));
	link->copy_error = error;
	link_doom_all(link, error);
}

bool link_flush_copies(struct link *link)
{
	int error = link->engine->ops->flush(link->engine);

	if (error)
		link_fail_copies(link, error);
	return !error;
}

bool piece_expose(struct link *link, struct piece *piece, uint32_t size)
{
	if (size <= piece->visible)
		return true;
	link->engine->ops->copy(link->engine, piece->arrival, piece->offset, size, link->bounce);
	piece->bytes = link->bounce;
	piece->visible = size;
	return link_flush_copies(link);
}

/* Drops the part of a piece that is below the front. Returns whether any of the rest is new. */
static bool trim(struct channel *channel, const struct coverage *received, uint64_t *offset,
		 struct piece *piece)
{
	uint64_t end = *offset + piece->size;

	if (end <= received->front || ranges_contain(&received->ahead, *offset, end)) {
		channel->link->counters.dropped_duplicate++;
		return false;
	}
	if (*offset < received->front) {
		piece_skip(piece, (uint32_t)(received->front - *offset));
		*offset = received->front;
	}
	return true;
}

static bool note_received(struct channel *channel, struct coverage *received, uint64_t start,
			  uint64_t end)
{
	if ((start > received->front && received->ahead.count >= MAX_HOLES) ||
	    coverage_add(received, start, end)) {
		channel->link->counters.dropped_no_room++;
		return false;
	}
	return true;
}

static bool keep_early(struct channel *channel, uint64_t offset, struct piece *piece)
{
	struct instream *stream = &channel->in[STREAM_ORDERED];
	struct list *after = stream->transfers.prev;
	uint64_t end = offset + piece->size;
	struct early *early;

	if (end - stream->received.front > WIRE_ORDERED_SPAN) {
		channel->link->counters.dropped_malformed++;
		return false;
	}
	if (stream->kept + piece->size > MOST_KEPT) {
		channel->link->counters.dropped_no_room++;
		return false;
	}
	early = malloc(sizeof(*early) + piece->size);
	if (!early || !note_received(channel, &stream->received, offset, end)) {
		free(early);
		return false;
	}
	early->transfer = (struct transfer){ .start = offset, .end = end, .bytes = early->bytes };
	stream->kept += piece->size;
	piece_take(channel->link, piece, early->bytes, piece->size);
	link_flush_copies(channel->link);
	while (after != &stream->transfers &&
	       container_of(after, struct transfer, node)->start > offset)
		after = after->prev;
	list_append(after->next, &early->transfer.node);
	return true;
}

/* Delivers what was kept for after @delivered. */
static void deliver_early(struct channel *channel, uint64_t delivered)
{
	struct list *kept = &channel->in[STREAM_ORDERED].transfers;

	while (!list_empty(kept) && list_first(kept, struct transfer, node)->start <= delivered) {
		struct early *early = list_take(kept, struct early, transfer.node);

		channel->in[STREAM_ORDERED].kept -= early->transfer.end - early->transfer.start;
		if (early->transfer.end > delivered && !channel->error) {
			uint32_t size = (uint32_t)(early->transfer.end - delivered);
			struct piece piece = { early->bytes + (delivered - early->transfer.start),
					       size, size, NULL, 0 };

			channel->link->client->deliver(channel, &piece);
			delivered = early->transfer.end;
		}
		free(early);
	}
}

static NOINLINE bool take_disordered(struct channel *channel, uint64_t offset, struct piece *piece)
{
	struct coverage *received = &channel->in[STREAM_ORDERED].received;
	uint64_t end = offset + piece->size;

	if (!trim(channel, received, &offset, piece))
		return true;
	if (offset > received->front)
		return keep_early(channel, offset, piece);
	if (!note_received(channel, received, offset, end))
		return false;
	channel->link->client->deliver(channel, piece);
	deliver_early(channel, end);
	return true;
}

bool instream_take_ordered(struct channel *channel, uint64_t offset, struct piece *piece)
{
	struct coverage *received = &channel->in[STREAM_ORDERED].received;

	if (unlikely(offset != received->front || received->ahead.count))
		return take_disordered(channel, offset, piece);
	received->front += piece->size;
	channel->link->client->deliver(channel, piece);
	return true;
}

void channel_expect_transfer(struct channel *channel, struct transfer *transfer, void *bytes,
			     uint64_t size)
{
	struct instream *stream = &channel->in[STREAM_BULK];

	channel->link->bulk_senders += list_empty(&stream->transfers);
	channel->link->engine->wants_places = true;
	transfer_append(&stream->transfers, &stream->end, transfer, bytes, size);
}

static void finish_first_transfer(struct channel *channel, int error)
{
	struct list *transfers = &channel->in[STREAM_BULK].transfers;
	struct transfer *transfer = list_take(transfers, struct transfer, node);

	channel->link->bulk_senders -= list_empty(transfers);
	channel->link->engine->wants_places = channel->link->bulk_senders;
	channel->link->client->transfer_received(channel, transfer, error);
}

bool instream_take_bulk(struct channel *channel, uint64_t offset, struct piece *piece)
{
	struct instream *stream = &channel->in[STREAM_BULK];
	struct list *node = stream->transfers.next;

	if (offset + piece->size > stream->end) {
		channel->link->counters.dropped_malformed++;
		return false;
	}
	if (!trim(channel, &stream->received, &offset, piece))
		return true;
	if (!note_received(channel, &stream->received, offset, offset + piece->size))
		return false;
	for (; piece->size; node = node->next) {
		const struct transfer *transfer = container_of(node, struct transfer, node);
		uint32_t size;

		if (offset >= transfer->end)
			continue;
		size = (uint32_t)min_u64(piece->size, transfer->end - offset);
		piece_take(channel->link, piece, transfer->bytes + (offset - transfer->start),
			   size);
		offset += size;
	}
	while (!list_empty(&stream->transfers) &&
	       list_first(&stream->transfers, struct transfer, node)->end <= stream->received.front)
		finish_first_transfer(channel, 0);
	return true;
}

void *instream_vacancy(const struct channel *channel, uint64_t offset, uint32_t size)
{
	const struct instream *stream = &channel->in[STREAM_BULK];

	if (offset < stream->received.front ||
	    ranges_overlap(&stream->received.ahead, offset, offset + size))
		return NULL;
	list_for_each(node, &stream->transfers) {
		const struct transfer *transfer = container_of(node, struct transfer, node);

		if (offset < transfer->end)
			return offset + size <= transfer->end ?
				       transfer->bytes + (offset - transfer->start) :
				       NULL;
	}
	return NULL;
}

void instreams_release(struct channel *channel)
{
	struct list *kept = &channel->in[STREAM_ORDERED].transfers;

	while (!list_empty(kept))
		free(list_take(kept, struct early, transfer.node));
	while (!list_empty(&channel->in[STREAM_BULK].transfers))
		finish_first_transfer(channel, channel->error);
	for (unsigned int kind = 0; kind < STREAM_KINDS; kind++)
		ranges_clear(&channel->in[kind].received.ahead);
}
