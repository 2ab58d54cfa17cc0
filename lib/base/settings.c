// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/settings.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/report.h"

enum kind {
	KIND_TEXT,
	KIND_WORD,
	KIND_BOOLEAN,
	KIND_DURATION,
	KIND_SIZE
};

static const char *const expected[] = {
	[KIND_WORD] = "one word",
	[KIND_BOOLEAN] = "yes or no (1 or 0)",
	[KIND_DURATION] = "a duration, such as 30, 500ms or 2min",
	[KIND_SIZE] = "a size, such as 65536, 512K or 1.5GiB",
};

#define FIELD(name) offsetof(struct settings, name)

static const struct setting {
	const char *name;
	enum kind kind;
	size_t offset;
	const char *fallback;
	const char *meaning; /* NULL if it has no bearing on the libfabric provider */
} table[] = {
	{ "VICQP_CRCP", KIND_WORD, FIELD(crcp), "", NULL },
	{ "VICQP_DSS_DESCRIBE", KIND_BOOLEAN, FIELD(dss_describe), "no", NULL },
	{ "VICQP_ENGINE", KIND_WORD, FIELD(engine), "",
	  "The engine to use: kmod, socket or verbs; with none, the module if it is there" },
	{ "VICQP_FCOLL", KIND_WORD, FIELD(fcoll), "", NULL },
	{ "VICQP_IF_EXCLUDE", KIND_TEXT, FIELD(if_exclude), "",
	  "Names, globs and CIDRs of interfaces to leave alone" },
	{ "VICQP_IF_INCLUDE", KIND_TEXT, FIELD(if_include), "",
	  "Names, globs and CIDRs of the only interfaces to use" },
	{ "VICQP_ROUTED_RAILS", KIND_BOOLEAN, FIELD(routed_rails), "no",
	  "Use pairs across routers even beside a working pair on one subnet" },
	{ "VICQP_SHAREDFP", KIND_WORD, FIELD(sharedfp), "", NULL },
	{ "VICQP_SHM", KIND_BOOLEAN, FIELD(shm), "yes",
	  "Ranks of one host talk through shared memory" },
	{ "VICQP_TIMEOUT", KIND_DURATION, FIELD(timeout), "120s",
	  "How long a peer that is waited for may be silent; 0 for ever" },
	{ "VICQP_UNEXPECTED_LIMIT", KIND_SIZE, FIELD(unexpected_limit), "64MiB",
	  "The payload that a rank stores for receives not yet posted" },
	{ "VICQP_VERBOSE", KIND_BOOLEAN, FIELD(verbose), "no",
	  "Each rank prints its engine, UDP port and addresses" },
	{ "VICQP_XCAST_MODE", KIND_WORD, FIELD(xcast_mode), "", NULL },
	{ "VICQP_XCAST_TIMING", KIND_BOOLEAN, FIELD(xcast_timing), "no", NULL },
};

static int parse(enum kind kind, const char *text, void *field)
{
	switch (kind) {
	case KIND_TEXT:
		*(const char **)field = text;
		return 0;
	case KIND_WORD:
		return parse_word(text, field);
	case KIND_BOOLEAN:
		return parse_boolean(text, field);
	case KIND_DURATION:
		return parse_duration(text, field);
	case KIND_SIZE:
		return parse_size(text, field);
	}
	return -EINVAL;
}

/* NULL if it is unset or blank. */
static const char *variable_text(const char *name)
{
	const char *text = getenv(name);

	return text && text[strspn(text, SPACES)] ? text : NULL;
}

static int read_setting(const struct setting *setting, struct settings *settings, int rank)
{
	const char *name = setting->name, *text = variable_text(name);
	char libfabric_name[64];
	int error;

	if (!text && setting->meaning) {
		snprintf(libfabric_name, sizeof(libfabric_name), "FI_%s", name);
		name = libfabric_name;
		text = variable_text(name);
	}
	if (!text)
		text = setting->fallback;
	error = parse(setting->kind, text, (char *)settings + setting->offset);
	if (!error)
		return 0;
	report(rank, "%s=\"%.200s\" is %s; it must be %s", name, text,
	       error == -ERANGE ? "too large" : "not understood", expected[setting->kind]);
	return -EINVAL;
}

int settings_read(struct settings *settings, int rank)
{
	int result = 0;

	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		if (read_setting(&table[i], settings, rank))
			result = -EINVAL;
	}
	return result;
}

int settings_read_one(struct settings *settings, const char *name, int rank)
{
	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		if (!strcmp(table[i].name, name))
			return read_setting(&table[i], settings, rank);
	}
	return -ENOENT;
}

void settings_describe(void (*tell)(const char *name, const char *meaning, const char *fallback))
{
	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		if (table[i].meaning)
			tell(table[i].name, table[i].meaning, table[i].fallback);
	}
}
