// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Taking arrivals apart into packets, and packets into acknowledgements and stream bytes. */
#include <errno.h>

#include "link/internal.h"

/* A poll returns after this many rounds, even if packets keep coming. */
#define ROUNDS_PER_POLL 16
#define STALE_AGE SECOND
/* The module copies shorter packets when it sends them. */
#define REFERENCED_PACKET_SIZE 4096
/* No stream gets this long, and below it no sum of an offset and a size overflows. */
#define OFFSET_LIMIT (UINT64_C(1) << 63)

static const struct wire_header *header_at(const struct arrival *arrival, uint32_t index)
{
	if (arrival->is_held && index)
		return (const void *)(arrival->bytes + VICQP_HELD_LEAD +
				      (size_t)(index - 1) * PACKET_HEADER_SIZE);
	return (const void *)(arrival->bytes + (size_t)index * arrival->packet_size);
}

/* The bodies of @count packets from @first on; several only if the arrival is held. */
static struct piece piece_at(const struct arrival *arrival, uint32_t first, uint32_t count)
{
	uint32_t start = first * arrival->packet_size;
	uint32_t end = min_u32(start + count * arrival->packet_size, arrival->size);
	uint32_t body_size = arrival->packet_size - PACKET_HEADER_SIZE;
	struct piece piece = { .bytes = (const uint8_t *)(header_at(arrival, first) + 1),
			       .size = end - start - count * PACKET_HEADER_SIZE,
			       .arrival = arrival,
			       .offset = first * body_size };

	if (!arrival->is_held)
		piece.visible = piece.size;
	else if (!first)
		piece.visible = min_u32(body_size, VICQP_HELD_LEAD - PACKET_HEADER_SIZE);
	return piece;
}

void link_settle_slowly(struct link *link)
{
	struct rail *rail = link->unsettled;

	link->unsettled = NULL;
	rail_acked(rail, &rail->unsettled_ack, 1, 0);
}

static void put_ack_aside(struct link *link, struct rail *rail, const struct wire_header *header)
{
	uint32_t end = le32toh(header->ack_end);

	/* Judged now: by the time that it is looked at, a number from the future may be in use. */
	if (!number_before(rail->acked_end, end) || number_before(rail->next_number, end))
		return;
	link_settle(link);
	rail->unsettled_ack = (struct number_range){ end - le16toh(header->ack_count), end };
	link->unsettled = rail;
}

static uint64_t arrival_time(struct link *link, const struct arrival *arrival)
{
	return arrival->time ? arrival->time : link->engine->ops->arrived_at(link->engine);
}

static NOINLINE void receive_ack(struct link *link, struct rail *rail, uint8_t kind,
				 struct piece *piece)
{
	struct number_range ranges[WIRE_ACK_RANGES];
	const struct wire_ack *ack;
	uint64_t prompt_at = 0;
	uint32_t count;

	if (piece->size > sizeof(*ack) || piece->size < offsetof(struct wire_ack, ranges[1])) {
		link->counters.dropped_malformed++;
		return;
	}
	if (!piece_expose(link, piece, piece->size))
		return;
	ack = (const void *)piece->bytes;
	count = (piece->size - offsetof(struct wire_ack, ranges)) / sizeof(ack->ranges[0]);
	for (uint32_t i = 0; i < count; i++)
		ranges[i] = (struct number_range){ le32toh(ack->ranges[i].start),
						   le32toh(ack->ranges[i].end) };
	channel_set_peer_window(rail->channel, le32toh(ack->window));
	if (kind & PACKET_REORDERED)
		rail_widen_reorder_allowance(rail);
	if (le32toh(ack->delay) != ACK_DELAY_UNKNOWN)
		prompt_at = arrival_time(link, piece->arrival) - le32toh(ack->delay);
	link_read_clock(link);
	if (link->unsettled)
		link_settle_slowly(link);
	rail_acked(rail, ranges, count, prompt_at);
}

static void note_receipt(struct link *link, struct rail *rail, const struct arrival *arrival,
			 uint32_t number, uint32_t count, uint8_t kind)
{
	enum receipt_order order = receipts_add(&rail->receipts, number, number + count);

	if (!rail->ack_debt)
		rail->ack_debt = ACK_OWED;
	if (likely(order == RECEIPT_NEXT && !(kind & PACKET_ACK_NOW) &&
		   list_empty(&rail->ack_node))) {
		channel_start_timers(rail->channel);
		return;
	}
	if (order == RECEIPT_NEXT || order == RECEIPT_AFTER_GAP)
		rail->newest_arrived_at = arrival_time(link, arrival);
	rail->saw_reordering |= order == RECEIPT_LATE;
	if (list_empty(&rail->ack_node))
		list_append(&link->acks_due, &rail->ack_node);
}

/*
 * On one machine a packet may point at its sender's buffer, which a sender that has given up
 * on us may have reused. One that has not will send the bytes again.
 */
static bool is_stale(struct link *link, const struct arrival *arrival)
{
	uint64_t limit = min_u64(link->timeout ? link->timeout / 2 : NEVER, STALE_AGE);

	if (arrival->packet_size < REFERENCED_PACKET_SIZE)
		return false;
	link_read_clock(link);
	if (link->now <= arrival_time(link, arrival) + limit)
		return false;
	link->counters.dropped_no_room++;
	return true;
}

static struct rail *find_rail(const struct link *link, const struct arrival *arrival,
			      const struct wire_header *header)
{
	const struct channel *channel;

	if (unlikely(arrival->endpoint >= link->endpoint_capacity))
		return NULL;
	channel = link->by_endpoint[arrival->endpoint];
	if (unlikely(!channel || channel->connection_in != header->connection || channel->error))
		return NULL;
	return channel_rail(channel, header->rail);
}

/* A run is packets that continue one another; @last speaks for all but in number and offset. */
static void receive_run(struct link *link, const struct arrival *arrival,
			const struct wire_header *first, const struct wire_header *last,
			uint32_t count, struct piece *piece)
{
	uint8_t kind = first->kind & PACKET_KIND_MASK;
	uint64_t offset = le64toh(first->offset);
	struct rail *rail;
	bool is_taken;

	if (unlikely(kind > PACKET_ACK)) {
		control_receive(link, arrival, first, piece);
		return;
	}
	rail = find_rail(link, arrival, first);
	if (unlikely(!rail || offset >= OFFSET_LIMIT)) {
		link->counters.dropped_stray += count;
		if (link->has_dropped_peers)
			goodbye_answer_stray(link, arrival, first);
		return;
	}
	rail->channel->is_heard = true;
	link->counters.received_packets += count;
	if (kind == PACKET_ACK) {
		receive_ack(link, rail, first->kind, piece);
		return;
	}
	rail->received_bytes += piece->size;
	link->counters.received_bytes += piece->size;
	put_ack_aside(link, rail, last);
	if (likely(kind == PACKET_ORDERED))
		is_taken = instream_take_ordered(rail->channel, offset, piece);
	else
		is_taken =
			kind == PACKET_PING || (!is_stale(link, arrival) &&
						instream_take_bulk(rail->channel, offset, piece));
	if (likely(is_taken))
		note_receipt(link, rail, arrival, le32toh(first->number), count, last->kind);
}

/* How many packets from @first on can be copied out of a held arrival as one. */
static uint32_t run_length(const struct arrival *arrival, uint32_t first, uint32_t packets)
{
	const struct wire_header *lead = header_at(arrival, first), *next;
	uint32_t body_size = arrival->packet_size - PACKET_HEADER_SIZE, count = 1;
	uint32_t number = le32toh(lead->number);
	uint64_t offset = le64toh(lead->offset);

	if (!arrival->is_held || lead->kind > PACKET_BULK)
		return 1;
	for (next = header_at(arrival, first + 1); first + count < packets; next++) {
		offset += body_size;
		if ((next->kind & ~PACKET_ACK_NOW) != lead->kind || next->rail != lead->rail ||
		    next->connection != lead->connection || le32toh(next->number) != ++number ||
		    le64toh(next->offset) != offset)
			break;
		count++;
		if (next->kind & PACKET_ACK_NOW)
			break;
	}
	return count;
}

static void receive_arrival(struct link *link, const struct arrival *arrival)
{
	uint32_t packets = 1, count;

	if (unlikely(arrival->packet_size < PACKET_HEADER_SIZE)) {
		link->counters.dropped_malformed++;
		return;
	}
	if (arrival->size != arrival->packet_size) {
		/* This leaves out a last packet that is too short to have a header. */
		packets = (arrival->size + arrival->packet_size - PACKET_HEADER_SIZE) /
			  arrival->packet_size;
		link->counters.dropped_malformed += packets * arrival->packet_size < arrival->size;
		link->counters.received_batches++;
		link->counters.received_batched_packets += packets;
	}
	for (uint32_t first = 0; first < packets; first += count) {
		struct piece piece;

		count = packets > 1 ? run_length(arrival, first, packets) : 1;
		piece = piece_at(arrival, first, count);
		receive_run(link, arrival, header_at(arrival, first),
			    header_at(arrival, first + count - 1), count, &piece);
	}
}

void *link_guess_place(void *link, const struct arrival *arrival)
{
	const struct wire_header *header = header_at(arrival, 0);
	const struct rail *rail = find_rail(link, arrival, header);
	uint32_t packets = DIV_ROUND_UP(arrival->size, arrival->packet_size);

	if (!rail || (header->kind & PACKET_KIND_MASK) != PACKET_BULK ||
	    le64toh(header->offset) >= OFFSET_LIMIT)
		return NULL;
	return instream_vacancy(rail->channel, le64toh(header->offset),
				arrival->size - packets * PACKET_HEADER_SIZE);
}

static void receive_round(struct link *link, const struct arrival *arrivals, unsigned int count)
{
	int error;

	for (unsigned int i = 0; i < count; i++)
		receive_arrival(link, &arrivals[i]);
	/*
	 * Copies come before any acknowledgement: on one machine a held packet may still point at
	 * the sender's buffer, which the acknowledgement frees for reuse.
	 */
	error = link->engine->ops->finish(link->engine);
	if (unlikely(error))
		link_fail_copies(link, error);
	if (link->has_copies) {
		link->has_copies = false;
		link->client->copies_done(link, error);
	}
	/* A receiver of bulk data may have no other reason to notice that a tick is due. */
	if (!list_empty(&link->acks_due))
		link_read_clock(link);
	while (!list_empty(&link->acks_due)) {
		struct rail *rail = list_take(&link->acks_due, struct rail, ack_node);

		if (!rail->channel->error)
			rail_send_ack(rail);
	}
	link_flush(link);
}

static bool poll_network(struct link *link)
{
	struct arrival arrivals[ENGINE_MAX_ARRIVALS];
	struct engine *engine = link->engine;
	unsigned int rounds = 0, count;

	do {
		count = engine->ops->receive(engine, arrivals);
		if (!count)
			break;
		receive_round(link, arrivals, count);
	} while (++rounds < ROUNDS_PER_POLL && engine->has_more);
	return rounds;
}

void link_push(struct link *link)
{
	if (likely(!link->longest_run) || link_end_run(link))
		link->polls++;
	link_flush(link);
}

bool link_poll(struct link *link)
{
	bool has_moved = false;

	link_push(link);
	link_settle(link);
	if (link->has_shm_peers) {
		has_moved = shm_poll(link->shm);
		if (!link_polls_in_background(link) && !shm_shares_poll(link->shm, has_moved))
			return has_moved;
	}
	return poll_network(link) || has_moved;
}
