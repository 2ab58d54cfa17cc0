/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A lock for the polling path: one atomic exchange to take, a plain store to give back. A mutex
 * costs twice that, to wake sleepers that this lock, held for microseconds, does not have.
 */
#ifndef VICQP_BASE_LOCK_H
#define VICQP_BASE_LOCK_H

#include <stdatomic.h>

#include "base/compiler.h"

struct lock {
	atomic_uint held;
	atomic_uint contenders;
};

COLD void lock_contend(struct lock *lock);

static inline bool lock_try(struct lock *lock)
{
	return !atomic_exchange_explicit(&lock->held, 1, memory_order_acquire);
}

static inline void lock_take(struct lock *lock)
{
	if (unlikely(!lock_try(lock)))
		lock_contend(lock);
}

static inline void lock_give(struct lock *lock)
{
	atomic_store_explicit(&lock->held, 0, memory_order_release);
}

static inline bool lock_is_wanted(const struct lock *lock)
{
	return atomic_load_explicit(&lock->contenders, memory_order_relaxed);
}

#endif
