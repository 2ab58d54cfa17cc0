/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Copying the records of some logs into their file, by stamp and then by rank. The result depends
 * on the logs alone, so a merge that was cut short can be done again from its start.
 */
#ifndef VICQP_IO_SHAREDFP_MERGE_H
#define VICQP_IO_SHAREDFP_MERGE_H

#include "io/sharedfp/log_reader.h"

struct merge {
	/* The caller sets the fd, guard, view and position, which then moves on. */
	struct access output;
	/* If set, this is called after each large write. */
	void (*progress)(void *context, const struct merge *merge);
	void *context;

	struct log_reader *readers;
	size_t count;
	uint64_t records; /* copied so far */
	uint64_t bytes;
};

/* Whatever it returns, the merge must be closed. */
int merge_open(struct merge *merge, int folder, const uint32_t *ranks, size_t count);
void merge_close(struct merge *merge);

/* Keeps one of @shares spans of time, and moves the position to it. The logs must be whole. */
int merge_narrow(struct merge *merge, unsigned int share, unsigned int shares);
/* Passes over torn records, which the readers count. It starts writeback, but does not wait. */
int merge_run(struct merge *merge);

#endif
