// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "files.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void class_check(const char *source, int line, const char *call, int error, int expected)
{
	int class;

	MPI_Error_class(error, &class);
	if (class != expected)
		fail("%s:%d: error class %d, not %d, from %s", source, line, class, expected, call);
}

MPI_File file_create(int amode, MPI_Info info)
{
	MPI_File file;

	MPI_Barrier(WORLD);
	if (rank == 0)
		unlink(NAME);
	MPI_Barrier(WORLD);
	OK(MPI_File_open(WORLD, NAME, amode | MPI_MODE_CREATE, info, &file));
	return file;
}

MPI_File file_create_own(const char **name)
{
	const int amode =
		MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_DELETE_ON_CLOSE;
	static char own[32];
	MPI_File file;

	snprintf(own, sizeof(own), "own.%d", rank);
	*name = own;
	OK(MPI_File_open(MPI_COMM_SELF, own, amode, MPI_INFO_NULL, &file));
	return file;
}

void file_check(const char *name, const void *expected, size_t size)
{
	uint8_t *found = must_allocate(size + 1);
	const uint8_t *wanted = expected;
	int fd = open(name, O_RDONLY);
	ssize_t length;

	REQUIRE(fd >= 0);
	length = read(fd, found, size + 1);
	if (length != (ssize_t)size)
		fail("%s has %zd bytes or more, not %zu", name, length, size);
	for (size_t i = 0; i < size; i++) {
		if (found[i] != wanted[i])
			fail("byte %zu of %s is %#x, not %#x", i, name, found[i], wanted[i]);
	}
	close(fd);
	free(found);
}

void count_check(const MPI_Status *status, MPI_Datatype type, int expected)
{
	int count;

	MPI_Get_count(status, type, &count);
	if (count != expected)
		fail("a status counts %d, not %d", count, expected);
}

void *must_allocate(size_t size)
{
	void *memory = calloc(1, size + 1);

	REQUIRE(memory);
	return memory;
}

MPI_Datatype committed(MPI_Datatype *type)
{
	MPI_Type_commit(type);
	return *type;
}
