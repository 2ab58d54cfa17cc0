// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* From values to bytes. A level counts the pairs around a value, within its buffer. */
#include <endian.h>
#include <errno.h>

#include "dss/buffer.h"
#include "dss/types.h"

/* NOLINTBEGIN(misc-no-recursion): nest() bounds it */

static int put_value(struct dss_buffer *buffer, const struct dss_type *type, const void *value,
		     unsigned int level);

static inline int put_bytes(struct dss_buffer *buffer, const void *bytes, size_t size)
{
	const int error = dss_buffer_reserve(buffer, size);

	if (!error && size)
		buffer->dss.end = mempcpy(buffer->dss.end, bytes, size);
	return error;
}

static int put_fixed(struct dss_buffer *buffer, uint64_t number, size_t width)
{
	number = htole64(number);
	return put_bytes(buffer, &number, width);
}

static size_t varint_size(uint64_t number)
{
	return DIV_ROUND_UP(64 - (size_t)__builtin_clzll(number | 1), 7);
}

static inline int put_varint(struct dss_buffer *buffer, uint64_t number)
{
	const int error = dss_buffer_reserve(buffer, varint_size(number));
	unsigned char *at = buffer->dss.end;

	if (error)
		return error;
	for (; number > VICQP_DSS_SHORT_; number >>= 7)
		*at++ = (unsigned char)(number | 0x80);
	*at++ = (unsigned char)number;
	buffer->dss.end = at;
	return 0;
}

static int put_sized(struct dss_buffer *buffer, const void *bytes, size_t size)
{
	if (!bytes && size)
		return DSS_NULL_ARGUMENT(buffer);
	return put_varint(buffer, size) ?: put_bytes(buffer, bytes, size);
}

static inline int put_chars(struct dss_buffer *buffer, const char *chars, size_t length)
{
	if (!chars)
		return put_sized(buffer, NULL, length);
	return put_varint(buffer, length + 1)		?:
		       put_bytes(buffer, chars, length) ?:
							  put_bytes(buffer, "", 1);
}

static int put_string(struct dss_buffer *buffer, const char *string)
{
	return put_chars(buffer, string, string ? strlen(string) : 0);
}

/* Notes that an item has so many @levels, if it may. */
static int nest(struct dss_buffer *buffer, unsigned int levels)
{
	if (buffer->depth + levels > VICQP_DSS_MAX_DEPTH)
		return DSS_FAIL(buffer, -ELOOP, "values are nested more than %d deep",
				VICQP_DSS_MAX_DEPTH);
	buffer->levels = (uint8_t)max_u32(buffer->levels, levels);
	return 0;
}

static int put_time(struct dss_buffer *buffer, const struct vicqp_dss_time *time)
{
	if (time->nanoseconds >= NANOSECONDS_PER_SECOND)
		return DSS_FAIL(buffer, -EINVAL, "a time has %u nanoseconds", time->nanoseconds);
	return put_fixed(buffer, (uint64_t)time->seconds, 8) ?:
		       put_fixed(buffer, time->nanoseconds, 4);
}

static int put_pair(struct dss_buffer *buffer, const struct vicqp_dss_pair *pair,
		    unsigned int level)
{
	const struct dss_type *type = dss_type_find(pair->type);

	if (!type)
		return DSS_UNREGISTERED(buffer, pair->type);
	if (!pair->value)
		return DSS_FAIL(buffer, -EINVAL, "a pair has no value");
	return nest(buffer, level + 1)		      ?:
		       put_string(buffer, pair->key)  ?:
		       put_varint(buffer, pair->type) ?:
		       put_value(buffer, type, pair->value, level + 1);
}

static int put_buffer(struct dss_buffer *buffer, const struct dss_buffer *inner, unsigned int level)
{
	unsigned char bytes[DSS_HEADER_SIZE];
	struct dss_header header;

	if (!inner)
		return DSS_NULL_ARGUMENT(buffer);
	if (inner == buffer)
		return DSS_FAIL(buffer, -EINVAL, "a buffer cannot be packed into itself");
	header = dss_buffer_header(inner);
	dss_header_write(&header, bytes);
	return nest(buffer, level + 1 + inner->levels)	       ?:
		       put_bytes(buffer, bytes, sizeof(bytes)) ?:
		       put_bytes(buffer, inner->start, header.size);
}

/* The fields are packed apart, since their size comes first. */
static NOINLINE int put_user(struct dss_buffer *buffer, const struct dss_type *type,
			     const void *value, unsigned int level)
{
	int error = nest(buffer, level + 1);
	struct dss_buffer fields;
	unsigned char room[256];

	if (error)
		return error;
	dss_buffer_init(&fields, buffer->dss.described, room, sizeof(room));
	fields.depth = (uint8_t)(buffer->depth + level + 1);
	error = type->user->pack(&fields.dss, value);
	if (error)
		error = dss_callback_failed(buffer, &fields, type->name, error);
	else
		error = nest(buffer, level + 1 + fields.levels) ?:
				put_sized(buffer, fields.start, dss_buffer_header(&fields).size);
	dss_buffer_destroy(&fields);
	return error;
}

static int put_value(struct dss_buffer *buffer, const struct dss_type *type, const void *value,
		     unsigned int level)
{
	const struct vicqp_dss_name *name = value;
	const struct vicqp_dss_blob *blob = value;

	switch (type->kind) {
	case DSS_TIME:
		return put_time(buffer, value);
	case DSS_NAME:
		return put_fixed(buffer, name->job, 4) ?: put_fixed(buffer, name->rank, 4);
	case DSS_STRING:
		return put_string(buffer, *(const char *const *)value);
	case DSS_BLOB:
		return put_sized(buffer, blob->bytes, blob->size);
	case DSS_PAIR:
		return put_pair(buffer, value, level);
	case DSS_BUFFER:
		return put_buffer(buffer, dss_buffer(*(struct vicqp_dss *const *)value), level);
	case DSS_USER:
		return put_user(buffer, type, value, level);
	default:
		return put_fixed(buffer, dss_bits(type, value), type->width);
	}
}

/* NOLINTEND(misc-no-recursion) */

static int put_values(struct dss_buffer *buffer, const struct dss_type *type, const char *values,
		      size_t count)
{
	int error = 0;

	if (type->verbatim)
		return put_bytes(buffer, values, count * type->size);
	for (size_t i = 0; i < count && !error; i++)
		error = put_value(buffer, type, values + i * type->size, 0);
	return error;
}

static inline int start_item(struct dss_buffer *buffer, uint32_t id, size_t count)
{
	return (buffer->dss.described ? put_varint(buffer, id) : 0) ?: put_varint(buffer, count);
}

/* After an @error, takes back all that was packed since @before. */
static int end_item(struct dss_buffer *buffer, const struct dss_header *before, int error)
{
	if (error) {
		buffer->dss.end = buffer->start + before->size;
		buffer->levels = before->levels;
	}
	return error;
}

static NOINLINE int pack_item(struct dss_buffer *buffer, uint32_t id, const void *values,
			      size_t count)
{
	const struct dss_header before = dss_buffer_header(buffer);
	const struct dss_type *type = dss_type_find(id);

	if (!type)
		return DSS_UNREGISTERED(buffer, id);
	if (!dss_array_is_valid(type, values, count))
		return DSS_FAIL(buffer, -EINVAL, "there is no array of %zu values", count);
	return end_item(buffer, &before,
			start_item(buffer, id, count) ?: put_values(buffer, type, values, count));
}

EXPORT int vicqp_dss_pack_chars(struct vicqp_dss *dss, const char *chars, size_t length)
{
	struct dss_buffer *buffer = dss_buffer(dss);
	struct dss_header before;

	if (!dss)
		return -EINVAL;
	if (chars && memchr(chars, 0, length))
		return DSS_FAIL(buffer, -EINVAL, "a string holds a zero byte; pack it as a blob");
	before = dss_buffer_header(buffer);
	return end_item(buffer, &before,
			start_item(buffer, VICQP_DSS_STRING, 1) ?:
								  put_chars(buffer, chars, length));
}

/* The common case, as the inline calls take it. */
static inline bool put_one(struct vicqp_dss *dss, uint32_t id, const void *value)
{
	const struct dss_type *type = &dss_builtin[id];

	if (type->verbatim && type->size == 4)
		return vicqp_dss_put_(dss, id, value, 4);
	if (type->verbatim && type->size == 8)
		return vicqp_dss_put_(dss, id, value, 8);
	return false;
}

/* Apart, so that numbers need no stack frame. */
static NOINLINE int pack_string(struct vicqp_dss *dss, const char *const *string)
{
	return vicqp_dss_pack_string(dss, *string);
}

EXPORT int vicqp_dss_pack(struct vicqp_dss *dss, uint32_t type, const void *values, size_t count)
{
	if (!dss)
		return -EINVAL;
	if (count == 1 && values && dss_is_builtin(type)) {
		if (type == VICQP_DSS_STRING)
			return pack_string(dss, values);
		if (put_one(dss, type, values))
			return 0;
	}
	return pack_item(dss_buffer(dss), type, values, count);
}

EXPORT int vicqp_dss_copy_payload(struct vicqp_dss *dss, const struct vicqp_dss *source)
{
	struct dss_buffer *buffer = dss_buffer(dss);
	const size_t size = vicqp_dss_remaining(source);

	if (!dss)
		return -EINVAL;
	if (!source || source == dss)
		return DSS_FAIL(buffer, -EINVAL, "the source must be another buffer");
	if (source->described != dss->described)
		return DSS_FAIL(buffer, -EINVAL, "one buffer is described, and the other is plain");
	if (!size)
		return 0;
	return dss_buffer_reserve(buffer, size)			?:
		       nest(buffer, dss_buffer(source)->levels) ?:
		       put_bytes(buffer, source->next, size);
}

EXPORT int vicqp_dss_size(enum vicqp_dss_mode mode, uint32_t type, const void *values, size_t count,
			  size_t *size)
{
	const struct dss_type *known = dss_type_find(type);
	const int described = dss_mode_describes(mode);
	struct dss_buffer trial;
	size_t total;
	int error = 0;

	if (!known)
		return -ENOENT;
	if (described < 0 || !size || !dss_array_is_valid(known, values, count))
		return -EINVAL;
	total = (described ? varint_size(type) : 0) + varint_size(count);
	if (!dss_type_varies(known)) {
		*size = total + count * known->width;
		return 0;
	}
	dss_buffer_init(&trial, described, NULL, 0);
	for (size_t i = 0; i < count && !error; i++) {
		error = put_value(&trial, known, (const char *)values + i * known->size, 0);
		total += dss_buffer_header(&trial).size;
		vicqp_dss_clear(&trial.dss);
	}
	dss_buffer_destroy(&trial);
	if (!error)
		*size = total;
	return error;
}
