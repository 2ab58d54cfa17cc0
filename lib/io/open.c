// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Opening, closing and deleting files. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <vicqp/coll.h>

#include "api/comm.h"
#include "io/file.h"
#include "io/files.h"
#include "io/guard.h"
#include "io/sharedfp/orphans.h"
#include "io/sharedfp/sharedfp.h"

#define ALL_MODES (2 * VICQP_FILE_NO_THREADS - 1)
#define WRITING_MODES \
	(VICQP_FILE_CREATE | VICQP_FILE_EXCLUSIVE | VICQP_FILE_TRUNCATE | VICQP_FILE_RECOVER)

/* Rank 0 opens the file first, and tells the others. */
struct opening {
	int64_t error;
	struct sharedfp_card shared;
};

static bool is_valid_mode(unsigned int mode)
{
	if (mode & ~ALL_MODES)
		return false;
	return (mode & VICQP_FILE_WRITE) || ((mode & VICQP_FILE_READ) && !(mode & WRITING_MODES));
}

static int set_path(struct vicqp_file *file, const char *path)
{
	char *folder;
	int length;

	if (!*path)
		return -ENOENT;
	folder = *path == '/' ? strdup("") : getcwd(NULL, 0);
	if (!folder)
		return -errno;
	length = asprintf(&file->path, "%s%s%s", folder, *folder ? "/" : "", path);
	free(folder);
	if (length < 0)
		file->path = NULL;
	return length < 0 ? -ENOMEM : 0;
}

static int open_with(struct vicqp_file *file, const char *path, int flags)
{
	const int direction = file->mode & VICQP_FILE_WRITE ? O_RDWR : O_RDONLY;

	flags |= O_CLOEXEC | O_NOCTTY;
	file->fd = open(path, flags | direction, DEFFILEMODE);
	if (file->fd < 0 && errno == EACCES && !(file->mode & VICQP_FILE_READ))
		file->fd = open(path, flags | O_WRONLY, DEFFILEMODE);
	return file->fd < 0 ? -errno : 0;
}

/* Takes care to know whether it has created the file, which a failed open must remove. */
static int open_or_create(struct vicqp_file *file, const char *path)
{
	int error;

	if (!(file->mode & VICQP_FILE_CREATE))
		return open_with(file, path, 0);
	error = open_with(file, path, O_CREAT | O_EXCL);
	file->is_new = !error;
	if (error == -EEXIST && !(file->mode & VICQP_FILE_EXCLUSIVE))
		error = open_with(file, path, O_CREAT);
	return error;
}

static int recover(struct vicqp_file *file, bool discard)
{
	struct recovery recovery = {
		.path = file->path,
		.rank = file_job_rank(file),
		.discard = discard,
		.spare_live = true,
	};
	int error = orphans_recover(&recovery);

	/* The file now has the only copy of the records, so a failed open must keep it. */
	if (recovery.logs && !discard)
		file->is_new = false;
	if (!error && recovery.logs && discard)
		report(recovery.rank, "%s is emptied, with the logs that an unfinished job left",
		       file->path);
	else if (!error && recovery.logs)
		report(recovery.rank,
		       "merged the logs that an unfinished job left into %s: %" PRIu64
		       " records; %" PRIu64 " bytes were torn",
		       file->path, recovery.records, recovery.torn_bytes);
	return error;
}

static int refuse_beside_live_logs(const struct vicqp_file *file)
{
	report(file_job_rank(file),
	       "%s cannot be appended to or emptied, because a running job has records for it that "
	       "await a merge; let that job sync, or wait until all its processes have ended",
	       file->path);
	return -EBUSY;
}

/* A later merge or recovery would overwrite what is written now. */
static int face_logs(struct vicqp_file *file)
{
	const bool writes = file->mode & VICQP_FILE_WRITE;
	struct unmerged logs;

	if (file->mode & VICQP_FILE_TRUNCATE)
		return 0;
	logs = unmerged_find(file->path, file->fd);
	if (logs.has_live && writes && (file->mode & VICQP_FILE_APPEND))
		return refuse_beside_live_logs(file);
	if (!logs.has_orphans)
		return 0;
	if (file->mode & VICQP_FILE_RECOVER)
		return recover(file, false);
	report(file_job_rank(file),
	       "%s has orphaned logs, from a job that ended before it had merged them, so %s; "
	       "\"vicqp recover FILE\" merges them, and \"vicqp recover --discard FILE\" drops them",
	       file->path, writes ? "it cannot be opened for writing" : "records are missing");
	return writes ? -EUCLEAN : 0;
}

static int open_first(struct vicqp_file *file, const char *path, struct sharedfp_card *card)
{
	int error = open_or_create(file, path) ?: face_logs(file);
	struct stat status;

	if (error)
		return error;
	if (fstat(file->fd, &status))
		return -errno;
	if (S_ISDIR(status.st_mode))
		return -EISDIR;
	if ((file->mode & VICQP_FILE_APPEND) && !(file->mode & VICQP_FILE_TRUNCATE))
		card->start = (uint64_t)status.st_size;
	return sharedfp_create(file, file->hints.sharedfp, card);
}

static int open_next(struct vicqp_file *file, const char *path, const struct sharedfp_card *card)
{
	int error = open_with(file, path, 0);

	if (error == -ENOENT)
		report(file_job_rank(file),
		       "cannot find %s, which the first rank has opened; it must be on a file "
		       "system that all hosts share",
		       file->path);
	return error ?: sharedfp_join(file, card);
}

static int empty(struct vicqp_file *file)
{
	const struct unmerged logs = unmerged_find(file->path, file->fd);
	int error;

	if (logs.has_live)
		return refuse_beside_live_logs(file);
	error = logs.has_orphans ? recover(file, true) : 0;
	/* As with O_TRUNC, a device stays as it is. */
	if (!error && ftruncate(file->fd, 0) && errno != EINVAL)
		error = -errno;
	return error;
}

static int open_together(struct vicqp_file *file, const char *path, int error)
{
	const bool is_first = !file->comm->rank;
	struct opening opening = { 0 };
	int first_error;

	if (is_first)
		opening.error = error ?: open_first(file, path, &opening.shared);
	first_error = vicqp_bcast(file->comm, &opening, sizeof(opening), 0) ?: (int)opening.error;
	if (first_error)
		return first_error;
	if (!is_first && !error)
		error = open_next(file, path, &opening.shared);
	file->position = opening.shared.start;
	error = file_agree(file, error, file->mode) ?:
			fcoll_open(file->comm, file->fd, &file->hints, &file->fcoll);
	/* This comes last, so that a failed open destroys nothing. */
	if (!error && (file->mode & VICQP_FILE_TRUNCATE))
		error = file_announce(file, is_first ? empty(file) : 0, NULL);
	return error;
}

static void release(struct vicqp_file *file)
{
	struct vicqp_layout *layout = (struct vicqp_layout *)file->view.layout;

	sharedfp_close(file);
	fcoll_close(file->fcoll);
	if (file->fd >= 0)
		close(file->fd);
	vicqp_layout_free(&layout);
	vicqp_comm_free(&file->comm);
	free(file->gathered);
	free(file->path);
}

static int abandon(struct vicqp_file *file, int error)
{
	if (file->path && file->is_new)
		unlink(file->path);
	/* No rank returns, and perhaps tries again, before the file is gone. */
	vicqp_barrier(file->comm);
	release(file);
	return error;
}

static int prepare(struct vicqp_file *file, const char *path, const struct vicqp_hint *hints)
{
	int error = path && is_valid_mode(file->mode) ? set_path(file, path) : -EINVAL;

	if (error)
		return error;
	hints_init(&file->hints);
	file_take_hints(file, hints, &file->hints);
	worker_init(&file->independent_worker, file->comm->job);
	worker_init(&file->collective_worker, file->comm->job);
	pthread_mutex_init(&file->totals_lock, NULL);
	file->gathered = calloc((size_t)file->comm->size, sizeof(*file->gathered));
	return file->gathered ? sharedfp_prepare(file) : -ENOMEM;
}

EXPORT int vicqp_file_open(struct vicqp_comm *comm, const char *path, unsigned int mode,
			   const struct vicqp_hint *hints, struct vicqp_file **file)
{
	/* A rank that has no memory takes part all the same, to tell the others. */
	struct vicqp_file stand_in = { .fd = -1, .mode = mode };
	struct vicqp_file *new;
	int error = comm_dup_for_library(comm, &stand_in.comm);

	if (error)
		return error;
	new = malloc(sizeof(*new));
	if (!new)
		return abandon(&stand_in, open_together(&stand_in, path, -ENOMEM));
	*new = stand_in;
	error = open_together(new, path, file ? prepare(new, path, hints) : -EINVAL);
	if (error || !file) {
		abandon(new, error);
		free(new);
		return error;
	}
	files_add(new);
	*file = new;
	return 0;
}

static int close_together(struct vicqp_file *file)
{
	int error = sharedfp_merge(file, NULL);

	guard_end_lease(fcoll_guard(file->fcoll));
	/* A network file system may report a failed write only now. */
	if (close(file->fd) && !error)
		error = -errno;
	file->fd = -1;
	error = file_agree(file, error, 0);
	if (file->mode & VICQP_FILE_DELETE_ON_CLOSE) {
		int deleted = file_announce(
			file, file->comm->rank ? 0 : vicqp_file_delete(file->path), NULL);

		error = error ?: deleted;
	}
	return error;
}

EXPORT int vicqp_file_close(struct vicqp_file **file)
{
	struct vicqp_file *old = file ? *file : NULL;
	int split_error, error;

	if (!old)
		return -EINVAL;
	*file = NULL;
	files_remove(old);
	worker_stop(&old->independent_worker);
	worker_stop(&old->collective_worker);
	split_error = vicqp_file_wait(&old->split, NULL);
	error = close_together(old);
	release(old);
	free(old);
	return error ?: split_error;
}

EXPORT int vicqp_file_delete(const char *path)
{
	struct recovery recovery = {
		.path = path, .rank = NO_RANK, .discard = true, .spare_live = true
	};
	struct stat status;
	int error;

	if (!path)
		return -EINVAL;
	if (lstat(path, &status))
		return -errno;
	/* The logs of a link's target stay with that. */
	error = S_ISREG(status.st_mode) ? orphans_recover(&recovery) : 0;
	return error ?: unlink(path) ? -errno : 0;
}
