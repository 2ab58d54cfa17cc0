// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "io/sharedfp/sharedfp.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <vicqp/coll.h>

#include "base/select.h"
#include "io/file.h"
#include "io/sharedfp/individual.h"

struct candidacy {
	struct vicqp_file *file;
	const struct sharedfp_card *card;
};

static int open_strict(void *job, struct text *why)
{
	return 0;
}

static int open_individual(void *job, struct text *why)
{
	const struct candidacy *candidacy = job;

	/* Reads use the counter, whatever the component. */
	if (!(candidacy->file->mode & VICQP_FILE_WRITE))
		return 0;
	return individual_open(candidacy->file, candidacy->card, why);
}

static const struct component strict = { "strict", 50, open_strict };
static const struct component individual = { "individual", 10, open_individual };
static const struct component *const components[] = { &strict, &individual };

static int choose(struct vicqp_file *file, const struct sharedfp_card *card, const char *forced,
		  const char *preferred)
{
	struct candidacy candidacy = { file, card };
	struct text why;
	int index;

	text_init(&why);
	index = component_select(components, ARRAY_SIZE(components), forced, preferred, &candidacy,
				 &why);
	if (index < 0) {
		report(file_job_rank(file), "the sharedfp component \"%s\" cannot serve %s: %s",
		       forced, file->path, why.bytes);
		return index;
	}
	file->shared->component = components[index]->name;
	if (!*forced && *preferred && strcmp(preferred, file->shared->component) != 0)
		report(file_job_rank(file), "%s has the sharedfp component %s, not \"%s\": %s",
		       file->path, file->shared->component, preferred,
		       why.length ? why.bytes : "there is no such component");
	return index;
}

int sharedfp_prepare(struct vicqp_file *file)
{
	file->shared = calloc(1, sizeof(*file->shared));
	return file->shared ? 0 : -ENOMEM;
}

int sharedfp_create(struct vicqp_file *file, const char *preferred, struct sharedfp_card *card)
{
	struct counter *counter = &file->shared->counter;
	int result;

	if (getentropy(&card->session, sizeof(card->session)))
		return -errno;
	result = choose(file, card, port_settings(file->comm->job->port)->sharedfp, preferred);
	if (result < 0)
		return result;
	card->component = (uint64_t)result;
	result = counter_create(counter, file->comm, card->start);
	card->counter = counter->address;
	return result;
}

int sharedfp_join(struct vicqp_file *file, const struct sharedfp_card *card)
{
	int result = card->component < ARRAY_SIZE(components) ?
			     choose(file, card, components[card->component]->name, "") :
			     -EPROTO;

	counter_join(&file->shared->counter, file->comm, &card->counter);
	return result < 0 ? result : 0;
}

void sharedfp_close(struct vicqp_file *file)
{
	if (!file->shared)
		return;
	individual_close(file->shared->individual);
	counter_close(&file->shared->counter);
	free(file->shared);
}

static int advance(struct counter *counter, uint64_t size, uint64_t *position)
{
	int error = counter_add(counter, size, position);

	if (error || *position <= INT64_MAX - size)
		return error;
	return counter_add(counter, -size, position) ?: -EOVERFLOW;
}

int sharedfp_place(struct vicqp_file *file, struct access *access)
{
	struct sharedfp *shared = file->shared;
	int result;

	if (!shared->individual)
		return advance(&shared->counter, access->size, &access->position);
	individual_lock(shared->individual);
	result = individual_offer(shared->individual, access) ?:
			 advance(&shared->counter, access->size, &access->position);
	individual_unlock(shared->individual);
	return result;
}

int sharedfp_position(struct vicqp_file *file, uint64_t *position)
{
	struct sharedfp *shared = file->shared;
	int error;

	individual_lock(shared->individual);
	error = individual_check_counter(shared->individual) ?:
			counter_add(&shared->counter, 0, position);
	individual_unlock(shared->individual);
	return error;
}

int sharedfp_check_merged(struct vicqp_file *file)
{
	int error;

	individual_lock(file->shared->individual);
	error = individual_check_counter(file->shared->individual);
	individual_unlock(file->shared->individual);
	return error;
}

int sharedfp_merge(struct vicqp_file *file, bool *is_durable)
{
	int error;

	individual_lock(file->shared->individual);
	error = individual_merge(file->shared->individual, is_durable);
	individual_unlock(file->shared->individual);
	return error;
}

/* Rank 0 seeks for all, once they have all stopped using the pointer. */
static int move(struct vicqp_file *file, int64_t offset, int whence)
{
	struct counter *counter = &file->shared->counter;
	uint64_t old, position = 0;
	int error = 0;

	if (!file->comm->rank) {
		error = counter_add(counter, 0, &old) ?:
				file_seek_target(file, old, offset, whence, &position);
		if (!error)
			error = counter_add(counter, position - old, &old);
	}
	error = file_announce(file, error, &position);
	if (!error)
		individual_moved(file->shared->individual, position);
	return error;
}

/* Takes @size bytes for all ranks in one addition, because other threads may be appending. */
static int reserve(struct vicqp_file *file, uint64_t size, uint64_t *start)
{
	int error = file->comm->rank ? 0 : advance(&file->shared->counter, size, start);

	error = file_announce(file, error, start);
	if (!error)
		individual_moved(file->shared->individual, *start + size);
	return error;
}

static int order(struct vicqp_file *file, struct access *access, int error)
{
	const int64_t mine = error ?: (int64_t)access->size;
	int64_t *sizes = file->gathered;
	int64_t total = 0, before = 0;
	uint64_t start = 0;

	error = vicqp_allgather(file->comm, &mine, sizes, sizeof(mine));
	for (int rank = 0; rank < file->comm->size && !error; rank++) {
		if (rank == file->comm->rank)
			before = total;
		if (sizes[rank] < 0)
			error = (int)sizes[rank];
		else if (__builtin_add_overflow(total, sizes[rank], &total))
			error = -EOVERFLOW;
	}
	if (!error)
		error = reserve(file, (uint64_t)total, &start);
	if (!error)
		access->position = start + (uint64_t)before;
	return error;
}

int sharedfp_order(struct vicqp_file *file, struct access *access, int error)
{
	struct individual *logs = file->shared->individual;

	individual_lock(logs);
	error = individual_merge(logs, NULL) ?: order(file, access, error);
	individual_unlock(logs);
	return error;
}

int sharedfp_seek(struct vicqp_file *file, int64_t offset, int whence)
{
	struct individual *logs = file->shared->individual;
	/* Ranks that differ in either argument all but surely differ in this. */
	const uint64_t digest = (uint64_t)offset + (uint64_t)whence * UINT64_C(0x9e3779b97f4a7c15);
	int error;

	individual_lock(logs);
	error = individual_merge(logs, NULL) ?: file_agree(file, 0, digest);
	if (!error)
		error = move(file, offset, whence);
	individual_unlock(logs);
	return error;
}

int sharedfp_restart(struct vicqp_file *file)
{
	individual_set_view(file->shared->individual);
	return move(file, 0, SEEK_SET);
}
