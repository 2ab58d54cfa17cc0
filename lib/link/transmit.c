// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Turning streams into bursts, as the windows allow. */
#include <errno.h>

#include "link/internal.h"

/* So many writes after a poll leave at once; later ones wait to share packets. */
#define PROMPT_WRITES 4
/* Unless the program's habit is to pause after a run of writes, which they would wait out. */
#define MOST_PROMPT_WRITES 32
#define LONG_PAUSE (200 * MICROSECOND)
/* What waits to share packets leaves anyway once there is this much. */
#define WORTH_SENDING (48U << 10)
/* Small ordered packets may overrun a window by this much, rather than wait behind bulk data. */
#define SMALL_ALLOWANCE (4U << 10)
/* Where a transfer lands in place, it beats a write and its copies from this size on. */
#define PLACED_LONE_LIMIT (256U << 10)

/* A write that is sent from the caller's memory, and only then copied to the stream. */
struct direct_write {
	uint64_t start;
	const uint8_t *record;
	const uint8_t *body;
	bool is_lone; /* next to nothing was in flight before it */
};

/* The bursts of one doorbell. */
struct batch {
	struct link *link;
	const struct direct_write *direct;
	bool is_refused;
	unsigned int count;
	struct burst bursts[ENGINE_MAX_BURSTS];
	struct rail *rails[ENGINE_MAX_BURSTS];
	struct wire_header headers[ENGINE_MAX_BURSTS][VICQP_MAX_SEGMENTS];
};

static uint32_t rail_window(const struct rail *rail)
{
	return min_u32(rail->congestion.window, rail->channel->peer_window);
}

static uint32_t rail_room(const struct rail *rail, uint32_t allowance)
{
	const struct channel *channel = rail->channel;
	uint32_t own = rail->congestion.window + allowance;
	uint32_t shared = channel->peer_window + allowance;

	return min_u32(own - min_u32(own, rail->in_flight),
		       shared - min_u32(shared, channel->in_flight));
}

/* Whether a burst of @size should ask for an acknowledgement, to keep the window open. */
static bool needs_prompt(const struct rail *rail, uint32_t size)
{
	return rail->unprompted + size >= rail_window(rail) / 4 &&
	       rail->in_flight + size >= rail_window(rail) / 4;
}

/* A lone write is likely to get an answer, which an acknowledgement would only delay. */
static bool awaits_answer(const struct batch *batch, const struct rail *rail, uint32_t size)
{
	return batch->direct && batch->direct->is_lone &&
	       rail->in_flight + size < rail_window(rail) / 2;
}

static void record_flight(struct rail *rail, struct flight *flight, enum stream_kind kind,
			  uint64_t offset, uint32_t size, uint8_t count, bool is_prompted)
{
	struct channel *channel = rail->channel;
	struct link *link = channel->link;
	uint32_t charge = size + FLIGHT_OVERHEAD;

	rail->in_flight += charge;
	channel->in_flight += charge;
	*flight = (struct flight){
		.offset = offset,
		.pending = UINT64_MAX >> (64 - count),
		.sent_at = link->now,
		.number = rail->next_number,
		.size = size,
		.piece_size = rail->piece_size,
		.count = count,
		.stream = (uint8_t)kind,
		.fills_window = rail->in_flight >= rail->congestion.window / 2,
	};
	list_append(&rail->flights, &flight->node);
	rail->next_number += count;
	rail->unprompted = is_prompted ? 0 : rail->unprompted + charge;
	rail->ack_debt = ACK_NONE;
	rail->sent_bytes += size;
	link->counters.sent_packets += count;
	link->counters.sent_bytes += size;
	channel_start_timers(channel);
}

static void batch_start(struct batch *batch, struct link *link, const struct direct_write *direct)
{
	batch->link = link;
	batch->direct = direct;
	batch->is_refused = false;
	batch->count = 0;
	link_read_clock(link);
	if (link->unsettled)
		link_settle_slowly(link);
}

static void batch_send(struct batch *batch)
{
	struct engine *engine = batch->link->engine;
	unsigned int taken = engine->ops->send(engine, batch->bursts, batch->count);

	batch->is_refused = taken < batch->count;
	while (batch->count > taken)
		rail_recall(batch->rails[--batch->count]);
	batch->count = 0;
}

uint32_t rail_burst_size(const struct rail *rail, enum stream_kind kind, uint64_t wanted)
{
	uint32_t piece = rail->piece_size;
	uint32_t size = (uint32_t)min_u64(wanted, rail->largest_burst);
	bool is_small = kind == STREAM_ORDERED && size <= SMALL_ALLOWANCE;
	uint32_t room = rail_room(rail, is_small ? SMALL_ALLOWANCE : 0);

	if (size <= room)
		return size;
	if (room < rail_window(rail) / 4)
		return rail->channel->in_flight ? 0 : min_u32(size, piece);
	if (room > piece)
		return room / piece * piece;
	/* A window of less than a few packets is used in short ones. */
	return room >= rail_window(rail) / 2 ? room : 0;
}

static void set_source(const struct batch *batch, struct burst *burst,
		       const struct transfer *transfer, enum stream_kind kind, uint64_t offset)
{
	const struct direct_write *direct = batch->direct;

	if (kind != STREAM_ORDERED || !direct || offset < direct->start) {
		burst->payload = transfer->bytes + (offset - transfer->start);
	} else if (offset == direct->start) {
		burst->lead = direct->record;
		burst->lead_size = RECORD_SIZE;
		burst->payload = direct->body;
		burst->payload_size -= RECORD_SIZE;
	} else {
		burst->payload = direct->body + (offset - direct->start - RECORD_SIZE);
	}
}

static void fill_headers(const struct rail *rail, struct wire_header *headers, uint32_t count,
			 enum stream_kind kind, uint64_t offset)
{
	rail_fill_header(rail, headers, (uint8_t)kind, offset);
	for (uint32_t i = 1; i < count; i++) {
		headers[i] = headers[0];
		headers[i].number = htole32(rail->next_number + i);
		headers[i].offset = htole64(offset + (uint64_t)i * rail->piece_size);
	}
}

/* What a stream should send next: what was lost, else what is new. */
static struct range next_range(const struct outstream *stream, enum stream_kind kind)
{
	struct range range = { stream->sent, stream->end };

	if (stream->lost.count)
		return stream->lost.items[0];
	if (kind == STREAM_ORDERED && range.end > stream->acked.front + WIRE_ORDERED_SPAN)
		range.end = max_u64(range.start, stream->acked.front + WIRE_ORDERED_SPAN);
	return range;
}

/* Returns whether it added one. */
static bool add_burst(struct batch *batch, struct channel *channel, enum stream_kind kind)
{
	struct outstream *stream = &channel->out[kind];
	struct wire_header *headers = batch->headers[batch->count];
	struct range range = next_range(stream, kind);
	struct rail *rail = channel->best;
	const struct transfer *transfer;
	struct flight *flight;
	uint32_t size, count;
	uint64_t wanted;
	bool is_prompted;

	if (range.start == range.end)
		return false;
	transfer = outstream_find(stream, range.start);
	wanted = min_u64(range.end, transfer->end) - range.start;
	if (kind == STREAM_BULK && channel->rail_count > 1)
		rail = rails_choose(channel, max_u64(stream->end - stream->sent, wanted), &wanted);
	size = rail ? rail_burst_size(rail, kind, wanted) : 0;
	if (!size)
		return false;
	flight = pool_get(&batch->link->flights);
	if (!flight) {
		channel_doom(channel, -ENOMEM);
		return false;
	}
	count = DIV_ROUND_UP(size, rail->piece_size);
	/* The sender of a transfer waits to hear that it has arrived. */
	is_prompted = (needs_prompt(rail, size) && !awaits_answer(batch, rail, size)) ||
		      stream->lost.count ||
		      (kind == STREAM_BULK &&
		       (range.start + size == transfer->end || channel->rail_count > 1));
	fill_headers(rail, headers, count, kind, range.start);
	if (is_prompted)
		headers[count - 1].kind |= PACKET_ACK_NOW;

	batch->rails[batch->count] = rail;
	batch->bursts[batch->count] = (struct burst){ .headers = headers,
						      .payload_size = size,
						      .endpoint = rail->endpoint,
						      .piece_size = rail->piece_size,
						      .count = (uint8_t)count,
						      .is_stable = kind == STREAM_BULK };
	set_source(batch, &batch->bursts[batch->count++], transfer, kind, range.start);
	record_flight(rail, flight, kind, range.start, size, (uint8_t)count, is_prompted);
	if (stream->lost.count) {
		ranges_remove_below(&stream->lost, range.start + size);
		batch->link->counters.resent_packets += count;
	} else {
		stream->sent += size;
	}
	return true;
}

static void add_stream(struct batch *batch, struct channel *channel, enum stream_kind kind)
{
	while (!batch->is_refused && add_burst(batch, channel, kind)) {
		if (batch->count == ENGINE_MAX_BURSTS)
			batch_send(batch);
	}
}

static void add_channel(struct batch *batch, struct channel *channel)
{
	add_stream(batch, channel, STREAM_ORDERED);
	add_stream(batch, channel, STREAM_BULK);
	if (batch->is_refused)
		channel_make_ready(channel);
	channel_report_drain(channel);
}

static NOINLINE void flush_ready(struct link *link)
{
	struct batch batch;

	batch_start(&batch, link, NULL);
	/* A channel whose windows are shut leaves the list; an acknowledgement brings it back. */
	while (!list_empty(&link->ready) && !batch.is_refused) {
		struct channel *channel = list_take(&link->ready, struct channel, ready_node);

		if (channel->shm)
			shm_flush(channel->shm);
		if (channel->best && !channel->error)
			add_channel(&batch, channel);
		channel_note_unsent(channel);
	}
	if (batch.count)
		batch_send(&batch);
}

void link_flush(struct link *link)
{
	if (!list_empty(&link->ready))
		flush_ready(link);
	if (unlikely(!list_empty(&link->doomed)))
		link_fail_doomed(link);
}

/* The latency path. The packet leaves first, and the books are kept while it travels. */
static bool send_one_packet(struct rail *rail, uint64_t offset, const void *record,
			    const void *body, uint32_t size)
{
	struct link *link = rail->channel->link;
	struct flight *flight = pool_get(&link->flights);
	bool is_prompted = needs_prompt(rail, RECORD_SIZE + size);
	struct wire_header header;
	const struct burst burst = { .headers = &header,
				     .lead = record,
				     .lead_size = RECORD_SIZE,
				     .payload = body,
				     .payload_size = size,
				     .endpoint = rail->endpoint,
				     .count = 1 };

	if (unlikely(!flight))
		return false;
	rail_fill_header(rail, &header, PACKET_ORDERED | (is_prompted ? PACKET_ACK_NOW : 0),
			 offset);
	if (unlikely(!link->engine->ops->send(link->engine, &burst, 1))) {
		pool_put(&link->flights, flight);
		return false;
	}
	link_read_clock(link);
	record_flight(rail, flight, STREAM_ORDERED, offset, RECORD_SIZE + size, 1, is_prompted);
	rail->channel->out[STREAM_ORDERED].sent += RECORD_SIZE + size;
	if (link->unsettled)
		link_settle_slowly(link);
	return true;
}

static NOINLINE void send_directly(struct channel *channel, uint64_t start, const void *record,
				   const void *body)
{
	struct direct_write direct = { .start = start, .record = record, .body = body };
	struct batch batch;

	batch_start(&batch, channel->link, &direct);
	direct.is_lone = channel->in_flight <= SMALL_ALLOWANCE;
	add_stream(&batch, channel, STREAM_ORDERED);
	if (batch.count)
		batch_send(&batch);
}

static bool is_prompt_write(struct channel *channel)
{
	struct link *link = channel->link;

	if (channel->poll_seen != link->polls) {
		channel->poll_seen = link->polls;
		channel->writes_since_poll = 0;
	}
	if (likely(++channel->writes_since_poll <= PROMPT_WRITES))
		return true;
	link->longest_run = max_u32(link->longest_run, channel->writes_since_poll);
	return channel->writes_since_poll <= link->prompt_writes;
}

bool link_end_run(struct link *link)
{
	const uint32_t run = link->longest_run;
	bool has_paused;

	if (run != link->run_seen) {
		link->run_seen = run;
		link->run_seen_at = link->now;
	}
	link_read_clock(link);
	has_paused = link->now - link->run_seen_at > LONG_PAUSE;
	/* An arrival may wake the background thread at any point of a run, or of its pause. */
	if (!has_paused && link_polls_in_background(link))
		return false;
	if (has_paused && run <= MOST_PROMPT_WRITES)
		link->prompt_writes = max_u32(link->prompt_writes, run);
	else
		link->prompt_writes /= 2;
	link->longest_run = 0;
	link->run_seen = 0;
	return true;
}

static int write_to_stream(struct channel *channel, const void *record, const void *body,
			   uint32_t size, bool is_prompt)
{
	struct outstream *stream = &channel->out[STREAM_ORDERED];
	bool is_next = !outstream_has_unsent(stream);
	struct rail *rail = channel->best;
	uint32_t total = RECORD_SIZE + size;
	uint64_t start = stream->end;
	uint8_t *room = outstream_extend(channel, total);

	if (unlikely(!room))
		return -ENOMEM;
	/* The end of the span could cut the record in two, which a direct write cannot follow. */
	if (likely(is_prompt && is_next && rail &&
		   stream->end - stream->acked.front <= WIRE_ORDERED_SPAN)) {
		if (unlikely(total > rail->piece_size || total > rail_room(rail, 0) ||
			     !send_one_packet(rail, start, record, body, size)))
			send_directly(channel, start, record, body);
		is_prompt = false;
	}
	memcpy(room, record, RECORD_SIZE);
	if (size)
		memcpy(room + RECORD_SIZE, body, size);
	if (outstream_has_unsent(stream)) {
		channel_make_ready(channel);
		if (is_prompt || stream->end - stream->sent >=
					 (channel->shm ? SHM_WORTH_SENDING : WORTH_SENDING))
			flush_ready(channel->link);
	}
	return 0;
}

bool channel_takes_lone_body(struct channel *channel, uint64_t size)
{
	if (size > (channel->link->engine->places_bodies ? PLACED_LONE_LIMIT : LONE_BODY_LIMIT))
		return false;
	link_settle(channel->link);
	return channel->best && channel->rail_count == 1 && channel->in_flight <= SMALL_ALLOWANCE &&
	       !channel_has_unsent(channel);
}

int channel_write(struct channel *channel, const void *record, const void *body, uint32_t size)
{
	bool is_prompt = is_prompt_write(channel);

	if (channel->shm && shm_write(channel->shm, record, body, size, is_prompt))
		return 0;
	/* Settled during the write, an acknowledgement would take it for a backlog. */
	if (channel->best && RECORD_SIZE + size > channel->best->piece_size)
		link_settle(channel->link);
	return write_to_stream(channel, record, body, size, is_prompt);
}
