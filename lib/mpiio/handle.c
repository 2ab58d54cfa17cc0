// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "mpiio/handle.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/array.h"
#include "mpiio/team.h"

/* Fortran's MPI_FILE_NULL is 0. MPI keeps the numbers below this one for predefined handles. */
#define FIRST_NUMBER 4096

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct file **files;
static uint32_t capacity;

struct file *file_new(void)
{
	struct file *file = NULL;
	uint32_t i = 0;

	pthread_mutex_lock(&lock);
	while (i < capacity && files[i] && files[i]->taken)
		i++;
	if (!ARRAY_RESERVE(files, capacity, i + 1))
		file = files[i] = files[i] ?: malloc(sizeof(*file));
	if (file)
		*file = (struct file){ .number = FIRST_NUMBER + i, .taken = true };
	pthread_mutex_unlock(&lock);
	return file;
}

void file_free(struct file *file)
{
	pthread_mutex_lock(&lock);
	file->taken = false;
	pthread_mutex_unlock(&lock);
}

struct file *file_of(MPI_File handle)
{
	struct file *file = (struct file *)handle;

	thread_is_in_mpi = true;
	return file && handle != MPI_FILE_NULL && file->io ? file : NULL;
}

EXPORT MPI_Fint MPI_File_c2f(MPI_File handle)
{
	struct file *file = file_of(handle);

	return file ? file->number : 0;
}

EXPORT MPI_File MPI_File_f2c(MPI_Fint number)
{
	uint32_t i = (uint32_t)number - FIRST_NUMBER;
	MPI_File handle = MPI_FILE_NULL;

	pthread_mutex_lock(&lock);
	if (i < capacity && files[i])
		handle = (MPI_File)files[i];
	pthread_mutex_unlock(&lock);
	return handle;
}

#if MPI_VERSION >= 5
EXPORT int MPI_File_toint(MPI_File handle) __attribute__((alias("MPI_File_c2f")));
EXPORT MPI_File MPI_File_fromint(int number) __attribute__((alias("MPI_File_f2c")));
#endif
