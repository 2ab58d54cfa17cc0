/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A file's hints. docs/fcoll.md describes them. */
#ifndef VICQP_IO_HINTS_H
#define VICQP_IO_HINTS_H

#include "base/parse.h"

enum toggle {
	TOGGLE_AUTOMATIC,
	TOGGLE_ENABLE,
	TOGGLE_DISABLE
};

/* Plain data, which may be copied and sent. */
struct hints {
	uint64_t cb_buffer_size;
	uint64_t cb_nodes; /* for these two, 0 leaves the choice to fcoll */
	uint64_t striping_unit;
	enum toggle cb_read;
	enum toggle cb_write;
	enum toggle ds_read;
	enum toggle ds_write;
	bool collective_buffering;
	bool fcoll_per_call;
	char fcoll[WORD_SIZE]; /* the preferred components, or empty */
	char sharedfp[WORD_SIZE];
};

void hints_init(struct hints *hints);
/*
 * Takes both in any case and with spaces around. Gives -ENOENT for an unknown @key, and -EINVAL or
 * -ERANGE for a bad @value; then nothing changes.
 */
int hints_set(struct hints *hints, const char *key, const char *value);
/* Returns the key of hint number @index, and writes its @value. Returns NULL after the last. */
const char *hints_get(const struct hints *hints, unsigned int index, char value[WORD_SIZE]);

#endif
