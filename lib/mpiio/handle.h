/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What an MPI_File points at. Throughout the layer, errors are MPI's classes. */
#ifndef VICQP_MPIIO_HANDLE_H
#define VICQP_MPIIO_HANDLE_H

#include <mpi.h>
#include <vicqp/io.h>

#include "base/compiler.h"
#include "mpiio/errors.h"

struct view {
	MPI_Offset displacement;
	MPI_Datatype etype, filetype;
	int64_t etype_size; /* in the file */
	const char *representation;
	bool external;
};

/* A split collective does its work when it begins, and keeps the outcome for its end. */
struct split {
	unsigned int kind; /* 0 if none has begun */
	uint64_t size;
};

struct file {
	struct vicqp_file *io; /* NULL unless it is open */
	struct view view;
	struct split split;
	int mode;
	bool background; /* whether another thread may complete MPI's requests */
	char *name;
	MPI_Group group;
	MPI_Errhandler errhandler;
	MPI_Fint number;
	bool taken;
};

/* Gives a zeroed file, or NULL. Its memory is never freed, so a stale handle can be refused. */
struct file *file_new(void);
void file_free(struct file *file);
/* NULL unless @handle is an open file. */
struct file *file_of(MPI_File handle);

/* Calls the error handler of @file, or MPI_FILE_NULL's if that is NULL, and returns @error. */
COLD int errhandler_call(struct file *file, int error, const char *call);
/* Gives @file the handler of MPI_FILE_NULL, which errhandler_drop() lets go. */
void errhandler_inherit(struct file *file);
void errhandler_drop(struct file *file);

static inline int outcome_of(struct file *file, int error, const char *call)
{
	return likely(!error) ? MPI_SUCCESS : errhandler_call(file, error, call);
}

/* The result of an MPI call on @file. @error is evaluated only if there is a file. */
#define OUTCOME(file, error) outcome_of(file, (file) ? (error) : MPI_ERR_FILE, __func__)

/* Gives @value to the program, which may have passed no place for it. */
#define STORE(place, value) ((place) ? (*(place) = (value), MPI_SUCCESS) : MPI_ERR_ARG)

void view_init(struct view *view);
void view_drop(struct view *view);
/* The position in the view's bytes of @offset etypes. */
int view_position(const struct view *view, MPI_Offset offset, int64_t *position);

#endif
