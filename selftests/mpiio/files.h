/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the tests of MPI-IO share. They judge a file by what POSIX calls find in it. */
#ifndef VICQP_SELFTESTS_MPIIO_FILES_H
#define VICQP_SELFTESTS_MPIIO_FILES_H

#include "selftests/mpi/cases.h"

#define NAME "test.dat"

#define FAILS(class, call) class_check(__FILE__, __LINE__, #call, call, class)
#define OK(call) FAILS(MPI_SUCCESS, call)

void class_check(const char *source, int line, const char *call, int error, int expected);

/* Opens NAME on all ranks, empty, in @amode and MPI_MODE_CREATE. */
MPI_File file_create(int amode, MPI_Info info);
/* Opens an empty file of this rank's own, and gives its @name. Closing deletes it. */
MPI_File file_create_own(const char **name);
/* The file holds exactly these bytes. */
void file_check(const char *name, const void *expected, size_t size);
void count_check(const MPI_Status *status, MPI_Datatype type, int expected);
void *must_allocate(size_t size);
/* Commits and returns *@type. */
MPI_Datatype committed(MPI_Datatype *type);

#endif
