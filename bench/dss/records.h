/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The work that every contender does: pack some records into a reused buffer, and read them. */
#ifndef VICQP_BENCH_DSS_RECORDS_H
#define VICQP_BENCH_DSS_RECORDS_H

#include <string.h>

#include "base/compiler.h"

#define RECORDS 1000
#define LONGEST_STRING 4000

struct record {
	int32_t number;
	double real;
	const char *string;
};

/* Round trips @count @records as one message. Gives the sum of their digests, as unpacked. */
typedef uint64_t trip_t(const struct record *records, size_t count);

struct contender {
	const char *name;
	void (*start)(bool described);
	void (*stop)(void);
	/* The ways to use it, of which the fastest counts. */
	trip_t *ways[2];
};

extern const struct contender vicqp_inline, vicqp_general, vicqp_message;
extern const struct contender msgpack_peer, mpi_peer, opal_peer;

static inline uint64_t digest(int32_t number, double real, const char *string)
{
	uint64_t bits;

	memcpy(&bits, &real, sizeof(bits));
	return (uint64_t)number + bits + (unsigned char)*string;
}

/* Makes the compiler write all that was packed, and forget what that was. */
static inline void hand_over(void)
{
	__asm__ volatile("" : : : "memory");
}

_Noreturn void fail(const char *what);
#define MUST(condition) (likely(condition) ? (void)0 : fail(#condition))

#endif
