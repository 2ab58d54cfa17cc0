/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One rank's read or write, and doing it alone. */
#ifndef VICQP_IO_ACCESS_H
#define VICQP_IO_ACCESS_H

#include <vicqp/layout.h>

#include "base/compiler.h"

struct guard;

struct view {
	int64_t displacement;
	const struct vicqp_layout *layout; /* NULL: every byte */
};

struct access {
	/* Best opened for reading even if it is only written: that allows faster ways to write. */
	int fd;
	/* From fcoll_guard(). It owns every fcntl lock on @fd. NULL for a file that none shares. */
	struct guard *guard;
	bool write;
	bool atomic; /* locks all that it spans, and fails if it cannot */
	struct view view;
	uint64_t position; /* in the view's data */
	void *buffer;
	const struct vicqp_layout *memory; /* NULL: bytes */
	uint64_t size; /* in bytes */
};

/*
 * Gives -EINVAL, and says @why, for a view that begins before the file, goes backwards, or overlaps
 * itself though @writable. How its copies lie to one another counts only in a call that spans two.
 */
int view_check(const struct view *view, bool writable, const char **why);
/* Whether a write may run on from one copy of @view's layout into the next. */
bool view_repeats(const struct view *view);
/* Where in the file the byte at @position lies. Gives -EOVERFLOW; an empty view, its start. */
int view_offset(const struct view *view, uint64_t position, int64_t *offset);
/* How many bytes of the view's data lie before @offset. For the file's size, that is its end. */
uint64_t view_position(const struct view *view, int64_t offset);

/* Gives -EINVAL or -EOVERFLOW for an access that cannot be done. */
int access_check(const struct access *access);
/*
 * Checks and does @access. With or without an error, @count is how many of its first bytes were
 * moved. A read stops at the end of the file, and leaves the rest of the buffer as it was.
 */
int access_run(const struct access *access, uint64_t *count);

/* pread or pwrite, until all is moved or the file ends. Adds to @count, even with an error. */
int access_bytes(int fd, bool write, void *buffer, uint64_t size, int64_t offset, uint64_t *count);
/* Reads what a write is to be laid over: zeros, past the end of the file. */
int access_background(int fd, char *buffer, uint64_t size, int64_t offset);

#endif
