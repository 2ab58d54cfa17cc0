/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A buffer's memory, and the header of its encoding. docs/dss.md specifies the encoding. */
#ifndef VICQP_DSS_BUFFER_H
#define VICQP_DSS_BUFFER_H

#include <vicqp/dss.h>

#include "base/compiler.h"

#define DSS_VERSION 1
#define DSS_HEADER_SIZE 16

struct dss_buffer {
	struct vicqp_dss dss;
	unsigned char *start; /* of the items */
	/* Room for the header, then the items. NULL while they are in memory that is not ours. */
	unsigned char *block;
	/* Earlier blocks, into which the caller may still hold pointers. */
	struct dss_retired *retired;
	bool lent; /* it may hold some, even though no item counts as unpacked */
	uint8_t levels; /* no item nests deeper */
	uint8_t depth; /* not 0 for the fields of a registered type: the levels around them */
	char error[256];
};

/* A header, decoded. */
struct dss_header {
	uint64_t size; /* of the items */
	bool described;
	uint8_t levels;
};

static inline struct dss_buffer *dss_buffer(const struct vicqp_dss *dss)
{
	return (struct dss_buffer *)dss;
}

static inline struct dss_header dss_buffer_header(const struct dss_buffer *buffer)
{
	return (struct dss_header){ (uint64_t)(buffer->dss.end - buffer->start),
				    buffer->dss.described, buffer->levels };
}

/* Gives 1 or 0 for a described or a plain @mode, or -EINVAL. */
int dss_mode_describes(enum vicqp_dss_mode mode);

/* Makes an empty buffer, which packs into the @size bytes of @room until it outgrows them. */
void dss_buffer_init(struct dss_buffer *buffer, bool described, void *room, size_t size);
void dss_buffer_destroy(struct dss_buffer *buffer);
/* Replaces its items by @items, which it will not write. */
void dss_buffer_borrow(struct dss_buffer *buffer, const struct dss_header *header,
		       const unsigned char *items);
int dss_buffer_grow(struct dss_buffer *buffer, size_t size);

static inline int dss_buffer_reserve(struct dss_buffer *buffer, size_t size)
{
	if (likely(size <= (size_t)(buffer->dss.limit - buffer->dss.end)))
		return 0;
	return dss_buffer_grow(buffer, size);
}

void dss_header_write(const struct dss_header *header, unsigned char *bytes);
/* Reads the header of an encoding that lies within the @size @bytes. Errors go to @buffer. */
int dss_header_read(struct dss_buffer *buffer, const unsigned char *bytes, size_t size,
		    struct dss_header *header);

/* Sets the text for vicqp_dss_error(). */
COLD PRINTF(2, 3) void dss_explain(struct dss_buffer *buffer, const char *format, ...);
#define DSS_FAIL(buffer, error, ...) (dss_explain(buffer, __VA_ARGS__), (error))
#define DSS_NULL_ARGUMENT(buffer) DSS_FAIL(buffer, -EINVAL, "a pointer is NULL")
#define DSS_NO_MEMORY(buffer) DSS_FAIL(buffer, -ENOMEM, "out of memory")
#define DSS_UNREGISTERED(buffer, id) DSS_FAIL(buffer, -ENOENT, "type %u is not registered", id)

/* Passes on the @error of a registered type's callback, with what it met in its @fields. */
COLD int dss_callback_failed(struct dss_buffer *buffer, const struct dss_buffer *fields,
			     const char *type_name, int error);

#endif
