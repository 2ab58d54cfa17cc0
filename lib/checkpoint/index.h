/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The index that ends a piece: one rank's items in one version, and where each of their blocks is.
 * docs/checkpoint.md specifies the bytes.
 */
#ifndef VICQP_CHECKPOINT_INDEX_H
#define VICQP_CHECKPOINT_INDEX_H

#include <vicqp/checkpoint.h>

#include "base/compiler.h"

#define BLOCK_BYTES 65536
#define DIGEST_SIZE 16
#define NAME_SIZE (VICQP_CHECKPOINT_MAX_NAME + 1)
#define TRAILER_SIZE 40

/* The time tells apart the attempts at one number, whose pieces must never mix. */
struct version {
	uint64_t number;
	uint64_t time; /* nanoseconds since 1970 */
};

/* A piece of the same rank that holds some of the blocks. The first is the index's own. */
struct source {
	struct version version;
	uint64_t size; /* of its part that holds blocks */
};

enum item_kind {
	ITEM_REGION = 1,
	ITEM_PACKED = 2,
};

struct index_item {
	char name[NAME_SIZE];
	enum item_kind kind;
	uint64_t size;
	uint64_t first_block;
};

struct block {
	uint8_t digest[DIGEST_SIZE];
	uint64_t offset;
	uint32_t source;
	uint32_t size;
};

struct index {
	uint32_t rank;
	uint32_t ranks;
	uint32_t folders;
	uint32_t chain; /* 0 or 1: versions of different chains share no block */
	uint64_t step;
	uint64_t size; /* of all items */
	uint32_t source_count;
	uint32_t item_count;
	uint64_t block_count;
	struct source *sources;
	struct index_item *items; /* in the order of their names */
	struct block *blocks;
};

static inline bool version_equals(struct version a, struct version b)
{
	return a.number == b.number && a.time == b.time;
}

/* For qsort() and bsearch(): the newest comes first. */
int version_compare(const void *left, const void *right);

void digest_bytes(const void *bytes, size_t size, uint8_t digest[DIGEST_SIZE]);

static inline uint64_t item_block_count(const struct index_item *item)
{
	return item->size / BLOCK_BYTES + !!(item->size % BLOCK_BYTES);
}

/* Given the items' sizes, this sums them, and makes their blocks with nothing set but a size. */
int index_cut_blocks(struct index *index);
const struct index_item *index_find(const struct index *index, const char *name);
/* Leaves it zeroed, which is an index of nothing. */
void index_destroy(struct index *index);

/* The bytes that follow the blocks of a piece: the index, then the trailer. */
size_t index_encoded_size(const struct index *index);
void index_encode(const struct index *index, uint8_t *bytes);

static inline uint64_t index_piece_size(const struct index *index)
{
	return index->sources[0].size + index_encoded_size(index);
}

/* Finds where the index starts in a piece of @file_size bytes that ends in @trailer. */
int trailer_parse(const uint8_t trailer[TRAILER_SIZE], uint64_t file_size, uint64_t *start);
/* Takes any bytes. Gives -EBADMSG, or -EPROTONOSUPPORT for an undamaged one of a later format. */
int index_parse(const uint8_t *bytes, size_t size, struct index *index);

#endif
