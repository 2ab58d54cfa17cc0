/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_IO_FILE_H
#define VICQP_IO_FILE_H

#include <vicqp/io.h>

#include "io/fcoll/fcoll.h"
#include "io/worker.h"
#include "job/job.h"

/* Transfers in one direction. */
struct tally {
	atomic_uint_least64_t calls;
	atomic_uint_least64_t bytes;
};

struct vicqp_file {
	struct vicqp_comm *comm; /* its own */
	char *path; /* absolute */
	int fd;
	unsigned int mode;
	bool is_new; /* this rank has created it, and its name is not durable yet */
	bool is_atomic;
	struct view view;
	atomic_uint_least64_t position;
	struct sharedfp *shared; /* belongs to lib/io/sharedfp */
	struct fcoll *fcoll;
	struct hints hints; /* as asked for */
	int64_t *gathered; /* room for a number from each rank */

	/* An independent transfer must not queue behind one that waits for other ranks. */
	struct worker independent_worker;
	struct worker collective_worker;
	struct vicqp_file_request *split;
	bool split_writes;

	struct tally reads, writes;
	pthread_mutex_t totals_lock;
	struct vicqp_file_totals totals; /* only what concerns collective calls */
	struct list open_node;
};

static inline int file_job_rank(const struct vicqp_file *file)
{
	return file->comm->job->wireup.name;
}

/* An access of no bytes, under the file's view and mode. */
static inline struct access file_access(const struct vicqp_file *file)
{
	return (struct access){
		.fd = file->fd,
		.guard = fcoll_guard(file->fcoll),
		.atomic = file->is_atomic,
		.view = file->view,
	};
}

/* Collective. Gives every rank the same one of their errors, or -EINVAL if their values differ. */
int file_agree(struct vicqp_file *file, int error, uint64_t value);
/* Collective. Gives every rank the @error of rank 0, and its @value unless that is NULL. */
int file_announce(struct vicqp_file *file, int error, uint64_t *value);

/* Waits for the transfers in the background. */
void file_drain(struct vicqp_file *file);
int file_make_durable(struct vicqp_file *file);
/* Where a seek leads from @position. */
int file_seek_target(struct vicqp_file *file, uint64_t position, int64_t offset, int whence,
		     uint64_t *target);
/* Changes @hints as @list says. One that has a bad value is reported, and changes nothing. */
void file_take_hints(const struct vicqp_file *file, const struct vicqp_hint *list,
		     struct hints *hints);

#endif
