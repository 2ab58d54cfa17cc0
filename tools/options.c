// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/options.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/parse.h"
#include "base/report.h"
#include "tools/output.h"

#define LONGEST_DURATION (3600 * SECOND)

bool asks_for_help(const char *argument)
{
	return !strcmp(argument, "--help") || !strcmp(argument, "-h");
}

void print_help(const struct command *command)
{
	printf("usage: vicqp %s %s\n\n%s", command->name, command->arguments, command->description);
}

static void take_option(const struct command_option *option, const char *value)
{
	if (option->flag) {
		*option->flag = true;
	} else if (option->count) {
		if (parse_count(value, option->count)) {
			report(NO_RANK, "--%s takes a whole number, not \"%.200s\"", option->name,
			       value);
			exit(EXIT_USAGE);
		}
	} else if (parse_duration(value, option->duration) ||
		   *option->duration > LONGEST_DURATION) {
		report(NO_RANK,
		       "--%s takes a duration of up to an hour, such as 2 or 500ms, not \"%.200s\"",
		       option->name, value);
		exit(EXIT_USAGE);
	}
}

static _Noreturn void refuse(const struct command *command, const char *fault, const char *word)
{
	report(NO_RANK, "%s %s \"%.200s\"; see vicqp %s --help", command->name, fault, word,
	       command->name);
	exit(EXIT_USAGE);
}

/* Stops at the first argument that is no option. */
static void take_options(const struct command *command, int argc, char **argv,
			 const struct command_option *options, size_t count)
{
	struct option *table = allocate(count + 2, sizeof(*table));
	int found, index;

	for (size_t i = 0; i < count; i++)
		table[i] = (struct option){ .name = options[i].name, .has_arg = !options[i].flag };
	table[count] = (struct option){ .name = "help", .val = 'h' };
	for (int at = optind; (found = getopt_long(argc, argv, "+:h", table, &index)) != -1;
	     at = optind) {
		if (found == 'h') {
			print_help(command);
			exit(EXIT_SUCCESS);
		}
		if (found)
			refuse(command, found == ':' ? "needs a value after" : "has no option",
			       argv[at]);
		take_option(&options[index], optarg);
	}
	free(table);
}

void parse_options(const struct command *command, int argc, char **argv,
		   const struct command_option *options, size_t count)
{
	take_options(command, argc, argv, options, count);
	if (optind < argc)
		refuse(command, "takes no argument such as", argv[optind]);
}

const char *parse_operand(const struct command *command, int argc, char **argv,
			  const struct command_option *options, size_t count)
{
	const char *operand;

	take_options(command, argc, argv, options, count);
	if (optind == argc)
		refuse(command, "needs the arguments", command->arguments);
	operand = argv[optind++];
	if (optind < argc)
		take_options(command, argc, argv, options, count);
	if (optind < argc)
		refuse(command, "takes no second argument such as", argv[optind]);
	return operand;
}
