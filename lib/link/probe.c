// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Trying one pair of interfaces: whether packets pass both ways, and up to what size. */
#include <errno.h>

#include "link/pairing.h"

/* Under 5% loss each way, so many misses in a row befall a working pair once in 10^8 times. */
#define MISSES_OF_A_DEAD_SIZE 8
#define MISSES_OF_A_DEAD_PAIR 12
#define SEARCH_WAYS 8
#define SEARCH_MISSES 2
#define USUAL_MTU 1500

static uint8_t verdict_of(int error)
{
	if (error == -EADDRINUSE)
		return VICQP_VERDICT_SHARED_ADDRESS;
	return error == -EPERM || error == -EACCES ? VICQP_VERDICT_REFUSED : VICQP_VERDICT_NO_ROUTE;
}

static void lower_mtu(struct pair *state, uint32_t mtu)
{
	state->mtu = (uint16_t)max_u32(min_u32(state->mtu, mtu), SMALLEST_MTU);
	state->passed = (uint16_t)min_u32(state->passed, state->mtu);
	state->ceiling = (uint16_t)min_u32(state->ceiling, state->mtu);
}

static int apply_route(struct channel *channel, uint32_t pair)
{
	struct engine *engine = channel->link->engine;
	struct vicqp_path path = pair_path(channel, pair);
	struct route route;
	int error = engine->ops->route(engine, &path, &route);

	if (!error)
		lower_mtu(&channel->handshake->pairing->pairs[pair], route.mtu);
	return error;
}

void probe_check_route(struct channel *channel, uint32_t pair)
{
	const struct vicqp_interface *local = pair_local(channel, pair);
	const struct vicqp_interface *remote = pair_remote(channel, pair);
	struct pairing *pairing = channel->handshake->pairing;
	int error = 0;

	pairing->pairs[pair] = (struct pair){ .mtu = VICQP_MAX_BURST };
	lower_mtu(&pairing->pairs[pair], min_u32(local->mtu, remote->mtu));
	/* The solver rules out the others, and says why. */
	if (ip_is_v4(&local->address) == ip_is_v4(&remote->address))
		error = apply_route(channel, pair);
	pairing->verdicts[pair] = error ? verdict_of(error) : VICQP_VERDICT_NONE;
}

static void send_one(struct channel *channel, uint32_t pair, uint32_t size)
{
	struct pairing *pairing = channel->handshake->pairing;
	struct vicqp_path path = pair_path(channel, pair);
	struct wire_probe probe = { .pair = htole16((uint16_t)pair),
				    .size = htole16((uint16_t)size),
				    .follower_index = (uint8_t)(pair % pairing->remote_count),
				    .flags = pairing->flags & VICQP_MATCH_UNPINNED,
				    .leader = path.local };
	int error = control_send(channel->link, &channel_address(channel)->identity, &path,
				 PACKET_PROBE, &probe, sizeof(probe), (uint16_t)size);

	/* A router has told the kernel of a smaller MTU on the way. */
	if (error == -EMSGSIZE)
		apply_route(channel, pair);
	else if (error && error != -EAGAIN && error != -ENOBUFS && !pairing->pairs[pair].passed)
		pairing->verdicts[pair] = verdict_of(error);
}

static uint32_t search_step(const struct pair *state)
{
	return DIV_ROUND_UP((uint32_t)(state->ceiling - state->passed), SEARCH_WAYS);
}

void probe_send(struct channel *channel, uint32_t pair)
{
	struct pair *state = &channel->handshake->pairing->pairs[pair];

	state->is_on_trial = true;
	if (!state->passed)
		send_one(channel, pair, SMALLEST_MTU);
	send_one(channel, pair, state->mtu);
	if (state->ceiling <= state->passed)
		return;
	if (state->passed < USUAL_MTU && USUAL_MTU < state->ceiling)
		send_one(channel, pair, USUAL_MTU);
	for (uint32_t size = state->passed + state->step; size < state->ceiling;
	     size += state->step)
		send_one(channel, pair, size);
}

static bool conclude(struct channel *channel, uint32_t pair, uint8_t verdict)
{
	struct pairing *pairing = channel->handshake->pairing;

	pairing->pairs[pair].is_on_trial = false;
	pairing->verdicts[pair] = verdict;
	pairing->has_silent |= verdict == VICQP_VERDICT_SILENT;
	return true;
}

static COLD void warn_of_black_hole(const struct channel *channel, uint32_t pair)
{
	const struct pair *state = &channel->handshake->pairing->pairs[pair];
	struct text text;

	text_init(&text);
	channel_describe(channel, &text);
	text_add(&text, ": ");
	pair_describe(channel, pair, &text);
	report(channel->link->rank,
	       "the path to %s passes %u-byte packets but not %u-byte ones, so it runs at the smaller size; check the MTU of the switches",
	       text.bytes, state->passed, state->mtu);
}

bool probe_missed(struct channel *channel, uint32_t pair)
{
	struct pair *state = &channel->handshake->pairing->pairs[pair];

	state->misses++;
	if (!state->passed)
		return state->misses >= MISSES_OF_A_DEAD_PAIR &&
		       conclude(channel, pair, VICQP_VERDICT_SILENT);
	if (state->passed == state->mtu)
		return conclude(channel, pair, VICQP_VERDICT_WORKS);
	if (state->misses < (state->ceiling ? SEARCH_MISSES : MISSES_OF_A_DEAD_SIZE))
		return false;

	/* Small packets pass and full ones do not: narrow down where the limit lies. */
	state->misses = 0;
	if (!state->ceiling) {
		state->ceiling = state->mtu;
		state->step = (uint16_t)search_step(state);
		return false;
	}
	if (state->step > 1) {
		state->ceiling = (uint16_t)min_u32(state->passed + state->step, state->mtu);
		state->step = (uint16_t)search_step(state);
		return false;
	}
	if (!channel->link->has_warned_of_mtu)
		warn_of_black_hole(channel, pair);
	channel->link->has_warned_of_mtu = true;
	return conclude(channel, pair, VICQP_VERDICT_WORKS);
}

bool probe_echoed(struct channel *channel, uint32_t pair, const struct wire_probe *echo)
{
	struct pairing *pairing = channel->handshake->pairing;
	struct pair *state = &pairing->pairs[pair];
	uint8_t verdict = pairing->verdicts[pair];

	if ((echo->flags ^ pairing->flags) & VICQP_MATCH_UNPINNED)
		return false;
	if (echo->verdict != VICQP_VERDICT_WORKS)
		return verdict == VICQP_VERDICT_NONE &&
		       conclude(channel, pair, VICQP_VERDICT_NO_ROUTE_BACK);
	/* An echo may come after its pair was given up, when ARP has had to ask twice. */
	if (verdict != VICQP_VERDICT_NONE && verdict != VICQP_VERDICT_SILENT)
		return false;
	if (!state->passed)
		state->misses = 0;
	state->passed = (uint16_t)max_u32(state->passed, le16toh(echo->size));
	lower_mtu(state, le16toh(echo->mtu));
	if (state->passed == state->mtu)
		return conclude(channel, pair, VICQP_VERDICT_WORKS);
	pairing->verdicts[pair] = VICQP_VERDICT_NONE;
	state->is_on_trial = true;
	return false;
}
