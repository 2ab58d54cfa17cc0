/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The matching of kmod/match.h, for engines that do not have the module to run it. */
#ifndef VICQP_ENGINE_MATCHING_H
#define VICQP_ENGINE_MATCHING_H

#include "engine/engine.h"

/* A peer's number is that of its first endpoint, and the others follow in a chain. Starts zero. */
struct matched_peers {
	uint32_t *next; /* by endpoint */
	uint32_t capacity;
};

/* As vicqp_match_solve(), but @table may be NULL, and -ENOMEM is possible. */
int engine_solve(const struct vicqp_match_problem *problem, struct vicqp_weight *table,
		 struct vicqp_claim *claims);

/* The match and release operations, made of @engine's add_endpoint and remove_endpoint. */
int matched_peers_add(struct matched_peers *peers, struct engine *engine,
		      const struct vicqp_match_problem *problem, __be16 port,
		      struct vicqp_claim *claims, uint32_t *peer);
void matched_peers_release(struct matched_peers *peers, struct engine *engine, uint32_t peer);
void matched_peers_destroy(struct matched_peers *peers);

#endif
