// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The tick, which looks at every channel that has a timer running. */
#include "link/internal.h"

/* With many channels, ticks come less often, so that they take a bounded share of the time. */
#define TICK_PER_CHANNEL 250

/* Returns when the rail next needs a tick. */
static uint64_t tick_rail(struct rail *rail, bool is_idle)
{
	uint64_t now = rail->channel->link->now;

	if (rail->ack_debt == ACK_OVERDUE || (rail->ack_debt && is_idle))
		rail_send_ack(rail);
	else if (rail->ack_debt)
		rail->ack_debt = ACK_OVERDUE;
	return min_u64(rail_check_flights(rail), rail->ack_debt ? now + TICK : NEVER);
}

static uint64_t tick_channel(struct channel *channel, bool is_idle)
{
	uint64_t next = channel->handshake ? handshake_tick(channel) : NEVER;

	channel_for_each_rail(rail, channel)
		next = min_u64(next, tick_rail(rail, is_idle));
	channel_note_unsent(channel);
	return next;
}

/* Returns the time of the earliest timer. */
static NOINLINE uint64_t run_timers(struct link *link, bool is_idle)
{
	uint64_t deadline = NEVER, channels = 0;

	if (link->unsettled)
		link_settle_slowly(link);
	if (link->now - link->checked_at >= LIVENESS_PERIOD)
		link_check_liveness(link);
	if (link->engine->has_faults)
		link_read_faults(link);

	link->has_unsent = false;
	if (link->shm)
		shm_tick(link->shm, is_idle);
	list_for_each(node, &link->timed) {
		struct channel *channel = container_of(node, struct channel, timed_node);
		uint64_t next = channel->error ? NEVER : tick_channel(channel, is_idle);

		if (next == NEVER)
			list_remove(node);
		deadline = min_u64(deadline, next);
		channels++;
	}
	if (!list_empty(&link->ready))
		deadline = link->now + TICK;
	link_flush(link);
	link->next_tick = link->now + max_u64(TICK, channels * TICK_PER_CHANNEL);
	return min_u64(deadline, link->checked_at + LIVENESS_PERIOD);
}

void link_tick(struct link *link)
{
	link_read_clock(link);
	if (link->now >= link->next_tick)
		run_timers(link, false);
}

uint64_t link_serve(struct link *link)
{
	uint64_t deadline;

	link->engine->will_sleep = true;
	link_poll(link);
	link_read_clock(link);
	deadline = run_timers(link, true);
	link->engine->will_sleep = false;
	if (link->shm)
		deadline = min_u64(deadline, shm_rest(link->shm));
	return link->engine->has_more ? link->now : deadline;
}
