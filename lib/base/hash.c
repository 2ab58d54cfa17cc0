// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/hash.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void place(struct hash_index *index, struct hash_slot slot)
{
	uint32_t at = slot.hash;

	while (index->slots[at & (index->size - 1)].item != HASH_NONE)
		at++;
	index->slots[at & (index->size - 1)] = slot;
	index->count++;
}

static int grow(struct hash_index *index)
{
	struct hash_index larger = { .size = max_u32(16, index->size * 2) };

	larger.slots = reallocarray(NULL, larger.size, sizeof(*larger.slots));
	if (!larger.slots)
		return -ENOMEM;
	memset(larger.slots, 0xff, larger.size * sizeof(*larger.slots));
	for (uint32_t i = 0; i < index->size; i++) {
		if (index->slots[i].item != HASH_NONE)
			place(&larger, index->slots[i]);
	}
	free(index->slots);
	*index = larger;
	return 0;
}

int hash_reserve(struct hash_index *index, uint32_t more)
{
	while ((uint64_t)index->count + more > index->size / 4 * UINT64_C(3)) {
		if (index->size > UINT32_MAX / 2 || grow(index))
			return -ENOMEM;
	}
	return 0;
}

int hash_add(struct hash_index *index, uint32_t hash, uint32_t item)
{
	if (hash_reserve(index, 1))
		return -ENOMEM;
	place(index, (struct hash_slot){ hash, item });
	return 0;
}

void hash_remove(struct hash_index *index, uint32_t hash, uint32_t item)
{
	const uint32_t mask = index->size - 1;
	uint32_t hole = hash & mask;

	while (index->slots[hole].item != item)
		hole = (hole + 1) & mask;
	/* Later slots of the run move up, unless that would put one before its home. */
	for (uint32_t at = (hole + 1) & mask; index->slots[at].item != HASH_NONE;
	     at = (at + 1) & mask) {
		if (((at - index->slots[at].hash) & mask) >= ((at - hole) & mask)) {
			index->slots[hole] = index->slots[at];
			hole = at;
		}
	}
	index->slots[hole].item = HASH_NONE;
	index->count--;
}

void hash_destroy(struct hash_index *index)
{
	free(index->slots);
	*index = (struct hash_index){ 0 };
}
