// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* vicqp recover: merges the logs that a crashed job has left beside a file. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/report.h"
#include "io/sharedfp/orphans.h"
#include "tools/options.h"
#include "tools/output.h"

/* From this size on, a merge shows its progress. */
#define LONG_MERGE (16 << 20)

static const struct command recover_command;

static const struct column log_columns[] = {
	{ .key = "rank", .heading = "RANK", .unit = 1 },
	{ .key = "records", .heading = "WHOLE RECORDS", .unit = 1 },
	{ .key = "torn_records", .heading = "TORN RECORDS", .unit = 1 },
	{ .key = "torn_bytes", .heading = "TORN BYTES", .unit = 1 },
	{ 0 },
};

struct display {
	json_t *logs;
	bool is_terminal;
	bool has_open_line;
	uint64_t next_time;
};

static void show_progress(void *context, uint64_t bytes, uint64_t total)
{
	struct display *display = context;
	const uint64_t now = clock_now();

	if (total < LONG_MERGE || now < display->next_time)
		return;
	display->next_time = now + (display->is_terminal ? SECOND / 10 : SECOND);
	display->has_open_line = display->is_terminal;
	fprintf(stderr, "merging: %.1f of %.1f MB (%.0f%%)%c", (double)bytes / 1e6,
		(double)total / 1e6, 100.0 * (double)bytes / (double)total,
		display->is_terminal ? '\r' : '\n');
}

static void add_log(void *context, const struct recovered_log *log)
{
	struct display *display = context;

	json_array_append_new(display->logs,
			      json_pack("{sIsIsIsI}", "rank", (json_int_t)log->rank, "records",
					(json_int_t)log->records, "torn_records",
					(json_int_t)log->torn_records, "torn_bytes",
					(json_int_t)log->torn_bytes));
}

static void print_outcome(const struct recovery *recovery, const json_t *document)
{
	const json_t *logs = json_object_get(document, "logs");

	if (json_array_size(logs))
		print_table(log_columns, logs);
	print_text(json_object_get(document, "file"));
	if (!recovery->logs)
		puts(": nothing to recover");
	else if (recovery->discard)
		printf(": discarded %" PRIu64 " logs\n", recovery->logs);
	else
		printf(": merged %" PRIu64 " records, %" PRIu64 " bytes; torn and dropped: %" PRIu64
		       " records, %" PRIu64 " bytes\n",
		       recovery->records, recovery->bytes, recovery->torn_records,
		       recovery->torn_bytes);
}

static int recover_run(int argc, char **argv)
{
	struct display display = { .is_terminal = isatty(STDERR_FILENO) };
	struct recovery recovery = {
		.rank = NO_RANK, .progress = show_progress, .merged = add_log, .context = &display
	};
	bool as_json = false;
	const struct command_option options[] = {
		{ .name = "discard", .flag = &recovery.discard },
		{ .name = "force", .flag = &recovery.force },
		{ .name = "json", .flag = &as_json },
	};
	json_t *document;
	int error;

	recovery.path = parse_operand(&recover_command, argc, argv, options, ARRAY_SIZE(options));
	display.logs = json_array();
	error = orphans_recover(&recovery);
	if (display.has_open_line)
		fputs("\033[K", stderr);
	if (!error && !recovery.logs && access(recovery.path, F_OK)) {
		error = -errno;
		report(NO_RANK, "cannot recover %s: %s", recovery.path, strerror(errno));
	}
	document = json_pack("{sosIsIsIsIsIso}", "file",
			     output_text(recovery.path, strlen(recovery.path)), "removed_logs",
			     (json_int_t)recovery.logs, "records", (json_int_t)recovery.records,
			     "bytes", (json_int_t)recovery.bytes, "torn_records",
			     (json_int_t)recovery.torn_records, "torn_bytes",
			     (json_int_t)recovery.torn_bytes, "logs", display.logs);
	if (!error && as_json)
		print_json(document);
	else if (!error)
		print_outcome(&recovery, document);
	json_decref(document);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const struct command recover_command = {
	.name = "recover",
	.arguments = "[--discard] [--force] [--json] FILE",
	.summary = "merge the logs that a crashed job has left beside a file",
	.description =
		"Merges every whole record of the logs that the sharedfp component \"individual\" has\n"
		"left for FILE, makes FILE durable, and then removes the logs. It reports what was torn.\n"
		"It is safe to interrupt, and to repeat. It refuses the logs of a running job.\n\n"
		"  --discard  remove the logs without merging them\n"
		"  --force    go on where the file system has no locks to show that the job has ended\n"
		"  --json     print the result as JSON\n",
	.run = recover_run,
};
REGISTER_COMMAND(recover_command);
