// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "msg/posted.h"

#include <errno.h>

#include "base/array.h"

void posted_init(struct posted *posted)
{
	*posted = (struct posted){ 0 };
	list_init(&posted->queue);
}

void posted_destroy(struct posted *posted)
{
	free(posted->buckets);
	free(posted->shapes);
}

static struct match_shape shape_of(const struct request *request)
{
	return match_shape_of(&request->envelope, request->ignore);
}

static uint32_t find_shape(const struct posted *posted, struct match_shape shape)
{
	uint32_t at = 0;

	while (at < posted->shape_count && !match_shape_equal(posted->shapes[at].shape, shape))
		at++;
	return at;
}

static struct list *bucket_for(const struct posted *posted, struct match_shape shape,
			       const struct envelope *envelope)
{
	return &posted->buckets[match_hash(shape, envelope) & (posted->bucket_count - 1)];
}

static int hash_request(struct posted *posted, struct request *request)
{
	struct match_shape shape = shape_of(request);
	uint32_t at = find_shape(posted, shape);

	if (at == posted->shape_count) {
		if (ARRAY_RESERVE(posted->shapes, posted->shape_capacity, at + 1))
			return -ENOMEM;
		posted->shapes[posted->shape_count++] = (struct posted_shape){ shape, 0 };
	}
	posted->shapes[at].users++;
	request->posted.order = ++posted->last_order;
	list_append(bucket_for(posted, shape, &request->envelope), &request->posted.bucket);
	return 0;
}

void posted_unhash(struct posted *posted, struct request *request)
{
	uint32_t at = find_shape(posted, shape_of(request));

	list_remove(&request->posted.bucket);
	if (!--posted->shapes[at].users)
		posted->shapes[at] = posted->shapes[--posted->shape_count];
}

static int grow_buckets(struct posted *posted)
{
	uint32_t count = 2U << (31 - __builtin_clz(posted->count));
	struct list *buckets = calloc(count, sizeof(*buckets));

	if (!buckets)
		return -ENOMEM;
	for (uint32_t i = 0; i < count; i++)
		list_init(&buckets[i]);
	list_for_each(node, &posted->queue)
		container_of(node, struct request, node)->posted.order = 0;
	free(posted->buckets);
	posted->buckets = buckets;
	posted->bucket_count = count;
	posted->shape_count = 0;
	return 0;
}

static int hash_newest(struct posted *posted)
{
	struct list *node = posted->queue.prev;

	if (posted->count > posted->bucket_count && grow_buckets(posted))
		return -ENOMEM;
	while (node != &posted->queue && !container_of(node, struct request, node)->posted.order)
		node = node->prev;
	for (node = node->next; node != &posted->queue; node = node->next) {
		if (hash_request(posted, container_of(node, struct request, node)))
			return -ENOMEM;
	}
	return 0;
}

static struct request *look_up(const struct posted *posted, const struct envelope *message)
{
	struct request *oldest = NULL;

	for (uint32_t i = 0; i < posted->shape_count; i++) {
		list_for_each(node, bucket_for(posted, posted->shapes[i].shape, message)) {
			struct request *request = container_of(node, struct request, posted.bucket);

			if (!match_accepts(&request->envelope, request->ignore, message))
				continue;
			if (!oldest || request->posted.order < oldest->posted.order)
				oldest = request;
			break;
		}
	}
	return oldest;
}

struct request *posted_search(struct posted *posted, const struct envelope *message)
{
	uint32_t scanned = 0;

	list_for_each(node, &posted->queue) {
		struct request *request = container_of(node, struct request, node);

		if (match_accepts(&request->envelope, request->ignore, message))
			return request;
		/* Without the memory to hash, the scan simply goes on. */
		if (++scanned == MATCH_SCAN_LIMIT && !hash_newest(posted))
			return look_up(posted, message);
	}
	return NULL;
}
