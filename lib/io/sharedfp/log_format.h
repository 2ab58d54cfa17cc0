/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A rank's log, as docs/sharedfp.md specifies it. Every number is little-endian. */
#ifndef VICQP_IO_SHAREDFP_LOG_FORMAT_H
#define VICQP_IO_SHAREDFP_LOG_FORMAT_H

#include <endian.h>

#include "io/access.h"

#define LOG_MAGIC "vicqplog"
#define LOG_VERSION 1

/* As struct vicqp_run. */
struct log_run {
	uint64_t offset;
	uint64_t length;
	uint64_t stride;
	uint64_t count;
};

/* The beginning of the data file. The records' bytes follow. */
struct log_header {
	char magic[8];
	uint64_t checksum; /* of the rest of the header */
	uint64_t size; /* of the header, with its runs */
	uint64_t version;
	uint64_t base; /* the shared pointer before the first record of any rank */
	uint64_t displacement;
	uint64_t extent;
	struct log_run runs[]; /* none if the view is every byte */
};

/* The index file is an array of these, in order of stamps. */
struct log_entry {
	uint64_t stamp;
	uint64_t offset; /* in the data file */
	uint64_t size;
	uint64_t checksum; /* of the record's bytes, seeded with the stamp */
};

/* Gives a header to free, which log_header_seal() completes. */
int log_header_make(const struct view *view, struct log_header **result);
void log_header_seal(struct log_header *header, uint64_t base);
/* Gives a header to free, -EBADMSG if it is torn, or -EPROTONOSUPPORT if its version is unknown. */
int log_header_read(int folder, uint32_t rank, struct log_header **result);
/* The view's layout, to free. It may be NULL. */
int log_header_layout(const struct log_header *header, struct vicqp_layout **layout);

/* Converts either way between the file's byte order and the host's. */
static inline struct log_entry log_entry_swap(struct log_entry entry)
{
	return (struct log_entry){ htole64(entry.stamp), htole64(entry.offset), htole64(entry.size),
				   htole64(entry.checksum) };
}

#endif
