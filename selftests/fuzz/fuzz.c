// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The fuzzers, and the surroundings that they run in. */
#include "selftests/fuzz/fuzz.h"

#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct parser *const parsers[] = {
	&wire_parser,  &address_parser, &dss_parser,	     &log_parser,    &slice_parser,
	&piece_parser, &saved_parser,	&environment_parser, &filter_parser, &hints_parser,
};

static void set_own(const char *path, const char *text)
{
	FILE *file = fopen(path, "we");

	CHECK(file && fputs(text, file) >= 0 && !fclose(file));
}

void fuzz_isolate(void)
{
	char user[32], group[32];

	snprintf(user, sizeof(user), "0 %u 1", geteuid());
	snprintf(group, sizeof(group), "0 %u 1", getegid());
	CHECK(!unshare(CLONE_NEWUSER | CLONE_NEWNET | CLONE_NEWNS));
	set_own("/proc/self/setgroups", "deny");
	set_own("/proc/self/uid_map", user);
	set_own("/proc/self/gid_map", group);
	CHECK(!mount("fuzz", "/dev/shm", "tmpfs", 0, "size=8m"));
}

static const struct parser *find_parser(const char *fuzzer, uint8_t selector)
{
	const struct parser *own[ARRAY_SIZE(parsers)];
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(parsers); i++) {
		if (!strcmp(parsers[i]->fuzzer, fuzzer))
			own[count++] = parsers[i];
	}
	if (!count)
		FAIL_SEED("no fuzzer is called %s", fuzzer);
	return own[selector % count];
}

bool fuzz_run(const char *fuzzer, struct input input)
{
	const struct parser *parser = find_parser(fuzzer, (uint8_t)take(&input, 1));

	reports_capture();
	draw_restart(1);
	return parser->run(input);
}

void fuzz_draw(const char *fuzzer, struct sample *sample)
{
	sample->size = 0;
	put(sample, draw(), 1);
	reports_capture();
	find_parser(fuzzer, sample->bytes[0])->draw(sample);
}

void scratch_create(void)
{
	CHECK(!mkdir(SCRATCH, 0700));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path);
}

void scratch_remove(void)
{
	CHECK(!nftw(SCRATCH, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
}
