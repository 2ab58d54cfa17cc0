/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the numbers of items by hash, in 8 bytes a slot. The items and keys are the caller's. */
#ifndef VICQP_BASE_HASH_H
#define VICQP_BASE_HASH_H

#include "base/compiler.h"

#define HASH_NONE UINT32_MAX

struct hash_slot {
	uint32_t hash;
	uint32_t item;
};

struct hash_index {
	struct hash_slot *slots;
	uint32_t size; /* 0 or a power of two */
	uint32_t count;
};

static inline uint32_t hash_pair(uint64_t a, uint64_t b)
{
	const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
	uint64_t mixed = (a ^ (a >> 32)) * golden + b;

	return (uint32_t)(((mixed ^ (mixed >> 29)) * golden) >> 32);
}

/* Gives the items of @hash one by one, then HASH_NONE. @step starts at 0. */
static inline uint32_t hash_next(const struct hash_index *index, uint32_t hash, uint32_t *step)
{
	while (*step < index->size) {
		const struct hash_slot *slot =
			&index->slots[(hash + (*step)++) & (index->size - 1)];

		if (slot->item == HASH_NONE || slot->hash == hash)
			return slot->item;
	}
	return HASH_NONE;
}

/* After this, so many @more items can be added without fail. */
int hash_reserve(struct hash_index *index, uint32_t more);
int hash_add(struct hash_index *index, uint32_t hash, uint32_t item);
/* The item must be there. */
void hash_remove(struct hash_index *index, uint32_t hash, uint32_t item);
void hash_destroy(struct hash_index *index);

#endif
