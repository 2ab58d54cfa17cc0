// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/settings.h"

#include <errno.h>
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
} table[] = {
	{ "VICQP_CRCP", KIND_WORD, FIELD(crcp), "" },
	{ "VICQP_DSS_DESCRIBE", KIND_BOOLEAN, FIELD(dss_describe), "no" },
	{ "VICQP_ENGINE", KIND_WORD, FIELD(engine), "" },
	{ "VICQP_FCOLL", KIND_WORD, FIELD(fcoll), "" },
	{ "VICQP_IF_EXCLUDE", KIND_TEXT, FIELD(if_exclude), "" },
	{ "VICQP_IF_INCLUDE", KIND_TEXT, FIELD(if_include), "" },
	{ "VICQP_ROUTED_RAILS", KIND_BOOLEAN, FIELD(routed_rails), "no" },
	{ "VICQP_SHAREDFP", KIND_WORD, FIELD(sharedfp), "" },
	{ "VICQP_SHM", KIND_BOOLEAN, FIELD(shm), "yes" },
	{ "VICQP_TIMEOUT", KIND_DURATION, FIELD(timeout), "120s" },
	{ "VICQP_UNEXPECTED_LIMIT", KIND_SIZE, FIELD(unexpected_limit), "64MiB" },
	{ "VICQP_VERBOSE", KIND_BOOLEAN, FIELD(verbose), "no" },
	{ "VICQP_XCAST_MODE", KIND_WORD, FIELD(xcast_mode), "" },
	{ "VICQP_XCAST_TIMING", KIND_BOOLEAN, FIELD(xcast_timing), "no" },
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

static int read_setting(const struct setting *setting, struct settings *settings, int rank)
{
	const char *text = getenv(setting->name);
	int error;

	if (!text || !text[strspn(text, SPACES)])
		text = setting->fallback;
	error = parse(setting->kind, text, (char *)settings + setting->offset);
	if (!error)
		return 0;
	report(rank, "%s=\"%.200s\" is %s; it must be %s", setting->name, text,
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
