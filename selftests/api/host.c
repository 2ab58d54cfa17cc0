// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "host.h"

#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ranks.h"

#define LINE_SIZE 1024
#define DEVICE_COLUMNS 10

void link_set(int mtu, bool is_framed)
{
	if (!shell("ip link set eth0 mtu %d gso_max_segs %d", mtu, is_framed ? 1 : 65535))
		errx(EXIT_FAILURE, "cannot set the link up");
	ranks_barrier();
}

/* Returns what follows @label and a colon in line number @index of those that have it. */
static char *find_line(const char *path, const char *label, int index, char line[LINE_SIZE])
{
	FILE *file = fopen(path, "re");

	while (file && fgets(line, LINE_SIZE, file)) {
		char *rest = line + strspn(line, " ");

		if (strcmp(strsep(&rest, ":"), label) == 0 && index-- == 0) {
			fclose(file);
			return rest;
		}
	}
	errx(EXIT_FAILURE, "%s has no %s", path, label);
}

struct host_counters host_counters(void)
{
	char line[LINE_SIZE], *rest = find_line("/proc/net/dev", "eth0", 0, line);
	uint64_t columns[DEVICE_COLUMNS];

	for (int i = 0; i < DEVICE_COLUMNS; i++)
		columns[i] = strtoull(rest, &rest, 10);
	return (struct host_counters){ .received_bytes = columns[0],
				       .received_frames = columns[1],
				       .sent_bytes = columns[8],
				       .sent_frames = columns[9] };
}

uint64_t host_snmp(const char *protocol, const char *name)
{
	char lines[2][LINE_SIZE];
	char *names = find_line("/proc/net/snmp", protocol, 0, lines[0]);
	char *values = find_line("/proc/net/snmp", protocol, 1, lines[1]);

	for (const char *word = strtok(names, " \n"); word; word = strtok(NULL, " \n")) {
		uint64_t value = strtoull(values, &values, 10);

		if (strcmp(word, name) == 0)
			return value;
	}
	errx(EXIT_FAILURE, "the kernel does not count %s %s", protocol, name);
}

uint64_t stat_counter(const json_t *object, const char *name)
{
	const json_t *value = json_object_get(object, name);

	if (!json_is_integer(value))
		errx(EXIT_FAILURE, "vicqp stat shows no %s", name);
	return json_integer_value(value);
}

static json_t *run_stat(void)
{
	char command[3 * PATH_MAX];
	json_t *document;
	FILE *output;

	snprintf(command, sizeof(command), "exec '%s' stat --json --interval 0",
		 built_program("vicqp"));
	output = popen(command, "re");
	document = output ? json_loadf(output, 0, NULL) : NULL;
	if (!document || pclose(output))
		errx(EXIT_FAILURE, "vicqp stat failed");
	return document;
}

const json_t *stat_await(const char *name, uint64_t least)
{
	static json_t *document;

	for (;;) {
		json_t *row;
		size_t i;

		json_decref(document);
		document = run_stat();
		json_array_foreach(json_object_get(document, "queue_pairs"), i, row) {
			if (stat_counter(row, "pid") == (uint64_t)getpid() &&
			    stat_counter(row, name) >= least)
				return row;
		}
		sleep_seconds(0.05);
	}
}

bool engine_is_module(void)
{
	const char *engine = getenv("VICQP_ENGINE");

	if (!engine)
		errx(EXIT_FAILURE, "this test needs VICQP_ENGINE");
	return strcmp(engine, "kmod") == 0;
}
