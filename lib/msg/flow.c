// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Keeping unexpected messages within bounds, in two ways.
 *
 * Credit caps the payload stored here: without it, a sender may only offer a message. Offers
 * still pile up, so past the limit a sender is also paused. A pause gives way as soon as this
 * program waits in vain, since what it waits for may lie behind the paused messages.
 */
#include "msg/internal.h"

#define LARGEST_GRANT (4U << 20)
#define LOWEST_PAUSE_LEVEL (1U << 20)
/* So many polls in a row without an arrival mean that the program is waiting. */
#define WAITING_POLLS 256
/* One that is busy with other peers may be waiting too, if the backlog does not fall for so long.
 */
#define LONGEST_STALL (100 * MILLISECOND)

static uint64_t base_pause_level(const struct port *port)
{
	return max_u64(port->settings.unexpected_limit, LOWEST_PAUSE_LEVEL);
}

void flow_init(struct port *port)
{
	list_init(&port->paused);
	port->pause_level = base_pause_level(port);
}

static uint32_t extra_credit(uint32_t granted)
{
	return granted - min_u32(granted, INITIAL_CREDIT);
}

static void set_granted(struct session *session, uint32_t granted)
{
	struct port *port = to_port(session->channel.link);

	port->extra_credit =
		port->extra_credit - extra_credit(session->granted) + extra_credit(granted);
	session->granted = granted;
}

bool flow_spend(struct session *session, uint32_t size)
{
	if (unlikely(size > session->granted))
		return false;
	set_granted(session, session->granted - size);
	return true;
}

void flow_grant(struct session *session, bool is_wanted)
{
	struct port *port = to_port(session->channel.link);
	uint64_t limit = port->settings.unexpected_limit;
	uint64_t promised = port->stored_bytes + port->extra_credit, most, grant;

	if (likely(session->granted >= session->grant_size / 2 && !is_wanted) || promised >= limit)
		return;
	/* Credit cannot be taken back, so peers that have gone idle may hold only half the limit.
	 */
	most = min_u64(limit - promised, limit / 2 - port->extra_credit) + INITIAL_CREDIT -
	       min_u32(session->granted, INITIAL_CREDIT);
	session->grant_size = min_u32(2 * session->grant_size, LARGEST_GRANT);
	grant = min_u64(session->grant_size - session->granted, most);
	if (grant < INITIAL_CREDIT / 2 && !(is_wanted && grant))
		return;
	set_granted(session, session->granted + (uint32_t)grant);
	record_queue(&session->channel, RECORD_CREDIT, 0, grant);
}

/* Draining an offer leaves its cost as it was. */
static bool has_spent_credit(const struct message *message)
{
	return message->kind < MESSAGE_OFFERED;
}

static uint64_t backlog_of(const struct message *message)
{
	uint64_t size = message->envelope.size;

	return MESSAGE_FOOTPRINT +
	       (size <= PORT_EAGER_LIMIT || has_spent_credit(message) ? size : 0);
}

static uint64_t stored_bytes_of(const struct message *message)
{
	bool is_stored = has_spent_credit(message) && message->envelope.size > FREE_SIZE;

	return is_stored ? message->envelope.size : 0;
}

void flow_stored(struct session *session, const struct message *message)
{
	struct port *port = to_port(session->channel.link);

	port->stored_bytes += stored_bytes_of(message);
	port->backlog += backlog_of(message);
	if (unlikely(port->backlog > port->pause_level) && list_empty(&session->paused_node)) {
		port->lowest_backlog = UINT64_MAX;
		list_append(&port->paused, &session->paused_node);
		record_queue(&session->channel, RECORD_PAUSE, 0, 0);
	}
}

static void resume_all(struct port *port)
{
	while (!list_empty(&port->paused))
		record_queue(&list_take(&port->paused, struct session, paused_node)->channel,
			     RECORD_RESUME, 0, 0);
}

void flow_consumed(struct port *port, const struct message *message)
{
	port->stored_bytes -= stored_bytes_of(message);
	port->backlog -= backlog_of(message);
	port->idle_polls = 0;
	if (port->backlog < base_pause_level(port) / 2) {
		port->pause_level = base_pause_level(port);
		resume_all(port);
	}
}

void flow_give_way(struct port *port)
{
	if (list_empty(&port->paused))
		return;
	port->pause_level = port->backlog + base_pause_level(port) / 4;
	resume_all(port);
}

void flow_tick(struct port *port)
{
	if (likely(list_empty(&port->paused)))
		return;
	if (port->backlog < port->lowest_backlog) {
		port->lowest_backlog = port->backlog;
		port->backlog_fell_at = port->link.now;
	}
	if (port->idle_polls >= WAITING_POLLS ||
	    port->link.now - port->backlog_fell_at >= LONGEST_STALL)
		flow_give_way(port);
}

void flow_forget(struct session *session)
{
	list_remove(&session->paused_node);
	flow_spend(session, session->granted);
}
