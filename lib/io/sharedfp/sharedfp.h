/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A file's shared pointer. It is a counter, and the strict component is no more than that. The
 * individual one logs writes instead, and adds them to the counter when it merges them.
 */
#ifndef VICQP_IO_SHAREDFP_SHAREDFP_H
#define VICQP_IO_SHAREDFP_SHAREDFP_H

#include <vicqp/io.h>

#include "io/access.h"
#include "io/sharedfp/counter.h"

#define SHAREDFP_LOGGED 1

struct sharedfp {
	const char *component;
	struct counter counter;
	struct individual *individual; /* NULL if nothing is ever logged */
};

/* What rank 0 has decided, for the others. */
struct sharedfp_card {
	struct counter_address counter;
	uint64_t session;
	uint64_t start; /* the caller sets this: the pointer's first value */
	uint64_t component;
};

int sharedfp_prepare(struct vicqp_file *file);
/* Rank 0 chooses the component and fills in @card, with which the others join. */
int sharedfp_create(struct vicqp_file *file, const char *preferred, struct sharedfp_card *card);
int sharedfp_join(struct vicqp_file *file, const struct sharedfp_card *card);
/* Once no rank uses the pointer. Logs that were not merged stay. */
void sharedfp_close(struct vicqp_file *file);

/* Gives @access its position and moves the pointer past it, or returns SHAREDFP_LOGGED. */
int sharedfp_place(struct vicqp_file *file, struct access *access);
int sharedfp_position(struct vicqp_file *file, uint64_t *position);
/* Gives -ESPIPE while some rank has a log. */
int sharedfp_check_merged(struct vicqp_file *file);

/* The rest is collective, and merges any logs first. @error is the caller's own so far. */

/* @is_durable, unless it is NULL, is set if that has made this rank's writes durable. */
int sharedfp_merge(struct vicqp_file *file, bool *is_durable);
/* Places every rank's @access, in the order of ranks. */
int sharedfp_order(struct vicqp_file *file, struct access *access, int error);
int sharedfp_seek(struct vicqp_file *file, int64_t offset, int whence);
/* For a file that has just been merged and given a new view. */
int sharedfp_restart(struct vicqp_file *file);

#endif
