/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A subcommand of vicqp. */
#ifndef VICQP_TOOLS_COMMAND_H
#define VICQP_TOOLS_COMMAND_H

#define EXIT_USAGE 2

struct command {
	const char *name;
	const char *arguments;
	const char *summary; /* one line, for the list of commands */
	const char *description;
	/* Gets the arguments from the command's name on, and returns the exit status. */
	int (*run)(int argc, char **argv);
};

/* The linker gathers these into the list that main() reads. */
#define REGISTER_COMMAND(name) \
	static const struct command *name##_entry __attribute__((used, section("commands"))) = &name

#endif
