// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Opening and closing files, and the calls on a file as a whole. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/report.h"
#include "base/settings.h"
#include "base/text.h"
#include "mpiio/hints.h"
#include "mpiio/team.h"

/* ROMIO's way to name a driver. All of these are mounted file systems. */
static const char *without_prefix(const char *name)
{
	static const char *const prefixes[] = {
		"ufs:", "nfs:", "xfs:", "lustre:", "gpfs:", "panfs:", "pvfs2:", "beegfs:",
	};

	for (size_t i = 0; name && i < ARRAY_SIZE(prefixes); i++) {
		if (!strncasecmp(name, prefixes[i], strlen(prefixes[i])))
			return name + strlen(prefixes[i]);
	}
	return name;
}

/* Returns 0 if MPI forbids @amode. */
static unsigned int open_mode(int amode)
{
	static const struct {
		int theirs;
		unsigned int ours;
	} flags[] = {
		{ MPI_MODE_RDONLY, VICQP_FILE_READ },
		{ MPI_MODE_WRONLY, VICQP_FILE_WRITE },
		{ MPI_MODE_RDWR, VICQP_FILE_READ | VICQP_FILE_WRITE },
		{ MPI_MODE_CREATE, VICQP_FILE_CREATE },
		{ MPI_MODE_EXCL, VICQP_FILE_EXCLUSIVE },
		{ MPI_MODE_APPEND, VICQP_FILE_APPEND },
		{ MPI_MODE_DELETE_ON_CLOSE, VICQP_FILE_DELETE_ON_CLOSE },
		{ MPI_MODE_UNIQUE_OPEN | MPI_MODE_SEQUENTIAL, 0 },
	};
	int access = amode & (MPI_MODE_RDONLY | MPI_MODE_WRONLY | MPI_MODE_RDWR);
	unsigned int mode = 0;

	if (__builtin_popcount(access) != 1 ||
	    (access == MPI_MODE_RDONLY && (amode & (MPI_MODE_CREATE | MPI_MODE_EXCL))) ||
	    (access == MPI_MODE_RDWR && (amode & MPI_MODE_SEQUENTIAL)))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		if (amode & flags[i].theirs)
			mode |= flags[i].ours;
		amode &= ~flags[i].theirs;
	}
	if (!(mode & VICQP_FILE_CREATE))
		mode &= ~VICQP_FILE_EXCLUSIVE;
	return amode ? 0 : mode;
}

static bool differs_between_ranks(MPI_Comm comm, int amode)
{
	int bits[] = { amode, ~amode };

	PMPI_Allreduce(MPI_IN_PLACE, bits, ARRAY_SIZE(bits), MPI_INT, MPI_BOR, comm);
	return bits[0] & bits[1];
}

/* A rank that has met an @error takes part with no mode, which fails the open on all. */
static int open_together(MPI_Comm comm, const char *name, int amode, MPI_Info info, int error,
			 struct vicqp_file **io)
{
	struct vicqp_hint *hints = NULL;
	int result;

	error = error ?: hints_from_info(info, &hints);
	result =
		team_open_file(comm, without_prefix(name), error ? 0 : open_mode(amode), hints, io);
	free(hints);
	if (result && differs_between_ranks(comm, amode))
		return error ?: MPI_ERR_NOT_SAME;
	return error ?: error_class(result);
}

static int open_file(MPI_Comm comm, const char *name, int amode, MPI_Info info, MPI_File *handle)
{
	int error = MPI_SUCCESS, is_inter = 0, thread_level;
	struct vicqp_file *io = NULL;
	struct file *file;
	char *copy;

	if (handle)
		*handle = MPI_FILE_NULL;
	if (!comm || comm == MPI_COMM_NULL || PMPI_Comm_test_inter(comm, &is_inter) || is_inter)
		return MPI_ERR_COMM;
	file = file_new();
	copy = strdup(name ?: "");
	if (!file || !copy)
		error = MPI_ERR_NO_MEM;
	else if (!handle)
		error = MPI_ERR_ARG;
	else if (!*copy)
		error = MPI_ERR_BAD_FILE;
	else if (!open_mode(amode))
		error = MPI_ERR_AMODE;
	error = open_together(comm, name, amode, info, error, &io);
	if (error) {
		free(copy);
		if (file)
			file_free(file);
		return error;
	}

	PMPI_Query_thread(&thread_level);
	file->io = io;
	file->name = copy;
	file->mode = amode;
	file->background = thread_level == MPI_THREAD_MULTIPLE;
	PMPI_Comm_group(comm, &file->group);
	view_init(&file->view);
	errhandler_inherit(file);
	*handle = (MPI_File)file;
	return MPI_SUCCESS;
}

EXPORT int MPI_File_open(MPI_Comm comm, const char *filename, int amode, MPI_Info info,
			 MPI_File *fh)
{
	return outcome_of(NULL, open_file(comm, filename, amode, info, fh), __func__);
}

static void print_totals(const struct file *file)
{
	struct settings settings = { 0 };
	struct vicqp_file_totals totals;
	struct text line;
	int rank, ranks;

	PMPI_Group_rank(file->group, &rank);
	PMPI_Group_size(file->group, &ranks);
	if (rank || settings_read_one(&settings, "VICQP_VERBOSE", NO_RANK) || !settings.verbose ||
	    vicqp_file_totals(file->io, &totals))
		return;
	text_init(&line);
	text_add(&line, "%.2000s: rank 0 of %d", file->name, ranks);
	text_add(&line, " wrote %" PRIu64 " bytes in %" PRIu64 " calls (%" PRIu64 " collective)",
		 totals.bytes_written, totals.writes, totals.collective_writes);
	text_add(&line, " and read %" PRIu64 " in %" PRIu64 " (%" PRIu64 "); fcoll",
		 totals.bytes_read, totals.reads, totals.collective_reads);
	for (size_t i = 0; i < ARRAY_SIZE(totals.fcoll) && totals.fcoll[i].name; i++)
		text_add(&line, " %s=%" PRIu64, totals.fcoll[i].name, totals.fcoll[i].calls);
	text_add(&line, "%s; sharedfp %s", totals.fcoll[0].name ? "" : " unused", totals.sharedfp);
	for (char *letter = line.bytes; *letter; letter++) {
		if (iscntrl((unsigned char)*letter))
			*letter = '?';
	}
	fprintf(stderr, "vicqp: mpiio: %s\n", line.bytes);
}

EXPORT int MPI_File_close(MPI_File *fh)
{
	struct file *file = fh ? file_of(*fh) : NULL;
	int error;

	if (!file)
		return outcome_of(NULL, MPI_ERR_FILE, __func__);
	print_totals(file);
	error = outcome_of(file, error_class(team_close_file(&file->io)), __func__);
	errhandler_drop(file);
	view_drop(&file->view);
	PMPI_Group_free(&file->group);
	free(file->name);
	file_free(file);
	*fh = MPI_FILE_NULL;
	return error;
}

EXPORT int MPI_File_delete(const char *filename, MPI_Info info)
{
	int error = filename ? error_class(vicqp_file_delete(without_prefix(filename))) :
			       MPI_ERR_BAD_FILE;

	return outcome_of(NULL, error, __func__);
}

/* The library refuses a negative size, on all ranks. */
static int change_size(struct file *file, int (*change)(struct vicqp_file *, uint64_t),
		       MPI_Offset size)
{
	if (file->mode & MPI_MODE_SEQUENTIAL)
		return MPI_ERR_UNSUPPORTED_OPERATION;
	if (file->mode & MPI_MODE_RDONLY)
		return MPI_ERR_READ_ONLY;
	return error_class(change(file->io, size));
}

EXPORT int MPI_File_set_size(MPI_File fh, MPI_Offset size)
{
	struct file *file = file_of(fh);

	return OUTCOME(file, change_size(file, vicqp_file_resize, size));
}

EXPORT int MPI_File_preallocate(MPI_File fh, MPI_Offset size)
{
	struct file *file = file_of(fh);

	return OUTCOME(file, change_size(file, vicqp_file_preallocate, size));
}

EXPORT int MPI_File_get_size(MPI_File fh, MPI_Offset *size)
{
	struct file *file = file_of(fh);
	uint64_t bytes = 0;
	int error = OUTCOME(file, error_class(vicqp_file_size(file->io, &bytes)));

	return error ?: OUTCOME(file, STORE(size, bytes));
}

EXPORT int MPI_File_sync(MPI_File fh)
{
	struct file *file = file_of(fh);

	return OUTCOME(file, error_class(vicqp_file_sync(file->io)));
}

EXPORT int MPI_File_get_amode(MPI_File fh, int *amode)
{
	struct file *file = file_of(fh);

	return OUTCOME(file, STORE(amode, file->mode));
}

EXPORT int MPI_File_get_group(MPI_File fh, MPI_Group *group)
{
	struct file *file = file_of(fh);

	return OUTCOME(file,
		       group ? PMPI_Group_union(file->group, MPI_GROUP_EMPTY, group) : MPI_ERR_ARG);
}

EXPORT int MPI_File_set_atomicity(MPI_File fh, int flag)
{
	struct file *file = file_of(fh);

	return OUTCOME(file, error_class(vicqp_file_set_atomic(file->io, flag)));
}

EXPORT int MPI_File_get_atomicity(MPI_File fh, int *flag)
{
	struct file *file = file_of(fh);

	return OUTCOME(file, STORE(flag, vicqp_file_is_atomic(file->io)));
}
