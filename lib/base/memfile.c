// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/memfile.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

int memfile_create(const char *name, size_t size, mode_t mode)
{
	struct rlimit limit;
	int file, error;

	/* Growing a file past this limit would raise SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur < size)
		return -EFBIG;
	file = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (file < 0)
		return -errno;
	if (!fchmod(file, mode) && !ftruncate(file, (off_t)size) &&
	    !fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW))
		return file;
	error = -errno;
	close(file);
	return error;
}
