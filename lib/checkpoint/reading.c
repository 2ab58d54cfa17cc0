// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "checkpoint/reading.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A run goes on into the next item until it is this long, so that small items share a read. */
#define GATHER_SIZE (256 << 10)

int reading_init(struct reading *reading, const struct index *index, uint8_t *const *items)
{
	*reading = (struct reading){
		.index = index,
		.items = items,
		.scratch = malloc(items ? GATHER_SIZE + BLOCK_BYTES : CHUNK_SIZE),
		.is_whole = calloc(index->block_count + 1, sizeof(bool)),
		.missing = index->block_count,
	};
	return reading->is_whole && reading->scratch ? 0 : -ENOMEM;
}

void reading_destroy(struct reading *reading)
{
	free(reading->scratch);
	free(reading->is_whole);
}

static uint64_t item_end(const struct index_item *item)
{
	return item->first_block + item_block_count(item);
}

/* The item that has @block, which is @item or a later one. */
static const struct index_item *item_with(const struct index_item *item, uint64_t block)
{
	while (item_end(item) <= block)
		item++;
	return item;
}

static uint8_t *place_of(const struct reading *reading, const struct index_item *item,
			 uint64_t block)
{
	return reading->items[item - reading->index->items] +
	       (block - item->first_block) * BLOCK_BYTES;
}

/* Finds the @size of the missing blocks from @first that lie together. Returns the next. */
static uint64_t find_run(const struct reading *reading, const struct index_item *item,
			 uint64_t first, uint64_t *size)
{
	const struct block *blocks = reading->index->blocks, *start = &blocks[first];
	uint64_t next = first;

	*size = 0;
	while (next < reading->index->block_count && !reading->is_whole[next] &&
	       *size < (next < item_end(item) ? CHUNK_SIZE : GATHER_SIZE) &&
	       blocks[next].source == start->source && blocks[next].offset == start->offset + *size)
		*size += blocks[next++].size;
	return next;
}

/* Reads the run that begins with the block @first of @item. Returns the block after it. */
static uint64_t read_run(struct reading *reading, struct shelf *shelf,
			 const struct index_item *item, uint64_t first)
{
	const struct block *blocks = reading->index->blocks, *start = &blocks[first];
	const struct version version = reading->index->sources[start->source].version;
	uint64_t size;
	const uint64_t next = find_run(reading, item, first, &size);
	const bool is_in_place = reading->items && next <= item_end(item);
	uint8_t *bytes = is_in_place ? place_of(reading, item, first) : reading->scratch;
	const int64_t count = shelf_read(shelf, version, start->offset, bytes, size);

	for (uint64_t i = first, at = 0; i < next; at += blocks[i++].size) {
		uint8_t digest[DIGEST_SIZE];

		if (count >= (int64_t)(at + blocks[i].size)) {
			digest_bytes(bytes + at, blocks[i].size, digest);
			reading->is_whole[i] = !memcmp(digest, blocks[i].digest, DIGEST_SIZE);
		}
		if (reading->is_whole[i]) {
			reading->missing--;
			item = item_with(item, i);
			if (reading->items && !is_in_place)
				memcpy(place_of(reading, item, i), bytes + at, blocks[i].size);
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
	const struct index_item *item = reading->index->items;

	reading->error = 0;
	for (uint64_t block = 0; block < reading->index->block_count;) {
		item = item_with(item, block);
		block = reading->is_whole[block] ? block + 1 :
						   read_run(reading, shelf, item, block);
	}
}

static bool is_shared(const struct index *left, uint64_t i, const struct index *right, uint64_t j)
{
	const struct block *a = &left->blocks[i], *b = &right->blocks[j];

	return version_equals(left->sources[a->source].version,
			      right->sources[b->source].version) &&
	       a->offset == b->offset && a->size == b->size &&
	       !memcmp(a->digest, b->digest, DIGEST_SIZE);
}

void reading_skip_shared(struct reading *reading, const struct index *checked)
{
	const struct index *index = reading->index;

	for (uint32_t i = 0; i < index->item_count; i++) {
		const struct index_item *item = &index->items[i];
		const struct index_item *twin = index_find(checked, item->name);
		const uint64_t count =
			twin ? min_u64(item_block_count(item), item_block_count(twin)) : 0;

		for (uint64_t j = 0; j < count; j++) {
			if (!is_shared(index, item->first_block + j, checked,
				       twin->first_block + j))
				continue;
			reading->is_whole[item->first_block + j] = true;
			reading->missing--;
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
