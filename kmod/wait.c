// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Waiting for completions, asleep or by polling the NIC. */
#include <linux/sched/clock.h>
#include <linux/sched/signal.h>

#include "wait.h"

struct busy_poll {
	struct vicqp_qp __rcu *const *pointer;
	u64 deadline;
};

static __poll_t events(struct vicqp_qp __rcu *const *pointer)
{
	const struct vicqp_qp *qp;
	bool ready;

	rcu_read_lock();
	qp = rcu_dereference(*pointer);
	ready = qp && vicqp_rings_have_completions(&qp->rings);
	rcu_read_unlock();
	return ready ? EPOLLIN | EPOLLRDNORM : 0;
}

/* Call after joining the wait queue. */
__poll_t vicqp_wait_poll(struct vicqp_qp __rcu *const *pointer)
{
	/* Pairs with the barrier in vicqp_wait_wake(). */
	smp_mb();
	return events(pointer);
}

static bool __maybe_unused busy_poll_over(void *argument, unsigned long start_time)
{
	const struct busy_poll *poll = argument;

	return events(poll->pointer) || local_clock() >= poll->deadline || signal_pending(current);
}

/* Returns whether a completion waits. */
int vicqp_wait_busy_poll(struct vicqp_qp __rcu *const *pointer, unsigned long microseconds)
{
	struct busy_poll poll = {
		.pointer = pointer,
		.deadline =
			local_clock() + min(microseconds, VICQP_MAX_BUSY_POLL_US) * NSEC_PER_USEC,
	};
	unsigned int napi_id = 0;
	struct vicqp_qp *qp;

	rcu_read_lock();
	qp = rcu_dereference(*pointer);
	if (qp && !vicqp_rings_have_completions(&qp->rings))
		napi_id = READ_ONCE(qp->napi_id);
	if (napi_id)
		atomic64_inc(&qp->busy_polls);
	rcu_read_unlock();
	if (!qp)
		return -ENXIO;

#ifdef CONFIG_NET_RX_BUSY_POLL
	if (napi_id)
		napi_busy_loop(napi_id, busy_poll_over, &poll, false, BUSY_POLL_BUDGET);
#endif
	return !!events(poll.pointer);
}
