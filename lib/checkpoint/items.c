// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "checkpoint/items.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "checkpoint/handle.h"
#include "crcp/crcp.h"
#include "io/files.h"
#include "job/job.h"

#define WORDS_PER_FILE (sizeof(struct file_pointers) / sizeof(uint64_t))

/* Where the item called @name is, or would go. */
static bool find(const struct items *items, const char *name, uint32_t *position)
{
	uint32_t low = 0, high = items->count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (strcmp(items->list[middle].name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	*position = low;
	return low < items->count && !strcmp(items->list[low].name, name);
}

static int insert(struct items *items, const char *name, struct item item)
{
	uint32_t at;

	if (!find(items, name, &at)) {
		if (ARRAY_RESERVE(items->list, items->capacity, items->count + 1))
			return -ENOMEM;
		memmove(items->list + at + 1, items->list + at,
			(items->count++ - at) * sizeof(item));
	}
	memcpy(item.name, name, strlen(name) + 1);
	items->list[at] = item;
	return 0;
}

static int check_name(const struct vicqp_checkpoint *checkpoint, const char *name)
{
	if (!checkpoint || !name || !*name ||
	    !strncmp(name, LIBRARY_PREFIX, strlen(LIBRARY_PREFIX)))
		return -EINVAL;
	return strnlen(name, NAME_SIZE) < NAME_SIZE ? 0 : -ENAMETOOLONG;
}

EXPORT int vicqp_checkpoint_add_region(struct vicqp_checkpoint *checkpoint, const char *name,
				       void *base, size_t size)
{
	if ((!base && size) || size > PTRDIFF_MAX)
		return -EINVAL;
	return check_name(checkpoint, name) ?:
					      insert(&checkpoint->items, name,
						     (struct item){ .base = base, .size = size });
}

EXPORT int vicqp_checkpoint_add_callbacks(struct vicqp_checkpoint *checkpoint, const char *name,
					  int (*save)(void *context, struct vicqp_dss *into),
					  int (*restore)(void *context, struct vicqp_dss *from),
					  void *context)
{
	const struct item item = { .base = context, .save = save, .restore = restore };

	if (!save || !restore)
		return -EINVAL;
	return check_name(checkpoint, name) ?: insert(&checkpoint->items, name, item);
}

static int save_buffer(void *buffer, struct vicqp_dss *into)
{
	struct vicqp_dss_blob encoding;
	int error = vicqp_dss_bytes(buffer, &encoding.bytes, &encoding.size);

	error = error ?: vicqp_dss_pack_uint64(into, vicqp_dss_remaining(buffer));
	return error ?: vicqp_dss_pack(into, VICQP_DSS_BLOB, &encoding, 1);
}

static int restore_buffer(void *context, struct vicqp_dss *from)
{
	struct vicqp_dss *buffer = context;
	struct vicqp_dss_blob encoding;
	uint64_t remaining;
	int error = vicqp_dss_unpack_uint64(from, &remaining);

	error = error ?: vicqp_dss_view(from, VICQP_DSS_BLOB, &encoding, NULL);
	error = error ?: vicqp_dss_load(buffer, encoding.bytes, encoding.size);
	if (error || remaining > vicqp_dss_remaining(buffer))
		return error ?: -EBADMSG;
	buffer->next = buffer->end - remaining;
	return 0;
}

EXPORT int vicqp_checkpoint_add_buffer(struct vicqp_checkpoint *checkpoint, const char *name,
				       struct vicqp_dss *buffer)
{
	if (!buffer)
		return -EINVAL;
	return vicqp_checkpoint_add_callbacks(checkpoint, name, save_buffer, restore_buffer,
					      buffer);
}

EXPORT int vicqp_checkpoint_remove(struct vicqp_checkpoint *checkpoint, const char *name)
{
	int error = check_name(checkpoint, name);
	struct items *items;
	uint32_t at;

	if (error)
		return error;
	items = &checkpoint->items;
	if (!find(items, name, &at))
		return -ENOENT;
	memmove(items->list + at, items->list + at + 1,
		(--items->count - at) * sizeof(struct item));
	return 0;
}

static int save_files(void *context, struct vicqp_dss *into)
{
	const struct vicqp_comm *world = context;
	struct file_pointers *saved = NULL;
	size_t count = 0;
	int error = files_save(world->job, &saved, &count) ?:
			    vicqp_dss_pack(into, VICQP_DSS_UINT64, saved, count * WORDS_PER_FILE);

	free(saved);
	return error;
}

static int restore_files(void *context, struct vicqp_dss *from)
{
	const struct vicqp_comm *world = context;
	size_t words = vicqp_dss_remaining(from) / sizeof(uint64_t), missing = 0;
	struct file_pointers *saved = calloc(words / WORDS_PER_FILE + 1, sizeof(*saved));
	int error = saved ? vicqp_dss_unpack(from, VICQP_DSS_UINT64, saved, &words) : -ENOMEM;

	error = files_restore(world->job, saved, error ? 0 : words / WORDS_PER_FILE, &missing) ?:
			error;
	if (missing && !error)
		report(world->rank,
		       "%zu of the files that were open at the checkpoint are not open now, so their pointers are lost; open them before restoring",
		       missing);
	free(saved);
	return error;
}

static int save_messages(void *world, struct vicqp_dss *into)
{
	return crcp_save_messages(world, into);
}

static int restore_messages(void *world, struct vicqp_dss *from)
{
	return crcp_restore_messages(world, from);
}

int items_init(struct items *items, struct vicqp_comm *world)
{
	const struct item files = {
		.base = world, .save = save_files, .restore = restore_files, .stage = STAGE_QUIET
	};
	const struct item messages = { .base = world,
				       .save = save_messages,
				       .restore = restore_messages,
				       .stage = STAGE_QUIET };

	return insert(items, LIBRARY_PREFIX "files", files) ?:
		       insert(items, LIBRARY_PREFIX "messages", messages);
}
