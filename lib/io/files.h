/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The files that a process has open, for checkpoints. Saving and restoring are collective over the
 * job, and no other thread may use, open or close its files meanwhile. An error with one file is
 * returned on that file's ranks, once they have dealt with all their others.
 */
#ifndef VICQP_IO_FILES_H
#define VICQP_IO_FILES_H

#include <vicqp/io.h>

struct job;

/* Plain data, in the host's byte order. */
struct file_pointers {
	uint64_t name; /* a hash of the last part of the path, since a job may move */
	uint64_t own;
	uint64_t shared;
};

void files_add(struct vicqp_file *file);
void files_remove(struct vicqp_file *file);

/* Syncs the job's files, and gives an array to free of their pointers, in order of opening. */
int files_save(struct job *job, struct file_pointers **saved, size_t *count);
/*
 * Puts the pointers back in the files that are open now, which must have their views already.
 * Files are matched by name, and those of one name in order. @missing counts the saved ones that
 * are not open. A file that some of its ranks did not save stays as it is.
 */
int files_restore(struct job *job, const struct file_pointers *saved, size_t count,
		  size_t *missing);

#endif
