// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* vicqp dss: what a described buffer holds. */
#include <errno.h>
#include <stdlib.h>

#include "base/report.h"
#include "dss/buffer.h"
#include "tools/options.h"

static const struct command dss_command;

/* Stops soon after the end that the header states, or at once if there is no header. */
static int copy_encoding(FILE *from, FILE *to, struct dss_buffer *buffer)
{
	unsigned char chunk[65536];
	size_t size = fread(chunk, 1, DSS_HEADER_SIZE, from);
	struct dss_header header;
	uint64_t wanted = 0;

	if (size == DSS_HEADER_SIZE && !dss_header_read(buffer, chunk, SIZE_MAX, &header))
		wanted = header.size + 1;
	while (size) {
		if (fwrite(chunk, 1, size, to) != size)
			return -ENOMEM;
		size = fread(chunk, 1, min_u64(wanted, sizeof(chunk)), from);
		wanted -= size;
	}
	return ferror(from) ? -errno : 0;
}

static int read_file(const char *path, struct dss_buffer *buffer, char **bytes, size_t *size)
{
	FILE *file = strcmp(path, "-") ? fopen(path, "r") : stdin;
	FILE *memory;
	int error;

	if (!file)
		return -errno;
	memory = open_memstream(bytes, size);
	error = memory ? copy_encoding(file, memory, buffer) : -ENOMEM;
	if (memory && fclose(memory))
		error = -ENOMEM;
	fclose(file);
	return error;
}

static int dss_run(int argc, char **argv)
{
	bool as_json = false;
	const struct command_option options[] = { { .name = "json", .flag = &as_json } };
	const char *path = parse_operand(&dss_command, argc, argv, options, ARRAY_SIZE(options));
	struct dss_buffer buffer;
	char *bytes = NULL;
	size_t size = 0;
	int error;

	dss_buffer_init(&buffer, true, NULL, 0);
	error = read_file(path, &buffer, &bytes, &size);
	if (error) {
		report(NO_RANK, "cannot read %s: %s", path, strerror(-error));
	} else {
		error = vicqp_dss_borrow(&buffer.dss, bytes, size) ?:
				vicqp_dss_dump(stdout, &buffer.dss,
					       as_json ? VICQP_DSS_JSON : VICQP_DSS_TEXT);
		if (error && !ferror(stdout))
			report(NO_RANK, "%s: %s", path, buffer.error);
	}
	free(bytes);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const struct command dss_command = {
	.name = "dss",
	.arguments = "[--json] FILE",
	.summary = "print a described DSS buffer",
	.description =
		"Prints the items of the buffer that is stored in FILE, or on standard input if FILE is -.\n"
		"The buffer must be described: a program packs such buffers if it asks for\n"
		"VICQP_DSS_DESCRIBED, or runs with VICQP_DSS_DESCRIBE=1.\n\n"
		"If the buffer is damaged, nothing is printed but the cause, and the exit status is 1.\n",
	.run = dss_run,
};
REGISTER_COMMAND(dss_command);
