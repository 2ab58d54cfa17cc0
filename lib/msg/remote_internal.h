/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the files of remote memory offer one another, and the rest of the message layer. */
#ifndef VICQP_MSG_REMOTE_INTERNAL_H
#define VICQP_MSG_REMOTE_INTERNAL_H

#include "msg/internal.h"

_Static_assert(REMOTE_SMALL_LIMIT <= RECORD_BODY_LIMIT, "a small operation is one write");
_Static_assert(2 * REMOTE_ATOMIC_LIMIT <= RECORD_BODY_LIMIT, "so is one with comparands");

/* A large operation at its origin. It ends when it has a verdict and its buffer is back. */
struct large {
	struct request *request; /* NULL if the handle is free */
	bool is_admitted;
	bool is_moving;
	bool has_verdict;
};

/* This port's operations on one peer. Those that wait follow the large, which follow the small. */
struct origin {
	struct list small; /* the requests that await a result, oldest first */
	uint32_t small_written;
	uint32_t small_answered;
	uint32_t result_bytes; /* that are awaited, with their records */
	uint32_t large_count;
	struct large large[MOST_LARGE]; /* by handle */
	struct list waiting;
	int injected_error;
	bool is_target_leaving;
};

/* One peer's operations on this port. */
struct target {
	struct region *region; /* that the body now arriving goes to */
	enum remote_verdict verdict; /* on that put */
	uint32_t service_count;
	uint64_t data; /* of the latest DATA record */
	uint64_t mark; /* in the ordered stream */
	uint64_t answered_since_mark; /* in bytes */
	struct service *ready[MOST_LARGE]; /* large gets that have not been pulled, by handle */
	uint8_t few_operands[2 * sizeof(uint64_t)];
	uint8_t *many_operands; /* allocated when first needed */
};

/* A session has one from its first remote operation, either way. */
struct remote_peer {
	struct origin origin;
	struct target target;
};

/* remote.c */
/* NULL if out of memory. */
struct remote_peer *remote_peer_of(struct session *session);
/* Returns whether the record fits what has gone before. */
bool remote_take_record(struct session *session, const struct record *record);
bool remote_awaits(const struct session *session);
void remote_fail_all(struct session *session);
/* Fails every channel, and frees all. An error that no flush has reported becomes the port's. */
void remote_close(struct port *port);

/* origin.c */
bool origin_take_result(struct session *session, const struct record *record);
bool origin_take_ready(struct session *session, const struct record *record);
void origin_transfer_done(struct session *session, struct request *request, int error);
/* Starts the waiting operations whose turn has come. */
void origin_resume(struct session *session);
void origin_fail_all(struct session *session);

/* target.c */
bool target_take_operation(struct session *session, const struct record *record);
bool target_take_pull(struct session *session, const struct record *record);
void target_transfer_done(struct session *session, struct request *request, int error);
void target_fail_all(struct session *session);

/* region.c */
/* NULL if there is none, or it is hidden. */
struct region *region_find(const struct port *port, uint64_t key);
void regions_destroy(struct port *port);

/* atomic.c */
struct atomic {
	enum atomic_operation operation;
	enum atomic_type type;
	uint32_t size;
	const uint8_t *operands; /* followed by any comparands */
};

/* How many values for each element travel with @operation: 0, 1 or 2. */
static inline uint32_t atomic_arity(unsigned int operation)
{
	return operation == ATOMIC_READ ? 0 : 1 + (operation >= ATOMIC_SWAP_IF_EQ);
}

bool atomic_is_valid(unsigned int operation, unsigned int type, uint64_t size);
/* Only @elements must be aligned. @before may be NULL. */
void atomic_apply(const struct atomic *atomic, void *elements, uint8_t *before);

#endif
