/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Receives that wait for a message. */
#ifndef VICQP_MSG_POSTED_H
#define VICQP_MSG_POSTED_H

#include "msg/match.h"

struct posted_shape {
	struct match_shape shape;
	uint32_t users;
};

/* The hashed receives are always the oldest. Each has a nonzero order. */
struct posted {
	struct list queue;
	uint32_t count;
	uint32_t bucket_count;
	struct list *buckets;
	struct posted_shape *shapes;
	uint32_t shape_count;
	uint32_t shape_capacity;
	uint64_t last_order;
};

void posted_init(struct posted *posted);
void posted_destroy(struct posted *posted);
struct request *posted_search(struct posted *posted, const struct envelope *message);
void posted_unhash(struct posted *posted, struct request *request);

static inline void posted_add(struct posted *posted, struct request *request)
{
	request->posted.order = 0;
	list_append(&posted->queue, &request->node);
	posted->count++;
}

static inline void posted_remove(struct posted *posted, struct request *request)
{
	if (unlikely(request->posted.order))
		posted_unhash(posted, request);
	list_remove(&request->node);
	posted->count--;
}

/* The oldest receive that accepts @message, or NULL. */
static inline struct request *posted_find(struct posted *posted, const struct envelope *message)
{
	struct request *oldest = list_first(&posted->queue, struct request, node);

	if (!posted->count)
		return NULL;
	if (likely(match_accepts(&oldest->envelope, oldest->ignore, message)))
		return oldest;
	return posted_search(posted, message);
}

#endif
