// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "faults.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <linux/magic.h>

struct faults faults;

static ssize_t refuse(int error)
{
	errno = error;
	return -1;
}

static ssize_t transfer(long call, int fd, const void *bytes, size_t size, off_t offset,
			uint64_t number)
{
	if (faults.stutter && number % 3 == 0)
		return refuse(EINTR);
	if (faults.stutter && number % 3 == 1)
		size = (size + 1) / 2;
	if (faults.bad_offset && offset == faults.bad_offset)
		return refuse(EIO);
	if (offset < faults.bad_offset)
		size = min_u64(size, faults.bad_offset - offset);
	return syscall(call, fd, bytes, size, offset);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
ssize_t pread(int fd, void *bytes, size_t size, off_t offset)
{
	const ssize_t moved = transfer(SYS_pread64, fd, bytes, size, offset, faults.reads++);

	if (faults.after_read)
		faults.after_read();
	return moved;
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
	const ssize_t moved = transfer(SYS_pwrite64, fd, bytes, size, offset, faults.writes++);

	if (moved <= 0)
		return moved;
	if (!faults.bytes_written || offset < faults.lowest_written)
		faults.lowest_written = offset;
	if (offset + moved > faults.highest_written)
		faults.highest_written = offset + moved;
	faults.bytes_written += moved;
	return moved;
}

int fstatfs(int fd, struct statfs *system)
{
	const int result = (int)syscall(SYS_fstatfs, fd, system);
	const long seals = syscall(SYS_fcntl, fd, F_GET_SEALS);

	/* The background thread asks too, at any time, about the peers' shared memory. */
	if ((seals < 0 || !(seals & F_SEAL_GROW)) && faults.is_remote)
		system->f_type = NFS_SUPER_MAGIC;
	return result;
}

int fcntl(int fd, int command, ...)
{
	va_list arguments;
	void *argument;

	va_start(arguments, command);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	/* The command comes first: the background thread makes other calls while faults are set. */
	if (command >= F_OFD_GETLK && command <= F_OFD_SETLKW && faults.no_locks)
		return (int)refuse(ENOSYS);
	if (command == F_OFD_GETLK && faults.on_lock_query)
		faults.on_lock_query();
	if (faults.has_own_locks && command == F_OFD_GETLK) {
		((struct flock *)argument)->l_type = F_UNLCK;
		return 0;
	}
	return (int)syscall(SYS_fcntl, fd, command, argument);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
