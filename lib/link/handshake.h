/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Connecting a channel. Hellos find the peer; then the side with the lower connection id, the
 * leader, probes pairs of interfaces and tells the follower which of them are rails.
 */
#ifndef VICQP_LINK_HANDSHAKE_H
#define VICQP_LINK_HANDSHAKE_H

#include "link/internal.h"

struct pairing;

/* An address at which the peer may answer a hello. */
struct candidate {
	struct vicqp_ip ip;
	int error; /* of the last hello sent there */
};

struct handshake {
	uint64_t next_round;
	uint64_t waited; /* with no rail, not counting time spent stopped */
	uint32_t rounds;
	uint32_t unheard_rounds; /* in a row */
	uint32_t origins_tried;
	bool is_heard; /* since the last round, as is the next */
	bool is_called;
	bool has_contact;
	struct vicqp_path contact; /* a hello sent this way was answered */
	struct vicqp_path caller; /* where the peer last wrote from; its port is 0 until then */
	unsigned int candidate_count;
	struct candidate candidates[MAX_CANDIDATES];
	struct pairing *pairing; /* the leader's, once it has heard of the follower's interfaces */
};

static inline bool channel_is_local(const struct channel *channel)
{
	return identity_same_host(&channel_address(channel)->identity,
				  &channel->link->address.identity);
}

static inline bool channel_is_leader(const struct channel *channel)
{
	return identity_before(&channel->link->address.identity,
			       &channel_address(channel)->identity);
}

static inline int channel_send_control(const struct channel *channel, const struct vicqp_path *path,
				       uint8_t kind, const void *body, uint32_t size)
{
	return control_send(channel->link, &channel_address(channel)->identity, path, kind, body,
			    size, 0);
}

/* handshake.c */
/* Reports that the channel has no path, because of @reasons, and dooms it. */
COLD void handshake_fail(struct channel *channel, const char *reasons);
COLD void handshake_fail_to_match(struct channel *channel, int error);

/* leader.c */
/* Takes in the follower's interfaces from @first on, of @total. */
void leader_learn(struct channel *channel, const struct wire_interface *interfaces, uint32_t first,
		  uint32_t count, uint32_t total);
bool leader_knows_all(const struct pairing *pairing);
/* With no rail: whether every pair has failed. */
bool leader_has_tried_all(const struct pairing *pairing);
void leader_receive(struct channel *channel, const struct control *control);
void leader_fault(struct channel *channel, const struct fault *fault);

enum leader_state {
	LEADER_PROBING,
	LEADER_WAITING,
	LEADER_DONE
};

/* Probes again. @is_answered: the follower has shown that it runs, so silence counts. */
enum leader_state leader_round(struct channel *channel, bool is_answered);
/* Fails the channel on both sides, with every pair's verdict. */
COLD void leader_give_up(struct channel *channel);
void leader_free(struct channel *channel);

/* follower.c */
void follower_receive(struct channel *channel, const struct control *control);

#endif
