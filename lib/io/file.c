// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the shared pointer and the public calls both need of an open file. */
#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <vicqp/coll.h>

#include "io/durable.h"

int file_agree(struct vicqp_file *file, int error, uint64_t value)
{
	const uint64_t mine[] = { (uint64_t)-error, value, ~value };
	uint64_t most[ARRAY_SIZE(mine)];

	error = vicqp_allreduce(file->comm, mine, most, ARRAY_SIZE(mine), VICQP_U64, VICQP_MAX);
	if (error || most[0])
		return error ?: -(int)most[0];
	return most[1] == ~most[2] ? 0 : -EINVAL;
}

int file_announce(struct vicqp_file *file, int error, uint64_t *value)
{
	uint64_t news[] = { (uint64_t)-error, value ? *value : 0 };

	error = vicqp_bcast(file->comm, news, sizeof(news), 0);
	if (value)
		*value = news[1];
	return error ?: -(int)news[0];
}

void file_drain(struct vicqp_file *file)
{
	worker_drain(&file->independent_worker);
	worker_drain(&file->collective_worker);
}

int file_make_durable(struct vicqp_file *file)
{
	int error = durable_data(file->fd);

	if (!error && file->is_new)
		error = durable_name(file->path);
	if (!error)
		file->is_new = false;
	return error;
}

EXPORT int vicqp_file_size(struct vicqp_file *file, uint64_t *size)
{
	struct statx status;

	if (!file || !size)
		return -EINVAL;
	/* Another host may have changed it. */
	if (statx(file->fd, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_SIZE, &status))
		return -errno;
	*size = status.stx_size;
	return 0;
}

int file_seek_target(struct vicqp_file *file, uint64_t position, int64_t offset, int whence,
		     uint64_t *target)
{
	int64_t sum;

	if (whence == SEEK_END) {
		uint64_t size = 0;
		int error = vicqp_file_size(file, &size);

		if (error)
			return error;
		position = view_position(&file->view, (int64_t)size);
	} else if (whence == SEEK_SET) {
		position = 0;
	} else if (whence != SEEK_CUR) {
		return -EINVAL;
	}
	if (__builtin_add_overflow(position, offset, &sum))
		return -EOVERFLOW;
	if (sum < 0)
		return -EINVAL;
	*target = (uint64_t)sum;
	return 0;
}

void file_take_hints(const struct vicqp_file *file, const struct vicqp_hint *list,
		     struct hints *hints)
{
	for (; list && list->key; list++) {
		const char *value = list->value ?: "";
		int error = hints_set(hints, list->key, value);

		if (error && error != -ENOENT && !file->comm->rank)
			report(file_job_rank(file),
			       "the hint %.100s of %s cannot be \"%.100s\", and is ignored",
			       list->key, file->path, value);
	}
}
