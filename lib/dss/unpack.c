// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* From bytes to values, and the end of those values. */
#include <errno.h>
#include <stdlib.h>

#include "base/bulk.h"
#include "dss/reader.h"

/* NOLINTBEGIN(misc-no-recursion): the reader bounds it */

static void release_value(const struct dss_type *type, void *value)
{
	const struct vicqp_dss_blob *blob = value;
	const struct vicqp_dss_pair *pair = value;

	switch (type->kind) {
	case DSS_STRING:
		free(*(char **)value);
		break;
	case DSS_BLOB:
		free((void *)blob->bytes);
		break;
	case DSS_PAIR:
		vicqp_dss_release(pair->type, (void *)pair->value, 1);
		free((void *)pair->value);
		free((void *)pair->key);
		break;
	case DSS_BUFFER:
		vicqp_dss_free(value);
		break;
	default:
		if (type->user->release)
			type->user->release(value);
		return;
	}
	memset(value, 0, type->size);
}

EXPORT int vicqp_dss_release(uint32_t type, void *values, size_t count)
{
	const struct dss_type *known = dss_type_find(type);

	if (!known)
		return -ENOENT;
	if (!dss_array_is_valid(known, values, count))
		return -EINVAL;
	for (size_t i = 0; dss_type_varies(known) && i < count; i++)
		release_value(known, (char *)values + i * known->size);
	return 0;
}

/* Each of these gets a zeroed value, and even if it fails leaves one that can be released. */
static int take_value(struct dss_reader *reader, const struct dss_type *type, void *value);

static int copy_string(const struct dss_reader *reader, const char *string, const char **copy)
{
	*copy = string ? strdup(string) : NULL;
	return string && !*copy ? DSS_NO_MEMORY(reader->buffer) : 0;
}

static int copy_blob(const struct dss_reader *reader, const struct vicqp_dss_blob *blob,
		     struct vicqp_dss_blob *copy)
{
	void *bytes;

	if (!blob->size)
		return 0;
	bytes = bulk_alloc(blob->size);
	if (!bytes)
		return DSS_NO_MEMORY(reader->buffer);
	*copy = (struct vicqp_dss_blob){ memcpy(bytes, blob->bytes, blob->size), blob->size };
	return 0;
}

static int take_pair(struct dss_reader *reader, struct vicqp_dss_pair *pair)
{
	struct dss_item item;
	const char *key;
	void *value;
	int error = dss_enter_pair(reader, &key, &item) ?: copy_string(reader, key, &pair->key);

	if (error)
		return error;
	if (item.type == &dss_foreign)
		return DSS_UNREGISTERED(reader->buffer, item.id);
	value = calloc(1, item.type->size);
	if (!value)
		return DSS_NO_MEMORY(reader->buffer);
	pair->type = item.id;
	pair->value = value;
	error = take_value(reader, item.type, value);
	dss_leave_pair(reader);
	return error;
}

static int take_buffer(const struct dss_reader *inner, struct vicqp_dss **dss)
{
	if (vicqp_dss_create(VICQP_DSS_PLAIN, dss) ||
	    vicqp_dss_load(*dss, inner->at - DSS_HEADER_SIZE,
			   DSS_HEADER_SIZE + dss_reader_left(inner)))
		return DSS_NO_MEMORY(inner->buffer);
	return 0;
}

static NOINLINE int take_user(const struct dss_reader *inner, const struct dss_type *type,
			      void *value)
{
	const struct dss_header header = { dss_reader_left(inner), inner->described,
					   inner->levels };
	struct dss_buffer fields;
	int error;

	dss_buffer_init(&fields, inner->described, NULL, 0);
	dss_buffer_borrow(&fields, &header, inner->at);
	fields.depth = 1;
	error = type->user->unpack(&fields.dss, value);
	/* From the caller's side these two would be about the item, which is there and fits. */
	if (error == -ENODATA || error == -EMSGSIZE)
		error = -EBADMSG;
	if (error)
		error = dss_callback_failed(inner->buffer, &fields, type->name, error);
	dss_buffer_destroy(&fields);
	return error;
}

static int take_value(struct dss_reader *reader, const struct dss_type *type, void *value)
{
	struct dss_reader inner;
	union dss_flat flat;

	switch (type->kind) {
	case DSS_STRING:
		return dss_read_flat(reader, type, &flat) ?:
							    copy_string(reader, flat.string, value);
	case DSS_BLOB:
		return dss_read_flat(reader, type, &flat) ?: copy_blob(reader, &flat.blob, value);
	case DSS_PAIR:
		return take_pair(reader, value);
	case DSS_BUFFER:
		return dss_read_nested(reader, type, &inner) ?: take_buffer(&inner, value);
	case DSS_USER:
		return dss_read_nested(reader, type, &inner) ?: take_user(&inner, type, value);
	default:
		return dss_read_flat(reader, type, value);
	}
}

/* NOLINTEND(misc-no-recursion) */

/* The values are made apart, so that a failure leaves the caller's array as it was. */
static int take_copies(struct dss_reader *reader, const struct dss_item *item, void *values)
{
	const size_t size = item->count * item->type->size;
	max_align_t room[8];
	char *allocated = size > sizeof(room) ? calloc(1, size) : NULL;
	char *copies = size > sizeof(room) ? allocated : memset(room, 0, size);
	size_t made = 0;
	int error = 0;

	if (!copies)
		return DSS_NO_MEMORY(reader->buffer);
	while (!error && made < item->count)
		error = take_value(reader, item->type, copies + made++ * item->type->size);
	if (error)
		vicqp_dss_release(item->id, copies, made);
	else
		memcpy(values, copies, size);
	free(allocated);
	return error;
}

/* Here a first reading finds any failure. */
static int take_flat(struct dss_reader *reader, const struct dss_item *item, char *values)
{
	struct dss_reader trial = *reader;
	union dss_flat flat;
	int error = 0;

	for (size_t i = 0; !error && i < item->count; i++)
		error = dss_read_flat(&trial, item->type, &flat);
	for (size_t i = 0; !error && i < item->count; i++)
		error = dss_read_flat(reader, item->type, values + i * item->type->size);
	return error;
}

static int take_values(struct dss_reader *reader, const struct dss_item *item, void *values,
		       bool in_place)
{
	const void *encoded;
	int error;

	if (dss_type_varies(item->type) && !in_place)
		return take_copies(reader, item, values);
	if (!item->type->verbatim)
		return take_flat(reader, item, values);
	error = dss_read_verbatim(reader, item, &encoded);
	if (!error)
		memcpy(values, encoded, item->count * item->type->size);
	return error;
}

static NOINLINE int unpack_item(struct vicqp_dss *dss, uint32_t id, void *values, size_t *count,
				bool in_place)
{
	const struct dss_type *type = dss_type_find(id);
	const size_t room = count ? *count : 1;
	struct dss_reader reader;
	struct dss_item item;
	int error;

	if (!dss)
		return -EINVAL;
	reader = dss_reader(dss_buffer(dss));
	if (!type)
		return DSS_UNREGISTERED(reader.buffer, id);
	if (in_place && type->kind != DSS_STRING && type->kind != DSS_BLOB)
		return DSS_FAIL(reader.buffer, -ENOTSUP, "%s is neither string nor blob",
				type->name);
	if (!dss_array_is_valid(type, values, room))
		return DSS_FAIL(reader.buffer, -EINVAL, "there is no array for %zu values", room);
	error = dss_read_item(&reader, id, &item);
	if (error)
		return error;
	if (item.count > room || (!count && !item.count)) {
		if (count)
			*count = item.count;
		return DSS_FAIL(reader.buffer, -EMSGSIZE,
				"the next item has %zu values, and the destination is for %zu",
				item.count, room);
	}
	error = item.count ? take_values(&reader, &item, values, in_place) : 0;
	if (error)
		return error;
	dss->next = reader.at;
	if (count)
		*count = item.count;
	return 0;
}

/* The common case, as the inline calls take it. */
static inline bool get_one(struct vicqp_dss *dss, uint32_t id, void *value)
{
	const struct dss_type *type = &dss_builtin[id];

	if (type->verbatim && type->size == 4)
		return vicqp_dss_get_(dss, id, value, 4);
	if (type->verbatim && type->size == 8)
		return vicqp_dss_get_(dss, id, value, 8);
	return false;
}

EXPORT int vicqp_dss_unpack(struct vicqp_dss *dss, uint32_t type, void *values, size_t *count)
{
	if ((!count || *count == 1) && dss_is_builtin(type) && get_one(dss, type, values))
		return 0;
	return unpack_item(dss, type, values, count, false);
}

/* One string of any length. A failure is left for unpack_item() to meet again. */
static NOINLINE bool get_long_string(struct vicqp_dss *dss, const char **string)
{
	const unsigned char *value;
	struct dss_reader reader;

	if (!string || !vicqp_dss_find_(dss, VICQP_DSS_STRING, 1, &value))
		return false;
	reader = dss_reader(dss_buffer(dss));
	reader.at = value;
	if (dss_read_string(&reader, string))
		return false;
	dss->next = reader.at;
	return true;
}

EXPORT int vicqp_dss_view(struct vicqp_dss *dss, uint32_t type, void *values, size_t *count)
{
	if ((!count || *count == 1) && type == VICQP_DSS_STRING &&
	    (vicqp_dss_get_string_(dss, values) || get_long_string(dss, values)))
		return 0;
	return unpack_item(dss, type, values, count, true);
}

EXPORT int vicqp_dss_view_array(struct vicqp_dss *dss, uint32_t type, const void **values,
				size_t *count)
{
	struct dss_reader reader;
	struct dss_item item;
	const void *encoded;
	int error;

	if (!dss)
		return -EINVAL;
	reader = dss_reader(dss_buffer(dss));
	if (!values || !count)
		return DSS_NULL_ARGUMENT(reader.buffer);
	if (!dss_is_builtin(type) || !dss_builtin[type].verbatim)
		return DSS_FAIL(reader.buffer, -ENOTSUP,
				"%s is not held in memory as it is encoded",
				dss_type_label(type).bytes);
	error = dss_read_item(&reader, type, &item) ?: dss_read_verbatim(&reader, &item, &encoded);
	if (error)
		return error;
	dss->next = reader.at;
	*values = encoded;
	*count = item.count;
	return 0;
}

EXPORT int vicqp_dss_copy(uint32_t type, void *copies, const void *values, size_t count)
{
	struct dss_buffer between;
	unsigned char room[256];
	int error;

	dss_buffer_init(&between, false, room, sizeof(room));
	error = vicqp_dss_pack(&between.dss, type, values, count) ?:
			vicqp_dss_unpack(&between.dss, type, copies, &count);
	dss_buffer_destroy(&between);
	return error;
}
