// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The fuzzers' entry points, on samples that are damaged at random. */
#include "selftests/fuzz/fuzz.h"
#include "selftests/unit/seeded_harness.h"

#define MUTANTS 20

static void mutate(struct sample *sample)
{
	static const uint8_t edges[] = { 0, 1, 0x7f, 0x80, 0xff };
	const size_t at = draw_below(sample->size), rest = sample->size - at;
	const size_t size = min_u64(1 + draw_magnitude(4), rest);
	uint8_t *bytes = sample->bytes + at;

	switch (draw_below(8)) {
	case 0:
		sample->size = at + 1;
		break;
	case 1:
		memmove(bytes + 1, bytes + size, rest - size);
		sample->size -= size - 1;
		break;
	case 2:
		memmove(bytes, sample->bytes + draw_below(sample->size - size + 1), size);
		break;
	case 3:
		memset(bytes, DRAW_FROM(edges), size);
		break;
	case 4:
		*bytes += draw_chance(0.5) ? 1 : -1;
		break;
	case 5:
		*bytes = (uint8_t)draw();
		break;
	default:
		*bytes ^= 1 << draw_below(8);
	}
}

static bool run(const char *fuzzer, const struct sample *sample)
{
	const uint64_t next = draw();
	const bool is_accepted = fuzz_run(fuzzer, (struct input){ sample->bytes, sample->size });

	draw_restart(next);
	return is_accepted;
}

static void fuzz(const char *fuzzer)
{
	static struct sample sample, mutant;
	static bool is_isolated;

	if (!is_isolated)
		fuzz_isolate();
	is_isolated = true;
	fuzz_draw(fuzzer, &sample);
	CHECK(run(fuzzer, &sample));
	for (int i = 0; i < MUTANTS; i++) {
		mutant = sample;
		for (uint64_t count = 1 + draw_magnitude(3); count; count--)
			mutate(&mutant);
		run(fuzzer, &mutant);
	}
}

#define QUICK_PASS(fuzzer, seeds)         \
	SEEDED_TEST(fuzz_##fuzzer, seeds) \
	{                                 \
		fuzz(#fuzzer);            \
	}

QUICK_PASS(wire, 100)
QUICK_PASS(address, 40)
QUICK_PASS(dss, 400)
QUICK_PASS(log, 100)
QUICK_PASS(checkpoint, 40)
QUICK_PASS(settings, 400)

TEST_HARNESS_MAIN
