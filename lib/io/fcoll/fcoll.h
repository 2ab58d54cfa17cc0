/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A file's collective reads and writes: which component does them, and doing them.
 * A collective call here gives the same error on every rank. One runs at a time on a file.
 */
#ifndef VICQP_IO_FCOLL_FCOLL_H
#define VICQP_IO_FCOLL_FCOLL_H

#include <vicqp/job.h>

#include "io/access.h"
#include "io/hints.h"

/* fcoll and its components use the tags below this one. */
#define FCOLL_TAGS 1024

struct fcoll;

/* The strings last as long as the process. */
struct fcoll_outcome {
	uint64_t count; /* as from access_run() */
	const char *component;
	const char *reason;
};

/*
 * Collective. @comm is the file's own, and outlives @result. Rank 0's @hints and VICQP_FCOLL count.
 * The view is every byte at first.
 */
int fcoll_open(struct vicqp_comm *comm, int fd, const struct hints *hints, struct fcoll **result);
/* Not collective. It leaves @fd open, and takes NULL. */
void fcoll_close(struct fcoll *fcoll);

/*
 * Collective, with no access in progress. Both choose the file's component anew; after an error
 * nothing has changed. @error is this rank's so far, as from view_check(), and is agreed on too.
 */
int fcoll_set_view(struct fcoll *fcoll, const struct view *view, int error);
int fcoll_set_hints(struct fcoll *fcoll, const struct hints *hints, int error);
/* Gives the values in force, but sharedfp as it was asked for. fcoll is the latest call's. */
void fcoll_get_hints(const struct fcoll *fcoll, struct hints *hints);

/* For every access to the file, collective or not. */
struct guard *fcoll_guard(struct fcoll *fcoll);

/*
 * Collective. A rank that already has an @error moves nothing, and every rank returns an error.
 * Ranks agree on @access->write and ->atomic. It always sets @outcome. No rank returns before all
 * have done their I/O.
 */
int fcoll_run(struct fcoll *fcoll, const struct access *access, int error,
	      struct fcoll_outcome *outcome);

#endif
