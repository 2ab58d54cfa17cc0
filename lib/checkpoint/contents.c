// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "checkpoint/contents.h"

#include <errno.h>
#include <stdlib.h>

#include "dss/buffer.h"

int contents_init(struct contents *contents, const struct items *items)
{
	*contents = (struct contents){
		.bytes = calloc(items->count, sizeof(void *)),
		.sizes = calloc(items->count, sizeof(uint64_t)),
		.owned = calloc(items->count, sizeof(void *)),
	};
	if (!contents->bytes || !contents->sizes || !contents->owned)
		return -ENOMEM;
	contents->count = items->count;
	for (uint32_t i = 0; i < items->count; i++) {
		if (item_kind(&items->list[i]) == ITEM_REGION) {
			contents->bytes[i] = items->list[i].base;
			contents->sizes[i] = items->list[i].size;
		}
	}
	return 0;
}

void contents_destroy(struct contents *contents)
{
	for (uint32_t i = 0; i < contents->count; i++)
		free(contents->owned[i]);
	free(contents->bytes);
	free(contents->sizes);
	free(contents->owned);
	*contents = (struct contents){ 0 };
}

/* A program's call may return anything. */
static int as_error(int result)
{
	return result > 0 || result < -4095 ? -EIO : result;
}

void contents_pack(struct contents *contents, const struct items *items, enum stage stage,
		   struct fault *fault)
{
	for (uint32_t i = 0; i < items->count; i++) {
		const struct item *item = &items->list[i];
		struct dss_buffer buffer;
		size_t size = 0;
		int error;

		if (item_kind(item) != ITEM_PACKED || item->stage != stage)
			continue;
		dss_buffer_init(&buffer, true, NULL, 0);
		error = as_error(item->save(item->base, &buffer.dss));
		if (!error && !fault->error) {
			error = vicqp_dss_unload(&buffer.dss, &contents->owned[i], &size);
			contents->bytes[i] = contents->owned[i];
			contents->sizes[i] = size;
		}
		dss_buffer_destroy(&buffer);
		fault_note(fault, error, "cannot save \"%s\"", item->name);
	}
}

void contents_unpack(const struct contents *contents, const struct items *items, enum stage stage,
		     struct fault *fault)
{
	for (uint32_t i = 0; i < contents->count; i++) {
		const struct item *item = &items->list[i];
		struct dss_buffer buffer;
		int error;

		if (item_kind(item) != ITEM_PACKED || item->stage != stage)
			continue;
		dss_buffer_init(&buffer, true, NULL, 0);
		error = vicqp_dss_borrow(&buffer.dss, contents->bytes[i], contents->sizes[i]);
		fault_note(fault, error, "cannot unpack \"%s\"", item->name);
		fault_note(fault, as_error(item->restore(item->base, &buffer.dss)),
			   "cannot restore \"%s\"", item->name);
		dss_buffer_destroy(&buffer);
	}
}
