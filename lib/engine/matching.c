// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/matching.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"

int engine_solve(const struct vicqp_match_problem *problem, struct vicqp_weight *table,
		 struct vicqp_claim *claims)
{
	size_t own_pairs = table ? 0 : (size_t)problem->local_count * problem->remote_count;
	struct vicqp_weight *memory;
	int count;

	if (max_u32(problem->local_count, problem->remote_count) > VICQP_MAX_MATCH_ADDRESSES)
		return -EINVAL;
	memory = malloc(own_pairs * sizeof(*memory) + vicqp_match_scratch_size(problem));
	if (!memory)
		return -ENOMEM;
	count = vicqp_match_solve(problem, memory + own_pairs, table ?: memory, claims);
	free(memory);
	return count;
}

int matched_peers_add(struct matched_peers *peers, struct engine *engine,
		      const struct vicqp_match_problem *problem, __be16 port,
		      struct vicqp_claim *claims, uint32_t *peer)
{
	int count = port ? engine_solve(problem, NULL, claims) : -EINVAL;
	uint32_t first = VICQP_NO_ENDPOINT;

	for (int i = 0; i < count; i++) {
		struct vicqp_claim *claim = &claims[i];
		struct vicqp_path path = vicqp_match_path(&problem->local[claim->local],
							  &problem->remote[claim->remote].address,
							  port, problem->flags);
		int error = engine->ops->add_endpoint(engine, &path, &claim->endpoint);

		if (!error && ARRAY_RESERVE(peers->next, peers->capacity, claim->endpoint + 1)) {
			engine->ops->remove_endpoint(engine, claim->endpoint);
			error = -ENOMEM;
		}
		if (error) {
			matched_peers_release(peers, engine, first);
			return error;
		}
		peers->next[claim->endpoint] = first;
		first = claim->endpoint;
	}
	if (count > 0)
		*peer = first;
	return count;
}

void matched_peers_release(struct matched_peers *peers, struct engine *engine, uint32_t peer)
{
	for (uint32_t number = peer; number != VICQP_NO_ENDPOINT; number = peers->next[number])
		engine->ops->remove_endpoint(engine, number);
}

void matched_peers_destroy(struct matched_peers *peers)
{
	free(peers->next);
}
