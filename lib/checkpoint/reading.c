// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "checkpoint/reading.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int reading_init(struct reading *reading, const struct index *index, uint8_t *const *items)
{
	*reading = (struct reading){
		.index = index,
		.items = items,
		.scratch = items ? NULL : malloc(CHUNK_SIZE),
		.is_whole = calloc(index->block_count + 1, sizeof(bool)),
		.missing = index->block_count,
	};
	return reading->is_whole && (items || reading->scratch) ? 0 : -ENOMEM;
}

void reading_destroy(struct reading *reading)
{
	free(reading->scratch);
	free(reading->is_whole);
}

/* Reads the missing blocks from @first, and before @end, that lie together. Returns the next. */
static uint64_t read_run(struct reading *reading, struct shelf *shelf, uint64_t first, uint64_t end,
			 uint8_t *bytes)
{
	const struct block *blocks = reading->index->blocks, *start = &blocks[first];
	const struct version version = reading->index->sources[start->source].version;
	uint64_t next = first, size = 0;
	int64_t count;

	while (next < end && size < CHUNK_SIZE && !reading->is_whole[next] &&
	       blocks[next].source == start->source && blocks[next].offset == start->offset + size)
		size += blocks[next++].size;
	count = shelf_read(shelf, version, start->offset, bytes, size);

	for (uint64_t i = first, at = 0; i < next; at += blocks[i++].size) {
		uint8_t digest[DIGEST_SIZE];

		if (count >= (int64_t)(at + blocks[i].size)) {
			digest_bytes(bytes + at, blocks[i].size, digest);
			reading->is_whole[i] = !memcmp(digest, blocks[i].digest, DIGEST_SIZE);
		}
		if (reading->is_whole[i]) {
			reading->missing--;
		} else if (!reading->error) {
			reading->error = count < 0 ? (int)count : -EBADMSG;
			reading->culprit = version;
		}
	}
	if (reading->on_progress)
		reading->on_progress(reading->context, size);
	return next;
}

void reading_try(struct reading *reading, struct shelf *shelf)
{
	const struct index *index = reading->index;

	reading->error = 0;
	for (uint32_t i = 0; i < index->item_count; i++) {
		const uint64_t first = index->items[i].first_block;
		const uint64_t end = first + item_block_count(&index->items[i]);

		for (uint64_t block = first; block < end;) {
			uint8_t *bytes = reading->scratch ?:
						 reading->items[i] + (block - first) * BLOCK_BYTES;

			block = reading->is_whole[block] ?
					block + 1 :
					read_run(reading, shelf, block, end, bytes);
		}
	}
}

bool is_damage(int error)
{
	return error == -ENOENT || error == -EBADMSG || error == -EIO || error == -EUCLEAN ||
	       error == -ENOTDIR || error == -EISDIR;
}

const char *describe_damage(int error)
{
	switch (error) {
	case -ENOENT:
		return "missing";
	case -EBADMSG:
		return "damaged or cut short";
	case -EPROTONOSUPPORT:
		return "in the format of a later release";
	default:
		return strerror(-error);
	}
}
