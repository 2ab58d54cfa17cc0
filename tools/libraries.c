// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/libraries.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PROVIDER_FILE "lib/libfabric/libvicqp-fi.so"
#define MPIIO_FILE "lib/libvicqp-mpiio.so"
#define LIBRARY_PATH_SIZE (PATH_MAX + sizeof(PROVIDER_FILE))

/* The variable that will name the library has no way to quote its @separators. */
static int find_library(const char *file, const char *separators, char path[LIBRARY_PATH_SIZE],
			struct text *why)
{
	char command[PATH_MAX];
	const char *separator;

	if (!realpath("/proc/self/exe", command)) {
		text_add(why, "cannot find the vicqp command by /proc/self/exe: %s",
			 strerror(errno));
		return -ENOENT;
	}
	snprintf(path, LIBRARY_PATH_SIZE, "%s/%s", dirname(dirname(command)), file);
	if (access(path, R_OK)) {
		text_add(why, "cannot read %s: %s; install it on this host", path, strerror(errno));
		return -ENOENT;
	}
	separator = strpbrk(path, separators);
	if (separator) {
		text_add(why, "%s cannot be loaded: install vicqp in a path with no %s", path,
			 *separator == ':' ? "colon" : "space");
		return -EINVAL;
	}
	return 0;
}

/* Sets @variable to @first, followed by the list @others if there is one. */
static int set_list(const char *variable, const char *first, const char *others, struct text *why)
{
	bool has_others = others && *others;
	char *list;
	int error = asprintf(&list, "%s%s%s", first, has_others ? ":" : "",
			     has_others ? others : "") < 0;

	if (!error) {
		error = setenv(variable, list, 1);
		free(list);
	}
	if (error)
		text_add(why, "cannot set %s: %s", variable, strerror(ENOMEM));
	return error ? -ENOMEM : 0;
}

int point_to_provider(struct text *why)
{
	char path[LIBRARY_PATH_SIZE];
	int error = find_library(PROVIDER_FILE, ":", path, why);

	return error ? error : set_list("FI_PROVIDER_PATH", dirname(path), NULL, why);
}

int preload_mpiio(struct text *why)
{
	char path[LIBRARY_PATH_SIZE];
	int error = find_library(MPIIO_FILE, ": ", path, why);

	return error ? error : set_list("LD_PRELOAD", path, getenv("LD_PRELOAD"), why);
}
