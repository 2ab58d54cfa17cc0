// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* vicqp checkpoint: what one folder holds, whether it is whole, and dropping what is old. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/report.h"
#include "checkpoint/reading.h"
#include "tools/options.h"
#include "tools/output.h"

#define MEBIBYTE (1 << 20)
#define FEWEST_KEPT 2

static const struct command checkpoint_command;

struct survey {
	const char *path;
	int folder;
	struct listing listing;
	json_t *rows;
	json_t *faults;

	struct version intact[2]; /* of each chain, the last that was found so */
	uint64_t number; /* of the version being read */
	uint64_t bytes_read;
	uint64_t next_progress;
	bool has_progress_line;
};

/* What the folder has of one version. */
struct summary {
	struct version version;
	struct index header; /* of its first piece; it owns nothing */
	uint32_t pieces;
	uint32_t faults;
	uint64_t size;
	uint64_t written;
};

static const struct column columns[] = {
	{ .key = "number", .heading = "NUMBER", .unit = 1 },
	{ .key = "step", .heading = "STEP", .unit = 1 },
	{ .key = "time", .heading = "TIME" },
	{ .key = "ranks", .heading = "RANKS", .unit = 1 },
	{ .key = "ranks_here", .heading = "HERE", .unit = 1 },
	{ .key = "size", .heading = "SIZE MiB", .unit = MEBIBYTE, .decimals = 1 },
	{ .key = "written", .heading = "WRITTEN MiB", .unit = MEBIBYTE, .decimals = 1 },
	{ .key = "chain", .heading = "CHAIN", .unit = 1 },
	{ .key = "state", .heading = "STATE" },
	{ 0 },
};

/* A terminal has one line that changes. A log gets a new one now and then. */
static void show_progress(void *context, uint64_t bytes)
{
	struct survey *survey = context;
	const uint64_t now = clock_now();

	survey->bytes_read += bytes;
	if (now < survey->next_progress)
		return;
	survey->has_progress_line = isatty(STDERR_FILENO);
	survey->next_progress = now + (survey->has_progress_line ? SECOND / 4 : 5 * SECOND);
	fprintf(stderr, "verifying checkpoint %" PRIu64 ", %" PRIu64 " MiB read so far%s",
		survey->number, survey->bytes_read / MEBIBYTE,
		survey->has_progress_line ? "\033[K\r" : "\n");
}

static void add_fault(struct survey *survey, struct summary *summary, const char *file, int error)
{
	summary->faults++;
	json_array_append_new(survey->faults,
			      json_pack("{sIssss}", "number", (json_int_t)summary->version.number,
					"file", file, "fault", describe_damage(error)));
}

/* Neighbours in a chain share most of their blocks, which need be read only once. */
static void skip_checked(const struct survey *survey, struct shelf *shelf, struct reading *reading)
{
	const struct version intact = survey->intact[reading->index->chain];
	struct index checked;

	if (!intact.number || reading->index->size <= BLOCK_BYTES ||
	    shelf_read_index(shelf, intact, &checked))
		return;
	reading_skip_shared(reading, &checked);
	index_destroy(&checked);
}

static void check_blocks(struct survey *survey, struct summary *summary, struct shelf *shelf,
			 const struct index *index)
{
	struct reading reading;
	int error = reading_init(&reading, index, NULL);

	reading.culprit = summary->version;
	reading.on_progress = show_progress;
	reading.context = survey;
	if (!error) {
		skip_checked(survey, shelf, &reading);
		reading_try(&reading, shelf);
	}
	if (error || reading.error)
		add_fault(survey, summary, piece_name(shelf->rank, reading.culprit).text,
			  error ?: reading.error);
	reading_destroy(&reading);
}

static void check_sources(struct survey *survey, struct summary *summary, struct shelf *shelf,
			  const struct index *index)
{
	for (uint32_t i = 1; i < index->source_count; i++) {
		const struct source *source = &index->sources[i];
		int64_t size = shelf_ask(shelf, ORDER_SIZE, source->version);

		if (size < 0)
			add_fault(survey, summary, piece_name(shelf->rank, source->version).text,
				  (int)size);
	}
}

static void examine_piece(struct survey *survey, struct summary *summary, uint32_t rank,
			  bool reads_blocks)
{
	struct shelf shelf = shelf_here(survey->folder, rank);
	struct index index;
	int error = shelf_read_index(&shelf, summary->version, &index);

	if (error) {
		if (error != -ENOENT)
			add_fault(survey, summary, piece_name(rank, summary->version).text, error);
		return;
	}
	if (!summary->pieces++)
		summary->header = (struct index){ .ranks = index.ranks,
						  .folders = index.folders,
						  .chain = index.chain,
						  .step = index.step };
	summary->size += index.size;
	summary->written += index_piece_size(&index);
	(reads_blocks ? check_blocks : check_sources)(survey, summary, &shelf, &index);
	index_destroy(&index);
}

/* Where the job had one folder, that must have every rank's piece. */
static void check_presence(struct survey *survey, struct summary *summary)
{
	if (summary->faults)
		return;
	if (!summary->pieces)
		add_fault(survey, summary, "every piece", -ENOENT);
	if (summary->header.folders != 1 || summary->pieces >= summary->header.ranks)
		return;
	for (uint32_t rank = 0; rank <= summary->pieces; rank++) {
		struct shelf shelf = shelf_here(survey->folder, rank);

		if (shelf_ask(&shelf, ORDER_SIZE, summary->version) < 0)
			add_fault(survey, summary, piece_name(rank, summary->version).text,
				  -ENOENT);
	}
}

/* Returns false if a live job has dropped the version meanwhile. */
static bool examine(struct survey *survey, struct version version, bool reads_blocks,
		    struct summary *summary)
{
	const size_t earlier_faults = json_array_size(survey->faults);

	*summary = (struct summary){ .version = version };
	survey->number = version.number;
	for (uint32_t i = 0; i < survey->listing.rank_count; i++)
		examine_piece(survey, summary, survey->listing.ranks[i], reads_blocks);
	check_presence(survey, summary);
	if (reads_blocks && !summary->faults)
		survey->intact[summary->header.chain] = version;
	if (!faccessat(survey->folder, commit_name(version).text, F_OK, AT_SYMLINK_NOFOLLOW) ||
	    errno != ENOENT)
		return true;
	while (!json_array_remove(survey->faults, earlier_faults))
		continue;
	return false;
}

static void add_row(struct survey *survey, const struct summary *summary, const char *state)
{
	const time_t seconds = (time_t)(summary->version.time / SECOND);
	const struct index *header = &summary->header;
	const bool is_known = summary->pieces;
	char time[32];

	strftime(time, sizeof(time), "%FT%TZ", gmtime(&seconds));
	json_array_insert_new(
		survey->rows, 0,
		json_pack("{sIsosssosIsIsIsoss}", "number", (json_int_t)summary->version.number,
			  "step", output_integer(is_known, (json_int_t)header->step), "time", time,
			  "ranks", output_integer(is_known, header->ranks), "ranks_here",
			  (json_int_t)summary->pieces, "size", (json_int_t)summary->size, "written",
			  (json_int_t)summary->written, "chain",
			  output_integer(is_known, header->chain), "state", state));
}

static int complain(const struct survey *survey, const char *problem)
{
	report(NO_RANK, "%s: %s", survey->path, problem);
	return EXIT_FAILURE;
}

static int list_folder(struct survey *survey)
{
	int error;

	listing_destroy(&survey->listing);
	survey->listing = (struct listing){ 0 };
	error = folder_list(survey->folder, &survey->listing);
	return error ? complain(survey, strerror(-error)) : EXIT_SUCCESS;
}

static int require_commit(const struct survey *survey)
{
	return survey->listing.commits.count ? EXIT_SUCCESS :
					       complain(survey, "it has no committed checkpoint");
}

static int inspect(struct survey *survey, bool reads_blocks)
{
	const struct versions *commits = &survey->listing.commits;

	if (list_folder(survey))
		return EXIT_FAILURE;
	for (uint32_t i = 0; i < commits->count; i++) {
		struct summary summary;

		if (examine(survey, commits->list[i], reads_blocks, &summary))
			add_row(survey, &summary,
				summary.faults ? "damaged" :
				reads_blocks   ? "intact" :
						 "committed");
	}
	if (!reads_blocks)
		return EXIT_SUCCESS;
	return require_commit(survey) || json_array_size(survey->faults) ? EXIT_FAILURE :
									   EXIT_SUCCESS;
}

/*
 * Keeps the newest @keep that are intact, and beyond those as it takes to have both chains. With
 * several folders, another may have what a damaged version lacks, so that stays but does not count.
 */
static uint32_t choose_kept(struct survey *survey, uint64_t keep, struct versions *kept,
			    bool *is_only_folder)
{
	const struct versions *commits = &survey->listing.commits;
	uint32_t intact = 0, chains = 0;

	for (uint32_t i = 0; i < commits->count; i++) {
		const bool is_wanted = intact < keep || chains != 3;
		const char *state = "removed";
		struct summary summary;

		examine(survey, commits->list[i], is_wanted, &summary);
		if (summary.pieces && summary.header.folders > 1)
			*is_only_folder = false;
		if (is_wanted &&
		    (summary.faults || intact < keep || !(chains & 1 << summary.header.chain))) {
			kept->list[kept->count++] = summary.version;
			state = summary.faults ? "damaged" : "intact";
			intact += !summary.faults;
			chains |= !summary.faults << summary.header.chain;
		}
		add_row(survey, &summary, state);
	}
	return intact;
}

/* A piece that is newer than every commit here may be committed in another folder. */
static int add_newer_pieces(struct survey *survey, uint32_t rank, struct versions *kept)
{
	struct versions pieces = { 0 };
	int error = folder_list_pieces(survey->folder, rank, &pieces);

	for (uint32_t i = 0; i < pieces.count && !error; i++) {
		if (version_compare(&pieces.list[i], survey->listing.commits.list) < 0)
			error = versions_append(kept, pieces.list[i]);
	}
	free(pieces.list);
	versions_sort(kept);
	return error;
}

static int remove_all_but(struct survey *survey, struct versions *kept, bool is_only_folder)
{
	int error = folder_uncommit_all_but(survey->folder, kept);

	for (uint32_t i = 0; i < survey->listing.rank_count && !error; i++) {
		struct shelf shelf = shelf_here(survey->folder, survey->listing.ranks[i]);

		if (!is_only_folder)
			error = add_newer_pieces(survey, shelf.rank, kept);
		error = error ?: shelf_sweep(&shelf, kept);
	}
	return error ? complain(survey, strerror(-error)) : EXIT_SUCCESS;
}

static int lock_folder(const struct survey *survey)
{
	int lock = folder_open_lock(survey->folder);
	int error = lock < 0 ? lock : folder_lock(lock, true);

	if (error == -EBUSY)
		return complain(survey, "a job is using it, and prunes it by itself");
	if (error == -ENOLCK)
		return complain(survey, "its file system has no locks, so a job may be using it");
	return error ? complain(survey, strerror(-error)) : EXIT_SUCCESS;
}

static int prune(struct survey *survey, uint64_t keep)
{
	struct versions kept = { 0 };
	bool is_only_folder = true;
	int status;

	/* Locking would leave a file in a folder that was named by mistake. */
	if (faccessat(survey->folder, LOCK_NAME, F_OK, AT_SYMLINK_NOFOLLOW) &&
	    (list_folder(survey) || require_commit(survey)))
		return EXIT_FAILURE;
	if (lock_folder(survey) || list_folder(survey))
		return EXIT_FAILURE;
	kept.capacity = survey->listing.commits.count + 1;
	kept.list = allocate(kept.capacity, sizeof(*kept.list));
	if (choose_kept(survey, keep, &kept, &is_only_folder))
		status = remove_all_but(survey, &kept, is_only_folder);
	else
		status = complain(survey, "it has no intact checkpoint, so nothing is removed");
	free(kept.list);
	return status;
}

static void print_survey(const struct survey *survey, bool as_json)
{
	json_t *document =
		json_pack("{sOsO}", "checkpoints", survey->rows, "faults", survey->faults);
	json_t *fault;
	size_t index;

	if (survey->has_progress_line)
		fputs("\033[K", stderr);
	if (as_json) {
		print_json(document);
	} else if (json_array_size(survey->rows)) {
		print_table(columns, survey->rows);
		json_array_foreach(survey->faults, index, fault)
			printf("%scheckpoint %" JSON_INTEGER_FORMAT ": %s: %s\n", index ? "" : "\n",
			       json_integer_value(json_object_get(fault, "number")),
			       json_string_value(json_object_get(fault, "file")),
			       json_string_value(json_object_get(fault, "fault")));
	}
	json_decref(document);
}

static int checkpoint_run(int argc, char **argv)
{
	const char *action = argc > 1 ? argv[1] : "";
	const bool prunes = !strcmp(action, "prune");
	struct survey survey = { .next_progress = clock_now() + SECOND };
	uint64_t keep = FEWEST_KEPT;
	bool as_json = false;
	const struct command_option options[] = { { .name = "json", .flag = &as_json },
						  { .name = "keep", .count = &keep } };
	int status;

	if (!prunes && strcmp(action, "list") != 0 && strcmp(action, "verify") != 0) {
		report(NO_RANK, "checkpoint needs list, verify or prune, and then a folder");
		return EXIT_USAGE;
	}
	survey.path = parse_operand(&checkpoint_command, argc - 1, argv + 1, options, 1 + prunes);
	if (keep < FEWEST_KEPT) {
		report(NO_RANK, "--keep takes 2 or more, so that one bad block cannot ruin all");
		return EXIT_USAGE;
	}
	survey.folder = open(survey.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (survey.folder < 0)
		return complain(&survey, strerror(errno));

	survey.rows = json_array();
	survey.faults = json_array();
	status = prunes ? prune(&survey, keep) : inspect(&survey, !strcmp(action, "verify"));
	print_survey(&survey, as_json);
	json_decref(survey.rows);
	json_decref(survey.faults);
	listing_destroy(&survey.listing);
	return status;
}

static const struct command checkpoint_command = {
	.name = "checkpoint",
	.arguments = "list|verify|prune [--json] [--keep N] DIR",
	.summary = "list, verify or prune the checkpoints in a folder",
	.description =
		"  list     shows the committed checkpoints in DIR, the newest last\n"
		"  verify   also reads every block; the exit status is 1 if one is damaged, or if there\n"
		"           is no checkpoint\n"
		"  prune    removes what is older than the newest N (2) that verify, and what was never\n"
		"           finished; it refuses while a job has DIR\n\n"
		"Each looks at this host's DIR alone. If the hosts do not share it, run them on every host.\n",
	.run = checkpoint_run,
};
REGISTER_COMMAND(checkpoint_command);
