// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "io/sharedfp/orphans.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/report.h"
#include "io/durable.h"
#include "io/guard.h"
#include "io/sharedfp/log_folder.h"
#include "io/sharedfp/merge.h"

/* One round's logs, while they are recovered. */
struct salvage {
	struct recovery *recovery;
	const struct log_home *home;
	struct log_round *round;
	int fd;
	int folder;
	uint32_t *ranks;
	size_t count;
	uint64_t header_size;
	uint64_t total; /* bytes of records, whole or not */
};

/* A round that cannot be examined counts as one that does. */
static bool awaits_merge(const struct log_home *home, const struct log_round *round)
{
	uint32_t *ranks;
	int folder, count;

	if (round->is_merged)
		return false;
	folder = log_round_open(home, round);
	if (folder < 0)
		return folder != -ENOENT && folder != -ENOTDIR;
	count = log_round_ranks(folder, &ranks);
	free(ranks);
	close(folder);
	return count;
}

struct unmerged unmerged_find(const char *path, int fd)
{
	struct unmerged found = { 0 };
	struct log_round *rounds;
	struct log_home home;
	int count;

	if (log_home_open(&home, path))
		return found;
	count = log_home_list(&home, &rounds);
	for (int i = 0; i < count; i++) {
		/* The lock comes first: a job that ends well removes its logs before it lets go. */
		const bool is_live = log_session_test(fd, rounds[i].session) == -EBUSY;

		if (awaits_merge(&home, &rounds[i]))
			*(is_live ? &found.has_live : &found.has_orphans) = true;
	}
	free(rounds);
	log_home_close(&home);
	return found;
}

static uint64_t logged_bytes(const struct salvage *salvage, const struct log_reader *reader)
{
	return reader->data.file_size - min_u64(reader->data.file_size, salvage->header_size);
}

static void show_progress(void *context, const struct merge *merge)
{
	const struct salvage *salvage = context;

	salvage->recovery->progress(salvage->recovery->context, merge->bytes, salvage->total);
}

static void account(const struct salvage *salvage, const struct merge *merge)
{
	struct recovery *recovery = salvage->recovery;

	for (size_t i = 0; i < merge->count; i++) {
		const struct log_reader *reader = &merge->readers[i];
		const uint64_t logged = logged_bytes(salvage, reader);
		const struct recovered_log log = {
			.rank = reader->rank,
			.records = reader->end - reader->torn,
			.torn_records = reader->torn +
					(reader->index.file_size % sizeof(struct log_entry) != 0),
			.torn_bytes = logged - min_u64(logged, reader->whole_bytes),
		};

		recovery->torn_records += log.torn_records;
		recovery->torn_bytes += log.torn_bytes;
		if (recovery->merged)
			recovery->merged(recovery->context, &log);
	}
	recovery->records += merge->records;
	recovery->bytes += merge->bytes;
}

/* Every log has the same header, so one whole copy is enough. */
static int find_header(const struct salvage *salvage, struct log_header **header)
{
	int error = -EBADMSG;

	for (size_t i = 0; i < salvage->count && error == -EBADMSG; i++)
		error = log_header_read(salvage->folder, salvage->ranks[i], header);
	return error;
}

static bool lists_records(const struct merge *merge)
{
	for (size_t i = 0; i < merge->count; i++) {
		if (merge->readers[i].end)
			return true;
	}
	return false;
}

/*
 * Logs are not synced, so after a power loss they may hold less than their job had merged. What is
 * left of that merge cannot be told from the file's older contents, and so is not removed.
 */
static void point_out_excess(const struct salvage *salvage, const struct merge *merge)
{
	const struct access *output = &merge->output;
	const int64_t end = lseek(salvage->fd, 0, SEEK_END);
	int64_t next;

	if (merge->bytes && view_repeats(&output->view) &&
	    !view_offset(&output->view, output->position, &next) && next < end)
		report(salvage->recovery->rank,
		       "%s has %" PRId64 " bytes after the recovered records, from offset %" PRId64
		       "; if it was being appended to when its machine lost power, they may repeat "
		       "some records, and should be removed",
		       salvage->recovery->path, end - next, next);
}

static int merge_logs(struct salvage *salvage, struct merge *merge, const struct log_header *header)
{
	struct vicqp_layout *layout;
	const char *why;
	int error = log_header_layout(header, &layout);

	merge->output.view = (struct view){ (int64_t)le64toh(header->displacement), layout };
	merge->output.position = le64toh(header->base);
	salvage->header_size = le64toh(header->size);
	for (size_t i = 0; i < merge->count; i++)
		salvage->total += logged_bytes(salvage, &merge->readers[i]);
	if (!error)
		error = view_check(&merge->output.view, true, &why) ?: merge_run(merge);
	if (!error)
		error = durable_data(salvage->fd) ?: durable_name(salvage->recovery->path);
	if (!error) {
		account(salvage, merge);
		point_out_excess(salvage, merge);
	}
	vicqp_layout_free(&layout);
	return error;
}

static int merge_round(struct salvage *salvage)
{
	struct guard guard;
	struct merge merge = {
		.output = { .fd = salvage->fd, .guard = &guard },
		.progress = salvage->recovery->progress ? show_progress : NULL,
		.context = salvage,
	};
	struct log_header *header = NULL;
	int error = merge_open(&merge, salvage->folder, salvage->ranks, salvage->count);

	guard_init(&guard, salvage->fd);
	if (!error)
		error = find_header(salvage, &header);
	if (!error)
		error = merge_logs(salvage, &merge, header);
	else if (error == -EBADMSG && !lists_records(&merge))
		error = 0; /* the crash came while the first log was being made */
	free(header);
	merge_close(&merge);
	return error;
}

static int empty_round(struct salvage *salvage)
{
	int count = log_round_ranks(salvage->folder, &salvage->ranks), error = 0;

	if (count <= 0)
		return count;
	salvage->count = (size_t)count;
	if (!salvage->round->is_merged) {
		if (!salvage->recovery->discard)
			error = merge_round(salvage);
		if (!error)
			error = log_round_retire(salvage->home, salvage->round);
		if (!error)
			salvage->recovery->logs += salvage->count;
	}
	for (int i = 0; i < count && !error; i++)
		error = log_remove(salvage->folder, salvage->ranks[i]);
	return error;
}

static int recover_round(struct salvage *salvage)
{
	const struct recovery *recovery = salvage->recovery;
	int error = salvage->fd < 0 ? 0 : log_session_take(salvage->fd, salvage->round->session);

	if (error == -EBUSY || error == -EALREADY)
		return error == -EBUSY && recovery->spare_live ? 0 : -EBUSY;
	if (error && !recovery->force)
		return -ENOLCK;
	salvage->folder = log_round_open(salvage->home, salvage->round);
	if (salvage->folder >= 0) {
		error = empty_round(salvage);
		free(salvage->ranks);
		close(salvage->folder);
		if (error)
			return error;
	} else if (salvage->folder != -ENOTDIR && salvage->folder != -ENOENT) {
		return salvage->folder;
	}
	log_round_prune(salvage->home, salvage->round);
	return 0;
}

static int recover_rounds(struct recovery *recovery, const struct log_home *home,
			  struct log_round *rounds, int count)
{
	bool creates = false;
	int fd, error = 0;

	/* A crash may have lost a new file's name. Without records to hold, it stays absent. */
	for (int i = 0; i < count && !recovery->discard && !creates; i++)
		creates = awaits_merge(home, &rounds[i]);
	fd = open(recovery->path, O_RDWR | O_CLOEXEC | (creates ? O_CREAT : 0), DEFFILEMODE);
	if (fd < 0 && (errno != ENOENT || creates))
		return -errno;
	for (int i = 0; i < count && !error; i++) {
		struct salvage salvage = { recovery, home, &rounds[i], .fd = fd };

		error = recover_round(&salvage);
	}
	if (fd >= 0)
		close(fd);
	return error;
}

static const char *explain(int error)
{
	switch (error) {
	case -EBUSY:
		return "a running job is using them, or another recovery is";
	case -ENOLCK:
		return "the file system has no locks by which to tell that their job has ended; "
		       "once it has, run vicqp recover --force";
	case -EBADMSG:
		return "all their headers are damaged, so the records' place in the file is unknown";
	case -EPROTONOSUPPORT:
		return "a later release of vicqp wrote them";
	default:
		return strerror(-error);
	}
}

int orphans_recover(struct recovery *recovery)
{
	struct log_round *rounds;
	struct log_home home;
	int error = log_home_open(&home, recovery->path), count;

	if (error) {
		report(recovery->rank, "cannot look for logs of %s: %s", recovery->path,
		       strerror(-error));
		return error;
	}
	count = log_home_list(&home, &rounds);
	error = count > 0 ? recover_rounds(recovery, &home, rounds, count) : count;
	if (error)
		report(recovery->rank, "cannot %s the logs of %s, which stay in %s: %s",
		       recovery->discard ? "discard" : "merge", recovery->path, home.name,
		       explain(error));
	else
		log_home_prune(&home);
	free(rounds);
	log_home_close(&home);
	return error;
}
