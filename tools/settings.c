// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* vicqp settings: the table that the library reads, with the values in force. */
#include "base/report.h"
#include "base/settings.h"
#include "tools/options.h"
#include "tools/output.h"

static const struct command settings_command;

static const struct column columns[] = {
	{ .key = "name", .heading = "SETTING" },
	{ .key = "value", .heading = "VALUE" },
	{ .key = "default", .heading = "DEFAULT" },
	{ .key = "meaning", .heading = "MEANING" },
	{ 0 },
};

static json_t *text_or_null(const char *text)
{
	return text && *text ? output_text(text, strlen(text)) : json_null();
}

static void tell(void *unused, const char *fault)
{
	report(NO_RANK, "%s", fault);
}

static int settings_run(int argc, char **argv)
{
	bool as_json = false;
	const struct command_option options[] = { { .name = "json", .flag = &as_json } };
	json_t *rows = json_array(), *document = json_pack("{so}", "settings", rows);
	struct settings settings;

	parse_options(&settings_command, argc, argv, options, ARRAY_SIZE(options));
	for (const struct setting *setting = settings_table; setting->name; setting++)
		json_array_append_new(rows, json_pack("{ss so so ss}", "name", setting->name,
						      "value", text_or_null(setting_text(setting)),
						      "default", text_or_null(setting->fallback),
						      "meaning", setting->meaning));
	if (as_json)
		print_json(document);
	else
		print_table(columns, rows);
	json_decref(document);
	fflush(stdout);
	return settings_examine(&settings, tell, NULL) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const struct command settings_command = {
	.name = "settings",
	.arguments = "[--json]",
	.summary = "list the VICQP_* variables, and check those that are set",
	.description =
		"Lists every setting, with its value in this environment, its default and its meaning.\n"
		"A name or a value that is not understood is reported, with the nearest that is, and\n"
		"makes the exit status 1. Lists of interfaces are checked by vicqp devices.\n",
	.run = settings_run,
};
REGISTER_COMMAND(settings_command);
