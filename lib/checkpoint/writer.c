// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The thread that takes a captured version to the store. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/thread.h"
#include "checkpoint/handle.h"
#include "job/job.h"

void info_describe(struct vicqp_checkpoint_info *info, const struct index *index)
{
	*info = (struct vicqp_checkpoint_info){
		.number = index->sources[0].version.number,
		.step = index->step,
		.size = index->size,
		.written = index_piece_size(index),
	};
}

static void post_outcome(struct draft *draft, int error, const struct index *index)
{
	struct writer *writer = container_of(draft, struct writer, draft);

	writer->error = error;
	if (index)
		info_describe(&writer->newest, index);
	sem_post(&writer->has_outcome);
}

int writer_draft(struct vicqp_checkpoint *checkpoint, uint64_t step)
{
	struct writer *writer = &checkpoint->writer;
	const struct items *items = &checkpoint->items;
	struct index_item *list = calloc(items->count, sizeof(*list));

	if (!list)
		return -ENOMEM;
	for (uint32_t i = 0; i < items->count; i++) {
		memcpy(list[i].name, items->list[i].name, NAME_SIZE);
		list[i].kind = item_kind(&items->list[i]);
		list[i].size = writer->contents.sizes[i];
	}
	writer->draft = (struct draft){
		.index = { .step = step, .item_count = items->count, .items = list },
		.items = writer->contents.bytes,
		.on_outcome = post_outcome,
	};
	return 0;
}

void writer_discard(struct writer *writer)
{
	index_destroy(&writer->draft.index);
	contents_destroy(&writer->contents);
}

static void write_version(struct vicqp_checkpoint *checkpoint)
{
	struct writer *writer = &checkpoint->writer;

	if (writer->has_earlier_thread)
		pthread_join(writer->earlier_thread, NULL);
	store_write(&checkpoint->store, &writer->draft);
}

static void *run(void *checkpoint)
{
	job_forgo_idle();
	write_version(checkpoint);
	return NULL;
}

void writer_start(struct vicqp_checkpoint *checkpoint)
{
	struct writer *writer = &checkpoint->writer;

	writer->is_pending = true;
	writer->earlier_thread = writer->thread;
	writer->has_earlier_thread = writer->has_thread;
	writer->has_thread = !thread_start(&writer->thread, "vicqp-writer", run, checkpoint);
	if (!writer->has_thread)
		write_version(checkpoint);
}

int writer_wait(struct writer *writer)
{
	if (!writer->is_pending)
		return 0;
	while (sem_wait(&writer->has_outcome))
		continue;
	writer->is_pending = false;
	return writer->error;
}

void writer_join(struct writer *writer)
{
	if (writer->has_thread)
		pthread_join(writer->thread, NULL);
	writer->has_thread = false;
}

void writer_destroy(struct writer *writer)
{
	writer_join(writer);
	writer_discard(writer);
	if (writer->copy)
		munmap(writer->copy, writer->copy_size);
	sem_destroy(&writer->has_outcome);
}

EXPORT int vicqp_checkpoint_wait(struct vicqp_checkpoint *checkpoint,
				 struct vicqp_checkpoint_info *info)
{
	int error;

	if (!checkpoint)
		return -EINVAL;
	error = writer_wait(&checkpoint->writer);
	if (info)
		*info = checkpoint->writer.newest;
	return error;
}
