// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/snapshots.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "tools/output.h"

#define LINK_TARGET "/memfd:" STATS_NAME " (deleted)"
#define HEAD_SIZE offsetof(struct stats_snapshot, rails)
#define READ_ATTEMPTS 100
#define RETRY_MICROSECONDS 1000

static bool is_snapshot(int folder, const char *link)
{
	char target[sizeof(LINK_TARGET)];

	return readlinkat(folder, link, target, sizeof(target)) == sizeof(target) - 1 &&
	       !memcmp(target, LINK_TARGET, sizeof(target) - 1);
}

/* The process may put anything behind the descriptor, and to open a device could do harm. */
static int open_regular(int folder, const char *link, struct stat *status)
{
	int place = openat(folder, link, O_PATH | O_CLOEXEC), fd = -1;
	char path[32];

	if (place < 0)
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", place);
	if (is_snapshot(AT_FDCWD, path) && !fstat(place, status) && S_ISREG(status->st_mode))
		fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	close(place);
	return fd;
}

static bool is_owner(int fd, pid_t pid)
{
	struct flock lock = { .l_type = F_RDLCK };

	return !fcntl(fd, F_GETLK, &lock) && lock.l_type == F_WRLCK && lock.l_pid == pid;
}

static bool read_start(int fd, void *to, size_t size)
{
	bool is_whole = pread(fd, to, size, 0) == (ssize_t)size;

	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return is_whole;
}

/* Returns why it could not, or NULL. Reading, unlike mapping, cannot fault. */
static const char *read_snapshot(int fd, struct sighting *sighting)
{
	for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
		struct stats_snapshot before, after;
		size_t size;

		if (!read_start(fd, &before, HEAD_SIZE) || before.version != STATS_VERSION ||
		    before.head_size != HEAD_SIZE)
			return "it runs another version of vicqp";
		sighting->rail_count = min_u32(before.rail_count, STATS_MAX_RAILS);
		size = HEAD_SIZE + sighting->rail_count * sizeof(struct stats_rail);
		sighting->snapshot = allocate(1, size);
		if (!(before.sequence % 2) && read_start(fd, sighting->snapshot, size) &&
		    read_start(fd, &after, HEAD_SIZE) && after.sequence == before.sequence)
			return NULL;
		free(sighting->snapshot);
		usleep(RETRY_MICROSECONDS);
	}
	return "its counters stay half written";
}

static void read_program(int descriptors, struct sighting *sighting)
{
	int fd = openat(descriptors, "../comm", O_RDONLY | O_CLOEXEC);
	ssize_t size;

	if (fd < 0)
		return;
	size = read(fd, sighting->program, sizeof(sighting->program));
	if (size > 0)
		sighting->program[size - 1] = '\0';
	close(fd);
}

/* A process may have several descriptors of one file. */
static bool is_known(const struct sightings *sightings, pid_t pid, ino_t inode)
{
	for (uint32_t i = sightings->count; i-- && sightings->list[i].pid == pid;) {
		if (sightings->list[i].inode == inode)
			return true;
	}
	return false;
}

static int take_one(struct sightings *sightings, pid_t pid, int descriptors, const char *link,
		    bool is_quiet)
{
	struct sighting *sighting;
	struct stat status;
	const char *fault;
	int fd;

	if (ARRAY_RESERVE(sightings->list, sightings->capacity, sightings->count + 1))
		return -ENOMEM;
	fd = open_regular(descriptors, link, &status);
	if (fd < 0)
		return 0;
	if (is_owner(fd, pid) && !is_known(sightings, pid, status.st_ino)) {
		sighting = &sightings->list[sightings->count];
		*sighting = (struct sighting){ .pid = pid,
					       .uid = status.st_uid,
					       .inode = status.st_ino };
		read_program(descriptors, sighting);
		fault = read_snapshot(fd, sighting);
		if (!fault)
			sightings->count++;
		else if (!is_quiet)
			report(NO_RANK, "leaving out process %d: %s", pid, fault);
	}
	close(fd);
	return 0;
}

static int search_process(struct sightings *sightings, pid_t pid, bool is_quiet)
{
	const struct dirent *entry;
	DIR *descriptors;
	char path[32];
	int error = 0;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	descriptors = opendir(path);
	/* It is another user's, or has exited. */
	if (!descriptors)
		return 0;
	while (!error && (entry = readdir(descriptors))) {
		if (is_snapshot(dirfd(descriptors), entry->d_name))
			error = take_one(sightings, pid, dirfd(descriptors), entry->d_name,
					 is_quiet);
	}
	closedir(descriptors);
	return error;
}

int snapshots_take(struct sightings *sightings, bool is_quiet)
{
	DIR *processes = opendir("/proc/self/..");
	const struct dirent *entry;
	int error = 0;

	if (!processes) {
		report(NO_RANK, "cannot list processes: %s; is /proc mounted?", strerror(errno));
		return -ENOENT;
	}
	while (!error && (entry = readdir(processes))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0)
			error = search_process(sightings, pid, is_quiet);
	}
	closedir(processes);
	if (error)
		report(NO_RANK, "out of memory");
	return error;
}

void snapshots_free(struct sightings *sightings)
{
	for (uint32_t i = 0; i < sightings->count; i++)
		free(sightings->list[i].snapshot);
	free(sightings->list);
}
