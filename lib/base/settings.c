// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/settings.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/nearest.h"
#include "base/report.h"
#include "base/text.h"

#define PREFIX "VICQP_"
#define LIBFABRIC_PREFIX "FI_"

#define FIELD(name, of_kind) .kind = SETTING_##of_kind, .offset = offsetof(struct settings, name)

const struct setting settings_table[] = {
	{ "VICQP_CRCP", "",
	  "The component that hooks every call: bookmark, trace, or the program's own",
	  FIELD(crcp, WORD), .choices = "bookmark trace", .is_for_provider = true },
	{ "VICQP_DSS_DESCRIBE", "no",
	  "Buffers name each item's type, unless the program says otherwise",
	  FIELD(dss_describe, BOOLEAN) },
	{ "VICQP_ENGINE", "",
	  "kmod, socket or verbs; unset, the module if it is there, and else sockets",
	  FIELD(engine, WORD), .choices = "kmod socket verbs", .is_for_provider = true },
	{ "VICQP_FCOLL", "",
	  "The component for all collective I/O: individual, dynamic, two_phase, or the program's own",
	  FIELD(fcoll, WORD), .choices = "individual dynamic two_phase" },
	{ "VICQP_IF_EXCLUDE", "", "Names, globs and CIDRs of interfaces to leave alone",
	  FIELD(if_exclude, TEXT), .is_for_provider = true },
	{ "VICQP_IF_INCLUDE", "", "Names, globs and CIDRs of the only interfaces to use",
	  FIELD(if_include, TEXT), .is_for_provider = true },
	{ "VICQP_PORT_RANGE", "",
	  "The UDP ports that ranks may take, such as 40000-40999; unset, any",
	  FIELD(port_range, PORTS), .is_for_provider = true },
	{ "VICQP_ROUTED_RAILS", "no",
	  "Use pairs across routers even beside a working pair on one subnet",
	  FIELD(routed_rails, BOOLEAN), .is_for_provider = true },
	{ "VICQP_SHAREDFP", "", "The component for all shared file pointers: strict or individual",
	  FIELD(sharedfp, WORD), .choices = "strict individual" },
	{ "VICQP_SHM", "yes", "Ranks of one host talk through shared memory, and not over loopback",
	  FIELD(shm, BOOLEAN), .is_for_provider = true },
	{ "VICQP_TIMEOUT", "120s", "How long a peer that is waited for may be silent; 0 for ever",
	  FIELD(timeout, DURATION), .is_for_provider = true },
	{ "VICQP_TRACE_DIR", ".", "The folder in which VICQP_CRCP=trace writes its timelines",
	  FIELD(trace_dir, TEXT), .is_for_provider = true },
	{ "VICQP_UNEXPECTED_LIMIT", "64MiB",
	  "The payload that a rank stores for receives not yet posted",
	  FIELD(unexpected_limit, SIZE), .is_for_provider = true },
	{ "VICQP_VERBOSE", "no", "Each rank prints its engine, UDP port and addresses",
	  FIELD(verbose, BOOLEAN), .is_for_provider = true },
	{ "VICQP_XCAST_MODE", "", "How broadcasts travel: auto, linear, binomial or pipelined",
	  FIELD(xcast_mode, WORD), .choices = "auto linear binomial pipelined" },
	{ "VICQP_XCAST_TIMING", "no",
	  "Each rank reports at the end where its broadcasts' time went",
	  FIELD(xcast_timing, BOOLEAN) },
	{ 0 },
};

static const char *const expected[] = {
	[SETTING_WORD] = "one word",
	[SETTING_BOOLEAN] = "yes or no (1 or 0)",
	[SETTING_DURATION] = "a duration, such as 30, 500ms or 2min",
	[SETTING_SIZE] = "a size, such as 65536, 512K or 1.5GiB",
	[SETTING_PORTS] = "a range of ports from 1 to 65535, such as 40000-40999",
};

static int parse(const struct setting *setting, const char *text, struct settings *settings)
{
	void *field = (char *)settings + setting->offset;

	switch (setting->kind) {
	case SETTING_TEXT:
		*(const char **)field = text;
		return 0;
	case SETTING_WORD:
		return parse_word(text, field);
	case SETTING_BOOLEAN:
		return parse_boolean(text, field);
	case SETTING_DURATION:
		return parse_duration(text, field);
	case SETTING_SIZE:
		return parse_size(text, field);
	case SETTING_PORTS:
		return parse_port_range(text, field);
	}
	return -EINVAL;
}

static const char *variable_text(const char *prefix, const char *name)
{
	char variable[64];
	const char *text;

	snprintf(variable, sizeof(variable), "%s%s", prefix, name);
	text = getenv(variable);
	return text && text[strspn(text, SPACES)] ? text : NULL;
}

static const char *prefix_in_use(const struct setting *setting)
{
	return setting->is_for_provider && !variable_text("", setting->name) ? LIBFABRIC_PREFIX :
									       "";
}

const char *setting_text(const struct setting *setting)
{
	return variable_text(prefix_in_use(setting), setting->name);
}

/* On an error the field gets its default, and @fault says why. */
static int read_setting(const struct setting *setting, struct settings *settings,
			struct text *fault)
{
	const char *text = setting_text(setting) ?: setting->fallback;
	int error = parse(setting, text, settings);

	text_init(fault);
	if (!error)
		return 0;
	parse(setting, setting->fallback, settings);
	text_add(fault, "%s%s=\"%.200s\" is %s; it must be %s", prefix_in_use(setting),
		 setting->name, text, error == -ERANGE ? "too large" : "not understood",
		 expected[setting->kind]);
	nearest_suggest(fault, text,
			setting->kind == SETTING_BOOLEAN ? "yes no on off true false" :
			setting->choices		 ?:
							   "");
	return -EINVAL;
}

static int read_or_report(const struct setting *setting, struct settings *settings, int rank)
{
	struct text fault;
	int error = read_setting(setting, settings, &fault);

	if (error)
		report(rank, "%s", fault.bytes);
	return error;
}

int settings_read(struct settings *settings, int rank)
{
	int result = 0;

	for (const struct setting *setting = settings_table; setting->name; setting++)
		result = read_or_report(setting, settings, rank) ?: result;
	return result;
}

int settings_read_one(struct settings *settings, const char *name, int rank)
{
	for (const struct setting *setting = settings_table; setting->name; setting++) {
		if (!strcmp(setting->name, name))
			return read_or_report(setting, settings, rank);
	}
	return -ENOENT;
}

/* Returns whether @variable looks like a setting and is none. Then @is_close says how much so. */
static bool is_stranger(const char *variable, struct text *fault, bool *is_close)
{
	bool is_libfabrics = !strncmp(variable, LIBFABRIC_PREFIX, strlen(LIBFABRIC_PREFIX));
	const char *name = variable + (is_libfabrics ? strlen(LIBFABRIC_PREFIX) : 0);
	size_t length = strcspn(name, "="), skipped = strlen(PREFIX);
	struct nearest nearest;

	if (strncasecmp(name, PREFIX, skipped) != 0)
		return false;
	nearest_init(&nearest, name + skipped, length - skipped);
	for (const struct setting *setting = settings_table; setting->name; setting++) {
		if (strlen(setting->name) == length && !strncmp(setting->name, name, length) &&
		    (!is_libfabrics || setting->is_for_provider))
			return false;
		nearest_consider(&nearest, setting->name + skipped,
				 strlen(setting->name + skipped));
	}
	*is_close = nearest_is_close(&nearest);
	text_init(fault);
	text_add(fault, "%.*s is not a setting, and is ignored; %s " PREFIX "%s%s",
		 (int)min_u64(strcspn(variable, "="), 200), variable,
		 *is_close ? "did you mean" : "the nearest is", nearest.best, *is_close ? "?" : "");
	return true;
}

void settings_report_slips(int rank)
{
	struct text fault;
	bool is_close;

	for (char **variable = environ; variable && *variable; variable++) {
		if (is_stranger(*variable, &fault, &is_close) && is_close)
			report(rank, "%s", fault.bytes);
	}
}

static bool is_unknown_choice(const struct setting *setting, const struct settings *settings,
			      struct text *fault)
{
	const char *word = (const char *)settings + setting->offset;
	struct nearest nearest;

	if (!setting->choices || !*word)
		return false;
	nearest_init(&nearest, word, strlen(word));
	nearest_consider_list(&nearest, setting->choices);
	text_add(fault, "%s=%s is none of these: %s", setting->name, word, setting->choices);
	nearest_suggest(fault, word, setting->choices);
	return nearest.distance;
}

unsigned int settings_examine(struct settings *settings,
			      void (*tell)(void *context, const char *fault), void *context)
{
	unsigned int count = 0;
	struct text fault;
	bool is_close;

	for (const struct setting *setting = settings_table; setting->name; setting++) {
		if (read_setting(setting, settings, &fault) ||
		    is_unknown_choice(setting, settings, &fault)) {
			tell(context, fault.bytes);
			count++;
		}
	}
	for (char **variable = environ; variable && *variable; variable++) {
		if (is_stranger(*variable, &fault, &is_close)) {
			tell(context, fault.bytes);
			count++;
		}
	}
	return count;
}
