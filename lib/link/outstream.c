// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The sending side of streams: what is kept until it is acknowledged. */
#include <errno.h>

#include "link/internal.h"

/* A stretch of the ordered stream. All peers draw them from the link's pools. */
struct chunk {
	struct transfer transfer;
	uint32_t capacity;
	uint32_t size_class;
	_Alignas(16) uint8_t bytes[];
};

#define BUSY_CHUNK (288U << 10)

static const struct {
	uint32_t capacity;
	uint32_t spares;
} chunk_classes[CHUNK_CLASSES] = {
	{ 4U << 10, 256 },
	{ 16U << 10, 64 },
	{ 72U << 10, 16 },
	{ BUSY_CHUNK, 16 },
	{ RECORD_SIZE + LONE_BODY_LIMIT, 2 },
};

void chunk_pools_init(struct link *link)
{
	for (unsigned int i = 0; i < CHUNK_CLASSES; i++)
		pool_init(&link->chunks[i], sizeof(struct chunk) + chunk_classes[i].capacity,
			  chunk_classes[i].spares);
}

static struct chunk *add_chunk(struct link *link, struct outstream *stream, uint32_t size)
{
	/* Neither a write nor a burst spans chunks, so a busy stream gets large ones. */
	uint64_t wanted =
		max_u64(size, min_u64(size + (stream->end - stream->acked.front), BUSY_CHUNK));
	uint32_t size_class = 0;
	struct chunk *chunk;

	while (chunk_classes[size_class].capacity < wanted)
		size_class++;
	chunk = pool_get(&link->chunks[size_class]);
	if (unlikely(!chunk))
		return NULL;
	chunk->transfer.start = stream->end;
	chunk->transfer.bytes = chunk->bytes;
	chunk->capacity = chunk_classes[size_class].capacity;
	chunk->size_class = size_class;
	list_append(&stream->transfers, &chunk->transfer.node);
	return chunk;
}

uint8_t *outstream_extend(struct channel *channel, uint32_t size)
{
	struct outstream *stream = &channel->out[STREAM_ORDERED];
	struct chunk *chunk = list_last(&stream->transfers, struct chunk, transfer.node);
	uint64_t start = stream->end;

	if (list_empty(&stream->transfers) ||
	    start + size - chunk->transfer.start > chunk->capacity) {
		chunk = add_chunk(channel->link, stream, size);
		if (unlikely(!chunk))
			return NULL;
	}
	stream->end += size;
	chunk->transfer.end = stream->end;
	return chunk->bytes + (start - chunk->transfer.start);
}

void channel_queue(struct channel *channel, const void *record, const void *body, uint32_t size)
{
	uint8_t *room = channel->error ? NULL : outstream_extend(channel, RECORD_SIZE + size);

	if (!room) {
		channel_doom(channel, -ENOMEM);
		return;
	}
	memcpy(room, record, RECORD_SIZE);
	if (size)
		memcpy(room + RECORD_SIZE, body, size);
	channel_make_ready(channel);
}

void channel_ask_for_drain(struct channel *channel)
{
	channel->wants_drain = true;
	channel_make_ready(channel);
}

void channel_send_transfer(struct channel *channel, struct transfer *transfer, void *bytes,
			   uint64_t size)
{
	transfer_append(&channel->out[STREAM_BULK].transfers, &channel->out[STREAM_BULK].end,
			transfer, bytes, size);
	channel->link->transfers_out++;
	channel_make_ready(channel);
}

const struct transfer *outstream_find(struct outstream *stream, uint64_t offset)
{
	struct transfer *transfer = stream->cursor;

	if (!transfer || offset < transfer->start)
		transfer = list_first(&stream->transfers, struct transfer, node);
	while (offset >= transfer->end)
		transfer = container_of(transfer->node.next, struct transfer, node);
	stream->cursor = transfer;
	return transfer;
}

static void release_first(struct channel *channel, enum stream_kind kind, int error)
{
	struct outstream *stream = &channel->out[kind];
	struct transfer *transfer = list_take(&stream->transfers, struct transfer, node);
	struct link *link = channel->link;

	if (stream->cursor == transfer)
		stream->cursor = NULL;
	if (kind == STREAM_ORDERED) {
		struct chunk *chunk = container_of(transfer, struct chunk, transfer);

		pool_put(&link->chunks[chunk->size_class], chunk);
	} else {
		link->transfers_out--;
		link->client->transfer_sent(channel, transfer, error);
	}
}

void outstream_acked(struct channel *channel, enum stream_kind kind, uint64_t start, uint64_t end)
{
	struct outstream *stream = &channel->out[kind];

	if (unlikely(coverage_add(&stream->acked, start, end)))
		channel_doom(channel, -ENOMEM);
	while (!list_empty(&stream->transfers) &&
	       list_first(&stream->transfers, struct transfer, node)->end <= stream->acked.front)
		release_first(channel, kind, 0);
}

void outstream_lost(struct channel *channel, enum stream_kind kind, uint64_t start, uint64_t end)
{
	if (ranges_add(&channel->out[kind].lost, start, end))
		channel_doom(channel, -ENOMEM);
	channel_make_ready(channel);
}

void outstreams_release(struct channel *channel)
{
	for (enum stream_kind kind = 0; kind < STREAM_KINDS; kind++) {
		while (!list_empty(&channel->out[kind].transfers))
			release_first(channel, kind, channel->error);
		ranges_clear(&channel->out[kind].acked.ahead);
		ranges_clear(&channel->out[kind].lost);
	}
}
