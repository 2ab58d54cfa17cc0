// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "io/sharedfp/log_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "io/durable.h"

/* So much of the file's name is kept in its home's, for people to read. */
#define LEGIBLE_BYTES 64
#define LOG_NAME_SIZE 24
#define ROUND_NAME_SIZE 48
#define ROUND_PATH_SIZE (NAME_MAX + 1 + ROUND_NAME_SIZE)
#define MERGED ".merged"
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define CLAIM_TRIES 100

/* The last quarter of all offsets, which lies past the locks of the guard. */
#define SESSION_LOCKS (INT64_C(3) << 61)
#define SESSION_RANGES (INT64_C(1) << 29)
#define SESSION_RANGE (INT64_C(1) << 32)

static int open_folder(int parent, const char *path)
{
	int folder = openat(parent, path, FOLDER_FLAGS);

	return folder < 0 ? -errno : folder;
}

int log_home_open(struct log_home *home, const char *path)
{
	char *real = realpath(path, NULL) ?: strdup(path);
	size_t length, legible;
	const char *name;

	if (!real)
		return -ENOMEM;
	name = strrchr(real, '/');
	name = name ? name + 1 : real;
	length = strlen(name);
	legible = min_u64(length, LEGIBLE_BYTES);
	/* Some file systems refuse half a UTF-8 character. */
	while (legible && (name[legible] & 0xc0) == 0x80)
		legible--;
	snprintf(home->name, sizeof(home->name), ".%.*s.vicqp-%016" PRIx64, (int)legible, name,
		 XXH3_64bits(name, length));
	home->parent = open(dirname(real), O_PATH | O_DIRECTORY | O_CLOEXEC);
	free(real);
	return home->parent < 0 ? -errno : 0;
}

void log_home_close(struct log_home *home)
{
	close(home->parent);
}

void log_home_prune(const struct log_home *home)
{
	unlinkat(home->parent, home->name, AT_REMOVEDIR);
}

static void round_name(char name[ROUND_NAME_SIZE], const struct log_round *round)
{
	snprintf(name, ROUND_NAME_SIZE, "%016" PRIx64 "-%" PRIu64 "%s", round->session,
		 round->number, round->is_merged ? MERGED : "");
}

static void round_path(char path[ROUND_PATH_SIZE], const struct log_home *home,
		       const struct log_round *round)
{
	round_name(path + sprintf(path, "%s/", home->name), round);
}

static void log_name(char name[LOG_NAME_SIZE], uint32_t rank, const char *kind)
{
	snprintf(name, LOG_NAME_SIZE, "%" PRIu32 ".%s", rank, kind);
}

/* These two accept only the very names that the library makes. */
static bool parse_round(const char *name, void *item)
{
	struct log_round *round = item;
	char ours[ROUND_NAME_SIZE], *end;

	round->session = strtoull(name, &end, 16);
	if (*end != '-')
		return false;
	round->number = strtoull(end + 1, &end, 10);
	round->is_merged = *end;
	round_name(ours, round);
	return !strcmp(name, ours);
}

static bool parse_rank(const char *name, void *item)
{
	char ours[LOG_NAME_SIZE];
	uint32_t *rank = item;

	*rank = (uint32_t)strtoul(name, NULL, 10);
	log_name(ours, *rank, LOG_DATA);
	return !strcmp(name, ours);
}

/* Stores at @result an array of the names that @parse accepts, and gives their number. */
static int list(int parent, const char *path, bool (*parse)(const char *name, void *item),
		size_t item_size, void *result)
{
	struct dirent **entries;
	int count = scandirat(parent, path, &entries, NULL, versionsort), kept = 0;
	char *items;

	if (count < 0)
		return -errno;
	items = calloc((size_t)count + 1, item_size);
	for (int i = 0; i < count; i++) {
		if (items && parse(entries[i]->d_name, items + kept * item_size))
			kept++;
		free(entries[i]);
	}
	free(entries);
	memcpy(result, &items, sizeof(items));
	return items ? kept : -ENOMEM;
}

int log_home_list(const struct log_home *home, struct log_round **rounds)
{
	int count;

	*rounds = NULL;
	count = list(home->parent, home->name, parse_round, sizeof(**rounds), rounds);
	return count == -ENOENT || count == -ENOTDIR ? 0 : count;
}

int log_round_ranks(int folder, uint32_t **ranks)
{
	*ranks = NULL;
	return list(folder, ".", parse_rank, sizeof(**ranks), ranks);
}

int log_round_open(const struct log_home *home, const struct log_round *round)
{
	/* Opening the home on the way makes NFS forget that the round was absent. */
	int parent = open_folder(home->parent, home->name), folder;
	char name[ROUND_NAME_SIZE];

	if (parent < 0)
		return parent == -ENOTDIR ? -EEXIST : parent;
	round_name(name, round);
	folder = open_folder(parent, name);
	close(parent);
	return folder;
}

int log_round_claim(const struct log_home *home, const struct log_round *round, bool for_logs)
{
	char path[ROUND_PATH_SIZE];

	round_path(path, home, round);
	/* Another rank, done with an earlier round, may remove the home between the two steps. */
	for (int tries = 0; tries < CLAIM_TRIES; tries++) {
		int result;

		if (mkdirat(home->parent, home->name, ACCESSPERMS) && errno != EEXIST)
			return -errno;
		result = for_logs ? mkdirat(home->parent, path, ACCESSPERMS) :
				    mknodat(home->parent, path, S_IFREG | DEFFILEMODE, 0);
		if (!result || errno == EEXIST)
			return log_round_open(home, round);
		if (errno != ENOENT)
			return errno == ENOTDIR ? -EEXIST : -errno;
	}
	return -ENOENT;
}

int log_round_retire(const struct log_home *home, struct log_round *round)
{
	const struct log_round merged = { round->session, round->number, true };
	int parent = open_folder(home->parent, home->name), error = 0;
	char from[ROUND_NAME_SIZE], to[ROUND_NAME_SIZE];

	if (parent < 0)
		return parent;
	round_name(from, round);
	round_name(to, &merged);
	if (renameat(parent, from, parent, to)) {
		error = -errno;
	} else if (durable_folder(parent)) {
		error = -EIO;
		/* The ranks go on adding to logs that they were told are kept. */
		renameat(parent, to, parent, from);
	} else {
		*round = merged;
	}
	close(parent);
	return error;
}

void log_round_prune(const struct log_home *home, const struct log_round *round)
{
	char path[ROUND_PATH_SIZE];

	round_path(path, home, round);
	if (unlinkat(home->parent, path, AT_REMOVEDIR) && errno == ENOTDIR)
		unlinkat(home->parent, path, 0);
	log_home_prune(home);
}

int log_open(int folder, uint32_t rank, const char *kind, int flags, mode_t mode)
{
	char name[LOG_NAME_SIZE];
	int fd;

	log_name(name, rank, kind);
	fd = openat(folder, name, flags | O_NOFOLLOW | O_CLOEXEC, mode);
	return fd < 0 ? -errno : fd;
}

int log_remove(int folder, uint32_t rank)
{
	/* The data file goes last, because it is by its name that a log is found. */
	static const char *const kinds[] = { LOG_INDEX, LOG_DATA };
	char name[LOG_NAME_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		log_name(name, rank, kinds[i]);
		if (unlinkat(folder, name, 0) && errno != ENOENT)
			return -errno;
	}
	return 0;
}

static int session_lock(int fd, int command, uint64_t session, off_t first, off_t size)
{
	struct flock lock = {
		.l_type = F_WRLCK,
		.l_whence = SEEK_SET,
		.l_start =
			SESSION_LOCKS + first + (off_t)(session % SESSION_RANGES) * SESSION_RANGE,
		.l_len = size,
	};

	if (fcntl(fd, command, &lock))
		return errno == EAGAIN || errno == EACCES ? -EBUSY : -errno;
	if (command != F_OFD_GETLK || lock.l_type == F_UNLCK)
		return 0;
	return lock.l_len == 1 ? -EBUSY : -EALREADY;
}

int log_session_join(int fd, uint64_t session, uint32_t rank)
{
	return session_lock(fd, F_OFD_SETLK, session, rank, 1);
}

int log_session_take(int fd, uint64_t session)
{
	int error = session_lock(fd, F_OFD_SETLK, session, 0, SESSION_RANGE);

	return error == -EBUSY ? log_session_test(fd, session) ?: error : error;
}

int log_session_test(int fd, uint64_t session)
{
	return session_lock(fd, F_OFD_GETLK, session, 0, SESSION_RANGE);
}
