// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What libFuzzer calls. The program's name says which fuzzer it is. */
#include <errno.h>
#include <stdio.h>

#include "selftests/fuzz/fuzz.h"

#define SAMPLES 100

static void write_samples(const char *folder)
{
	static struct sample sample;

	for (unsigned int seed = 1; seed <= SAMPLES; seed++) {
		FILE *file;
		char *path;

		draw_restart(seed);
		fuzz_draw(program_invocation_short_name, &sample);
		CHECK(asprintf(&path, "%s/sample-%u", folder, seed) > 0);
		file = fopen(path, "we");
		CHECK(file && fwrite(sample.bytes, sample.size, 1, file) && !fclose(file));
		free(path);
	}
}

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
	const char *folder = getenv("FUZZ_SAMPLES");

	fuzz_isolate();
	if (folder)
		write_samples(folder);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	fuzz_run(program_invocation_short_name, (struct input){ bytes, size });
	return 0;
}
