// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A total order on the values of each type. */
#include <errno.h>

#include "dss/buffer.h"
#include "dss/types.h"

#define ORDER(left, right) (((left) > (right)) - ((left) < (right)))

/* An unsigned number that sorts as the value does; for floats that is IEEE 754's totalOrder. */
static uint64_t sort_key(const struct dss_type *type, const void *value)
{
	const uint64_t bits = dss_bits(type, value), sign = dss_sign_bit(type);

	if (type->kind == DSS_REAL && (bits & sign))
		return ~bits & (sign - 1);
	return type->kind == DSS_REAL || type->kind == DSS_SIGNED ? bits ^ sign : bits;
}

static int order_bytes(const void *left, size_t left_size, const void *right, size_t right_size)
{
	return (left && right ? memcmp(left, right, min_u64(left_size, right_size)) : 0) ?:
		       ORDER(left_size, right_size);
}

static int order_strings(const char *left, const char *right)
{
	return left && right ? strcmp(left, right) : ORDER(!!left, !!right);
}

static int order_times(const struct vicqp_dss_time *left, const struct vicqp_dss_time *right)
{
	return ORDER(left->seconds, right->seconds) ?: ORDER(left->nanoseconds, right->nanoseconds);
}

static int order_names(const struct vicqp_dss_name *left, const struct vicqp_dss_name *right)
{
	return ORDER(left->job, right->job) ?: ORDER(left->rank, right->rank);
}

static int compare_blobs(const struct vicqp_dss_blob *left, const struct vicqp_dss_blob *right,
			 int *order)
{
	if ((!left->bytes && left->size) || (!right->bytes && right->size))
		return -EINVAL;
	*order = order_bytes(left->bytes, left->size, right->bytes, right->size);
	return 0;
}

static int compare_buffers(const struct dss_buffer *left, const struct dss_buffer *right,
			   int *order)
{
	if (!left || !right)
		return -EINVAL;
	*order = ORDER(left->dss.described, right->dss.described) ?:
			 order_bytes(left->start, dss_buffer_header(left).size, right->start,
				     dss_buffer_header(right).size);
	return 0;
}

static int compare_encodings(uint32_t type, const void *left, const void *right, int *order)
{
	struct dss_buffer a, b;
	int error;

	dss_buffer_init(&a, false, NULL, 0);
	dss_buffer_init(&b, false, NULL, 0);
	error = vicqp_dss_pack(&a.dss, type, left, 1)	       ?:
			vicqp_dss_pack(&b.dss, type, right, 1) ?:
								 compare_buffers(&a, &b, order);
	dss_buffer_destroy(&a);
	dss_buffer_destroy(&b);
	return error;
}

/* Of any type but pair. */
static int compare_leaves(const struct dss_type *type, const void *left, const void *right,
			  int *order)
{
	switch (type->kind) {
	case DSS_TIME:
		*order = order_times(left, right);
		return 0;
	case DSS_NAME:
		*order = order_names(left, right);
		return 0;
	case DSS_STRING:
		*order = order_strings(*(const char *const *)left, *(const char *const *)right);
		return 0;
	case DSS_BLOB:
		return compare_blobs(left, right, order);
	case DSS_BUFFER:
		return compare_buffers(dss_buffer(*(struct vicqp_dss *const *)left),
				       dss_buffer(*(struct vicqp_dss *const *)right), order);
	case DSS_USER:
		if (!type->user->compare)
			return compare_encodings(type->user->id, left, right, order);
		*order = type->user->compare(left, right);
		return 0;
	default:
		*order = ORDER(sort_key(type, left), sort_key(type, right));
		return 0;
	}
}

static int compare_values(const struct dss_type *type, const void *left, const void *right,
			  int *order)
{
	for (int level = 0; type->kind == DSS_PAIR; level++) {
		const struct vicqp_dss_pair *a = left, *b = right;

		if (level == VICQP_DSS_MAX_DEPTH)
			return -ELOOP;
		*order = order_strings(a->key, b->key) ?: ORDER(a->type, b->type);
		if (*order)
			return 0;
		type = dss_type_find(a->type);
		left = a->value;
		right = b->value;
		if (!type)
			return -ENOENT;
		if (!left || !right)
			return -EINVAL;
	}
	return compare_leaves(type, left, right, order);
}

EXPORT int vicqp_dss_compare(uint32_t type, const void *left, const void *right, size_t count,
			     int *order)
{
	const struct dss_type *known = dss_type_find(type);
	int found = 0, error = 0;

	if (!known)
		return -ENOENT;
	if (!order || !dss_array_is_valid(known, left, count) ||
	    !dss_array_is_valid(known, right, count))
		return -EINVAL;
	for (size_t at = 0; !error && !found && at < count * known->size; at += known->size)
		error = compare_values(known, (const char *)left + at, (const char *)right + at,
				       &found);
	if (!error)
		*order = ORDER(found, 0);
	return error;
}
