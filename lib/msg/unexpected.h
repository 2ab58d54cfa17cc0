/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Messages that wait for a receive. Lists link them by number, to stay within 128 bytes each. */
#ifndef VICQP_MSG_UNEXPECTED_H
#define VICQP_MSG_UNEXPECTED_H

#include "msg/match.h"

/* MPI has four shapes of receive: a peer or any, and a tag or any. */
#define UNEXPECTED_INDEXES 4
#define MESSAGES_PER_SLAB 512
#define MESSAGE_FOOTPRINT 128

enum message_kind {
	MESSAGE_INLINE,
	MESSAGE_STORED, /* in @payload, once it has all arrived */
	MESSAGE_BROKEN, /* its peer failed before all had arrived */
	MESSAGE_OFFERED,
	MESSAGE_DRAINED, /* @payload is a struct drained */
	MESSAGE_FREE,
};

struct message_link {
	uint32_t next;
	uint32_t prev;
};

struct message {
	struct envelope envelope;
	/* A circular list for each index, and the last for the queue. */
	struct message_link links[UNEXPECTED_INDEXES + 1];
	uint32_t number; /* never 0 */
	uint8_t kind;
	uint8_t indexed; /* a bit for each index */
	bool is_sealed; /* see port_seal() */
	bool is_sync; /* offered, and its send is done only once it is matched */
	int64_t arrival; /* orders it among its sender's */
	union {
		uint8_t bytes[FREE_SIZE];
		uint8_t *payload;
		uint32_t handle;
	};
};

_Static_assert(sizeof(struct message) + UNEXPECTED_INDEXES * sizeof(uint32_t) <= MESSAGE_FOOTPRINT,
	       "with a bucket in every index, a message stays within its stated cost");

/* The messages in an index are always the oldest. */
struct message_index {
	struct match_shape shape;
	uint32_t *buckets; /* NULL while the index is unused */
	uint32_t bucket_count;
	uint64_t last_use;
};

struct unexpected {
	uint32_t oldest;
	uint32_t count; /* in the queue */
	uint32_t allocated; /* claimed ones too */
	uint32_t first_free;
	uint32_t numbers_used;
	uint32_t slab_count;
	uint32_t slab_capacity;
	struct message **slabs;
	uint64_t uses;
	struct message_index indexes[UNEXPECTED_INDEXES];
};

/* Numbers run from 1 to numbers_used. */
static inline struct message *unexpected_by_number(const struct unexpected *unexpected,
						   uint32_t number)
{
	return &unexpected
			->slabs[(number - 1) / MESSAGES_PER_SLAB][(number - 1) % MESSAGES_PER_SLAB];
}

/* A new message at the end of the queue, of kind MESSAGE_INLINE; NULL if out of memory. */
struct message *unexpected_add(struct unexpected *unexpected, const struct envelope *envelope);
/* Moves @first, and all that were added after it, to the front of the queue. */
void unexpected_promote(struct unexpected *unexpected, const struct message *first);
/* The oldest message that a receive of @wanted accepts, or NULL. */
struct message *unexpected_find(struct unexpected *unexpected, const struct envelope *wanted,
				uint64_t ignore);
/* Takes a message out of the queue. It stays valid until it is freed. */
void unexpected_remove(struct unexpected *unexpected, struct message *message);
void unexpected_free(struct unexpected *unexpected, struct message *message);
void unexpected_destroy(struct unexpected *unexpected);

#endif
