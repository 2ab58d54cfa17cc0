// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The leader's side of matching. It solves twice over: hopefully, over every pair that has not
 * failed, to know what to probe; and in the engine, over the pairs that work, to get the rails.
 */
#include <errno.h>

#include "engine/matching.h"
#include "link/pairing.h"

/* With no rail after these rounds, the next best choices are probed along with the best. */
#define PATIENT_ROUNDS 4
#define FALLBACK_DEPTH 8
#define MOST_TRIALS 128
/* How long a silent pair may still answer: past ARP's second try, at 250 ms a round. */
#define LINGERING_ROUNDS 8
#define MOST_STRANDED_ROUNDS (4 * LINGERING_ROUNDS)

static uint32_t pair_count(const struct pairing *pairing)
{
	return pairing->local_count * pairing->remote_count;
}

static uint32_t pair_of(const struct pairing *pairing, const struct vicqp_claim *claim)
{
	return claim->local * pairing->remote_count + claim->remote;
}

bool leader_knows_all(const struct pairing *pairing)
{
	return pairing && pairing->remote_known == pairing->remote_count;
}

bool leader_has_tried_all(const struct pairing *pairing)
{
	return pairing->calm_rounds;
}

static struct pairing *create(const struct link *link, uint32_t remote_count)
{
	size_t pairs = (size_t)link->interface_count * remote_count;
	struct pairing *pairing =
		calloc(1, sizeof(*pairing) + remote_count * sizeof(*pairing->remote) +
				  pairs * (sizeof(*pairing->pairs) + 2));

	if (!pairing)
		return NULL;
	pairing->local_count = link->interface_count;
	pairing->remote_count = remote_count;
	pairing->flags =
		VICQP_MATCH_LEADER | (link->uses_routed_rails ? VICQP_MATCH_ROUTED_TOO : 0);
	pairing->is_confirmed = true;
	pairing->remote = (void *)(pairing + 1);
	pairing->pairs = (void *)(pairing->remote + remote_count);
	pairing->verdicts = (void *)(pairing->pairs + pairs);
	pairing->masked = pairing->verdicts + pairs;
	return pairing;
}

void leader_free(struct channel *channel)
{
	if (leader_knows_all(channel->handshake->pairing))
		pairing_publish(channel);
	free(channel->handshake->pairing);
}

static void send_rails(struct channel *channel)
{
	const struct pairing *pairing = channel->handshake->pairing;
	uint32_t turn = channel->handshake->rounds % pairing->rail_count;
	struct wire_rails list = { .generation = htole32(pairing->generation),
				   .flags = pairing->flags & VICQP_MATCH_UNPINNED };

	memcpy(list.rails, pairing->rails, pairing->rail_count * sizeof(*list.rails));
	channel_send_control(channel, &channel->rails[pairing->rails[turn].number]->path,
			     PACKET_RAILS, &list,
			     (uint32_t)offsetof(struct wire_rails, rails[pairing->rail_count]));
}

static void claim_working_pairs(struct channel *channel)
{
	struct pairing *pairing = channel->handshake->pairing;
	struct vicqp_match_problem problem = pairing_problem(channel, pairing->masked);
	struct vicqp_claim claims[VICQP_MAX_MATCH_DEVICES];
	struct rail_plan plans[VICQP_MAX_MATCH_DEVICES];
	struct engine *engine = channel->link->engine;
	uint32_t match;
	int count;

	for (uint32_t pair = 0; pair < pair_count(pairing); pair++)
		pairing->masked[pair] = pairing->verdicts[pair] == VICQP_VERDICT_NONE ?
						VICQP_VERDICT_UNPROVEN :
						pairing->verdicts[pair];
	count = engine->ops->match(engine, &problem, channel_address(channel)->identity.port,
				   claims, &match);
	if (count < 0 && !channel->best)
		handshake_fail_to_match(channel, count);
	if (count <= 0)
		return;
	for (int i = 0; i < count; i++) {
		uint32_t pair = pair_of(pairing, &claims[i]);

		plans[i] = (struct rail_plan){
			.path = pair_path(channel, pair),
			.endpoint = claims[i].endpoint,
			.mtu = pairing->pairs[pair].passed,
			.number = link_device_number(channel->link, claims[i].local),
		};
		pairing->rails[i] = (struct wire_rail){ .leader = plans[i].path.local,
							.mtu = htole16((uint16_t)plans[i].mtu),
							.follower_index = (uint8_t)claims[i].remote,
							.number = plans[i].number };
	}
	rails_install(channel, plans, (unsigned int)count, match);
	if (channel->error)
		return;
	pairing->rail_count = (uint32_t)count;
	pairing->generation++;
	pairing->is_confirmed = false;
	pairing->calm_rounds = 0;
	send_rails(channel);
}

/* Puts on trial what the best @depth solutions need. Returns how many pairs are then on trial. */
static uint32_t start_trials(struct channel *channel, unsigned int depth)
{
	struct pairing *pairing = channel->handshake->pairing;
	struct vicqp_match_problem problem = pairing_problem(channel, pairing->masked);
	struct vicqp_claim claims[VICQP_MAX_MATCH_DEVICES];
	uint32_t trials = 0;
	int count = 1;

	memcpy(pairing->masked, pairing->verdicts, pair_count(pairing));
	while (depth && count > 0 && trials < MOST_TRIALS) {
		bool has_failed = false;

		count = engine_solve(&problem, NULL, claims);
		for (int i = 0; i < count; i++) {
			uint32_t pair = pair_of(pairing, &claims[i]);

			if (pairing->verdicts[pair] != VICQP_VERDICT_NONE)
				continue;
			if (!pairing->pairs[pair].is_on_trial)
				probe_send(channel, pair);
			/* A firewall here gives its verdict at once, and the next best is due. */
			pairing->masked[pair] = pairing->verdicts[pair];
			has_failed |= pairing->verdicts[pair] != VICQP_VERDICT_NONE;
		}
		if (has_failed)
			continue;
		for (int i = 0; i < count; i++) {
			trials += pairing->verdicts[pair_of(pairing, &claims[i])] ==
				  VICQP_VERDICT_NONE;
			pairing->masked[pair_of(pairing, &claims[i])] = VICQP_VERDICT_UNPROVEN;
		}
		depth--;
	}
	return trials;
}

static void check_routes(struct channel *channel)
{
	for (uint32_t pair = 0; pair < pair_count(channel->handshake->pairing); pair++)
		probe_check_route(channel, pair);
}

static uint32_t plan(struct channel *channel)
{
	struct pairing *pairing = channel->handshake->pairing;
	bool is_desperate = !channel->best && pairing->fruitless_rounds >= PATIENT_ROUNDS;
	uint32_t trials = start_trials(channel, is_desperate ? FALLBACK_DEPTH : 1);

	if (trials || channel->best || (pairing->flags & VICQP_MATCH_UNPINNED))
		return trials;
	/* An address need not be on the device that leads to the peer, so let routing choose. */
	pairing->flags |= VICQP_MATCH_UNPINNED;
	check_routes(channel);
	return start_trials(channel, FALLBACK_DEPTH);
}

void leader_learn(struct channel *channel, const struct wire_interface *interfaces, uint32_t first,
		  uint32_t count, uint32_t total)
{
	struct pairing *pairing = channel->handshake->pairing;
	struct engine *engine = channel->link->engine;

	if (leader_knows_all(pairing) || total > VICQP_MAX_MATCH_ADDRESSES || first + count > total)
		return;
	if (!pairing)
		pairing = channel->handshake->pairing = create(channel->link, total);
	if (!pairing || total != pairing->remote_count)
		return;
	for (const struct wire_interface *wire = interfaces; wire < interfaces + count; wire++) {
		struct vicqp_interface *remote = &pairing->remote[first++];

		pairing->remote_known += !remote->flags;
		*remote = (struct vicqp_interface){
			.address = wire->address,
			.ifindex = 1U + wire->device % VICQP_MAX_MATCH_DEVICES,
			.mtu = le16toh(wire->mtu),
			.speed = le32toh(wire->speed),
			.flags = VICQP_INTERFACE_UP | VICQP_INTERFACE_RUNNING,
			.prefix = (uint8_t)min_u32(wire->prefix, 128),
		};
		memcpy(remote->name, wire->name, sizeof(remote->name) - 1);
		if (engine->ops->learn_door)
			engine->ops->learn_door(engine, &remote->address,
						channel_address(channel)->identity.port,
						wire->door);
	}
	if (leader_knows_all(pairing)) {
		check_routes(channel);
		plan(channel);
	}
}

static bool is_on_trial(const struct pairing *pairing, uint32_t pair)
{
	return pairing->pairs[pair].is_on_trial && pairing->verdicts[pair] == VICQP_VERDICT_NONE;
}

/*
 * A follower calls until it has rails. If it goes on calling, those that it was sent have failed
 * since they were probed, while some other way works. Its calls keep the channel from timing out.
 */
static void rescue_follower(struct channel *channel)
{
	struct pairing *pairing = channel->handshake->pairing;

	if (++pairing->stranded_rounds == MOST_STRANDED_ROUNDS)
		leader_give_up(channel);
	else if (pairing->stranded_rounds % LINGERING_ROUNDS == 0)
		check_routes(channel);
}

enum leader_state leader_round(struct channel *channel, bool is_answered)
{
	struct pairing *pairing = channel->handshake->pairing;
	bool has_new_rail = false, is_probing = false;

	/* Everything has failed. The network may be coming up, so start over, slowly. */
	if (!channel->best && pairing->calm_rounds == LINGERING_ROUNDS) {
		pairing->calm_rounds = 0;
		pairing->flags &= ~VICQP_MATCH_UNPINNED;
		check_routes(channel);
	}
	pairing->fruitless_rounds += is_answered;
	for (uint32_t pair = 0; pair < pair_count(pairing); pair++) {
		if (!is_on_trial(pairing, pair))
			continue;
		if (is_answered && probe_missed(channel, pair)) {
			has_new_rail |= pairing->verdicts[pair] == VICQP_VERDICT_WORKS;
		} else {
			probe_send(channel, pair);
			is_probing = true;
		}
	}
	if (has_new_rail)
		claim_working_pairs(channel);
	else if (!pairing->is_confirmed)
		send_rails(channel);
	if (plan(channel) || is_probing)
		return LEADER_PROBING;
	if (!channel->best) {
		pairing->calm_rounds++;
		return LEADER_WAITING;
	}
	if (!pairing->is_confirmed && channel->handshake->is_called)
		rescue_follower(channel);
	if (!pairing->is_confirmed ||
	    (pairing->has_silent && ++pairing->calm_rounds < LINGERING_ROUNDS))
		return LEADER_WAITING;
	return LEADER_DONE;
}

void leader_receive(struct channel *channel, const struct control *control)
{
	struct pairing *pairing = channel->handshake ? channel->handshake->pairing : NULL;
	const struct wire_probe *echo = control->body;
	const struct wire_rails *list = control->body;

	if (!leader_knows_all(pairing))
		return;
	channel->is_heard = true;
	if (control->kind == PACKET_RAILS_TAKEN &&
	    control->size == offsetof(struct wire_rails, rails)) {
		pairing->is_confirmed |= le32toh(list->generation) == pairing->generation;
	} else if (control->kind == PACKET_ECHO && control->size >= sizeof(*echo) &&
		   le16toh(echo->pair) < pair_count(pairing)) {
		if (!probe_echoed(channel, le16toh(echo->pair), echo))
			return;
		if (pairing->verdicts[le16toh(echo->pair)] == VICQP_VERDICT_WORKS)
			claim_working_pairs(channel);
		else
			plan(channel);
	} else {
		channel->link->counters.dropped_malformed++;
	}
}

void leader_fault(struct channel *channel, const struct fault *fault)
{
	const size_t body = sizeof(struct wire_header) + sizeof(struct wire_parties);
	const struct wire_probe *probe = (const void *)(fault->quoted + body);
	struct pairing *pairing = channel->handshake->pairing;
	uint32_t pair;

	_Static_assert(sizeof(fault->quoted) >= sizeof(struct wire_header) +
							sizeof(struct wire_parties) +
							sizeof(probe->pair),
		       "the quote names the pair");
	if (!leader_knows_all(pairing) || fault->quoted_size < body + sizeof(probe->pair) ||
	    fault->error == -EMSGSIZE)
		return;
	pair = le16toh(probe->pair);
	if (pair < pair_count(pairing) && is_on_trial(pairing, pair) &&
	    !pairing->pairs[pair].passed)
		pairing->verdicts[pair] = fault->error == -ENETUNREACH ? VICQP_VERDICT_NO_ROUTE :
									 VICQP_VERDICT_REFUSED;
}

void leader_give_up(struct channel *channel)
{
	const struct handshake *handshake = channel->handshake;
	struct text reasons;

	text_init(&reasons);
	pairing_describe_failure(channel, &reasons);
	/* Nothing will be resent; if all of these are lost, the follower's timeout tells it. */
	for (unsigned int copies = 0; copies < 4; copies++)
		channel_send_control(
			channel, &handshake->contact, PACKET_NO_PATH, reasons.bytes,
			(uint32_t)min_u64(reasons.length, WIRE_REASONS_SIZE >> copies));
	handshake_fail(channel, reasons.bytes);
}
