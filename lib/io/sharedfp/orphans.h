/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Logs that have outlived their job. Every error here has been reported. */
#ifndef VICQP_IO_SHAREDFP_ORPHANS_H
#define VICQP_IO_SHAREDFP_ORPHANS_H

#include "base/compiler.h"

/* What became of one rank's log. */
struct recovered_log {
	uint32_t rank;
	uint64_t records; /* whole ones */
	uint64_t torn_records; /* those that the index lists, but that are cut short or damaged */
	uint64_t torn_bytes; /* theirs, and any that the index does not list */
};

struct recovery {
	const char *path;
	int rank; /* for messages */
	bool discard; /* removes the logs without merging them */
	bool force; /* goes on where the file system has no locks */
	bool spare_live; /* passes over a running job's logs, which otherwise give -EBUSY */

	/* Each of these may be NULL. */
	void (*progress)(void *context, uint64_t bytes, uint64_t total);
	void (*merged)(void *context, const struct recovered_log *log);
	void *context;

	/* The results. */
	uint64_t logs;
	uint64_t records;
	uint64_t bytes;
	uint64_t torn_records;
	uint64_t torn_bytes;
};

/* A file's logs that await a merge. */
struct unmerged {
	bool has_live; /* those of a running job */
	bool has_orphans;
};

/* For the file at @path, which is open as @fd. */
struct unmerged unmerged_find(const char *path, int fd);
/* Merges the orphans and removes them. It may be killed at any moment, and run again. */
int orphans_recover(struct recovery *recovery);

#endif
