/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Ordinary files that the ranks of a communicator open together; docs/io.md is the guide.
 *
 * A rank sees a file through its view: copies of a layout, one extent apart, from a displacement
 * on. A position counts bytes of the view's data. The first view is the whole file.
 *
 * Every rank must make a file's collective calls, in the same order, and one thread at a time.
 * An error on one rank, a bad argument included, is returned on all. Other calls may come from
 * any number of threads. Besides the file system's errors there are:
 *   -EBADF      the file was not opened for that direction
 *   -EOVERFLOW  a size or position would pass INT64_MAX
 *   -ESPIPE     the shared pointer, or the end, is unknown until a merge; see docs/sharedfp.md
 */
#ifndef VICQP_IO_H
#define VICQP_IO_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <vicqp/job.h>

#ifdef __cplusplus
extern "C" {
#endif

struct vicqp_file;
struct vicqp_file_request;
struct vicqp_layout;

/* How to open a file: READ, WRITE or both, and any of the rest. Only WRITE may create or empty. */
#define VICQP_FILE_READ (1U << 0)
#define VICQP_FILE_WRITE (1U << 1)
#define VICQP_FILE_CREATE (1U << 2)
#define VICQP_FILE_EXCLUSIVE (1U << 3) /* with CREATE: -EEXIST if it is there */
#define VICQP_FILE_TRUNCATE (1U << 4)
#define VICQP_FILE_APPEND (1U << 5) /* both pointers start at the end */
#define VICQP_FILE_DELETE_ON_CLOSE (1U << 6)
/* First merges the logs that a crashed job left, as `vicqp recover` does. */
#define VICQP_FILE_RECOVER (1U << 7)
/*
 * No thread is started. A non-blocking call completes within the call, a collective one as
 * independent I/O unless it is ordered; a split collective does all its work when it begins.
 */
#define VICQP_FILE_NO_THREADS (1U << 8)

/*
 * In place of a position: this rank's own pointer, or the one that all share, for which all must
 * have the same view. A pointer moves when a call starts, by the size that it asks for.
 */
#define VICQP_AT_OWN INT64_C(-1)
#define VICQP_AT_SHARED INT64_C(-2)

/* Hints come in arrays, which end with a NULL key. Unknown keys are ignored. */
struct vicqp_hint {
	const char *key;
	const char *value;
};

/* How a transfer ended. Any call that takes a status also takes NULL. */
struct vicqp_file_status {
	uint64_t size; /* bytes moved: fewer than asked after an error or at the end of the file */
	/* The fcoll component that ran, and why. Both are constants, or NULL if none ran. */
	const char *component;
	const char *reason;
	int error; /* what the call returned for this transfer */
};

/* What this rank has done with a file. */
struct vicqp_file_totals {
	uint64_t reads, writes; /* calls, of every kind */
	uint64_t collective_reads, collective_writes;
	uint64_t bytes_read, bytes_written;
	const char *sharedfp;
	/* The fcoll components that have run, in order of first use, up to a NULL name. */
	struct {
		const char *name;
		uint64_t calls;
	} fcoll[8];
};

/*
 * Collective, with the same @mode everywhere and a @path that leads to the same file. @hints may
 * be NULL. A failure leaves nothing behind. If a crashed job has left logs, that is reported, and
 * opening for writing gives -EUCLEAN unless @mode has RECOVER or TRUNCATE. While a running job has
 * logs, opening to append or to empty gives -EBUSY.
 */
int vicqp_file_open(struct vicqp_comm *comm, const char *path, unsigned int mode,
		    const struct vicqp_hint *hints, struct vicqp_file **file);
/*
 * Collective. Waits for unfinished requests, which must still be completed, and merges logs.
 * Whatever it returns, @file is freed and set to NULL. Only merged data is made durable.
 */
int vicqp_file_close(struct vicqp_file **file);
/* Collective. On return, every rank's earlier writes are durable, and visible to all. */
int vicqp_file_sync(struct vicqp_file *file);
/* For one process to call. Removes the file and a crashed job's logs of it. */
int vicqp_file_delete(const char *path);

/* Collective, with the same @size everywhere. Preallocating never shrinks a file. */
int vicqp_file_resize(struct vicqp_file *file, uint64_t size);
int vicqp_file_preallocate(struct vicqp_file *file, uint64_t size);
/* Records that await a merge do not count. */
int vicqp_file_size(struct vicqp_file *file, uint64_t *size);

/*
 * Collective. Sets both pointers to 0. A NULL @layout is every byte. The file keeps a reference of
 * its own. The layout's runs must not go backwards. After an error the old views stay.
 */
int vicqp_file_set_view(struct vicqp_file *file, uint64_t displacement,
			const struct vicqp_layout *layout);
/* The offset in the file of the byte at @position in the view. */
int vicqp_file_byte_offset(struct vicqp_file *file, int64_t position, uint64_t *offset);

/* Collective. Hints that are not named keep their values; so does `sharedfp`, always. */
int vicqp_file_set_hints(struct vicqp_file *file, const struct vicqp_hint *hints);
/* Calls @visit with each hint in force, and stops at, and returns, a result that is not 0. */
int vicqp_file_get_hints(struct vicqp_file *file,
			 int (*visit)(void *context, const char *key, const char *value),
			 void *context);

/* Collective. In atomic mode every transfer locks its range, so that none sees half of another. */
int vicqp_file_set_atomic(struct vicqp_file *file, bool atomic);
/* 1, 0 or -EINVAL. */
int vicqp_file_is_atomic(const struct vicqp_file *file);
int vicqp_file_totals(struct vicqp_file *file, struct vicqp_file_totals *totals);

/*
 * @whence is SEEK_SET, SEEK_CUR or SEEK_END. Seeking the shared pointer is collective, with the
 * same arguments everywhere.
 */
int vicqp_file_seek(struct vicqp_file *file, int64_t offset, int whence);
int vicqp_file_position(struct vicqp_file *file, int64_t *position);
int vicqp_file_seek_shared(struct vicqp_file *file, int64_t offset, int whence);
int vicqp_file_position_shared(struct vicqp_file *file, int64_t *position);

/*
 * Move @count copies of @layout at @buffer, or @count bytes if that is NULL. @at is a position,
 * VICQP_AT_OWN or VICQP_AT_SHARED. A read that meets the end of the file succeeds with a smaller
 * size, and leaves the rest of the buffer alone.
 */
int vicqp_file_read(struct vicqp_file *file, int64_t at, void *buffer, uint64_t count,
		    const struct vicqp_layout *layout, struct vicqp_file_status *status);
int vicqp_file_write(struct vicqp_file *file, int64_t at, const void *buffer, uint64_t count,
		     const struct vicqp_layout *layout, struct vicqp_file_status *status);

/* Collective. With VICQP_AT_SHARED, on all ranks, they are ordered: rank 0's data comes first. */
int vicqp_file_read_all(struct vicqp_file *file, int64_t at, void *buffer, uint64_t count,
			const struct vicqp_layout *layout, struct vicqp_file_status *status);
int vicqp_file_write_all(struct vicqp_file *file, int64_t at, const void *buffer, uint64_t count,
			 const struct vicqp_layout *layout, struct vicqp_file_status *status);

/*
 * These start the same transfers in the background. @buffer is the library's until the request has
 * completed; @layout may be freed at once. Only an ordered call waits for other ranks, to learn its
 * position. A transfer's error, a bad argument included, is returned when it is completed.
 */
int vicqp_file_iread(struct vicqp_file *file, int64_t at, void *buffer, uint64_t count,
		     const struct vicqp_layout *layout, struct vicqp_file_request **request);
int vicqp_file_iwrite(struct vicqp_file *file, int64_t at, const void *buffer, uint64_t count,
		      const struct vicqp_layout *layout, struct vicqp_file_request **request);
int vicqp_file_iread_all(struct vicqp_file *file, int64_t at, void *buffer, uint64_t count,
			 const struct vicqp_layout *layout, struct vicqp_file_request **request);
int vicqp_file_iwrite_all(struct vicqp_file *file, int64_t at, const void *buffer, uint64_t count,
			  const struct vicqp_layout *layout, struct vicqp_file_request **request);

/* Completes @request, frees it and sets it to NULL. One that is NULL gives 0. */
int vicqp_file_wait(struct vicqp_file_request **request, struct vicqp_file_status *status);
/* The same, but leaves @request as it is and gives -EINPROGRESS instead of waiting. */
int vicqp_file_test(struct vicqp_file_request **request, struct vicqp_file_status *status);
/*
 * Gives @request up and sets it to NULL. When its transfer ends, a thread of the file calls @done,
 * which must not call the library. If it has already ended, this call does.
 */
int vicqp_file_notify(struct vicqp_file_request **request,
		      void (*done)(void *context, const struct vicqp_file_status *status),
		      void *context);

/*
 * Split collectives: a non-blocking collective call whose request the file keeps. Beginning a
 * second one gives -EBUSY, and ending one that was not begun -EINVAL, on the caller alone.
 */
int vicqp_file_read_all_begin(struct vicqp_file *file, int64_t at, void *buffer, uint64_t count,
			      const struct vicqp_layout *layout);
int vicqp_file_read_all_end(struct vicqp_file *file, struct vicqp_file_status *status);
int vicqp_file_write_all_begin(struct vicqp_file *file, int64_t at, const void *buffer,
			       uint64_t count, const struct vicqp_layout *layout);
int vicqp_file_write_all_end(struct vicqp_file *file, struct vicqp_file_status *status);

#ifdef __cplusplus
}
#endif

#endif
