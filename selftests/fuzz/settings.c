// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What people type: variables, lists of interfaces, and a file's hints. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/report.h"
#include "engine/filter.h"
#include "io/hints.h"
#include "selftests/fuzz/fuzz.h"

#define MOST_VARIABLES 8

static const char *const examples[][4] = {
	[SETTING_TEXT] = { "eth0", "eth*, lo", "10.0.0.0/8 fd00::/16", "eth[01],10.1.0.1" },
	[SETTING_WORD] = { "socket", "individual", "Auto", "trace" },
	[SETTING_BOOLEAN] = { "yes", "0", "Off", "TRUE" },
	[SETTING_DURATION] = { "30", "500ms", "2 min", "1.5s" },
	[SETTING_SIZE] = { "65536", "512K", "1.5GiB", "3 mb" },
	[SETTING_PORTS] = { "40000", "40000-40999", "1 : 65535", "7-7" },
};

/* The same value as someone else might type it. */
static char *retype(const char *value)
{
	char *other;

	CHECK(asprintf(&other, " \t%s\r\n", value) > 0);
	for (char *at = other; *at; at++)
		*at = (char)toupper((unsigned char)*at);
	return other;
}

static void note_fault(void *context, const char *fault)
{
	CHECK(*fault);
}

static int read_environment(char **variables, struct settings *settings)
{
	char **original = environ;
	struct settings examined;
	unsigned int faults;
	int error;

	memset(settings, 0, sizeof(*settings));
	environ = variables;
	error = settings_read(settings, NO_RANK);
	settings_report_slips(NO_RANK);
	faults = settings_examine(&examined, note_fault, NULL);
	environ = original;
	CHECK(!error || (error == -EINVAL && faults && *reports_captured()));
	CHECK(settings->port_range.first <= settings->port_range.last);
	return error;
}

static bool same_settings(const struct settings *a, const struct settings *b)
{
	return !strcmp(a->engine, b->engine) && !strcmp(a->fcoll, b->fcoll) && a->shm == b->shm &&
	       a->verbose == b->verbose && a->timeout == b->timeout &&
	       a->unexpected_limit == b->unexpected_limit &&
	       a->port_range.first == b->port_range.first &&
	       a->port_range.last == b->port_range.last;
}

static bool run_environment(struct input input)
{
	char *variables[MOST_VARIABLES + 1] = { 0 }, *retyped[MOST_VARIABLES + 1] = { 0 };
	struct settings settings, again;
	int error;

	for (int i = 0; i < MOST_VARIABLES && input.size; i++) {
		char *variable = take_string(&input), *equals = strchrnul(variable, '=');
		char *value = retype(equals + !!*equals);

		variables[i] = variable;
		CHECK(asprintf(&retyped[i], "%.*s%s", (int)(equals - variable) + 1, variable,
			       *equals ? value : "") >= 0);
		free(value);
	}
	error = read_environment(variables, &settings);
	CHECK(read_environment(retyped, &again) == error && same_settings(&settings, &again));
	for (int i = 0; i < MOST_VARIABLES; i++) {
		free(variables[i]);
		free(retyped[i]);
	}
	return !error;
}

static void draw_environment(struct sample *sample)
{
	for (const struct setting *setting = settings_table; setting->name; setting++) {
		char variable[128];

		snprintf(variable, sizeof(variable), "%s%s=%s", draw_chance(0.2) ? "FI_" : "",
			 setting->name, DRAW_FROM(examples[setting->kind]));
		if (draw_chance(0.2))
			put_string(sample, variable);
	}
}

const struct parser environment_parser = { "settings", run_environment, draw_environment };

static bool run_filter(struct input input)
{
	static const char *const addresses[] = { "::ffff:127.0.0.1", "::ffff:10.0.0.1",
						 "::ffff:10.1.0.1", "fd00::1", "fe80::1" };
	static const char names[][16] = { "lo", "eth0", "eth1", "enP1s0f0np0.100", "ib0" };
	struct vicqp_interface list[ARRAY_SIZE(names)] = { 0 };
	char *include = take_string(&input), *exclude = take_string(&input);
	uint32_t count = ARRAY_SIZE(list);
	struct text why;
	int error;

	for (uint32_t i = 0; i < count; i++) {
		memcpy(list[i].name, names[i], sizeof(list[i].name));
		CHECK(inet_pton(AF_INET6, addresses[i], &list[i].address));
		list[i].ifindex = i + 1;
		list[i].prefix = ip_is_v4(&list[i].address) ? 120 : 64;
		list[i].flags = VICQP_INTERFACE_UP | VICQP_INTERFACE_RUNNING |
				(i ? 0 : VICQP_INTERFACE_LOOPBACK);
	}
	text_init(&why);
	error = interfaces_filter(list, &count, include, exclude, &why);
	CHECK(error ? why.length && count == ARRAY_SIZE(list) : count <= ARRAY_SIZE(list));
	for (uint32_t i = 1; i < count; i++)
		CHECK(list[i - 1].ifindex < list[i].ifindex);
	free(include);
	free(exclude);
	return !error;
}

static void draw_filter(struct sample *sample)
{
	const char *text = DRAW_FROM(examples[SETTING_TEXT]);
	const bool includes = draw_chance(0.5);

	put_string(sample, includes ? text : "");
	put_string(sample, includes ? "" : "fe80::/10,eth0");
}

const struct parser filter_parser = { "settings", run_filter, draw_filter };

/* What is reported of @hints, set on others, must make them equal. */
static void check_hints_equal(const struct hints *hints, struct hints *other)
{
	char value[WORD_SIZE], other_value[WORD_SIZE];
	const char *key;

	for (unsigned int i = 0; (key = hints_get(hints, i, value)); i++) {
		hints_get(other, i, other_value);
		CHECK(!strcmp(value, other_value));
		hints_set(other, key, value);
		hints_get(other, i, other_value);
		CHECK(!strcmp(value, other_value));
	}
}

static bool run_hints(struct input input)
{
	char *key = take_string(&input), *value = take_string(&input);
	char *other_key = retype(key), *other_value = retype(value);
	struct hints hints, other;
	int error;

	hints_init(&hints);
	hints_init(&other);
	error = hints_set(&hints, key, value);
	if (error)
		check_hints_equal(&hints, &other);
	CHECK_THAT(hints_set(&other, other_key, other_value), ==, error);
	check_hints_equal(&hints, &other);
	free(other_value);
	free(other_key);
	free(value);
	free(key);
	return !error;
}

static void draw_hints(struct sample *sample)
{
	char value[WORD_SIZE];
	struct hints hints;
	const char *key;

	hints_init(&hints);
	do
		key = hints_get(&hints, (unsigned int)draw_below(32), value);
	while (!key);
	put_string(sample, key);
	put_string(sample, isdigit((unsigned char)*value) ? DRAW_FROM(examples[SETTING_SIZE]) :
							    DRAW_FROM(examples[SETTING_BOOLEAN]));
}

const struct parser hints_parser = { "settings", run_hints, draw_hints };
