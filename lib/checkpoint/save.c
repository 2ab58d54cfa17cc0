// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Capturing a version, which is all that the program waits for. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/bulk.h"
#include "checkpoint/handle.h"
#include "crcp/crcp.h"

static int make_room(struct writer *writer, const struct items *items)
{
	uint64_t size = 0;
	void *copy;

	for (uint32_t i = 0; i < items->count; i++) {
		size += items->list[i].size;
		if (size > PTRDIFF_MAX / 2)
			return -ENOMEM;
	}
	size = DIV_ROUND_UP(size + 1, HUGE_PAGE) * HUGE_PAGE;
	if (size == writer->copy_size)
		return 0;
	copy = writer->copy ?
		       mremap(writer->copy, writer->copy_size, size, MREMAP_MAYMOVE) :
		       mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (copy == MAP_FAILED)
		return -ENOMEM;
	madvise(copy, size, MADV_HUGEPAGE);
	/* After a fork, every page would otherwise fault again in the next pause. */
	madvise(copy, size, MADV_DONTFORK);
	writer->copy = copy;
	writer->copy_size = size;
	return 0;
}

static void copy_regions(struct writer *writer, const struct items *items)
{
	uint64_t at = 0;

	for (uint32_t i = 0; i < items->count; i++) {
		const struct item *item = &items->list[i];

		if (!item->size)
			continue;
		writer->contents.bytes[i] = memcpy(writer->copy + at, item->base, item->size);
		at += item->size;
	}
}

/* The library waits for no other rank here, since only the quiesce can name one that is absent. */
static void prepare(struct vicqp_checkpoint *checkpoint, bool blocks, struct fault *fault)
{
	struct writer *writer = &checkpoint->writer;
	const struct items *items = &checkpoint->items;

	if (!checkpoint->may_save)
		fault_explain(
			fault, -EEXIST,
			"%s has checkpoints that were not restored, and would be pruned; restore them, or remove the folder",
			checkpoint->store.site.path);
	fault_note(fault, crcp_announce(checkpoint->world, VICQP_FT_CHECKPOINT),
		   "the CRCP component objects");
	fault_note(fault, contents_init(&writer->contents, items), "cannot list the items");
	if (!blocks && !fault->error)
		fault_note(fault, make_room(writer, items),
			   "cannot copy the regions (VICQP_CHECKPOINT_BLOCKING needs no copy)");
	contents_pack(&writer->contents, items, STAGE_RUNNING, fault);
}

static int capture(struct vicqp_checkpoint *checkpoint, uint64_t step, bool blocks,
		   struct fault *fault)
{
	struct writer *writer = &checkpoint->writer;
	int error = vicqp_quiesce_start(checkpoint->world);

	if (error)
		return error;
	contents_pack(&writer->contents, &checkpoint->items, STAGE_QUIET, fault);
	if (!fault->error)
		fault_note(fault, writer_draft(checkpoint, step), "cannot list the items");
	if (!fault->error && !blocks)
		copy_regions(writer, &checkpoint->items);
	error = fault_share(fault, checkpoint->comm);
	if (!error && blocks) {
		writer_start(checkpoint);
		error = writer_wait(writer);
	}
	return vicqp_quiesce_end(checkpoint->world) ?: error;
}

EXPORT int vicqp_checkpoint_save(struct vicqp_checkpoint *checkpoint, uint64_t step)
{
	struct fault fault = { .outcome = "no checkpoint is taken" };
	bool blocks;
	int error;

	if (!checkpoint)
		return -EINVAL;
	error = writer_wait(&checkpoint->writer);
	if (error)
		return error;
	writer_discard(&checkpoint->writer);
	blocks = checkpoint->is_ending || checkpoint->options.flags & VICQP_CHECKPOINT_BLOCKING;

	prepare(checkpoint, blocks, &fault);
	error = capture(checkpoint, step, blocks, &fault);
	if (!error && !blocks)
		writer_start(checkpoint);
	due_reset(checkpoint);
	checkpoint->has_begun |= checkpoint->may_save;
	crcp_announce(checkpoint->world,
		      checkpoint->is_ending && !error ? VICQP_FT_TERM : VICQP_FT_CONTINUE);
	return error;
}
