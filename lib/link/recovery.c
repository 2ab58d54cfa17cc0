// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Which packets of a rail arrived, and which were lost. A packet is lost once a later one has been
 * acknowledged. A timeout only sends a ping, to get that evidence, so a peer that is merely slow
 * to answer is never sent anything twice.
 */
#include "link/internal.h"

#define LONGEST_PING_INTERVAL (250 * MILLISECOND)
/* A rail is dead after so many pings in a row that another rail's answers outlived. */
#define STRIKES_OF_A_DEAD_RAIL 3
#define SHORTEST_STRIKE (3 * MILLISECOND)
#define LONGEST_REORDER_ALLOWANCE (10 * MILLISECOND)

static uint64_t low_bits(int32_t count)
{
	if (count <= 0)
		return 0;
	return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static uint64_t packets_before(const struct flight *flight, uint32_t number)
{
	return flight->pending & low_bits((int32_t)(number - flight->number));
}

/* Raises @largest to the size of the first of @packets. Only a burst's last is shorter. */
static void note_size(uint16_t *largest, const struct flight *flight, uint64_t packets)
{
	uint32_t left = flight->size - (uint32_t)__builtin_ctzll(packets) * flight->piece_size;

	*largest = (uint16_t)max_u32(*largest, min_u32(left, flight->piece_size));
}

/* Takes @packets out of @flight, frees it if none is left, and returns their bytes. */
static uint32_t retire(struct rail *rail, struct flight *flight, uint64_t packets, bool is_lost)
{
	struct channel *channel = rail->channel;
	uint32_t bytes = 0, charge;

	flight->pending &= ~packets;
	while (packets) {
		uint32_t first = (uint32_t)__builtin_ctzll(packets);
		uint64_t carried = packets + (UINT64_C(1) << first);
		uint32_t after = carried ? (uint32_t)__builtin_ctzll(carried) : 64;
		uint32_t start = first * flight->piece_size;
		uint32_t end = min_u32(after * flight->piece_size, flight->size);

		if (is_lost)
			outstream_lost(channel, flight->stream, flight->offset + start,
				       flight->offset + end);
		else
			outstream_acked(channel, flight->stream, flight->offset + start,
					flight->offset + end);
		bytes += end - start;
		packets &= carried;
	}
	charge = bytes;
	if (!flight->pending) {
		charge += FLIGHT_OVERHEAD;
		list_remove(&flight->node);
		pool_put(&channel->link->flights, flight);
	}
	rail->in_flight -= charge;
	channel->in_flight -= charge;
	return charge;
}

/* Returns when the next doubted packet will have had its allowance. */
static uint64_t find_losses(struct rail *rail, uint64_t now)
{
	list_for_each(node, &rail->flights) {
		struct flight *flight = container_of(node, struct flight, node);
		uint64_t overtaken = packets_before(flight, rail->acked_end),
			 sent_at = flight->sent_at;

		if (!overtaken)
			break;
		if (now - flight->doubted_at < rail->reorder_allowance)
			return flight->doubted_at + rail->reorder_allowance;
		flight->doubted_at = 0;
		note_size(&rail->hole.largest_lost, flight, overtaken);
		congestion_lost(&rail->congestion, retire(rail, flight, overtaken, true), sent_at,
				now);
	}
	return NEVER;
}

void rail_acked(struct rail *rail, const struct number_range *ranges, unsigned int count,
		uint64_t prompt_at)
{
	struct channel *channel = rail->channel;
	uint64_t now = channel->link->now, newest_sent_at = 0;
	bool has_doubts = false, filled_window = false;
	uint32_t acked_bytes = 0;

	if (unlikely(number_before(rail->next_number, ranges[0].end))) {
		channel->link->counters.dropped_malformed++;
		return;
	}
	if (number_before(rail->acked_end, ranges[0].end)) {
		rail->acked_end = ranges[0].end;
		rail->answered_at = now;
		rail->pings_unanswered = 0;
		rail->strikes = 0;
		channel->answers++;
		if (unlikely(rail->is_dead))
			rail_set_dead(rail, false);
	}
	list_for_each(node, &rail->flights) {
		struct flight *flight = container_of(node, struct flight, node);
		uint64_t overtaken = packets_before(flight, rail->acked_end), acked = 0;
		uint64_t sent_at = flight->sent_at;
		bool is_bulk = flight->stream == STREAM_BULK;
		uint32_t bytes;

		if (!overtaken)
			break;
		for (unsigned int i = 0; i < count; i++)
			acked |= packets_before(flight, ranges[i].end) &
				 ~packets_before(flight, ranges[i].start);
		if (unlikely(overtaken & ~acked)) {
			has_doubts = true;
			if (!flight->doubted_at)
				flight->doubted_at = now;
		}
		if (!acked)
			continue;
		newest_sent_at = sent_at;
		filled_window |= flight->fills_window;
		note_size(&rail->hole.largest_acked, flight, acked);
		bytes = retire(rail, flight, acked, false);
		acked_bytes += bytes;
		if (is_bulk && prompt_at > sent_at && prompt_at <= now)
			congestion_delivered(&rail->congestion, bytes, sent_at, prompt_at);
	}
	if (newest_sent_at)
		congestion_acked(&rail->congestion, acked_bytes, now - newest_sent_at,
				 filled_window);
	if (newest_sent_at && prompt_at > newest_sent_at && prompt_at <= now)
		congestion_sample_path(&rail->congestion, newest_sent_at,
				       prompt_at - newest_sent_at, now);
	if (unlikely(has_doubts))
		find_losses(rail, now);
	if (channel_has_unsent(channel))
		channel_make_ready(channel);
}

void rail_widen_reorder_allowance(struct rail *rail)
{
	uint64_t round_trip = rail->congestion.round_trip;

	rail->reorder_allowance = min_u64(rail->reorder_allowance + round_trip / 4,
					  min_u64(round_trip, LONGEST_REORDER_ALLOWANCE));
}

void rail_recall(struct rail *rail)
{
	struct flight *flight = list_last(&rail->flights, struct flight, node);
	struct outstream *stream = &rail->channel->out[flight->stream];
	struct link *link = rail->channel->link;

	rail->next_number = flight->number;
	link->counters.sent_packets -= flight->count;
	link->counters.sent_bytes -= flight->size;
	rail->sent_bytes -= flight->size;
	if (flight->offset + flight->size == stream->sent) {
		/* The stream's newest bytes become unsent again, so that they are no resend. */
		stream->sent = flight->offset;
		rail->in_flight -= flight->size;
		rail->channel->in_flight -= flight->size;
		flight->pending = 0;
		channel_make_ready(rail->channel);
	}
	retire(rail, flight, flight->pending, true);
}

void rail_abandon_flights(struct rail *rail)
{
	while (!list_empty(&rail->flights)) {
		struct flight *flight = list_first(&rail->flights, struct flight, node);

		retire(rail, flight, flight->pending, true);
	}
}

static uint64_t ping_interval(const struct rail *rail)
{
	const struct congestion *congestion = &rail->congestion;
	uint64_t timeout = congestion->round_trip + 4 * congestion->round_trip_deviation + 3 * TICK;

	if (rail->strikes)
		return min_u64(max_u64(timeout, SHORTEST_STRIKE), LONGEST_PING_INTERVAL);
	return min_u64(min_u64(timeout, SECOND) << min_u32(rail->pings_unanswered, 16),
		       LONGEST_PING_INTERVAL);
}

/* Silence alone does not tell a dead rail from a peer that is not running; the other rails do. */
static void judge_silence(struct rail *rail)
{
	struct channel *channel = rail->channel;

	rail->strikes += rail->pings_unanswered > 1 && rail->answers_seen != channel->answers;
	rail->answers_seen = channel->answers;
	if (rail->strikes >= STRIKES_OF_A_DEAD_RAIL) {
		rail_set_dead(rail, true);
		return;
	}
	channel_for_each_rail(other, channel) {
		if (rail->pings_unanswered && other != rail && list_empty(&other->flights))
			rail_send_ping(other);
	}
}

uint64_t rail_check_flights(struct rail *rail)
{
	uint64_t now = rail->channel->link->now, next_loss = find_losses(rail, now), since;

	if (list_empty(&rail->flights))
		return NEVER;
	since = max_u64(list_first(&rail->flights, struct flight, node)->sent_at,
			rail->answered_at);
	if (now >= since + ping_interval(rail)) {
		rail_send_ping(rail);
		if (rail->channel->rail_count > 1)
			judge_silence(rail);
		rail->pings_unanswered += rail->pings_unanswered < UINT8_MAX;
		rail->answered_at = now;
		since = now;
	}
	return min_u64(next_loss, since + ping_interval(rail));
}
