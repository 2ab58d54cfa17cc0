// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "io/durable.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int durable_data(int fd)
{
	return fdatasync(fd) && errno != EINVAL ? -errno : 0;
}

/* Not fdatasync(): on ext4 in Linux 6.1, that does not wait for a folder's changed entries. */
int durable_folder(int fd)
{
	return fsync(fd) && errno != EINVAL ? -errno : 0;
}

int durable_name(const char *path)
{
	char *copy = strdup(path);
	int folder, error = 0;

	if (!copy)
		return -ENOMEM;
	folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder >= 0) {
		error = durable_folder(folder);
		close(folder);
	} else if (errno != EACCES && errno != ENOENT) {
		error = -errno;
	}
	free(copy);
	return error;
}
