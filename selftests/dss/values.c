// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "selftests/dss/values.h"

#include <errno.h>
#include <stdlib.h>

#include "selftests/dss/heap.h"

/* NOLINTBEGIN(misc-no-recursion): values nest */

static int node_pack(struct vicqp_dss *fields, const void *value)
{
	const struct node *node = value;

	return vicqp_dss_pack_int32(fields, node->number)	  ?:
		       vicqp_dss_pack_string(fields, node->label) ?:
		       vicqp_dss_pack(fields, TYPE_NODE, node->next, !!node->next);
}

static int node_unpack(struct vicqp_dss *fields, void *value)
{
	struct node *node = value;
	size_t count = 0;
	const int error = vicqp_dss_unpack_int32(fields, &node->number)				 ?:
				  vicqp_dss_unpack(fields, VICQP_DSS_STRING, &node->label, NULL) ?:
				  vicqp_dss_peek(fields, NULL, &count);

	if (error || !count)
		return error;
	node->next = calloc(1, sizeof(*node));
	return node->next ? vicqp_dss_unpack(fields, TYPE_NODE, node->next, NULL) : -ENOMEM;
}

static void node_release(void *value)
{
	struct node *node = value;

	if (node->next)
		node_release(node->next);
	free(node->next);
	free(node->label);
}

const struct vicqp_dss_type node_type = {
	.struct_size = sizeof(node_type),
	.id = TYPE_NODE,
	.name = "node",
	.size = sizeof(struct node),
	.pack = node_pack,
	.unpack = node_unpack,
	.release = node_release,
};

static __attribute__((constructor)) void register_node(void)
{
	CHECK(!vicqp_dss_register(&node_type));
}

struct vicqp_dss *must_create(bool described)
{
	struct vicqp_dss *dss;

	CHECK(!vicqp_dss_create(described ? VICQP_DSS_DESCRIBED : VICQP_DSS_PLAIN, &dss));
	return dss;
}

int load_exactly(struct vicqp_dss *dss, const void *bytes, size_t size)
{
	void *copy = memcpy(must_allocate(size), bytes, size);
	const int error = vicqp_dss_adopt(dss, copy, size);

	if (error)
		free(copy);
	return error;
}

/* Mostly small, and now and then around the first size that takes two bytes. */
static size_t draw_size(void)
{
	return draw_chance(0.04) ? draw_between(124, 131) : draw_magnitude(4);
}

static void *draw_bytes(void *memory, size_t size, unsigned int least)
{
	const bool extreme = draw_chance(0.2);

	for (size_t i = 0; i < size; i++)
		((uint8_t *)memory)[i] = extreme && i ? 0xff : (uint8_t)draw_between(least, 0xff);
	return memory;
}

static char *draw_string(void)
{
	const size_t length = draw_size();

	return draw_chance(0.1) ? NULL : draw_bytes(must_allocate(length + 1), length, 1);
}

static uint32_t draw_type(int levels)
{
	const uint32_t type = draw_between(1, levels ? VICQP_DSS_BUFFER + 2 : VICQP_DSS_BLOB);

	return type > VICQP_DSS_BUFFER ? TYPE_NODE : type;
}

static struct vicqp_dss *draw_buffer(int levels)
{
	struct vicqp_dss *dss = must_create(draw_below(2));

	for (int left = draw_below(3); left; left--) {
		struct item item = item_draw(levels);

		CHECK(!vicqp_dss_pack(dss, item.type, item.values, item.count));
		item_free(&item);
	}
	return dss;
}

static void *draw_value(uint32_t type, void *value, int levels)
{
	struct vicqp_dss_time *time = value;
	struct vicqp_dss_blob *blob = value;
	struct vicqp_dss_pair *pair = value;
	struct node *node = value;

	switch (type) {
	case VICQP_DSS_BOOL:
		*(bool *)value = draw_below(2);
		break;
	case VICQP_DSS_TIME:
		time->seconds = (int64_t)draw();
		time->nanoseconds = draw_below(1000000000);
		break;
	case VICQP_DSS_STRING:
		*(char **)value = draw_string();
		break;
	case VICQP_DSS_BLOB:
		blob->size = draw_size();
		blob->bytes = draw_bytes(must_allocate(blob->size), blob->size, 0);
		break;
	case VICQP_DSS_PAIR:
		pair->key = draw_string();
		pair->type = draw_type(levels - 1);
		pair->value = draw_value(pair->type, must_allocate(vicqp_dss_type_size(pair->type)),
					 levels - 1);
		break;
	case VICQP_DSS_BUFFER:
		*(struct vicqp_dss **)value = draw_buffer(levels - 1);
		break;
	case TYPE_NODE:
		node->number = (int32_t)draw();
		node->label = draw_string();
		if (levels > 1 && draw_below(2))
			node->next = draw_value(type, must_allocate(sizeof(*node)), levels - 1);
		break;
	default:
		draw_bytes(value, vicqp_dss_type_size(type), 0);
	}
	return value;
}

struct item item_draw(int levels)
{
	struct item item = { .type = draw_type(levels), .count = 1 };
	const size_t size = vicqp_dss_type_size(item.type);

	if (draw_below(2))
		item.count = size <= 2 ? draw_size() : draw_below(5);
	item.values = must_allocate(item.count * size);
	for (size_t i = 0; i < item.count; i++)
		draw_value(item.type, (char *)item.values + i * size, levels);
	return item;
}

void item_free(struct item *item)
{
	CHECK(!vicqp_dss_release(item->type, item->values, item->count));
	free(item->values);
}

static bool same_string(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

static bool same_blob(const struct vicqp_dss_blob *a, const struct vicqp_dss_blob *b)
{
	return a->size == b->size && (!a->size || !memcmp(a->bytes, b->bytes, a->size));
}

static bool same_buffer(struct vicqp_dss *a, struct vicqp_dss *b)
{
	/* An empty buffer allocates here, which is not what a test is watching. */
	const struct heap watched = heap;
	struct vicqp_dss_blob first, second;

	heap.failing_call = 0;
	CHECK(!vicqp_dss_bytes(a, &first.bytes, &first.size));
	CHECK(!vicqp_dss_bytes(b, &second.bytes, &second.size));
	heap = watched;
	return same_blob(&first, &second);
}

static bool same_node(const struct node *a, const struct node *b)
{
	if (!a || !b)
		return a == b;
	return a->number == b->number && same_string(a->label, b->label) &&
	       same_node(a->next, b->next);
}

static bool same_value(uint32_t type, const void *a, const void *b)
{
	const struct vicqp_dss_pair *left = a, *right = b;

	switch (type) {
	case VICQP_DSS_TIME:
		return !memcmp(a, b, sizeof(int64_t) + sizeof(uint32_t));
	case VICQP_DSS_STRING:
		return same_string(*(char *const *)a, *(char *const *)b);
	case VICQP_DSS_BLOB:
		return same_blob(a, b);
	case VICQP_DSS_PAIR:
		return same_string(left->key, right->key) && left->type == right->type &&
		       same_value(left->type, left->value, right->value);
	case VICQP_DSS_BUFFER:
		return same_buffer(*(struct vicqp_dss *const *)a, *(struct vicqp_dss *const *)b);
	case TYPE_NODE:
		return same_node(a, b);
	default:
		return !memcmp(a, b, vicqp_dss_type_size(type));
	}
}

/* NOLINTEND(misc-no-recursion) */

bool item_equals(const struct item *item, const void *values)
{
	const size_t size = vicqp_dss_type_size(item->type);

	for (size_t at = 0; at < item->count * size; at += size) {
		if (!same_value(item->type, (char *)item->values + at, (const char *)values + at))
			return false;
	}
	return true;
}
