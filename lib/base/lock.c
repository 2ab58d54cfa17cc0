// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/lock.h"

#include <sched.h>

#include "base/clock.h"

#define YIELDS_BEFORE_SLEEP 200

void lock_contend(struct lock *lock)
{
	const struct timespec nap = clock_timespec(20 * MICROSECOND);

	atomic_fetch_add_explicit(&lock->contenders, 1, memory_order_relaxed);
	for (unsigned int tries = 0; !lock_try(lock); tries++) {
		/* Yielding does not let a holder of lower priority run. */
		if (tries < YIELDS_BEFORE_SLEEP)
			sched_yield();
		else
			nanosleep(&nap, NULL);
	}
	atomic_fetch_sub_explicit(&lock->contenders, 1, memory_order_relaxed);
}
