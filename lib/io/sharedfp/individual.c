// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "io/sharedfp/individual.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <vicqp/coll.h>

#include "io/file.h"
#include "io/sharedfp/log_folder.h"
#include "io/sharedfp/log_writer.h"
#include "io/sharedfp/merge.h"

/* Each merging rank reads from every log, which pays only for a share of some size. */
#define SMALLEST_SHARE (4 << 20)
#define MOST_SHARES 32

enum round_use {
	ROUND_UNUSED,
	ROUND_COUNTED,
	ROUND_LOGGED,
};

/* What a rank has done in a round. */
struct summary {
	uint64_t records;
	uint64_t bytes;
	int32_t error;
	uint32_t use;
};

struct individual {
	struct vicqp_file *file;
	pid_t owner;
	pthread_mutex_t lock;
	struct log_home home;
	mode_t permissions;
	struct log_header *header; /* NULL unless all ranks have the same view */
	bool has_explained;
	int lost_error; /* of a merge that lost a rank; others may have ended the round */

	struct log_round round;
	uint64_t base;
	enum round_use use;
	int folder; /* while the round is logged */
	struct log_writer *writer;

	struct summary *summaries; /* these two have room for every rank */
	uint32_t *writers;
};

static int check_home(const struct log_home *home, struct text *why)
{
	struct stat status;
	int error;

	if (!fstatat(home->parent, home->name, &status, AT_SYMLINK_NOFOLLOW) &&
	    !S_ISDIR(status.st_mode)) {
		text_add(why, "%s, where its logs would go, is not a folder", home->name);
		return -EEXIST;
	}
	if (!faccessat(home->parent, ".", W_OK, AT_EACCESS))
		return 0;
	error = -errno;
	text_add(why, "no logs can be made beside the file: %s", strerror(-error));
	return error;
}

int individual_open(struct vicqp_file *file, const struct sharedfp_card *card, struct text *why)
{
	const size_t ranks = (size_t)file->comm->size;
	struct individual *individual;
	struct log_home home;
	struct stat status;
	int error;

	if (fstat(file->fd, &status) || !S_ISREG(status.st_mode)) {
		text_add(why, "it is not a regular file");
		return -EINVAL;
	}
	error = log_home_open(&home, file->path);
	if (error)
		return error;
	individual = malloc(sizeof(*individual));
	if (!individual) {
		log_home_close(&home);
		return -ENOMEM;
	}
	*individual = (struct individual){
		.file = file,
		.owner = getpid(),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.home = home,
		.permissions = (status.st_mode & DEFFILEMODE) | S_IRUSR | S_IWUSR,
		.round.session = card->session,
		.base = card->start,
		.summaries = calloc(ranks, sizeof(struct summary)),
		.writers = calloc(ranks, sizeof(uint32_t)),
	};
	error = individual->summaries && individual->writers ? check_home(&home, why) : -ENOMEM;
	if (!error)
		error = log_header_make(&file->view, &individual->header);
	if (error) {
		individual_close(individual);
		return error;
	}
	/* Where there are no locks, recovery asks the user whether the job has ended. */
	log_session_join(file->fd, card->session, (uint32_t)file->comm->rank);
	file->shared->individual = individual;
	return 0;
}

static void leave_round(struct individual *individual, bool is_merged)
{
	if (individual->writer) {
		log_writer_close(individual->writer);
		if (is_merged)
			log_remove(individual->folder, (uint32_t)individual->file->comm->rank);
	}
	if (individual->use == ROUND_LOGGED)
		close(individual->folder);
	individual->writer = NULL;
	individual->use = ROUND_UNUSED;
}

void individual_close(struct individual *individual)
{
	if (!individual)
		return;
	leave_round(individual, false);
	log_home_close(&individual->home);
	free(individual->header);
	free(individual->summaries);
	free(individual->writers);
	free(individual);
}

void individual_abandon(struct individual *individual)
{
	uint64_t records, bytes;

	/* A forked child has only an old copy of the buffer. */
	if (!individual || individual->owner != getpid() ||
	    pthread_mutex_trylock(&individual->lock))
		return;
	if (individual->writer) {
		log_writer_publish(individual->writer, &records, &bytes);
		report(NO_RANK, "%s was left open with appends unmerged; run vicqp recover on it",
		       individual->file->path);
	}
	pthread_mutex_unlock(&individual->lock);
}

void individual_lock(struct individual *individual)
{
	if (individual)
		pthread_mutex_lock(&individual->lock);
}

void individual_unlock(struct individual *individual)
{
	if (individual)
		pthread_mutex_unlock(&individual->lock);
}

/* Takes note of what log_round_claim() or log_round_open() has found. */
static int enter_round(struct individual *individual, int folder)
{
	if (folder < 0 && folder != -ENOTDIR)
		return folder;
	individual->use = folder < 0 ? ROUND_COUNTED : ROUND_LOGGED;
	individual->folder = folder;
	return 0;
}

/* Learns how other ranks are using the round. Gives -ENOENT if this rank sees no sign of that. */
static int find_round(struct individual *individual)
{
	if (individual->use != ROUND_UNUSED)
		return 0;
	return enter_round(individual, log_round_open(&individual->home, &individual->round));
}

static COLD int refuse(struct individual *individual)
{
	if (!individual->has_explained)
		report(file_job_rank(individual->file),
		       "the shared pointer of %s is unknown while writes await a merge; sync the "
		       "file first, or use the sharedfp component strict",
		       individual->file->path);
	individual->has_explained = true;
	return -ESPIPE;
}

static COLD int start_log(struct individual *individual)
{
	log_header_seal(individual->header, individual->base);
	return log_writer_open(individual->folder, (uint32_t)individual->file->comm->rank,
			       individual->permissions, individual->header, &individual->writer);
}

int individual_offer(struct individual *individual, const struct access *access)
{
	int error = 0;

	if (unlikely(individual->lost_error))
		return individual->lost_error;
	if (individual->use == ROUND_UNUSED) {
		const bool for_logs = access->write && !access->atomic && individual->header;

		error = enter_round(individual, log_round_claim(&individual->home,
								&individual->round, for_logs));
	}
	if (error || individual->use == ROUND_COUNTED)
		return error;
	if (!access->write)
		return refuse(individual);
	if (!individual->writer)
		error = start_log(individual);
	if (!error)
		error = log_writer_add(individual->writer, vicqp_stamp(individual->file->comm),
				       access);
	return error ?: SHAREDFP_LOGGED;
}

int individual_check_counter(struct individual *individual)
{
	int error;

	if (!individual)
		return 0;
	error = individual->lost_error ?: find_round(individual);
	if (individual->use == ROUND_LOGGED)
		return refuse(individual);
	return error == -ENOENT ? 0 : error;
}

void individual_moved(struct individual *individual, uint64_t position)
{
	if (individual)
		individual->base = position;
}

/*
 * A damaged log must be found before anything is merged. Recovery closes the gaps that it leaves,
 * and the end of the earlier, longer merge would stay in the file.
 */
static int publish_log(struct individual *individual, struct summary *summary)
{
	struct log_reader reader;
	int result = log_writer_publish(individual->writer, &summary->records, &summary->bytes);

	if (result)
		return result;
	result = log_reader_open(&reader, individual->folder,
				 (uint32_t)individual->file->comm->rank, 1);
	while (result >= 0 && reader.next < reader.end)
		result = log_reader_next(&reader);
	log_reader_close(&reader);
	if (result < 0)
		return result;
	return reader.torn || reader.end != summary->records ? -EBADMSG : 0;
}

/* A log that is absent or short on this host would pass for one with fewer records. */
static int check_logs_are_seen(const struct individual *individual, const struct merge *merge)
{
	for (size_t i = 0; i < merge->count; i++) {
		const struct log_reader *reader = &merge->readers[i];

		if (reader->end != individual->summaries[reader->rank].records)
			return -ESTALE;
	}
	return 0;
}

static int merge_share(struct individual *individual, size_t writers, unsigned int share,
		       unsigned int shares)
{
	struct vicqp_file *file = individual->file;
	struct merge merge = { .output = file_access(file) };
	int error = find_round(individual);

	if (error == -ENOENT)
		return -ESTALE;
	merge.output.position = individual->base;
	if (!error)
		error = merge_open(&merge, individual->folder, individual->writers, writers) ?:
				check_logs_are_seen(individual, &merge);
	if (!error)
		error = merge_narrow(&merge, share, shares) ?: merge_run(&merge);
	for (size_t i = 0; i < merge.count && !error; i++)
		error = merge.readers[i].torn ? -EBADMSG : 0;
	merge_close(&merge);
	return error ?: file_make_durable(file);
}

/* The merging ranks are spread evenly, and so over the hosts. Rank 0 is always one of them. */
static int merge_together(struct individual *individual, size_t writers, uint64_t bytes,
			  bool *is_durable)
{
	const struct vicqp_comm *comm = individual->file->comm;
	const unsigned int shares = min_u64(min_u64((uint64_t)comm->size, MOST_SHARES),
					    max_u64(bytes / SMALLEST_SHARE, 1));
	const unsigned int step = (unsigned int)comm->size / shares;
	const unsigned int rank = (unsigned int)comm->rank;
	int error = 0;

	if (bytes > INT64_MAX - individual->base)
		return -EOVERFLOW;
	if (rank % step == 0 && rank / step < shares) {
		error = merge_share(individual, writers, rank / step, shares);
		if (is_durable)
			*is_durable = !error;
	}
	return file_agree(individual->file, error, 0);
}

/* The round's end is the moment at which rank 0 renames its folder. */
static int end_round(struct individual *individual, enum round_use use, uint64_t bytes)
{
	struct vicqp_file *file = individual->file;
	struct log_round round = individual->round;
	uint64_t position = 0;
	int error = 0;

	if (!file->comm->rank) {
		if (use == ROUND_LOGGED)
			error = log_round_retire(&individual->home, &round);
		if (!error)
			error = counter_add(&file->shared->counter, bytes, &position);
	}
	error = file_announce(file, error, &position);
	if (error)
		return error;
	round.is_merged = use == ROUND_LOGGED;
	if (individual->use != ROUND_UNUSED) {
		leave_round(individual, true);
		log_round_prune(&individual->home, &round);
	}
	individual->round.number++;
	individual->base = position + bytes;
	return 0;
}

static const char *explain(int error)
{
	if (error == -ESTALE)
		return "a rank cannot see all of another's (do all hosts share that folder?)";
	return error == -EBADMSG ? "one is damaged" : strerror(-error);
}

int individual_merge(struct individual *individual, bool *is_durable)
{
	enum round_use use = ROUND_UNUSED;
	struct summary mine = { 0 };
	struct vicqp_file *file;
	uint64_t bytes = 0;
	size_t writers = 0;
	int error;

	if (!individual)
		return 0;
	file = individual->file;
	mine.use = individual->use;
	if (individual->writer)
		mine.error = publish_log(individual, &mine);
	error = vicqp_allgather(file->comm, &mine, individual->summaries, sizeof(mine));
	for (int rank = 0; rank < file->comm->size && !error; rank++) {
		const struct summary *summary = &individual->summaries[rank];

		error = summary->error;
		use = max_u32(use, summary->use);
		bytes += summary->bytes;
		if (summary->bytes)
			individual->writers[writers++] = (uint32_t)rank;
	}
	if (!error && bytes)
		error = merge_together(individual, writers, bytes, is_durable);
	if (!error && use != ROUND_UNUSED)
		error = end_round(individual, use, bytes);
	if (error)
		individual->lost_error = file->comm->lost_error;
	if (error && !file->comm->rank)
		report(file_job_rank(file),
		       "cannot merge the logs of %s: %s; they stay in %s, for the next sync or for "
		       "vicqp recover",
		       file->path, explain(error), individual->home.name);
	return error;
}

void individual_set_view(struct individual *individual)
{
	struct log_header *header = NULL;
	const struct view *view;
	int error;

	if (!individual)
		return;
	view = &individual->file->view;
	/* A record is accepted before its position is known, so every position must be valid. */
	error = view_repeats(view) ? log_header_make(view, &header) : -EINVAL;
	if (!error)
		log_header_seal(header, 0);
	/* Logs have one view for all ranks. Without one, the counter serves. */
	if (file_agree(individual->file, error, header ? header->checksum : 0)) {
		free(header);
		header = NULL;
	}
	free(individual->header);
	individual->header = header;
}
