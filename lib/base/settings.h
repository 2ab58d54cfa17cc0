/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The VICQP_* environment variables; docs/settings.md describes them. */
#ifndef VICQP_BASE_SETTINGS_H
#define VICQP_BASE_SETTINGS_H

#include "base/parse.h"

struct settings {
	char engine[WORD_SIZE]; /* empty: the best that works */
	const char *if_include; /* these two point into the environment */
	const char *if_exclude;
	char crcp[WORD_SIZE]; /* these four are empty unless they force a choice */
	char fcoll[WORD_SIZE];
	char sharedfp[WORD_SIZE];
	char xcast_mode[WORD_SIZE];
	bool dss_describe;
	bool xcast_timing;
	bool routed_rails;
	bool shm;
	bool verbose;
	uint64_t timeout; /* 0: never */
	uint64_t unexpected_limit;
};

/* Reports every value that is wrong, as coming from @rank, and then returns -EINVAL. */
int settings_read(struct settings *settings, int rank);
/* The same for the one variable @name. The other fields stay as they are. */
int settings_read_one(struct settings *settings, const char *name, int rank);
/* Goes through those that bear on the libfabric provider. Each is also read as FI_VICQP_*. */
void settings_describe(void (*tell)(const char *name, const char *meaning, const char *fallback));

#endif
