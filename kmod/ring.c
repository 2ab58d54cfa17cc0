// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "ring.h"

static bool valid_entries(u32 entries)
{
	return is_power_of_2(entries) && entries <= VICQP_MAX_RING_ENTRIES;
}

static bool valid_bytes(u32 bytes)
{
	return is_power_of_2(bytes) && bytes >= VICQP_MIN_RING_BYTES &&
	       bytes <= VICQP_MAX_RING_BYTES;
}

static u32 place(struct vicqp_ring_layout *layout, u32 bytes)
{
	const u32 offset = layout->map_bytes;

	layout->map_bytes += PAGE_ALIGN(bytes);
	return offset;
}

int vicqp_rings_init(struct vicqp_rings *rings, struct vicqp_qp_create *request)
{
	struct vicqp_ring_layout *layout = &request->layout;
	void *memory;

	if (!valid_entries(request->send_entries) || !valid_entries(request->completion_entries) ||
	    !valid_bytes(request->send_bytes) || !valid_bytes(request->receive_bytes))
		return -EINVAL;

	layout->map_bytes = PAGE_ALIGN(sizeof(*rings->indices));
	layout->send_ring = place(layout, request->send_entries * sizeof(*rings->sends));
	layout->send_data = place(layout, request->send_bytes);
	layout->completion_ring =
		place(layout, request->completion_entries * sizeof(*rings->completions));
	layout->receive_ring = place(layout, request->receive_bytes);

	memory = __vmalloc(layout->map_bytes, GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN);
	if (!memory)
		return -ENOMEM;

	rings->indices = memory;
	rings->sends = memory + layout->send_ring;
	rings->send_data = memory + layout->send_data;
	rings->completions = memory + layout->completion_ring;
	rings->receive_data = memory + layout->receive_ring;
	rings->map_bytes = layout->map_bytes;
	rings->send_entries = request->send_entries;
	rings->send_bytes = request->send_bytes;
	rings->completion_entries = request->completion_entries;
	rings->receive_bytes = request->receive_bytes;
	return 0;
}

void vicqp_rings_free(struct vicqp_rings *rings)
{
	vfree(rings->indices);
}

/* Each page that is inserted gains a reference, so the mapping may outlive the queue pair. */
int vicqp_rings_map(const struct vicqp_rings *rings, struct vm_area_struct *vma)
{
	const unsigned long size = vma->vm_end - vma->vm_start;
	const void *memory = rings->indices;
	unsigned long offset;
	int err = 0;

	if (!(vma->vm_flags & VM_SHARED) || vma->vm_pgoff || size > rings->map_bytes)
		return -EINVAL;
	for (offset = 0; offset < size && !err; offset += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + offset, vmalloc_to_page(memory + offset));
	return err;
}
