// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* vicqp exec: runs an MPI program with an environment that leaves it no network but vicqp. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/report.h"
#include "tools/libraries.h"
#include "tools/options.h"

/* As env and the shells have them. */
#define EXIT_SETUP_FAILED 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

#define SEPARATORS ", \t\r\n"

static const struct command exec_command;

/* A variable that lists the components that an MPI may use. */
struct choice {
	const char *variable;
	const char *components;
};

static const struct choice choices[] = {
	{ "FI_PROVIDER", "vicqp" },
	/* Unless it is held to cm, Open MPI takes to TCP when the provider fails. */
	{ "OMPI_MCA_pml", "cm" },
	{ "OMPI_MCA_mtl", "ofi" },
	{ "OMPI_MCA_opal_common_ofi_provider_include", "vicqp" },
	{ "OMPI_MCA_mtl_ofi_provider_include", "vicqp" },
	/* MPICH would otherwise ignore FI_PROVIDER, and use a transport of its own. */
	{ "MPIR_CVAR_CH4_NETMOD", "ofi" },
};

/* Moves @list to its next word, and gives that word's length, which is 0 at the end. */
static size_t next_word(const char **list)
{
	*list += strspn(*list, SEPARATORS);
	return strcspn(*list, SEPARATORS);
}

static bool lists_word(const char *list, const char *word, size_t word_length)
{
	for (size_t length; (length = next_word(&list)); list += length) {
		if (length == word_length && !strncasecmp(list, word, length))
			return true;
	}
	return false;
}

/* Whether @setting names a component that we do not, or, after a ^, rules out one that we do. */
static bool conflicts(const char *setting, const char *components)
{
	bool excludes = next_word(&setting) && *setting == '^';

	setting += excludes;
	for (size_t length; (length = next_word(&setting)); setting += length) {
		if (lists_word(components, setting, length) == excludes)
			return true;
	}
	return false;
}

static int set_variable(const char *variable, const char *value)
{
	if (!setenv(variable, value, 1))
		return 0;
	report(NO_RANK, "cannot set %s: %s", variable, strerror(errno));
	return -ENOMEM;
}

/* @value is @choice's components, or another way to say the same. */
static int impose_as(const struct choice *choice, const char *value)
{
	const char *setting = getenv(choice->variable);

	if (setting && conflicts(setting, choice->components))
		report(NO_RANK, "overriding %s=%s with %s, which vicqp needs; drop that setting",
		       choice->variable, setting, value);
	return set_variable(choice->variable, value);
}

static int impose(const struct choice *choice)
{
	return impose_as(choice, choice->components);
}

/*
 * Between hosts, Open MPI 5 has one way to make a window: osc/rdma over btl/ofi. Version 4 gets
 * osc/pt2pt unless the user asks otherwise, as its osc/rdma hangs on dynamic windows. A process
 * that has opened btl/ofi sleeps for a second at exit, so it is left out if known to be unused.
 */
static int choose_windows(void)
{
	static const struct choice osc = { "OMPI_MCA_osc", "sm,rdma,pt2pt" };
	static const struct choice btl = { "OMPI_MCA_btl", "self,vader,sm,ofi" };
	const char *asked = getenv(osc.variable);
	bool wants_rdma =
		asked && lists_word(asked, "rdma", strlen("rdma")) && !conflicts(asked, "sm,rdma");
	bool is_version_4 = getenv("OMPI_MCA_orte_launch");
	/* Version 5 refuses a list that has pt2pt in it. */
	int error = impose_as(&osc, wants_rdma ? "sm,rdma" : "^ucx");

	if (error)
		return error;
	if (is_version_4 && !wants_rdma) {
		/* Before it settles on pt2pt, it would announce that no btl spans the hosts. */
		error = set_variable("OMPI_MCA_bml_r2_show_unreach_errors", "0");
		return error ? error : impose_as(&btl, "self,vader");
	}
	/* The second puts pt2pt first in a version 4 that another launcher has started. */
	error = set_variable(wants_rdma ? "OMPI_MCA_osc_rdma_btls" : "OMPI_MCA_osc_rdma_mtls",
			     "ofi");
	return error ? error : impose_as(&btl, "self,vader,ofi");
}

static int exec_run(int argc, char **argv)
{
	char **program = argv + 1;
	bool wants_mpiio = false;
	struct text why;
	int error;

	for (; *program && !strcmp(*program, "--mpiio"); program++)
		wants_mpiio = true;
	if (*program && !strcmp(*program, "--")) {
		program++;
	} else if (*program && asks_for_help(*program)) {
		print_help(&exec_command);
		return EXIT_SUCCESS;
	} else if (*program && **program == '-') {
		report(NO_RANK, "exec has no option \"%s\"; see vicqp exec --help", *program);
		return EXIT_USAGE;
	}
	if (!*program) {
		report(NO_RANK, "exec needs a program to run; see vicqp exec --help");
		return EXIT_USAGE;
	}

	text_init(&why);
	error = point_to_provider(&why);
	if (!error && wants_mpiio)
		error = preload_mpiio(&why);
	if (error)
		report(NO_RANK, "%s", why.bytes);
	for (size_t i = 0; i < ARRAY_SIZE(choices) && !error; i++)
		error = impose(&choices[i]);
	if (!error)
		error = choose_windows();
	if (error)
		return EXIT_SETUP_FAILED;

	execvp(*program, program);
	error = errno;
	report(NO_RANK, "cannot run \"%s\": %s", *program, strerror(error));
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static const struct command exec_command = {
	.name = "exec",
	.arguments = "[--mpiio] [--] PROGRAM [ARGUMENTS]",
	.summary = "run an MPI program over vicqp",
	.description =
		"Runs PROGRAM with its MPI set to use vicqp and no other network. It goes between\n"
		"the launcher and the program:\n\n"
		"  mpirun -H node1,node2 vicqp exec ./solver input.dat\n\n"
		"  --mpiio  also serve the program's MPI_File calls with vicqp's parallel I/O\n\n"
		"The exit status is PROGRAM's, or 125 if a library of vicqp's is missing, 126 if\n"
		"PROGRAM cannot be run, and 127 if it is not found.\n",
	.run = exec_run,
};
REGISTER_COMMAND(exec_command);
