/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_TOOLS_OPTIONS_H
#define VICQP_TOOLS_OPTIONS_H

#include "base/compiler.h"
#include "tools/command.h"

/* --NAME sets @flag, or --NAME DURATION sets @duration, or --NAME N sets @count. */
struct command_option {
	const char *name;
	bool *flag;
	uint64_t *duration;
	uint64_t *count;
};

bool asks_for_help(const char *argument);
void print_help(const struct command *command);
/* Ends the command after --help or a mistake. */
void parse_options(const struct command *command, int argc, char **argv,
		   const struct command_option *options, size_t count);
/* The same for a command that takes one other argument, before or after them, which it returns. */
const char *parse_operand(const struct command *command, int argc, char **argv,
			  const struct command_option *options, size_t count);

#endif
