// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Segments are sealed memory files: they have no name, and go when their last user does. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <linux/magic.h>

#include "base/memfile.h"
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
	int file = memfile_create("vicqp-shm", sizeof(**segment), S_IRUSR | S_IWUSR);
	int error;

	if (file < 0)
		return file;
	if (fcntl(file, F_ADD_SEALS, F_SEAL_SEAL))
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
