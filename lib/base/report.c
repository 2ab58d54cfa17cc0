// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/report.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void report(int rank, const char *format, ...)
{
	char host[HOST_NAME_MAX + 1] = "";
	char line[PIPE_BUF];
	va_list arguments;
	size_t length;

	gethostname(host, sizeof(host) - 1);
	if (rank == NO_RANK)
		length = (size_t)snprintf(line, sizeof(line), "vicqp: %s: ", host);
	else
		length = (size_t)snprintf(line, sizeof(line), "vicqp: rank %d on %s: ", rank, host);
	va_start(arguments, format);
	vsnprintf(line + length, sizeof(line) - length, format, arguments);
	va_end(arguments);

	for (length = 0; line[length]; length++) {
		if ((unsigned char)line[length] < ' ' || line[length] == 0x7f)
			line[length] = '?';
	}
	line[length++] = '\n';
	fwrite(line, 1, length, stderr);
}
