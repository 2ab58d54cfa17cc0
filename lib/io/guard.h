/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Keeps a write that sieves, and so rewrites the gaps between its pieces, from undoing another.
 *
 * It locks its range. Other writers of small pieces lock theirs, shared. The rest would be slowed
 * by a lock for each call, so they take one lease, until their view changes, and while any process
 * holds a lease on the file none sieves. Where locks fail, only the supplied bytes are written.
 */
#ifndef VICQP_IO_GUARD_H
#define VICQP_IO_GUARD_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "base/compiler.h"

struct guard {
	pthread_mutex_t mutex; /* held with a range, since threads share the descriptor's locks */
	int fd;
	bool readable;
	bool sieve_reads;
	bool sieve_writes;
	atomic_bool leased;
};

enum intent {
	INTENT_COARSE,
	INTENT_FINE,
	INTENT_SIEVE
};

static inline enum intent intent_of(bool is_dense, bool is_fine)
{
	return is_dense ? INTENT_SIEVE : is_fine ? INTENT_FINE : INTENT_COARSE;
}

struct permit {
	bool locked;
	bool may_sieve;
};

void guard_init(struct guard *guard, int fd);
/* No write may be in progress. */
void guard_end_lease(struct guard *guard);
/* As things stand. Only a permit makes it safe. */
bool guard_allows_sieving(const struct guard *guard);

/* A lock that only shows whether others can see locks. @name tells apart those of one moment. */
void guard_show_witness(const struct guard *guard, pid_t name);
bool guard_sees_witness(const struct guard *guard, pid_t name);
void guard_hide_witness(const struct guard *guard, pid_t name);

/* These surround a write to [@start, @end). A NULL @guard permits all. */
struct permit guard_admit(struct guard *guard, int64_t start, int64_t end, enum intent intent);
void guard_release(struct guard *guard, struct permit permit);
/* For an atomic access, which has to have its lock. */
int guard_insist(struct guard *guard, int64_t start, int64_t end, bool write,
		 struct permit *permit);

#endif
