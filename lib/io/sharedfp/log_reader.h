/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reading the whole records of a rank's log, in bounded memory. No descriptor is kept open. */
#ifndef VICQP_IO_SHAREDFP_LOG_READER_H
#define VICQP_IO_SHAREDFP_LOG_READER_H

#include "io/sharedfp/log_format.h"

/* The part of one file that is in memory. */
struct log_window {
	const char *kind;
	uint64_t file_size;
	uint64_t offset;
	uint64_t size;
	char *bytes;
};

struct log_reader {
	int folder;
	uint32_t rank;
	size_t capacity; /* of each window */
	struct log_window data;
	struct log_window index;
	/* It reads these entries: at first, all. */
	uint64_t next;
	uint64_t end;
	struct log_entry record; /* the latest whole one */
	uint64_t whole_bytes; /* of the records so far */
	uint64_t torn; /* entries that were passed over */
};

/* Sizes the windows for one of @readers. Whatever it returns, the reader must be closed. */
int log_reader_open(struct log_reader *reader, int folder, uint32_t rank, size_t readers);
void log_reader_close(struct log_reader *reader);

/* Goes to the next whole record. Returns 1, 0 after the last, or an error. */
int log_reader_next(struct log_reader *reader);
/* Points at up to @reader->capacity bytes of the data file, until the next call. */
int log_reader_bytes(struct log_reader *reader, uint64_t offset, uint64_t size, const char **bytes);

/* These two trust the index. */
int log_reader_entry(struct log_reader *reader, uint64_t number, struct log_entry *entry);
/* Finds the first entry, from the next on, whose stamp is at least @stamp; else the end. */
int log_reader_find(struct log_reader *reader, uint64_t stamp, uint64_t *number);

#endif
