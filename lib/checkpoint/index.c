// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "checkpoint/index.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>
#ifdef __x86_64__
#include <xxh_x86dispatch.h>
#endif

#define FORMAT 1
#define MAGIC "vicqpCKP"
#define MAGIC_SIZE 8
#define HEADER_SIZE 44
#define SOURCE_SIZE 24
#define ITEM_SIZE (NAME_SIZE + 12)
#define BLOCK_ENTRY_SIZE (DIGEST_SIZE + 12)

static void put(uint8_t **at, uint64_t value, int width)
{
	for (int i = 0; i < width; i++)
		*(*at)++ = (uint8_t)(value >> 8 * i);
}

static uint64_t take(const uint8_t **at, int width)
{
	uint64_t value = 0;

	for (int i = 0; i < width; i++)
		value |= (uint64_t)(*at)[i] << 8 * i;
	*at += width;
	return value;
}

int version_compare(const void *left, const void *right)
{
	const struct version *a = left, *b = right;

	if (a->number != b->number)
		return a->number > b->number ? -1 : 1;
	return (a->time < b->time) - (a->time > b->time);
}

void digest_bytes(const void *bytes, size_t size, uint8_t digest[DIGEST_SIZE])
{
	XXH128_canonicalFromHash((XXH128_canonical_t *)digest, XXH3_128bits(bytes, size));
}

int index_cut_blocks(struct index *index)
{
	index->size = index->block_count = 0;
	for (uint32_t i = 0; i < index->item_count; i++) {
		index->items[i].first_block = index->block_count;
		index->block_count += item_block_count(&index->items[i]);
		index->size += index->items[i].size;
	}
	index->blocks = calloc(index->block_count + 1, sizeof(*index->blocks));
	if (!index->blocks)
		return -ENOMEM;
	for (uint32_t i = 0; i < index->item_count; i++) {
		const struct index_item *item = &index->items[i];
		struct block *block = &index->blocks[item->first_block];

		for (uint64_t at = 0; at < item->size; at += BLOCK_BYTES)
			block++->size = (uint32_t)min_u64(item->size - at, BLOCK_BYTES);
	}
	return 0;
}

static int compare_name(const void *name, const void *item)
{
	return strcmp(name, ((const struct index_item *)item)->name);
}

const struct index_item *index_find(const struct index *index, const char *name)
{
	if (!index->item_count)
		return NULL;
	return bsearch(name, index->items, index->item_count, sizeof(*index->items), compare_name);
}

void index_destroy(struct index *index)
{
	free(index->sources);
	free(index->items);
	free(index->blocks);
	*index = (struct index){ 0 };
}

size_t index_encoded_size(const struct index *index)
{
	return HEADER_SIZE + (size_t)index->source_count * SOURCE_SIZE +
	       (size_t)index->item_count * ITEM_SIZE + index->block_count * BLOCK_ENTRY_SIZE +
	       TRAILER_SIZE;
}

void index_encode(const struct index *index, uint8_t *bytes)
{
	uint8_t *at = bytes;
	size_t size;

	put(&at, FORMAT, 4);
	put(&at, index->rank, 4);
	put(&at, index->ranks, 4);
	put(&at, index->folders, 4);
	put(&at, index->chain, 4);
	put(&at, index->step, 8);
	put(&at, index->source_count, 4);
	put(&at, index->item_count, 4);
	put(&at, index->block_count, 8);
	for (uint32_t i = 0; i < index->source_count; i++) {
		put(&at, index->sources[i].version.number, 8);
		put(&at, index->sources[i].version.time, 8);
		put(&at, index->sources[i].size, 8);
	}
	for (uint32_t i = 0; i < index->item_count; i++) {
		at = mempcpy(at, index->items[i].name, NAME_SIZE);
		put(&at, index->items[i].kind, 4);
		put(&at, index->items[i].size, 8);
	}
	for (uint64_t i = 0; i < index->block_count; i++) {
		at = mempcpy(at, index->blocks[i].digest, DIGEST_SIZE);
		put(&at, index->blocks[i].source, 4);
		put(&at, index->blocks[i].offset, 8);
	}

	size = (size_t)(at - bytes);
	digest_bytes(bytes, size, at);
	at += DIGEST_SIZE;
	put(&at, index->sources[0].size, 8);
	put(&at, size, 8);
	mempcpy(at, MAGIC, MAGIC_SIZE);
}

int trailer_parse(const uint8_t trailer[TRAILER_SIZE], uint64_t file_size, uint64_t *start)
{
	const uint8_t *at = trailer + DIGEST_SIZE;
	uint64_t offset = take(&at, 8), size = take(&at, 8);

	if (memcmp(at, MAGIC, MAGIC_SIZE) != 0 || file_size < TRAILER_SIZE ||
	    size > file_size - TRAILER_SIZE || offset != file_size - TRAILER_SIZE - size)
		return -EBADMSG;
	*start = offset;
	return 0;
}

/* Once this has passed, the input is known to hold all that the counts promise. */
static int parse_header(const uint8_t **at, size_t size, struct index *index)
{
	uint64_t format = size >= 4 + TRAILER_SIZE ? take(at, 4) : 0;

	if (format > FORMAT)
		return -EPROTONOSUPPORT;
	if (format != FORMAT || size < HEADER_SIZE + TRAILER_SIZE)
		return -EBADMSG;
	index->rank = (uint32_t)take(at, 4);
	index->ranks = (uint32_t)take(at, 4);
	index->folders = (uint32_t)take(at, 4);
	index->chain = (uint32_t)take(at, 4);
	index->step = take(at, 8);
	index->source_count = (uint32_t)take(at, 4);
	index->item_count = (uint32_t)take(at, 4);
	index->block_count = take(at, 8);
	if (index->rank >= index->ranks || index->ranks > INT32_MAX || !index->folders ||
	    index->folders > index->ranks || index->chain > 1 || !index->source_count ||
	    index->block_count > size / BLOCK_ENTRY_SIZE || index_encoded_size(index) != size)
		return -EBADMSG;
	return 0;
}

static int parse_sources(const uint8_t **at, struct index *index)
{
	index->sources = calloc(index->source_count, sizeof(*index->sources));
	if (!index->sources)
		return -ENOMEM;
	for (uint32_t i = 0; i < index->source_count; i++) {
		struct source *source = &index->sources[i];

		source->version.number = take(at, 8);
		source->version.time = take(at, 8);
		source->size = take(at, 8);
		if (!source->version.number || source->size > INT64_MAX ||
		    (i && source->version.number >= source[-1].version.number))
			return -EBADMSG;
	}
	return 0;
}

static bool name_is_valid(const char name[NAME_SIZE])
{
	static const char padding[NAME_SIZE];
	size_t length = strnlen(name, NAME_SIZE);

	return length && length < NAME_SIZE && !memcmp(name + length, padding, NAME_SIZE - length);
}

static int parse_items(const uint8_t **at, struct index *index)
{
	uint64_t blocks_left = index->block_count;

	index->items = calloc((size_t)index->item_count + 1, sizeof(*index->items));
	if (!index->items)
		return -ENOMEM;
	for (uint32_t i = 0; i < index->item_count; i++) {
		struct index_item *item = &index->items[i];

		memcpy(item->name, *at, NAME_SIZE);
		*at += NAME_SIZE;
		item->kind = (enum item_kind)take(at, 4);
		item->size = take(at, 8);
		if (!name_is_valid(item->name) || (i && strcmp(item[-1].name, item->name) >= 0) ||
		    (item->kind != ITEM_REGION && item->kind != ITEM_PACKED) ||
		    item_block_count(item) > blocks_left)
			return -EBADMSG;
		blocks_left -= item_block_count(item);
	}
	return blocks_left ? -EBADMSG : index_cut_blocks(index);
}

static int parse_blocks(const uint8_t **at, struct index *index)
{
	for (uint64_t i = 0; i < index->block_count; i++) {
		struct block *block = &index->blocks[i];

		memcpy(block->digest, *at, DIGEST_SIZE);
		*at += DIGEST_SIZE;
		block->source = (uint32_t)take(at, 4);
		block->offset = take(at, 8);
		if (block->source >= index->source_count || block->offset > INT64_MAX ||
		    block->offset + block->size > index->sources[block->source].size)
			return -EBADMSG;
	}
	return 0;
}

int index_parse(const uint8_t *bytes, size_t size, struct index *index)
{
	const uint8_t *trailer, *at;
	uint8_t digest[DIGEST_SIZE];
	struct index parsed = { 0 };
	uint64_t start;
	int error;

	if (size < TRAILER_SIZE)
		return -EBADMSG;
	trailer = bytes + size - TRAILER_SIZE;
	at = trailer + DIGEST_SIZE;
	digest_bytes(bytes, size - TRAILER_SIZE, digest);
	if (memcmp(digest, trailer, DIGEST_SIZE) != 0 ||
	    trailer_parse(trailer, take(&at, 8) + size, &start))
		return -EBADMSG;

	at = bytes;
	error = parse_header(&at, size, &parsed);
	error = error ?: parse_sources(&at, &parsed);
	error = error ?: parse_items(&at, &parsed);
	error = error ?: parse_blocks(&at, &parsed);
	if (!error && parsed.sources[0].size != start)
		error = -EBADMSG;
	if (error)
		index_destroy(&parsed);
	else
		*index = parsed;
	return error;
}
