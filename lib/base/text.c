// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void text_add(struct text *text, const char *format, ...)
{
	char *end = text->bytes + text->length;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(end, sizeof(text->bytes) - text->length, format, arguments);
	va_end(arguments);
	text->length += strlen(end);
}
