/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The VICQP_* environment variables; docs/settings.md describes them. */
#ifndef VICQP_BASE_SETTINGS_H
#define VICQP_BASE_SETTINGS_H

#include "base/parse.h"

struct settings {
	char engine[WORD_SIZE]; /* empty: the best that works */
	const char *if_include; /* these three point into the environment */
	const char *if_exclude;
	const char *trace_dir;
	char crcp[WORD_SIZE]; /* these four are empty unless they force a choice */
	char fcoll[WORD_SIZE];
	char sharedfp[WORD_SIZE];
	char xcast_mode[WORD_SIZE];
	bool dss_describe;
	bool xcast_timing;
	bool routed_rails;
	bool shm;
	bool verbose;
	struct port_range port_range;
	uint64_t timeout; /* 0: never */
	uint64_t unexpected_limit;
};

enum setting_kind {
	SETTING_TEXT,
	SETTING_WORD,
	SETTING_BOOLEAN,
	SETTING_DURATION,
	SETTING_SIZE,
	SETTING_PORTS,
};

struct setting {
	const char *name;
	const char *fallback;
	const char *meaning;
	const char *choices; /* of a word: those that are built in, between spaces */
	size_t offset;
	enum setting_kind kind;
	bool is_for_provider; /* and so also read with FI_ before its name */
};

/* It ends with an entry that has no name. */
extern const struct setting settings_table[];

/* NULL if the variable is unset or blank. */
const char *setting_text(const struct setting *setting);

/* Reports every value that is wrong, as coming from @rank, and then returns -EINVAL. */
int settings_read(struct settings *settings, int rank);
/* The same for the one variable @name. The other fields stay as they are. */
int settings_read_one(struct settings *settings, const char *name, int rank);
/*
 * Reports the variables whose names are nearly those of settings. Others that start as ours do
 * may be a site's own, such as VICQP_ROOT.
 */
void settings_report_slips(int rank);
/* Reads them all, and tells of every name and value that is not known. Returns how many. */
unsigned int settings_examine(struct settings *settings,
			      void (*tell)(void *context, const char *fault), void *context);

#endif
