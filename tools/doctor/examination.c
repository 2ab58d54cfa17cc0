// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/doctor/examination.h"

#include <stdarg.h>
#include <stdio.h>

void finding_add(const struct examination *examination, enum verdict verdict, const char *remedy,
		 const char *format, ...)
{
	static const char *const names[] = {
		[VERDICT_OK] = "ok", [VERDICT_WARNING] = "warning", [VERDICT_PROBLEM] = "problem"
	};
	char text[4096];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	json_array_append_new(examination->findings,
			      json_pack("{ss ss so ss?}", "check", examination->check, "verdict",
					names[verdict], "finding", OUTPUT_FIELD(text), "remedy",
					remedy));
}

bool file_mentions(const char *path, const char *text)
{
	FILE *file = fopen(path, "re");
	bool is_found = false;
	char *line = NULL;
	size_t size = 0;

	if (!file)
		return false;
	while (!is_found && getline(&line, &size, file) >= 0)
		is_found = strstr(line, text);
	free(line);
	fclose(file);
	return is_found;
}
