// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A channel's rails together: which are in use, which is best, and which takes the next burst. */
#include <errno.h>

#include "base/array.h"
#include "link/internal.h"

/* A share below this is not worth a burst of its own. */
#define SMALLEST_SHARE (8U << 10)
/* With this much to send, or an old rate, an idle rail gets a burst whatever its share. */
#define PLENTY (1U << 20)
#define TRIAL_SHARE (32U << 10)

static void choose_best(struct channel *channel)
{
	struct rail *best = NULL;

	channel_for_each_rail(rail, channel) {
		if (rail == channel->confined_to && !rail->is_dead) {
			best = rail;
			break;
		}
		if (!best || rail->is_dead < best->is_dead ||
		    (rail->is_dead == best->is_dead && rail->preference < best->preference))
			best = rail;
	}
	channel->best = best;
	channel_make_ready(channel);
}

static void release_endpoints(struct channel *channel)
{
	struct link *link = channel->link;

	channel_for_each_rail(rail, channel) {
		link->by_endpoint[rail->endpoint] = NULL;
		if (channel->match == NO_MATCH)
			link->engine->ops->remove_endpoint(link->engine, rail->endpoint);
		rail->endpoint = VICQP_NO_ENDPOINT;
	}
	if (channel->rail_count && channel->match != NO_MATCH)
		link->engine->ops->release(link->engine, channel->match);
	channel->rail_count = 0;
	channel->best = NULL;
}

static int make_room(struct channel *channel, const struct rail_plan *plan)
{
	struct link *link = channel->link;
	uint32_t slots = channel->rail_slots;

	if (ARRAY_RESERVE(link->by_endpoint, link->endpoint_capacity, plan->endpoint + 1) ||
	    ARRAY_RESERVE(channel->rails, slots, plan->number + 1U))
		return -ENOMEM;
	channel->rail_slots = (uint8_t)slots;
	if (!channel->rails[plan->number])
		channel->rails[plan->number] = rail_create(channel, plan->number);
	return channel->rails[plan->number] ? 0 : -ENOMEM;
}

void rails_install(struct channel *channel, const struct rail_plan *plans, unsigned int count,
		   uint32_t match)
{
	struct engine *engine = channel->link->engine;

	for (unsigned int i = 0; i < count; i++) {
		if (!make_room(channel, &plans[i]))
			continue;
		if (match == NO_MATCH)
			engine->ops->remove_endpoint(engine, plans->endpoint);
		else
			engine->ops->release(engine, match);
		channel_doom(channel, -ENOMEM);
		return;
	}
	release_endpoints(channel);
	for (unsigned int i = 0; i < count; i++) {
		struct rail *rail = channel->rails[plans[i].number];

		rail_set_path(rail, &plans[i].path, plans[i].mtu);
		rail->endpoint = plans[i].endpoint;
		rail->preference = (uint8_t)i;
		channel->link->by_endpoint[rail->endpoint] = channel;
	}
	/* A rail that is left out keeps its packet numbers, in case it comes back. */
	for (unsigned int number = 0; number < channel->rail_slots; number++) {
		struct rail *rail = channel->rails[number];

		if (rail && rail->endpoint == VICQP_NO_ENDPOINT) {
			rail_abandon_flights(rail);
			list_remove(&rail->ack_node);
		}
	}
	channel->match = match;
	channel->rail_count = (uint8_t)count;
	choose_best(channel);
}

void rails_destroy(struct channel *channel)
{
	release_endpoints(channel);
	for (unsigned int number = 0; number < channel->rail_slots; number++) {
		if (channel->rails[number])
			rail_destroy(channel->rails[number]);
	}
	free(channel->rails);
	channel->rails = NULL;
	channel->rail_slots = 0;
}

void rail_confine(struct rail *rail)
{
	rail->channel->confined_to = rail;
	choose_best(rail->channel);
}

const struct vicqp_path *rails_path_back(const struct channel *channel,
					 const struct vicqp_path *source)
{
	channel_for_each_rail(rail, channel) {
		if (ip_equal(&rail->path.remote, &source->remote) &&
		    !ip_is_link_local(&source->remote))
			return &rail->path;
	}
	return source;
}

/* A rail that is thought slow gets too little traffic to show otherwise, so think well of it. */
static void revive(struct rail *rail)
{
	const struct congestion best = rail->channel->best->congestion;

	congestion_restart(&rail->congestion);
	rail->congestion.busy_bytes =
		(uint64_t)(congestion_rate(&best) * (double)rail->congestion.busy_time) + 1;
}

void rail_set_dead(struct rail *rail, bool is_dead)
{
	rail->is_dead = is_dead;
	if (is_dead)
		rail_abandon_flights(rail);
	else
		revive(rail);
	choose_best(rail->channel);
}

/*
 * Each rail is owed a share of what is left, in flight or not, by its measured rate, so that all
 * finish together. The one that is furthest behind and has room goes next.
 */
struct rail *rails_choose(struct channel *channel, uint64_t unsent, uint64_t *size)
{
	double total = (double)(unsent + channel->in_flight), rates = 0;
	double chosen_share = 0, largest_share = 0;
	struct rail *chosen = NULL;

	if (channel->confined_to == channel->best)
		return channel->best;
	channel_for_each_rail(rail, channel)
		rates += rail->is_dead ? 0 : congestion_rate(&rail->congestion);
	channel_for_each_rail(rail, channel) {
		double share;

		if (rail->is_dead)
			continue;
		share = total * congestion_rate(&rail->congestion) / rates - rail->in_flight;
		if (share > largest_share)
			largest_share = share;
		if (!rail->in_flight && share < TRIAL_SHARE &&
		    (unsent >= PLENTY ||
		     congestion_rate_is_old(&rail->congestion, channel->link->now)))
			share = TRIAL_SHARE;
		if (share > chosen_share && rail_burst_size(rail, STREAM_BULK, *size)) {
			chosen = rail;
			chosen_share = share;
		}
	}
	if (!chosen || (chosen_share < SMALLEST_SHARE && chosen_share < largest_share))
		return rates > 0 && channel->in_flight ? NULL : channel->best;
	if (chosen_share + SMALLEST_SHARE < (double)*size)
		*size = min_u64(*size, ((uint64_t)chosen_share / chosen->piece_size + 1) *
					       chosen->piece_size);
	return chosen;
}
