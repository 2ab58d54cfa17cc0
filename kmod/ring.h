/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef _VICQP_RING_H
#define _VICQP_RING_H

#include <linux/mm_types.h>
#include <linux/sizes.h>

#include "uapi/vicqp.h"

#define VICQP_MAX_RING_ENTRIES 65536
#define VICQP_MIN_RING_BYTES SZ_4K
#define VICQP_MAX_RING_BYTES SZ_64M

/* The memory shared with the caller. Sizes and the module's own indices are kept outside it. */
struct vicqp_rings {
	struct vicqp_ring_indices *indices;
	const struct vicqp_send *sends;
	const u8 *send_data;
	struct vicqp_completion *completions;
	u8 *receive_data;
	u32 map_bytes;
	u32 send_entries;
	u32 send_bytes;
	u32 completion_entries;
	u32 receive_bytes;

	/* Under the queue pair's rx_lock. The heads are as last read, and may be anything. */
	u32 completion_tail ____cacheline_aligned_in_smp;
	u32 completion_head;
	u32 receive_tail;
	u32 receive_head;
};

int vicqp_rings_init(struct vicqp_rings *rings, struct vicqp_qp_create *request);
void vicqp_rings_free(struct vicqp_rings *rings);
int vicqp_rings_map(const struct vicqp_rings *rings, struct vm_area_struct *vma);

/* The next completion's slot, or NULL if the ring is full. */
static inline struct vicqp_completion *vicqp_rings_next_completion(struct vicqp_rings *rings)
{
	if (rings->completion_tail - rings->completion_head >= rings->completion_entries) {
		/* Pairs with the caller's release: it has finished with the slots. */
		rings->completion_head = smp_load_acquire(&rings->indices->completion_head);
		if (rings->completion_tail - rings->completion_head >= rings->completion_entries)
			return NULL;
	}
	return &rings->completions[rings->completion_tail & (rings->completion_entries - 1)];
}

/* Finds @size unbroken bytes, or returns NULL. They are taken only by publishing @end. */
static inline u8 *vicqp_rings_next_record(struct vicqp_rings *rings, u32 size, u32 *end)
{
	const u32 capacity = rings->receive_bytes;
	u32 position = rings->receive_tail & (capacity - 1);

	size = ALIGN(size, 64);
	if (size > capacity - position) {
		size += capacity - position;
		position = 0;
	}
	if (size > capacity)
		return NULL;
	if (rings->receive_tail - rings->receive_head > capacity - size) {
		/* Pairs with the caller's release: it has finished with the bytes. */
		rings->receive_head = smp_load_acquire(&rings->indices->receive_head);
		if (rings->receive_tail - rings->receive_head > capacity - size)
			return NULL;
	}
	*end = rings->receive_tail + size;
	return rings->receive_data + position;
}

static inline void vicqp_rings_publish(struct vicqp_rings *rings, u32 end)
{
	rings->receive_tail = end;
	rings->completion_tail++;
	/* Pairs with the caller's acquire: the completion and its record are written. */
	smp_store_release(&rings->indices->completion_tail, rings->completion_tail);
}

static inline bool vicqp_rings_have_completions(const struct vicqp_rings *rings)
{
	return READ_ONCE(rings->indices->completion_tail) !=
	       READ_ONCE(rings->indices->completion_head);
}

#endif /* _VICQP_RING_H */
