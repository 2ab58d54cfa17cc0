// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Segments are sealed memory files: they have no name, and go when their last user does. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <linux/magic.h>

#include "link/shm_internal.h"

static int map(int memory, size_t writable_size, struct shm_segment **result)
{
	struct shm_segment *segment =
		mmap(NULL, sizeof(*segment), PROT_READ, MAP_SHARED, memory, 0);

	if (segment == MAP_FAILED)
		return -errno;
	if (mprotect(segment, writable_size, PROT_READ | PROT_WRITE)) {
		int error = -errno;

		shm_segment_unmap(segment);
		return error;
	}
	*result = segment;
	return 0;
}

int shm_segment_create(int *memory, struct shm_segment **segment)
{
	struct rlimit limit;
	int file, error;

	/* Growing a file past this limit would raise SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < sizeof(**segment))
		return -EFBIG;
	file = memfd_create("vicqp-shm", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (file < 0)
		return -errno;
	if (fchmod(file, S_IRUSR | S_IWUSR) || ftruncate(file, sizeof(**segment)) ||
	    fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		error = -errno;
	else
		error = map(file, sizeof(**segment), segment);
	if (error)
		close(file);
	else
		*memory = file;
	return error;
}

int shm_segment_map(int memory, struct shm_segment **segment)
{
	int seals = fcntl(memory, F_GET_SEALS);
	struct statfs file_system;
	struct stat file;

	/* A file that shrinks gives SIGBUS, and so does one of huge pages when they run out. */
	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(memory, &file) ||
	    file.st_size != sizeof(**segment) || fstatfs(memory, &file_system) ||
	    file_system.f_type != TMPFS_MAGIC)
		return -EPROTO;
	return map(memory, sizeof(struct shm_bell), segment);
}

void shm_segment_unmap(struct shm_segment *segment)
{
	munmap(segment, sizeof(*segment));
}
