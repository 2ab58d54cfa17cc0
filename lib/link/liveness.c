// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Noticing that a peer which something waits for has gone silent. */
#include <errno.h>

#include "link/internal.h"

#define PING_PERIOD (500 * MILLISECOND)
#define REFUSAL_GRACE (1200 * MILLISECOND)
#define WARN_AFTER (10 * SECOND)
/* A longer gap between checks means that this process was stopped, and the peer perhaps too. */
#define LONGEST_COUNTED_GAP (2 * LIVENESS_PERIOD)

/* With more channels than this, they take turns, so that a check's cost is bounded. */
#define CHANNELS_PER_CHECK 2048

static COLD void report_silence(const struct channel *channel, bool is_fatal)
{
	struct text text;

	text_init(&text);
	channel_describe(channel, &text);
	text_add(&text, " has been silent for %.1f s", (double)channel->silence / SECOND);
	if (channel->last_fault)
		text_add(&text, " (%s)", strerror(-channel->last_fault));
	text_add(&text, "%s; check that it runs",
		 is_fatal ? ", so calls that wait for it fail" : "");
	if (!channel->shm)
		text_add(&text, " and that UDP port %u is open",
			 ntohs(channel_address(channel)->identity.port));
	report(channel->link->rank, "%s, or %s", text.bytes,
	       is_fatal ? "raise VICQP_TIMEOUT" : "wait");
}

static void check_channel(struct channel *channel, uint64_t elapsed)
{
	struct link *link = channel->link;
	bool is_awaited = link->client->awaits(channel) || !channel_is_all_acked(channel) ||
			  !list_empty(&channel->in[STREAM_BULK].transfers);
	uint64_t ping_period = PING_PERIOD, warn_after = WARN_AFTER, before = channel->silence;

	/* A peer that sends but cannot hear us is of no more use than a silent one. */
	if (channel->best && channel->answers == channel->answers_checked &&
	    !channel_is_all_acked(channel))
		channel->is_heard = false;
	channel->answers_checked = channel->answers;
	channel_for_each_rail(rail, channel) {
		rail_check_black_hole(rail);
		/* While the peer is there to answer, dead rails are asked whether they are back. */
		if (rail->is_dead && channel->is_heard)
			rail_send_ping(rail);
	}
	if (channel->is_heard || !is_awaited) {
		channel->is_refused = false;
		channel->is_heard = false;
		channel->is_warned = false;
		channel->silence = 0;
		channel->last_fault = 0;
		return;
	}
	/* The first of these periods may have been silent only at its very end. */
	channel->silence += before ? elapsed : 1;
	if (channel->is_refused && channel->silence >= REFUSAL_GRACE) {
		channel_doom(channel, -ECONNRESET);
		return;
	}
	if (link->timeout) {
		ping_period = max_u64(min_u64(ping_period, link->timeout / 8), 1);
		warn_after = min_u64(warn_after, link->timeout / 2);
	}
	if (link->timeout && channel->silence >= link->timeout) {
		report_silence(channel, true);
		channel_doom(channel, -ETIMEDOUT);
		return;
	}
	if (channel->silence >= warn_after && !channel->is_warned) {
		channel->is_warned = true;
		report_silence(channel, false);
	}
	/* After the first ping, more follow quickly: it or its answer may have been lost. */
	if (channel->silence < ping_period ||
	    (channel->silence > 4 * ping_period &&
	     before / ping_period == channel->silence / ping_period))
		return;
	channel_for_each_rail(rail, channel)
		rail_send_ping(rail);
}

void channel_note_refusal(struct channel *channel, bool only_path)
{
	channel->is_refused = true;
	if (only_path)
		channel_doom(channel, -ECONNRESET);
}

static void check_some_channels(struct link *link, uint64_t elapsed)
{
	uint32_t count = min_u32(link->channel_count, CHANNELS_PER_CHECK);
	uint64_t since_last_turn = elapsed * link->channel_count / max_u32(count, 1);

	for (; count && !list_empty(&link->channels); count--) {
		struct channel *channel = list_take(&link->channels, struct channel, all_node);

		list_append(&link->channels, &channel->all_node);
		check_channel(channel, since_last_turn);
	}
}

void link_check_liveness(struct link *link)
{
	uint64_t elapsed = min_u64(link->now - link->checked_at, LONGEST_COUNTED_GAP);

	link->checked_at = link->now;
	link->engine->has_faults = true;
	handshake_knock(link);
	if (link->shm)
		shm_exchange_heartbeats(link->shm);
	check_some_channels(link, elapsed);
	link->client->checked(link);
}
