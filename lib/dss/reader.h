/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Decodes in place, and trusts nothing. A reader is a copy of a position, so failing moves none. */
#ifndef VICQP_DSS_READER_H
#define VICQP_DSS_READER_H

#include "dss/buffer.h"
#include "dss/types.h"

struct dss_reader {
	const unsigned char *at;
	const unsigned char *end;
	struct dss_buffer *buffer; /* which is told of errors */
	bool described;
	uint8_t levels; /* that what lies ahead may have */
};

/* The start of an item. */
struct dss_item {
	const struct dss_type *type;
	uint32_t id;
	size_t count; /* no more than the bytes that are left can hold */
};

/* A value of any type that holds no others. */
union dss_flat {
	uint64_t number;
	struct vicqp_dss_time time;
	struct vicqp_dss_name name;
	const char *string;
	struct vicqp_dss_blob blob;
};

static inline struct dss_reader dss_reader(struct dss_buffer *buffer)
{
	return (struct dss_reader){ buffer->dss.next, buffer->dss.end, buffer,
				    buffer->dss.described, buffer->levels };
}

static inline size_t dss_reader_left(const struct dss_reader *reader)
{
	return (size_t)(reader->end - reader->at);
}

/* Reads up to an item's values. Their type must be @expected, unless that is VICQP_DSS_UNKNOWN. */
int dss_read_item(struct dss_reader *reader, uint32_t expected, struct dss_item *item);
/* Checks and passes over all the values of a verbatim type. */
int dss_read_verbatim(struct dss_reader *reader, const struct dss_item *item, const void **values);
/* Reads a value that holds no others, as it is in memory. Strings and blobs are not copied. */
int dss_read_flat(struct dss_reader *reader, const struct dss_type *type, void *value);
/* Sets @string only if it succeeds. */
int dss_read_string(struct dss_reader *reader, const char **string);
/* Reads up to a pair's value, which is one level down until dss_leave_pair(). */
int dss_enter_pair(struct dss_reader *reader, const char **key, struct dss_item *item);
/* Passes over a buffer or a value of a registered type, whose items @inner will read. */
int dss_read_nested(struct dss_reader *reader, const struct dss_type *type,
		    struct dss_reader *inner);
/* Checks and passes over all that is left, which must be described. */
int dss_skip_items(struct dss_reader *reader);

static inline void dss_leave_pair(struct dss_reader *reader)
{
	reader->levels++;
}

#endif
