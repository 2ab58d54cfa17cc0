// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What can be asked of an open file and done to it, other than transfers. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "io/file.h"
#include "io/sharedfp/sharedfp.h"

EXPORT int vicqp_file_sync(struct vicqp_file *file)
{
	bool is_durable = false;
	int error;

	if (!file)
		return -EINVAL;
	file_drain(file);
	error = sharedfp_merge(file, &is_durable);
	if (!error && !is_durable && (file->mode & VICQP_FILE_WRITE))
		error = file_make_durable(file);
	return file_agree(file, error, 0);
}

static int truncate_to(int fd, off_t size)
{
	return ftruncate(fd, size) ? -errno : 0;
}

static int allocate_to(int fd, off_t size)
{
	return size ? -posix_fallocate(fd, 0, size) : 0;
}

/* Every earlier write lands first, and no later one can be overtaken. */
static int change_size(struct vicqp_file *file, uint64_t size, int (*change)(int fd, off_t size))
{
	int error;

	if (!file)
		return -EINVAL;
	if (!(file->mode & VICQP_FILE_WRITE))
		return -EBADF;
	file_drain(file);
	error = sharedfp_merge(file, NULL) ?:
			file_agree(file, size > INT64_MAX ? -EOVERFLOW : 0, size);
	if (error)
		return error;
	return file_announce(file, file->comm->rank ? 0 : change(file->fd, (off_t)size), NULL);
}

EXPORT int vicqp_file_resize(struct vicqp_file *file, uint64_t size)
{
	return change_size(file, size, truncate_to);
}

EXPORT int vicqp_file_preallocate(struct vicqp_file *file, uint64_t size)
{
	return change_size(file, size, allocate_to);
}

EXPORT int vicqp_file_set_view(struct vicqp_file *file, uint64_t displacement,
			       const struct vicqp_layout *layout)
{
	const struct view view = { (int64_t)displacement, layout };
	const char *why = NULL;
	struct vicqp_layout *old;
	int error;

	if (!file)
		return -EINVAL;
	file_drain(file);
	error = sharedfp_merge(file, NULL);
	if (error)
		return error;
	error = displacement > INT64_MAX ? -EOVERFLOW :
					   view_check(&view, file->mode & VICQP_FILE_WRITE, &why);
	if (why)
		report(file_job_rank(file), "a view of %s is refused: %s", file->path, why);
	error = fcoll_set_view(file->fcoll, &view, error);
	if (error)
		return error;
	old = (struct vicqp_layout *)file->view.layout;
	file->view = (struct view){ view.displacement, vicqp_layout_hold(layout) };
	vicqp_layout_free(&old);
	file->position = 0;
	return sharedfp_restart(file);
}

EXPORT int vicqp_file_byte_offset(struct vicqp_file *file, int64_t position, uint64_t *offset)
{
	int64_t found;
	int error;

	if (!file || position < 0 || !offset)
		return -EINVAL;
	error = view_offset(&file->view, (uint64_t)position, &found);
	if (!error)
		*offset = (uint64_t)found;
	return error;
}

EXPORT int vicqp_file_set_hints(struct vicqp_file *file, const struct vicqp_hint *hints)
{
	struct hints wanted;
	int error;

	if (!file)
		return -EINVAL;
	file_drain(file);
	wanted = file->hints;
	file_take_hints(file, hints, &wanted);
	error = fcoll_set_hints(file->fcoll, &wanted, 0);
	if (!error)
		file->hints = wanted;
	return error;
}

EXPORT int vicqp_file_get_hints(struct vicqp_file *file,
				int (*visit)(void *context, const char *key, const char *value),
				void *context)
{
	char value[WORD_SIZE];
	struct hints hints;
	const char *key;
	int result = 0;

	if (!file || !visit)
		return -EINVAL;
	fcoll_get_hints(file->fcoll, &hints);
	snprintf(hints.sharedfp, sizeof(hints.sharedfp), "%s", file->shared->component);
	for (unsigned int i = 0; !result && (key = hints_get(&hints, i, value)); i++)
		result = visit(context, key, value);
	return result;
}

EXPORT int vicqp_file_set_atomic(struct vicqp_file *file, bool atomic)
{
	int error;

	if (!file)
		return -EINVAL;
	file_drain(file);
	error = sharedfp_merge(file, NULL) ?: file_agree(file, 0, atomic);
	if (!error)
		file->is_atomic = atomic;
	return error;
}

EXPORT int vicqp_file_is_atomic(const struct vicqp_file *file)
{
	return file ? file->is_atomic : -EINVAL;
}

EXPORT int vicqp_file_seek(struct vicqp_file *file, int64_t offset, int whence)
{
	uint64_t position, target;
	int error;

	if (!file)
		return -EINVAL;
	/* The merge would overwrite what was then written at the seeming end. */
	error = whence == SEEK_END ? sharedfp_check_merged(file) : 0;
	if (error)
		return error;
	position = file->position;
	do
		error = file_seek_target(file, position, offset, whence, &target);
	while (!error && !atomic_compare_exchange_weak(&file->position, &position, target));
	return error;
}

EXPORT int vicqp_file_position(struct vicqp_file *file, int64_t *position)
{
	if (!file || !position)
		return -EINVAL;
	*position = (int64_t)file->position;
	return 0;
}

EXPORT int vicqp_file_seek_shared(struct vicqp_file *file, int64_t offset, int whence)
{
	if (!file)
		return -EINVAL;
	file_drain(file);
	return sharedfp_seek(file, offset, whence);
}

EXPORT int vicqp_file_position_shared(struct vicqp_file *file, int64_t *position)
{
	uint64_t found;
	int error;

	if (!file || !position)
		return -EINVAL;
	error = sharedfp_position(file, &found);
	if (!error)
		*position = (int64_t)found;
	return error;
}
