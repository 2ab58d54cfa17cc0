// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vicqp/version.h>

#include "base/nearest.h"
#include "base/report.h"
#include "tools/options.h"
#include "tools/output.h"

extern const struct command *commands[] __asm__("__start_commands");
extern const struct command *commands_end[] __asm__("__stop_commands");

static size_t command_count(void)
{
	return ((uintptr_t)commands_end - (uintptr_t)commands) / sizeof(void *);
}

static int compare_names(const void *left, const void *right)
{
	const struct command *const *a = left, *const *b = right;

	return strcmp((*a)->name, (*b)->name);
}

static void print_usage(FILE *stream)
{
	fputs("usage: vicqp COMMAND [ARGUMENTS]\n"
	      "       vicqp [COMMAND] --help\n"
	      "       vicqp --version\n\n"
	      "Commands:\n",
	      stream);
	qsort(commands, command_count(), sizeof(void *), compare_names);
	for (size_t i = 0; i < command_count(); i++)
		fprintf(stream, "  %-12s%s\n", commands[i]->name, commands[i]->summary);
}

static int run(const struct command *command, int argc, char **argv)
{
	int status = EXIT_SUCCESS;

	output_init();
	if (argc > 1 && asks_for_help(argv[1]))
		print_help(command);
	else
		status = command->run(argc, argv);
	if (!fflush(stdout) && !ferror(stdout))
		return status;
	report(NO_RANK, "cannot write the output: %s", strerror(errno));
	return EXIT_FAILURE;
}

static int refuse(const char *word)
{
	struct text names, hint;

	text_init(&names);
	text_add(&names, "--help --version");
	for (size_t i = 0; i < command_count(); i++)
		text_add(&names, " %s", commands[i]->name);
	text_init(&hint);
	nearest_suggest(&hint, word, names.bytes);
	report(NO_RANK, "\"%.200s\" is not a command%s", word,
	       hint.length ? hint.bytes : "; vicqp --help lists them");
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	if (asks_for_help(argv[1])) {
		print_usage(stdout);
		return EXIT_SUCCESS;
	}
	if (!strcmp(argv[1], "--version")) {
		printf("vicqp %d.%d.%d\n", VICQP_VERSION_MAJOR, VICQP_VERSION_MINOR,
		       VICQP_VERSION_PATCH);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < command_count(); i++) {
		if (!strcmp(argv[1], commands[i]->name))
			return run(commands[i], argc - 1, argv + 1);
	}
	return refuse(argv[1]);
}
