// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "dss/buffer.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/bulk.h"
#include "base/report.h"
#include "base/settings.h"

#define MAGIC 0x53534489 /* 0x89, then "DSS" */
#define LEAST_BLOCK 128

struct encoded_header {
	uint32_t magic;
	uint8_t version;
	uint8_t described;
	uint8_t levels;
	uint8_t zero;
	uint64_t size;
} __attribute__((packed, may_alias));

_Static_assert(sizeof(struct encoded_header) == DSS_HEADER_SIZE, "the header has no padding");

struct dss_retired {
	struct dss_retired *next;
	void *block;
};

/* Where the items of a buffer without memory are. */
static unsigned char nowhere[1];
static int default_describes;

void dss_explain(struct dss_buffer *buffer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(buffer->error, sizeof(buffer->error), format, arguments);
	va_end(arguments);
}

int dss_callback_failed(struct dss_buffer *buffer, const struct dss_buffer *fields,
			const char *type_name, int error)
{
	if (error > 0)
		error = -EINVAL;
	/* Only the innermost type is named, so that deep nesting does not push out the cause. */
	if (!strncmp(fields->error, "in ", 3))
		return DSS_FAIL(buffer, error, "%s", fields->error);
	return DSS_FAIL(buffer, error, "in %s: %s", type_name,
			*fields->error ? fields->error : strerror(-error));
}

void dss_header_write(const struct dss_header *header, unsigned char *bytes)
{
	*(struct encoded_header *)bytes = (struct encoded_header){
		.magic = htole32(MAGIC),
		.version = DSS_VERSION,
		.described = header->described,
		.levels = header->levels,
		.size = htole64(header->size),
	};
}

int dss_header_read(struct dss_buffer *buffer, const unsigned char *bytes, size_t size,
		    struct dss_header *header)
{
	const struct encoded_header *encoded = (const struct encoded_header *)bytes;

	if (size < DSS_HEADER_SIZE)
		return DSS_FAIL(buffer, -EBADMSG, "%zu bytes are too few for a DSS buffer", size);
	if (le32toh(encoded->magic) != MAGIC)
		return DSS_FAIL(buffer, -EBADMSG, "the bytes do not begin as a DSS buffer does");
	if (encoded->version > DSS_VERSION)
		return DSS_FAIL(buffer, -EPROTONOSUPPORT,
				"the encoding is of version %d, and this release reads up to %d",
				encoded->version, DSS_VERSION);
	if (!encoded->version || encoded->described > 1 || encoded->zero)
		return DSS_FAIL(buffer, -EBADMSG, "the header is damaged");
	if (encoded->levels > VICQP_DSS_MAX_DEPTH)
		return DSS_FAIL(buffer, -ELOOP, "values are nested %d deep, and the limit is %d",
				encoded->levels, VICQP_DSS_MAX_DEPTH);
	*header =
		(struct dss_header){ le64toh(encoded->size), encoded->described, encoded->levels };
	if (header->size > size - DSS_HEADER_SIZE)
		return DSS_FAIL(buffer, -EBADMSG,
				"the buffer is cut short: it has %zu of its %" PRIu64
				" bytes of items",
				size - DSS_HEADER_SIZE, header->size);
	return 0;
}

static void read_default(void)
{
	struct settings settings = { 0 };

	default_describes = settings_read_one(&settings, "VICQP_DSS_DESCRIBE", NO_RANK) ?:
				    settings.dss_describe;
}

int dss_mode_describes(enum vicqp_dss_mode mode)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	switch (mode) {
	case VICQP_DSS_DEFAULT:
		pthread_once(&once, read_default);
		return default_describes;
	case VICQP_DSS_PLAIN:
		return 0;
	case VICQP_DSS_DESCRIBED:
		return 1;
	}
	return -EINVAL;
}

static void place(struct dss_buffer *buffer, unsigned char *start, size_t used, size_t room)
{
	buffer->start = start;
	buffer->dss.next = start;
	buffer->dss.end = start + used;
	buffer->dss.limit = start + room;
}

void dss_buffer_init(struct dss_buffer *buffer, bool described, void *room, size_t size)
{
	place(buffer, room ?: nowhere, 0, size);
	buffer->dss.described = described;
	buffer->block = NULL;
	buffer->retired = NULL;
	buffer->lent = false;
	buffer->levels = 0;
	buffer->depth = 0;
	buffer->error[0] = '\0';
}

static NOINLINE void free_retired(struct dss_buffer *buffer)
{
	while (buffer->retired) {
		struct dss_retired *retired = buffer->retired;

		buffer->retired = retired->next;
		free(retired->block);
		free(retired);
	}
}

/* Ends the life of every pointer that was given out. */
static inline void end_loans(struct dss_buffer *buffer)
{
	buffer->lent = false;
	if (unlikely(buffer->retired))
		free_retired(buffer);
}

void dss_buffer_destroy(struct dss_buffer *buffer)
{
	end_loans(buffer);
	if (buffer->block)
		free(buffer->block);
	buffer->block = NULL;
}

static void take_items(struct dss_buffer *buffer, const struct dss_header *header,
		       unsigned char *items, size_t room)
{
	place(buffer, items, header->size, room);
	buffer->dss.described = header->described;
	buffer->levels = header->levels;
}

void dss_buffer_borrow(struct dss_buffer *buffer, const struct dss_header *header,
		       const unsigned char *items)
{
	dss_buffer_destroy(buffer);
	take_items(buffer, header, (unsigned char *)items, header->size);
}

/* Gives a new block of @size bytes with the items in it, or NULL. */
static unsigned char *move_items(struct dss_buffer *buffer, size_t size)
{
	struct dss_retired *retired;
	unsigned char *block;

	if (buffer->block && !buffer->lent && buffer->dss.next == buffer->start)
		return realloc(buffer->block, size);
	block = bulk_alloc(size);
	if (!block)
		return NULL;
	if (buffer->block) {
		retired = malloc(sizeof(*retired));
		if (!retired) {
			free(block);
			return NULL;
		}
		*retired = (struct dss_retired){ buffer->retired, buffer->block };
		buffer->retired = retired;
	}
	memcpy(block + DSS_HEADER_SIZE, buffer->start, dss_buffer_header(buffer).size);
	buffer->lent = false;
	return block;
}

int dss_buffer_grow(struct dss_buffer *buffer, size_t size)
{
	const size_t used = dss_buffer_header(buffer).size;
	const size_t unpacked = (size_t)(buffer->dss.next - buffer->start);
	const size_t room = buffer->block ? (size_t)(buffer->dss.limit - buffer->start) : 0;
	unsigned char *block = NULL;
	size_t total;

	if (size <= PTRDIFF_MAX - DSS_HEADER_SIZE - used) {
		total = max_u64(DSS_HEADER_SIZE + used + size, max_u64(2 * room, LEAST_BLOCK));
		block = move_items(buffer, total);
	}
	if (!block)
		return DSS_FAIL(buffer, -ENOMEM, "there is no memory for %zu more bytes", size);
	buffer->block = block;
	place(buffer, block + DSS_HEADER_SIZE, used, total - DSS_HEADER_SIZE);
	buffer->dss.next += unpacked;
	return 0;
}

EXPORT int vicqp_dss_create(enum vicqp_dss_mode mode, struct vicqp_dss **dss)
{
	const int described = dss_mode_describes(mode);
	struct dss_buffer *buffer;

	if (described < 0 || !dss)
		return -EINVAL;
	buffer = malloc(sizeof(*buffer));
	if (!buffer)
		return -ENOMEM;
	dss_buffer_init(buffer, described, NULL, 0);
	*dss = &buffer->dss;
	return 0;
}

static int refuse_fields(struct dss_buffer *buffer)
{
	return DSS_FAIL(buffer, -EINVAL, "the fields of a value cannot be loaded or freed");
}

EXPORT int vicqp_dss_free(struct vicqp_dss **dss)
{
	if (!dss)
		return -EINVAL;
	if (!*dss)
		return 0;
	if (dss_buffer(*dss)->depth)
		return refuse_fields(dss_buffer(*dss));
	dss_buffer_destroy(dss_buffer(*dss));
	free(*dss);
	*dss = NULL;
	return 0;
}

EXPORT int vicqp_dss_clear(struct vicqp_dss *dss)
{
	struct dss_buffer *buffer = dss_buffer(dss);

	if (!dss)
		return -EINVAL;
	if (likely(buffer->block))
		dss->next = dss->end = buffer->start;
	else
		place(buffer, nowhere, 0, 0);
	buffer->levels = 0;
	end_loans(buffer);
	return 0;
}

EXPORT int vicqp_dss_rewind(struct vicqp_dss *dss)
{
	if (!dss)
		return -EINVAL;
	dss_buffer(dss)->lent = true;
	dss->next = dss_buffer(dss)->start;
	return 0;
}

EXPORT int vicqp_dss_reserve(struct vicqp_dss *dss, size_t size)
{
	return dss ? dss_buffer_reserve(dss_buffer(dss), size) : -EINVAL;
}

EXPORT int vicqp_dss_get_mode(const struct vicqp_dss *dss)
{
	if (!dss)
		return -EINVAL;
	return dss->described ? VICQP_DSS_DESCRIBED : VICQP_DSS_PLAIN;
}

EXPORT size_t vicqp_dss_remaining(const struct vicqp_dss *dss)
{
	return dss ? (size_t)(dss->end - dss->next) : 0;
}

EXPORT const char *vicqp_dss_error(const struct vicqp_dss *dss)
{
	return dss ? dss_buffer(dss)->error : "the buffer is NULL";
}

EXPORT int vicqp_dss_bytes(struct vicqp_dss *dss, const void **bytes, size_t *size)
{
	struct dss_buffer *buffer = dss_buffer(dss);
	struct dss_header header;

	if (!dss)
		return -EINVAL;
	if (!bytes || !size)
		return DSS_NULL_ARGUMENT(buffer);
	if (unlikely(!buffer->block) && dss_buffer_grow(buffer, 0))
		return -ENOMEM;
	header = dss_buffer_header(buffer);
	dss_header_write(&header, buffer->block);
	buffer->lent = true;
	*bytes = buffer->block;
	*size = DSS_HEADER_SIZE + header.size;
	return 0;
}

EXPORT int vicqp_dss_unload(struct vicqp_dss *dss, void **bytes, size_t *size)
{
	const void *block;
	const int error = vicqp_dss_bytes(dss, bytes ? &block : NULL, size);

	if (error)
		return error;
	*bytes = (void *)block;
	dss_buffer(dss)->block = NULL;
	return vicqp_dss_clear(dss);
}

static inline int check_encoding(struct dss_buffer *buffer, const void *bytes, size_t size,
				 struct dss_header *header)
{
	int error;

	if (!buffer)
		return -EINVAL;
	if (!bytes && size)
		return DSS_NULL_ARGUMENT(buffer);
	if (buffer->depth)
		return refuse_fields(buffer);
	error = dss_header_read(buffer, bytes, size, header);
	if (!error && size - DSS_HEADER_SIZE > header->size)
		return DSS_FAIL(buffer, -EBADMSG,
				"the buffer ends after %" PRIu64 " bytes, but more follow",
				DSS_HEADER_SIZE + header->size);
	return error;
}

static void take_block(struct dss_buffer *buffer, const struct dss_header *header,
		       unsigned char *block)
{
	dss_buffer_borrow(buffer, header, block + DSS_HEADER_SIZE);
	buffer->block = block;
}

EXPORT int vicqp_dss_load(struct vicqp_dss *dss, const void *bytes, size_t size)
{
	struct dss_buffer *buffer = dss_buffer(dss);
	struct dss_header header;
	const int error = check_encoding(buffer, bytes, size, &header);
	unsigned char *block;

	if (error)
		return error;
	if (buffer->block && size <= (size_t)(dss->limit - buffer->block)) {
		memmove(buffer->block, bytes, size);
		take_items(buffer, &header, buffer->start, (size_t)(dss->limit - buffer->start));
		end_loans(buffer);
		return 0;
	}
	block = bulk_alloc(size);
	if (!block)
		return DSS_NO_MEMORY(buffer);
	take_block(buffer, &header, memcpy(block, bytes, size));
	return 0;
}

EXPORT int vicqp_dss_adopt(struct vicqp_dss *dss, void *bytes, size_t size)
{
	struct dss_header header;
	const int error = check_encoding(dss_buffer(dss), bytes, size, &header);

	if (!error)
		take_block(dss_buffer(dss), &header, bytes);
	return error;
}

EXPORT int vicqp_dss_borrow(struct vicqp_dss *dss, const void *bytes, size_t size)
{
	struct dss_buffer *buffer = dss_buffer(dss);
	struct dss_header header;
	const int error = check_encoding(buffer, bytes, size, &header);

	if (error)
		return error;
	/* Bytes that are the buffer's own would be freed with its blocks. */
	if (buffer->retired || (buffer->block && (uintptr_t)bytes >= (uintptr_t)buffer->block &&
				(uintptr_t)bytes < (uintptr_t)dss->limit))
		return vicqp_dss_load(dss, bytes, size);
	dss_buffer_borrow(buffer, &header, (const unsigned char *)bytes + DSS_HEADER_SIZE);
	return 0;
}
