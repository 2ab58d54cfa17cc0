// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "dss/reader.h"

#include <endian.h>
#include <errno.h>

static COLD void explain_damage(const struct dss_reader *reader, const char *fault)
{
	const struct dss_buffer *buffer = reader->buffer;

	dss_explain(reader->buffer, "damage near byte %td: %s%s",
		    reader->at - buffer->start + (buffer->depth ? 0 : DSS_HEADER_SIZE), fault,
		    reader->described ? "" : " (or the items were packed as other types)");
}

static inline int damaged(const struct dss_reader *reader, const char *fault)
{
	explain_damage(reader, fault);
	return -EBADMSG;
}

static int read_bytes(struct dss_reader *reader, uint64_t size, const void **bytes)
{
	if (size > dss_reader_left(reader))
		return damaged(reader, "a value runs past the end");
	*bytes = reader->at;
	reader->at += size;
	return 0;
}

static int read_fixed(struct dss_reader *reader, size_t width, uint64_t *number)
{
	const void *bytes;
	const int error = read_bytes(reader, width, &bytes);

	if (error)
		return error;
	*number = 0;
	memcpy(number, bytes, width);
	*number = le64toh(*number);
	return 0;
}

static inline int read_varint(struct dss_reader *reader, uint64_t *number)
{
	*number = 0;
	for (unsigned int shift = 0; reader->at < reader->end; shift += 7) {
		const uint64_t byte = *reader->at++;

		if (shift && (!byte || (shift == 63 && byte > 1)))
			return damaged(reader, "a number is too long");
		*number |= (byte & VICQP_DSS_SHORT_) << shift;
		if (byte <= VICQP_DSS_SHORT_)
			return 0;
	}
	return damaged(reader, "a number runs past the end");
}

static inline int read_blob(struct dss_reader *reader, struct vicqp_dss_blob *blob)
{
	uint64_t size;
	const int error = read_varint(reader, &size) ?: read_bytes(reader, size, &blob->bytes);

	blob->size = size;
	return error;
}

int dss_read_string(struct dss_reader *reader, const char **string)
{
	struct vicqp_dss_blob blob;
	const int error = read_blob(reader, &blob);

	if (error)
		return error;
	if (blob.size && reader->at[-1])
		return damaged(reader, "a string has no end");
	*string = blob.size ? blob.bytes : NULL;
	return 0;
}

static int read_type(struct dss_reader *reader, uint32_t *id)
{
	uint64_t number;
	const int error = read_varint(reader, &number);

	if (error)
		return error;
	if (!dss_is_builtin(number) && (number < VICQP_DSS_FIRST_USER || number > UINT32_MAX))
		return damaged(reader, "there is no such type");
	*id = (uint32_t)number;
	return 0;
}

static COLD int wrong_type(const struct dss_reader *reader, uint32_t found, uint32_t expected)
{
	return DSS_FAIL(reader->buffer, -ENOMSG, "the next item is %s, not %s",
			dss_type_label(found).bytes, dss_type_label(expected).bytes);
}

int dss_read_item(struct dss_reader *reader, uint32_t expected, struct dss_item *item)
{
	uint64_t count, least;
	int error;

	if (reader->at == reader->end)
		return DSS_FAIL(reader->buffer, -ENODATA, "no item is left");
	item->id = expected;
	error = (reader->described ? read_type(reader, &item->id) : 0) ?:
									 read_varint(reader, &count);
	if (error)
		return error;
	item->type = dss_type_find(item->id) ?: &dss_foreign;
	if (__builtin_mul_overflow(count, item->type->width, &least) ||
	    least > dss_reader_left(reader))
		return damaged(reader, "an item runs past the end");
	item->count = count;
	return expected && item->id != expected ? wrong_type(reader, item->id, expected) : 0;
}

static int check_bools(const struct dss_reader *reader, const unsigned char *bytes, size_t count)
{
	uint64_t all = 0, word;

	for (; count >= sizeof(word); count -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		all |= word;
	}
	while (count--)
		all |= *bytes++;
	return all & ~(UINT64_MAX / 0xff) ? damaged(reader, "a bool is neither 0 nor 1") : 0;
}

int dss_read_verbatim(struct dss_reader *reader, const struct dss_item *item, const void **values)
{
	const int error = read_bytes(reader, item->count * item->type->width, values);

	if (error || item->type->kind != DSS_BOOL)
		return error;
	return check_bools(reader, *values, item->count);
}

static int read_number(struct dss_reader *reader, const struct dss_type *type, void *value)
{
	uint64_t bits;
	const int error = read_fixed(reader, type->width, &bits);

	if (error)
		return error;
	if (type->size < type->width && bits >> (8 * type->size))
		return DSS_FAIL(reader->buffer, -EOVERFLOW, "a size is too large for this machine");
	memcpy(value, (char *)&bits + dss_low_bytes(type->size), type->size);
	return type->kind == DSS_BOOL ? check_bools(reader, value, 1) : 0;
}

static int read_time(struct dss_reader *reader, struct vicqp_dss_time *time)
{
	uint64_t seconds, nanoseconds;
	const int error = read_fixed(reader, 8, &seconds) ?: read_fixed(reader, 4, &nanoseconds);

	if (error)
		return error;
	if (nanoseconds >= NANOSECONDS_PER_SECOND)
		return damaged(reader, "a time has too many nanoseconds");
	*time = (struct vicqp_dss_time){ (int64_t)seconds, (uint32_t)nanoseconds };
	return 0;
}

static int read_name(struct dss_reader *reader, struct vicqp_dss_name *name)
{
	uint64_t both;
	const int error = read_fixed(reader, 8, &both);

	if (!error)
		*name = (struct vicqp_dss_name){ (uint32_t)both, (uint32_t)(both >> 32) };
	return error;
}

int dss_read_flat(struct dss_reader *reader, const struct dss_type *type, void *value)
{
	switch (type->kind) {
	case DSS_TIME:
		return read_time(reader, value);
	case DSS_NAME:
		return read_name(reader, value);
	case DSS_STRING:
		return dss_read_string(reader, value);
	case DSS_BLOB:
		return read_blob(reader, value);
	default:
		return read_number(reader, type, value);
	}
}

static int check_levels(const struct dss_reader *reader, unsigned int levels)
{
	if (levels <= reader->levels)
		return 0;
	return DSS_FAIL(reader->buffer, -ELOOP, "values are nested deeper than the header allows");
}

int dss_enter_pair(struct dss_reader *reader, const char **key, struct dss_item *item)
{
	const int error = check_levels(reader, 1)	       ?:
				  dss_read_string(reader, key) ?:
								 read_type(reader, &item->id);

	if (error)
		return error;
	item->type = dss_type_find(item->id) ?: &dss_foreign;
	item->count = 1;
	reader->levels--;
	return 0;
}

int dss_read_nested(struct dss_reader *reader, const struct dss_type *type,
		    struct dss_reader *inner)
{
	struct dss_header header = { .described = reader->described, .levels = reader->levels - 1 };
	const void *bytes;
	int error;

	if (type->kind == DSS_USER)
		error = check_levels(reader, 1) ?: read_varint(reader, &header.size);
	else
		error = dss_header_read(reader->buffer, reader->at, dss_reader_left(reader), &header) ?:
				check_levels(reader, 1U + header.levels) ?:
				read_bytes(reader, DSS_HEADER_SIZE, &bytes);
	error = error ?: read_bytes(reader, header.size, &bytes);
	if (!error)
		*inner = (struct dss_reader){ bytes, reader->at, reader->buffer, header.described,
					      header.levels };
	return error;
}

/* NOLINTBEGIN(misc-no-recursion): check_levels() bounds it */

static int skip_value(struct dss_reader *reader, const struct dss_type *type)
{
	struct dss_reader inner;
	struct dss_item item;
	union dss_flat flat;
	int error;

	switch (type->kind) {
	case DSS_PAIR:
		error = dss_enter_pair(reader, &flat.string, &item) ?:
								      skip_value(reader, item.type);
		dss_leave_pair(reader);
		return error;
	case DSS_BUFFER:
	case DSS_USER:
		error = dss_read_nested(reader, type, &inner);
		return error || !inner.described ? error : dss_skip_items(&inner);
	default:
		return dss_read_flat(reader, type, &flat);
	}
}

static int skip_item(struct dss_reader *reader)
{
	struct dss_item item;
	const void *values;
	int error = dss_read_item(reader, VICQP_DSS_UNKNOWN, &item);

	if (!error && item.type->verbatim)
		return dss_read_verbatim(reader, &item, &values);
	for (size_t i = 0; !error && i < item.count; i++)
		error = skip_value(reader, item.type);
	return error;
}

int dss_skip_items(struct dss_reader *reader)
{
	int error = 0;

	while (!error && dss_reader_left(reader))
		error = skip_item(reader);
	return error;
}

/* NOLINTEND(misc-no-recursion) */

EXPORT int vicqp_dss_skip(struct vicqp_dss *dss)
{
	struct dss_reader reader;
	int error;

	if (!dss)
		return -EINVAL;
	reader = dss_reader(dss_buffer(dss));
	if (!reader.described)
		return DSS_FAIL(reader.buffer, -ENOTSUP, "a plain buffer does not name its types");
	error = skip_item(&reader);
	if (!error)
		dss->next = reader.at;
	return error;
}

EXPORT int vicqp_dss_peek(struct vicqp_dss *dss, uint32_t *type, size_t *count)
{
	struct dss_reader reader;
	struct dss_item item;
	int error;

	if (!dss)
		return -EINVAL;
	reader = dss_reader(dss_buffer(dss));
	error = dss_read_item(&reader, VICQP_DSS_UNKNOWN, &item);
	if (!error && type)
		*type = item.id;
	if (!error && count)
		*count = item.count;
	return error;
}
