// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "disk.h"

#include <errno.h>
#include <linux/fcntl.h>
#include <sys/syscall.h>
#include <sys/types.h>

#include "base/compiler.h"

/* The C library's headers would declare these with other parameters. */
long syscall(long number, ...);

struct disk disk;

static long change(long number, long a, long b, long c, long d)
{
	int error = disk.before ? disk.before() : 0;
	long result = error ? -1 : syscall(number, a, b, c, d);

	error = error ?: errno;
	if (disk.after)
		disk.after(number == SYS_fsync || number == SYS_fdatasync ? (int)a : -1);
	errno = error;
	return result;
}

EXPORT int openat(int folder, const char *name, int flags, mode_t mode)
{
	if (flags & O_EXCL)
		return (int)change(SYS_openat, folder, (long)name, flags, mode);
	return (int)syscall(SYS_openat, folder, name, flags, mode);
}

EXPORT int mkdirat(int folder, const char *name, mode_t mode)
{
	return (int)change(SYS_mkdirat, folder, (long)name, mode, 0);
}

EXPORT int unlinkat(int folder, const char *name, int flags)
{
	return (int)change(SYS_unlinkat, folder, (long)name, flags, 0);
}

EXPORT ssize_t pwrite(int file, const void *bytes, size_t size, off_t offset)
{
	return change(SYS_pwrite64, file, (long)bytes, (long)size, offset);
}

EXPORT int fsync(int file)
{
	return (int)change(SYS_fsync, file, 0, 0, 0);
}

EXPORT int fdatasync(int file)
{
	return (int)change(SYS_fdatasync, file, 0, 0, 0);
}

EXPORT int fcntl(int file, int command, long argument)
{
	if (command != F_OFD_SETLK || !disk.has_no_locks)
		return (int)syscall(SYS_fcntl, file, command, argument);
	errno = ENOSYS;
	return -1;
}
