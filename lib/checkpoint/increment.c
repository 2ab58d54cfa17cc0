// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * An old piece stays on disk while any of its blocks is in use. So besides the changed blocks, an
 * increment takes over those of the emptiest pieces: a few when the chain has grown to 1.5 times
 * its data, and as many as it takes to stay within 3 times.
 */
#include "checkpoint/increment.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The few are this many times fewer than the changed ones. */
#define GENTLE_SHARE 4
#define LONGEST_RUN (16 << 20)

struct loan {
	bool is_there; /* on every shelf */
	uint64_t used; /* the bytes that the new version would borrow */
	uint64_t to_take_over;
	uint32_t number; /* among the final sources */
};

struct pen {
	const struct increment *increment;
	struct index *index;
	struct loan *loans; /* for each source */
	uint64_t end; /* of the piece */
	const uint8_t *run; /* the last bytes of the piece, which are still to write */
	size_t run_size;
};

static void flush(struct pen *pen)
{
	const struct increment *increment = pen->increment;

	/* The partner first, whose disk then works beside ours. */
	for (uint32_t i = increment->shelf_count; i--;)
		shelf_write(&increment->shelves[i], increment->version, pen->end - pen->run_size,
			    pen->run, pen->run_size);
	pen->run_size = 0;
}

static void append(struct pen *pen, const uint8_t *bytes, size_t size)
{
	if (pen->run_size &&
	    (pen->run + pen->run_size != bytes || pen->run_size + size > LONGEST_RUN))
		flush(pen);
	if (!pen->run_size)
		pen->run = bytes;
	pen->run_size += size;
	pen->end += size;
}

static void append_block(struct pen *pen, const struct index_item *item, struct block *block,
			 const uint8_t *bytes)
{
	const uint64_t gap = ((uintptr_t)bytes - pen->end) % DIRECT_ALIGNMENT;

	if (gap && item->size >= SHORTEST_DIRECT_WRITE) {
		flush(pen);
		pen->end += gap;
	}
	block->source = 0;
	block->offset = pen->end;
	append(pen, bytes, block->size);
}

static void find_sources(struct pen *pen)
{
	const struct increment *increment = pen->increment;
	struct index *index = pen->index;

	index->sources[0].version = increment->version;
	for (uint32_t i = 1; i < index->source_count; i++) {
		const struct source *source = &increment->base->sources[i - 1];

		index->sources[i] = *source;
		pen->loans[i].is_there = true;
		for (uint32_t j = 0; j < increment->shelf_count; j++) {
			if (shelf_ask(&increment->shelves[j], ORDER_SIZE, source->version) <
			    (int64_t)source->size)
				pen->loans[i].is_there = false;
		}
	}
}

static bool borrow(struct pen *pen, struct block *block, const struct block *old)
{
	struct loan *loan = &pen->loans[old->source + 1];

	if (!loan->is_there || old->size != block->size ||
	    memcmp(old->digest, block->digest, DIGEST_SIZE) != 0)
		return false;
	block->source = old->source + 1;
	block->offset = old->offset;
	loan->used += block->size;
	return true;
}

static void append_changes(struct pen *pen, const struct index_item *item, const uint8_t *bytes)
{
	const struct index *base = pen->increment->base;
	const struct index_item *old = index_find(base, item->name);
	const uint64_t old_count = old ? item_block_count(old) : 0;

	for (uint64_t i = 0; i < item_block_count(item); i++, bytes += BLOCK_BYTES) {
		struct block *block = &pen->index->blocks[item->first_block + i];

		digest_bytes(bytes, block->size, block->digest);
		if (i >= old_count || !borrow(pen, block, &base->blocks[old->first_block + i]))
			append_block(pen, item, block, bytes);
	}
}

static uint64_t disk_size(const struct pen *pen, uint32_t source)
{
	return pen->index->sources[source].size + index_encoded_size(pen->index);
}

/* The source that frees the most space for the bytes taken over, or else has the fewest. */
static uint32_t cheapest_source(const struct pen *pen, bool for_space)
{
	uint32_t cheapest = 0;
	double least = 0;

	for (uint32_t i = 1; i < pen->index->source_count; i++) {
		const struct loan *loan = &pen->loans[i];
		double cost = (double)loan->used / (for_space ? (double)disk_size(pen, i) : 1);

		if (loan->used && !loan->to_take_over && (!cheapest || cost < least)) {
			cheapest = i;
			least = cost;
		}
	}
	return cheapest;
}

static void plan_takeovers(struct pen *pen)
{
	const uint64_t whole = pen->index->size + index_encoded_size(pen->index);
	uint64_t held = pen->end + index_encoded_size(pen->index);
	uint64_t budget = pen->end / GENTLE_SHARE;
	uint32_t count = 1;

	for (uint32_t i = 1; i < pen->index->source_count; i++) {
		count += !!pen->loans[i].used;
		held += pen->loans[i].used ? disk_size(pen, i) : 0;
	}
	for (; count > 1; count--) {
		const bool is_urgent = count > MOST_SOURCES || held > 3 * whole;
		const uint32_t source = cheapest_source(pen, count <= MOST_SOURCES);
		struct loan *loan = &pen->loans[source];

		if (!is_urgent && (!budget || held <= whole + whole / 2))
			return;
		loan->to_take_over = is_urgent ? loan->used : min_u64(loan->used, budget);
		budget -= min_u64(budget, loan->to_take_over);
		held += loan->to_take_over;
		if (loan->to_take_over == loan->used)
			held -= disk_size(pen, source);
	}
}

static void append_takeovers(struct pen *pen, const struct index_item *item, const uint8_t *bytes)
{
	for (uint64_t i = 0; i < item_block_count(item); i++, bytes += BLOCK_BYTES) {
		struct block *block = &pen->index->blocks[item->first_block + i];
		struct loan *loan = &pen->loans[block->source];

		if (loan->to_take_over < block->size)
			continue;
		loan->to_take_over -= block->size;
		loan->used -= block->size;
		append_block(pen, item, block, bytes);
	}
}

static void drop_unused_sources(struct pen *pen)
{
	struct index *index = pen->index;
	uint32_t count = 1;

	for (uint32_t i = 1; i < index->source_count; i++) {
		if (pen->loans[i].used) {
			pen->loans[i].number = count;
			index->sources[count++] = index->sources[i];
		}
	}
	index->source_count = count;
	for (uint64_t i = 0; i < index->block_count; i++)
		index->blocks[i].source = pen->loans[index->blocks[i].source].number;
}

static void write_piece(struct pen *pen, uint8_t *encoding)
{
	const struct increment *increment = pen->increment;
	struct index *index = pen->index;

	find_sources(pen);
	for (uint32_t i = 0; i < index->item_count; i++)
		append_changes(pen, &index->items[i], increment->items[i]);
	plan_takeovers(pen);
	for (uint32_t i = 0; i < index->item_count; i++)
		append_takeovers(pen, &index->items[i], increment->items[i]);
	drop_unused_sources(pen);

	index->sources[0].size = pen->end;
	index_encode(index, encoding);
	append(pen, encoding, index_encoded_size(index));
	flush(pen);
	for (uint32_t i = increment->shelf_count; i--;)
		shelf_ask(&increment->shelves[i], ORDER_SEAL, increment->version);
}

int increment_write(const struct increment *increment)
{
	struct index *index = increment->index;
	struct pen pen = { .increment = increment, .index = index };
	int error = index_cut_blocks(index);
	uint8_t *encoding;

	index->source_count = 1 + increment->base->source_count;
	index->sources = calloc(index->source_count, sizeof(*index->sources));
	pen.loans = calloc(index->source_count, sizeof(*pen.loans));
	encoding = malloc(index_encoded_size(index));
	if (!error && index->sources && pen.loans && encoding)
		write_piece(&pen, encoding);
	else
		error = -ENOMEM;
	free(pen.loans);
	free(encoding);
	return error;
}
