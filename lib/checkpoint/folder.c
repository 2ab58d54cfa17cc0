// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "checkpoint/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "io/durable.h"

#define VERSION_FORMAT "%08" PRIu64 "-%016" PRIx64 "%s"
#define SUBFOLDER_PREFIX "rank-"
#define COMMIT_SUFFIX ".commit"
#define PIECE_SUFFIX ".piece"

static struct file_name version_name(struct version version, const char *suffix)
{
	struct file_name name;

	snprintf(name.text, sizeof(name.text), VERSION_FORMAT, version.number, version.time,
		 suffix);
	return name;
}

struct file_name commit_name(struct version version)
{
	return version_name(version, COMMIT_SUFFIX);
}

struct file_name subfolder_name(uint32_t rank)
{
	struct file_name name;

	snprintf(name.text, sizeof(name.text), SUBFOLDER_PREFIX "%" PRIu32, rank);
	return name;
}

struct file_name piece_name(uint32_t rank, struct version version)
{
	struct file_name name;

	snprintf(name.text, sizeof(name.text), SUBFOLDER_PREFIX "%" PRIu32 "/" VERSION_FORMAT, rank,
		 version.number, version.time, PIECE_SUFFIX);
	return name;
}

bool version_parse(const char *name, const char *suffix, struct version *version)
{
	char *rest;

	version->number = strtoull(name, &rest, 10);
	version->time = *rest ? strtoull(rest + 1, NULL, 16) : 0;
	return version->number && version->number <= INT64_MAX &&
	       !strcmp(name, version_name(*version, suffix).text);
}

static bool subfolder_parse(const char *name, uint32_t *rank)
{
	*rank = (uint32_t)strtoul(name + strnlen(name, strlen(SUBFOLDER_PREFIX)), NULL, 10);
	return !strcmp(name, subfolder_name(*rank).text);
}

int versions_append(struct versions *versions, struct version version)
{
	int error = ARRAY_RESERVE(versions->list, versions->capacity, versions->count + 1);

	if (!error)
		versions->list[versions->count++] = version;
	return error;
}

void versions_sort(struct versions *versions)
{
	uint32_t last = 0;

	if (!versions->count)
		return;
	qsort(versions->list, versions->count, sizeof(*versions->list), version_compare);
	for (uint32_t i = 1; i < versions->count; i++) {
		if (!version_equals(versions->list[i], versions->list[last]))
			versions->list[++last] = versions->list[i];
	}
	versions->count = last + 1;
}

bool versions_contain(const struct versions *versions, struct version version)
{
	return versions->count &&
	       bsearch(&version, versions->list, versions->count, sizeof(version), version_compare);
}

static int open_directory(int parent, const char *name)
{
	int directory = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return directory < 0 ? -errno : directory;
}

int folder_sync(int folder, const char *name)
{
	int directory = open_directory(folder, name), error;

	if (directory < 0)
		return directory;
	error = durable_folder(directory);
	close(directory);
	return error;
}

int folder_create(const char *path)
{
	size_t length = strlen(path);
	char part[PATH_MAX];

	if (length >= sizeof(part))
		return -ENAMETOOLONG;
	for (size_t end = 1; end <= length; end++) {
		int error;

		if (path[end] && path[end] != '/')
			continue;
		snprintf(part, sizeof(part), "%.*s", (int)end, path);
		if (!access(part, F_OK))
			continue;
		if (mkdir(part, 0777) && errno != EEXIST)
			return -errno;
		error = durable_name(part);
		if (error)
			return error;
	}
	return open_directory(AT_FDCWD, path);
}

static int for_each_name(int folder, const char *subfolder, int (*visit)(void *, const char *),
			 void *context)
{
	int fd = open_directory(folder, subfolder), error = 0;
	DIR *directory;

	if (fd < 0)
		return fd;
	directory = fdopendir(fd);
	if (!directory) {
		close(fd);
		return -ENOMEM;
	}
	while (!error) {
		const struct dirent *entry;

		errno = 0;
		entry = readdir(directory);
		if (!entry) {
			error = -errno;
			break;
		}
		error = visit(context, entry->d_name);
	}
	closedir(directory);
	return error;
}

static int note_commit_or_rank(void *context, const char *name)
{
	struct listing *listing = context;
	struct version version;
	uint32_t rank;

	if (version_parse(name, COMMIT_SUFFIX, &version))
		return versions_append(&listing->commits, version);
	if (!subfolder_parse(name, &rank))
		return 0;
	if (ARRAY_RESERVE(listing->ranks, listing->rank_capacity, listing->rank_count + 1))
		return -ENOMEM;
	listing->ranks[listing->rank_count++] = rank;
	return 0;
}

static int compare_ranks(const void *left, const void *right)
{
	const uint32_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

int folder_list(int folder, struct listing *listing)
{
	int error = for_each_name(folder, ".", note_commit_or_rank, listing);

	versions_sort(&listing->commits);
	if (listing->rank_count)
		qsort(listing->ranks, listing->rank_count, sizeof(*listing->ranks), compare_ranks);
	return error;
}

static int note_piece(void *pieces, const char *name)
{
	struct version version;

	return version_parse(name, PIECE_SUFFIX, &version) ? versions_append(pieces, version) : 0;
}

int folder_list_pieces(int folder, uint32_t rank, struct versions *pieces)
{
	int error = for_each_name(folder, subfolder_name(rank).text, note_piece, pieces);

	versions_sort(pieces);
	return error == -ENOENT ? 0 : error;
}

void listing_destroy(struct listing *listing)
{
	free(listing->commits.list);
	free(listing->ranks);
}

int folder_commit(int folder, struct version version)
{
	int file = openat(folder, commit_name(version).text,
			  O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	int error;

	if (file < 0)
		return -errno;
	error = fsync(file) ? -errno : folder_sync(folder, ".");
	close(file);
	return error;
}

int folder_uncommit_all_but(int folder, const struct versions *kept)
{
	struct listing listing = { 0 };
	int error = folder_list(folder, &listing);
	bool has_changed = false;

	for (uint32_t i = listing.commits.count; i-- && !error;) {
		if (versions_contain(kept, listing.commits.list[i]))
			continue;
		has_changed = true;
		if (unlinkat(folder, commit_name(listing.commits.list[i]).text, 0))
			error = -errno;
	}
	listing_destroy(&listing);
	return error || !has_changed ? error : folder_sync(folder, ".");
}

int folder_open_lock(int folder)
{
	int lock = openat(folder, LOCK_NAME, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);

	return lock < 0 ? -errno : lock;
}

int folder_lock(int lock, bool is_exclusive)
{
	struct flock whole = { .l_type = is_exclusive ? F_WRLCK : F_RDLCK, .l_whence = SEEK_SET };

	if (!fcntl(lock, F_OFD_SETLK, &whole))
		return 0;
	if (errno == EAGAIN || errno == EACCES)
		return -EBUSY;
	return errno == ENOSYS || errno == EOPNOTSUPP ? -ENOLCK : -errno;
}
