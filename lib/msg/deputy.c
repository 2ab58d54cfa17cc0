// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The background thread. It sleeps on a timer that a polling program keeps pushing back, so it
 * never runs beside one. When the timer does expire it goes on duty: it answers packets and runs
 * the link's timers until the program polls again.
 */
#include <errno.h>
#include <poll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/thread.h"
#include "msg/internal.h"

#define RETRY_MILLISECONDS 1

void deputy_set_alarm(struct deputy *deputy, uint64_t time)
{
	const struct itimerspec setting = { .it_value = clock_timespec(time) };

	deputy->alarm = time;
	timerfd_settime(deputy->timer, TFD_TIMER_ABSTIME, &setting, NULL);
}

/* Returns whether the deputy is on duty. */
static bool take_turn(struct port *port, bool saw_fault)
{
	struct deputy *deputy = &port->deputy;

	port->link.engine->has_faults |= saw_fault;
	if (!deputy->is_on_duty && deputy->alarm > clock_now())
		return false;
	deputy->is_on_duty = true;
	deputy_set_alarm(deputy, link_serve(&port->link));
	if (port->sleepers)
		port_wake_sleepers(port);
	return true;
}

static void *run(void *argument)
{
	struct port *port = argument;
	struct pollfd fds[] = { { port->deputy.timer, POLLIN, 0 },
				{ port->link.engine->arrival_fd, POLLIN, 0 },
				{ port->link.engine->fault_fd, 0, 0 },
				{ port->link.shm_fd, POLLIN, 0 } };
	bool is_on_duty = false, was_shut_out = false;

	for (;;) {
		uint64_t expirations;

		fds[2].revents = 0;
		poll(fds, is_on_duty ? ARRAY_SIZE(fds) : 1, was_shut_out ? RETRY_MILLISECONDS : -1);
		if (fds[0].revents && read(fds[0].fd, &expirations, sizeof(expirations)) < 0)
			continue;
		if (atomic_load(&port->deputy.must_stop))
			return NULL;
		was_shut_out = !lock_try(&port->lock);
		is_on_duty = !was_shut_out && take_turn(port, fds[2].revents);
		if (!was_shut_out)
			lock_give(&port->lock);
	}
}

int deputy_start(struct port *port)
{
	struct deputy *deputy = &port->deputy;
	int error;

	deputy->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	if (deputy->timer < 0)
		return -errno;
	deputy_set_alarm(deputy, clock_now());
	error = thread_start(&deputy->thread, "vicqp", run, port);
	if (error)
		close(deputy->timer);
	return error;
}

void deputy_stop(struct port *port)
{
	struct deputy *deputy = &port->deputy;

	if (deputy->timer < 0)
		return;
	/* The lock is kept, so that the thread cannot set a later alarm over this one. */
	lock_take(&port->lock);
	atomic_store(&deputy->must_stop, true);
	deputy_set_alarm(deputy, 1);
	pthread_join(deputy->thread, NULL);
	lock_give(&port->lock);
	close(deputy->timer);
}
