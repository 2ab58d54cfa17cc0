/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Seeded tests. SEEDS=n runs each with n seeds, and SEED=n starts at seed n, by default alone. */
#ifndef VICQP_SELFTESTS_SEEDS_H
#define VICQP_SELFTESTS_SEEDS_H

#include "base/compiler.h"
#include "selftests/unit/heap_in_use.h"

/* Runs @body once a seed, in a child, so that even a crash is reported with its seed. */
bool seeds_run(uint64_t default_count, void (*body)(void));

__attribute__((noreturn))
PRINTF(3, 4) void seed_fail(const char *file, int line, const char *format, ...);

#define FAIL_SEED(...) seed_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL_SEED("%s", #condition))
#define CHECK_THAT(left, relation, right)                                                          \
	do {                                                                                       \
		long long left_value = (long long)(left), right_value = (long long)(right);        \
                                                                                                   \
		if (!(left_value relation right_value))                                            \
			FAIL_SEED("expected %s (%lld) %s %s (%lld)", #left, left_value, #relation, \
				  #right, right_value);                                            \
	} while (0)

uint64_t draw(void);
void draw_restart(uint64_t seed);

static inline uint64_t draw_below(uint64_t limit)
{
	return draw() % limit;
}

static inline uint64_t draw_between(uint64_t least, uint64_t most)
{
	return least + draw_below(most - least + 1);
}

/* Below 2^@bits, with every order of magnitude as likely as the next. */
static inline uint64_t draw_magnitude(unsigned int bits)
{
	return draw_below(UINT64_C(1) << draw_between(0, bits));
}

static inline bool draw_chance(double probability)
{
	return probability > 0 && (double)(draw() >> 11) < probability * 0x1p53;
}

#define DRAW_FROM(array) ((array)[draw_below(ARRAY_SIZE(array))])

/* Zeroed memory; running out fails the seed. */
void *must_allocate(size_t size);

/* Diverts the library's reports from now on, and forgets earlier ones. */
void reports_capture(void);
const char *reports_captured(void);

#endif
