/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Tag matching. Both queues are lists, oldest first, and most matches are near the front. Only a
 * search that gets further hashes a queue, so its cost does not grow with the queue's length.
 */
#ifndef VICQP_MSG_MATCH_H
#define VICQP_MSG_MATCH_H

#include "base/hash.h"
#include "msg/record.h"
#include "msg/request.h"

#define MATCH_SCAN_LIMIT 8

/* Receives of one shape agree on which parts of a message they look at. */
struct match_shape {
	uint64_t ignore;
	bool is_any_peer;
};

static inline bool match_accepts(const struct envelope *wanted, uint64_t ignore,
				 const struct envelope *message)
{
	return !((wanted->tag ^ message->tag) & ~ignore) &&
	       (wanted->peer == message->peer || wanted->peer == ANY_PEER);
}

static inline struct match_shape match_shape_of(const struct envelope *wanted, uint64_t ignore)
{
	return (struct match_shape){ ignore, wanted->peer == ANY_PEER };
}

static inline bool match_shape_equal(struct match_shape a, struct match_shape b)
{
	return a.ignore == b.ignore && a.is_any_peer == b.is_any_peer;
}

/* The same for a receive of @shape and for every message that it accepts. */
static inline uint32_t match_hash(struct match_shape shape, const struct envelope *envelope)
{
	return hash_pair(envelope->tag | shape.ignore,
			 shape.is_any_peer ? ANY_PEER : envelope->peer);
}

#endif
