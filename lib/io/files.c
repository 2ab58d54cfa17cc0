// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "io/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "io/file.h"
#include "io/sharedfp/individual.h"

/* Opening is collective, so any two ranks have their common files in the same order. */
static pthread_mutex_t open_files_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list open_files = { &open_files, &open_files };

void files_add(struct vicqp_file *file)
{
	pthread_mutex_lock(&open_files_lock);
	list_append(&open_files, &file->open_node);
	pthread_mutex_unlock(&open_files_lock);
}

void files_remove(struct vicqp_file *file)
{
	pthread_mutex_lock(&open_files_lock);
	list_remove(&file->open_node);
	pthread_mutex_unlock(&open_files_lock);
}

static __attribute__((destructor)) void abandon_open_files(void)
{
	/* In a forked child, the lock may belong to a thread that is not there. */
	if (pthread_mutex_trylock(&open_files_lock))
		return;
	list_for_each(node, &open_files)
		individual_abandon(
			container_of(node, struct vicqp_file, open_node)->shared->individual);
	pthread_mutex_unlock(&open_files_lock);
}

/* The file of @job that follows @previous, or its first after NULL. */
static struct vicqp_file *next_file(const struct job *job, const struct vicqp_file *previous)
{
	struct vicqp_file *found = NULL;

	pthread_mutex_lock(&open_files_lock);
	for (struct list *node = previous ? previous->open_node.next : open_files.next;
	     node != &open_files && !found; node = node->next) {
		struct vicqp_file *file = container_of(node, struct vicqp_file, open_node);

		if (file->comm->job == job)
			found = file;
	}
	pthread_mutex_unlock(&open_files_lock);
	return found;
}

static uint64_t name_of(const struct vicqp_file *file)
{
	const char *name = strrchr(file->path, '/') + 1;

	return XXH3_64bits(name, strlen(name));
}

static int save(struct vicqp_file *file, struct file_pointers *pointers)
{
	int error;

	*pointers = (struct file_pointers){ .name = name_of(file), .own = file->position };
	/* The first ranks to leave the sync may move the pointer, so it is read before. */
	file_drain(file);
	error = sharedfp_merge(file, NULL) ?: file_agree(file, 0, 0);
	if (error)
		return error;
	if (!file->comm->rank)
		error = sharedfp_position(file, &pointers->shared);
	return file_announce(file, error, &pointers->shared) ?: vicqp_file_sync(file);
}

int files_save(struct job *job, struct file_pointers **saved, size_t *count)
{
	struct file_pointers *all;
	size_t files = 0, next = 0;
	int first_error;

	for (struct vicqp_file *file = NULL; (file = next_file(job, file));)
		files++;
	all = calloc(files + 1, sizeof(*all));
	first_error = all ? 0 : -ENOMEM;
	for (struct vicqp_file *file = NULL; (file = next_file(job, file));) {
		struct file_pointers pointers;
		int error = save(file, &pointers);

		first_error = first_error ?: error;
		if (all)
			all[next++] = pointers;
	}
	if (first_error) {
		free(all);
		return first_error;
	}
	*saved = all;
	*count = files;
	return 0;
}

static const struct file_pointers *find(const struct vicqp_file *file,
					const struct file_pointers *saved, size_t count)
{
	const uint64_t name = name_of(file);
	size_t namesakes = 0;

	for (struct vicqp_file *other = NULL; (other = next_file(file->comm->job, other)) != file;)
		namesakes += name_of(other) == name;
	for (size_t i = 0; i < count; i++) {
		if (saved[i].name == name && !namesakes--)
			return &saved[i];
	}
	return NULL;
}

int files_restore(struct job *job, const struct file_pointers *saved, size_t count, size_t *missing)
{
	int first_error = 0;

	*missing = count;
	for (struct vicqp_file *file = NULL; (file = next_file(job, file));) {
		const struct file_pointers *pointers = find(file, saved, count);
		int error;

		file_drain(file);
		error = file_agree(file, pointers ? 0 : -ENOENT, 0);
		if (!pointers || error == -ENOENT)
			continue;
		if (!error)
			error = vicqp_file_seek_shared(file, (int64_t)pointers->shared, SEEK_SET) ?:
					vicqp_file_seek(file, (int64_t)pointers->own, SEEK_SET);
		first_error = first_error ?: error;
		--*missing;
	}
	return first_error;
}
