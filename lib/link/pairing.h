/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a leader knows of the pairs between its interfaces and the follower's. */
#ifndef VICQP_LINK_PAIRING_H
#define VICQP_LINK_PAIRING_H

#include "kmod/match.h"
#include "link/handshake.h"

struct pair {
	uint16_t mtu; /* the most that both ends and their routes allow */
	uint16_t passed; /* the largest probe that came back */
	uint16_t ceiling; /* the search for what passes looks below this */
	uint16_t step; /* between the sizes that it tries */
	uint8_t misses; /* rounds in which the follower answered, but not to this */
	bool is_on_trial;
};

struct pairing {
	uint32_t local_count;
	uint32_t remote_count;
	uint32_t remote_known;
	uint32_t flags; /* VICQP_MATCH_* */
	uint32_t generation; /* of the rails */
	uint32_t fruitless_rounds;
	uint32_t calm_rounds;
	uint32_t stranded_rounds; /* in which the follower called, though rails had been sent to it
				   */
	bool is_confirmed;
	bool has_silent;
	uint32_t rail_count;
	struct wire_rail rails[VICQP_MAX_MATCH_DEVICES];
	struct vicqp_interface *remote;
	struct pair *pairs;
	uint8_t *verdicts; /* by local * remote_count + remote, as @pairs */
	uint8_t *masked; /* scratch: the verdicts that a solver is shown */
};

static inline const struct vicqp_interface *pair_local(const struct channel *channel, uint32_t pair)
{
	return &channel->link->interfaces[pair / channel->handshake->pairing->remote_count];
}

static inline const struct vicqp_interface *pair_remote(const struct channel *channel,
							uint32_t pair)
{
	const struct pairing *pairing = channel->handshake->pairing;

	return &pairing->remote[pair % pairing->remote_count];
}

static inline struct vicqp_path pair_path(const struct channel *channel, uint32_t pair)
{
	return vicqp_match_path(pair_local(channel, pair), &pair_remote(channel, pair)->address,
				channel_address(channel)->identity.port,
				channel->handshake->pairing->flags);
}

static inline struct vicqp_match_problem pairing_problem(const struct channel *channel,
							 const uint8_t *verdicts)
{
	const struct pairing *pairing = channel->handshake->pairing;

	return (struct vicqp_match_problem){ .local = channel->link->interfaces,
					     .remote = pairing->remote,
					     .verdicts = verdicts,
					     .local_count = pairing->local_count,
					     .remote_count = pairing->remote_count,
					     .flags = pairing->flags };
}

/* probe.c. Those that return a bool say whether the pair has just got its verdict. */
/* Starts the pair afresh, with the verdict of this host's routes. */
void probe_check_route(struct channel *channel, uint32_t pair);
void probe_send(struct channel *channel, uint32_t pair);
bool probe_missed(struct channel *channel, uint32_t pair);
bool probe_echoed(struct channel *channel, uint32_t pair, const struct wire_probe *echo);

/* verdict.c */
void pair_describe(const struct channel *channel, uint32_t pair, struct text *text);
/* Every pair with why it is of no use, those that were tried first. */
void pairing_describe_failure(const struct channel *channel, struct text *text);
/* Shows the outcome to the link's observer, if it has one. */
void pairing_publish(const struct channel *channel);

#endif
