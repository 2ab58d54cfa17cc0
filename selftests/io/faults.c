// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "faults.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/compiler.h"

/* The functions have names of their own in C, and the C library's for the linker. */
#define STANDS_FOR(name) __asm__(#name) EXPORT __attribute__((used))

int skewed_clock(clockid_t clock, struct timespec *time) STANDS_FOR(clock_gettime);
int unlucky_fcntl(int fd, int command, ...) STANDS_FOR(fcntl);
int unlucky_fdatasync(int fd) STANDS_FOR(fdatasync);
int unlucky_fsync(int fd) STANDS_FOR(fsync);
ssize_t unlucky_pwrite(int fd, const void *bytes, size_t size, off_t offset) STANDS_FOR(pwrite);
int unlucky_unlinkat(int folder, const char *path, int flags) STANDS_FOR(unlinkat);
int unlucky_renameat(int from_folder, const char *from, int to_folder, const char *to)
	STANDS_FOR(renameat);

struct faults faults;
_Atomic int64_t clock_skew_seconds;

static int fail(int error)
{
	errno = error;
	return -1;
}

static void take_step(void)
{
	if (faults.fatal_step && !--faults.fatal_step)
		faults.crash();
}

int skewed_clock(clockid_t clock, struct timespec *time)
{
	static int (*_Atomic real)(clockid_t, struct timespec *);
	int result;

	if (!real)
		real = dlsym(RTLD_NEXT, "clock_gettime");
	result = real(clock, time);
	if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)
		time->tv_sec += clock_skew_seconds;
	return result;
}

int unlucky_fcntl(int fd, int command, ...)
{
	va_list arguments;
	void *argument;
	int result;

	va_start(arguments, command);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	/* The command comes first: the background thread makes other calls while faults are set. */
	if (command >= F_OFD_GETLK && command <= F_OFD_SETLKW && faults.no_locks)
		return fail(ENOSYS);
	result = (int)syscall(SYS_fcntl, fd, command, argument);
	if (result < 0 && errno == EBADF)
		faults.bad_descriptors++;
	return result;
}

int unlucky_fdatasync(int fd)
{
	take_step();
	return faults.sync_fails ? fail(EIO) : (int)syscall(SYS_fdatasync, fd);
}

int unlucky_fsync(int fd)
{
	struct stat status;

	take_step();
	if (!fstat(fd, &status) && S_ISDIR(status.st_mode)) {
		faults.folders_synced++;
		if (faults.folder_sync_fails)
			return fail(EIO);
	}
	return faults.sync_fails ? fail(EIO) : (int)syscall(SYS_fsync, fd);
}

static bool is_full(int fd)
{
	char link[32], path[PATH_MAX] = "";
	ssize_t start;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	start = readlink(link, path, sizeof(path) - 1) - (ssize_t)strlen(faults.full);
	return start >= 0 && !strcmp(path + start, faults.full);
}

ssize_t unlucky_pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
	take_step();
	if (faults.full && is_full(fd))
		return fail(ENOSPC);
	/* A crash then comes in the middle of the data. */
	if (faults.fatal_step == 1)
		size = DIV_ROUND_UP(size, 2);
	return syscall(SYS_pwrite64, fd, bytes, size, offset);
}

int unlucky_unlinkat(int folder, const char *path, int flags)
{
	take_step();
	return (int)syscall(SYS_unlinkat, folder, path, flags);
}

int unlucky_renameat(int from_folder, const char *from, int to_folder, const char *to)
{
	take_step();
	return (int)syscall(SYS_renameat2, from_folder, from, to_folder, to, 0);
}
