// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "msg/unexpected.h"

#include <errno.h>

#include "base/array.h"

#define QUEUE UNEXPECTED_INDEXES

static struct message_link *link_of(const struct unexpected *unexpected, uint32_t number,
				    unsigned int list)
{
	return &unexpected_by_number(unexpected, number)->links[list];
}

static void append(const struct unexpected *unexpected, uint32_t *first, unsigned int list,
		   struct message *message)
{
	struct message_link *link = &message->links[list];

	if (!*first) {
		*first = message->number;
		*link = (struct message_link){ *first, *first };
		return;
	}
	*link = (struct message_link){ *first, link_of(unexpected, *first, list)->prev };
	link_of(unexpected, link->prev, list)->next = message->number;
	link_of(unexpected, link->next, list)->prev = message->number;
}

static void detach(const struct unexpected *unexpected, uint32_t *first, unsigned int list,
		   const struct message *message)
{
	struct message_link link = message->links[list];

	if (*first == message->number)
		*first = link.next == message->number ? 0 : link.next;
	link_of(unexpected, link.prev, list)->next = link.next;
	link_of(unexpected, link.next, list)->prev = link.prev;
}

static struct message *allocate(struct unexpected *unexpected)
{
	struct message *message;

	if (unexpected->first_free) {
		message = unexpected_by_number(unexpected, unexpected->first_free);
		unexpected->first_free = message->links[QUEUE].next;
		return message;
	}
	if (unexpected->numbers_used == unexpected->slab_count * MESSAGES_PER_SLAB) {
		if (unexpected->numbers_used >= INT32_MAX ||
		    ARRAY_RESERVE(unexpected->slabs, unexpected->slab_capacity,
				  unexpected->slab_count + 1))
			return NULL;
		message = malloc(MESSAGES_PER_SLAB * sizeof(*message));
		if (!message)
			return NULL;
		unexpected->slabs[unexpected->slab_count++] = message;
	}
	message = unexpected_by_number(unexpected, ++unexpected->numbers_used);
	message->number = unexpected->numbers_used;
	return message;
}

struct message *unexpected_add(struct unexpected *unexpected, const struct envelope *envelope)
{
	struct message *message = allocate(unexpected);

	if (!message)
		return NULL;
	message->envelope = *envelope;
	message->kind = MESSAGE_INLINE;
	message->indexed = 0;
	message->is_sealed = false;
	message->is_sync = false;
	append(unexpected, &unexpected->oldest, QUEUE, message);
	unexpected->count++;
	unexpected->allocated++;
	return message;
}

static uint32_t *bucket_for(const struct message_index *index, const struct envelope *envelope)
{
	return &index->buckets[match_hash(index->shape, envelope) & (index->bucket_count - 1)];
}

void unexpected_remove(struct unexpected *unexpected, struct message *message)
{
	for (unsigned int i = 0; message->indexed >> i; i++) {
		if (message->indexed >> i & 1)
			detach(unexpected, bucket_for(&unexpected->indexes[i], &message->envelope),
			       i, message);
	}
	detach(unexpected, &unexpected->oldest, QUEUE, message);
	unexpected->count--;
}

static void drop_indexes(struct unexpected *unexpected)
{
	for (unsigned int i = 0; i < UNEXPECTED_INDEXES; i++) {
		free(unexpected->indexes[i].buckets);
		unexpected->indexes[i] = (struct message_index){ 0 };
	}
}

void unexpected_promote(struct unexpected *unexpected, const struct message *first)
{
	drop_indexes(unexpected);
	for (uint32_t number = 1; number <= unexpected->numbers_used; number++)
		unexpected_by_number(unexpected, number)->indexed = 0;
	unexpected->oldest = first->number;
}

/* With no message left, gives back what a flood of them took. */
static void shrink(struct unexpected *unexpected, uint32_t slabs_kept)
{
	while (unexpected->slab_count > slabs_kept)
		free(unexpected->slabs[--unexpected->slab_count]);
	drop_indexes(unexpected);
	unexpected->first_free = 0;
	unexpected->numbers_used = 0;
}

static void free_payload(struct message *message)
{
	if (message->kind == MESSAGE_STORED || message->kind == MESSAGE_BROKEN ||
	    message->kind == MESSAGE_DRAINED)
		free(message->payload);
	message->kind = MESSAGE_FREE;
}

void unexpected_free(struct unexpected *unexpected, struct message *message)
{
	free_payload(message);
	message->links[QUEUE].next = unexpected->first_free;
	unexpected->first_free = message->number;
	if (!--unexpected->allocated && unexpected->slab_count > 4)
		shrink(unexpected, 1);
}

void unexpected_destroy(struct unexpected *unexpected)
{
	for (uint32_t number = 1; number <= unexpected->numbers_used; number++)
		free_payload(unexpected_by_number(unexpected, number));
	shrink(unexpected, 0);
	free(unexpected->slabs);
}

/* Somewhat fewer than there are messages, which leaves room in MESSAGE_FOOTPRINT for the slabs. */
static uint32_t buckets_wanted(const struct unexpected *unexpected)
{
	return 1U << (31 - __builtin_clz(unexpected->count - unexpected->count / 16));
}

/* Empties index @i, and sizes it for the queue. */
static int reset_index(struct unexpected *unexpected, unsigned int i, struct match_shape shape)
{
	uint32_t count = buckets_wanted(unexpected);
	uint32_t *buckets = calloc(count, sizeof(*buckets)), number = unexpected->oldest;

	if (!buckets)
		return -ENOMEM;
	free(unexpected->indexes[i].buckets);
	unexpected->indexes[i] = (struct message_index){ shape, buckets, count, 0 };
	do {
		unexpected_by_number(unexpected, number)->indexed &= (uint8_t) ~(1U << i);
		number = link_of(unexpected, number, QUEUE)->next;
	} while (number != unexpected->oldest);
	return 0;
}

/* Returns the number of an index of @shape that has the whole queue, or -ENOMEM. */
static int complete_index(struct unexpected *unexpected, struct match_shape shape)
{
	struct message_index *indexes = unexpected->indexes;
	uint32_t number = unexpected->oldest, missing = 0;
	unsigned int chosen = 0;
	bool exists = false;

	for (unsigned int i = 0; i < UNEXPECTED_INDEXES && !exists; i++) {
		exists = indexes[i].buckets && match_shape_equal(indexes[i].shape, shape);
		if (exists || indexes[i].last_use < indexes[chosen].last_use)
			chosen = i;
	}
	if ((!exists || buckets_wanted(unexpected) > indexes[chosen].bucket_count) &&
	    reset_index(unexpected, chosen, shape))
		return -ENOMEM;
	indexes[chosen].last_use = ++unexpected->uses;

	for (; missing < unexpected->count; missing++) {
		uint32_t before = link_of(unexpected, number, QUEUE)->prev;

		if (unexpected_by_number(unexpected, before)->indexed >> chosen & 1)
			break;
		number = before;
	}
	while (missing--) {
		struct message *message = unexpected_by_number(unexpected, number);

		append(unexpected, bucket_for(&indexes[chosen], &message->envelope), chosen,
		       message);
		message->indexed |= (uint8_t)(1U << chosen);
		number = message->links[QUEUE].next;
	}
	return (int)chosen;
}

static struct message *scan(const struct unexpected *unexpected, uint32_t first, unsigned int list,
			    uint32_t limit, const struct envelope *wanted, uint64_t ignore)
{
	for (uint32_t number = first; number && limit; limit--) {
		struct message *message = unexpected_by_number(unexpected, number);

		if (match_accepts(wanted, ignore, &message->envelope))
			return message;
		number = message->links[list].next == first ? 0 : message->links[list].next;
	}
	return NULL;
}

struct message *unexpected_find(struct unexpected *unexpected, const struct envelope *wanted,
				uint64_t ignore)
{
	struct message *message =
		scan(unexpected, unexpected->oldest, QUEUE, MATCH_SCAN_LIMIT, wanted, ignore);
	int index;

	if (message || unexpected->count <= MATCH_SCAN_LIMIT)
		return message;
	index = complete_index(unexpected, match_shape_of(wanted, ignore));
	if (index < 0)
		return scan(unexpected, unexpected->oldest, QUEUE, UINT32_MAX, wanted, ignore);
	return scan(unexpected, *bucket_for(&unexpected->indexes[index], wanted),
		    (unsigned int)index, UINT32_MAX, wanted, ignore);
}
