// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The program's way in and out of a port, and how it waits: spinning, yielding, then sleeping. */
#include <limits.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/futex.h>

#include "msg/internal.h"

/* How soon after the program's last poll the deputy takes over, with and without work in hand. */
#define BUSY_HANDOVER MILLISECOND
#define CALM_HANDOVER (8 * MILLISECOND)

#define IDLE_POLLS_PER_TICK 8
#define PUSHES_PER_POLL 16
#define POLLS_PER_TICK 64
#define SPIN_TIME (50 * MICROSECOND)
#define YIELDS_PER_VERDICT 16
/* One switch alone may have been to the deputy, or to a thread of the kernel's. */
#define SWITCHES_OF_A_CROWD 3
/* A fair scheduler ignores a run of yields from a thread that has had less than its share. */
#define CROWD_MEMORY (20 * MILLISECOND)
/* On a crowded core, a wait spins for this fraction of the time that a switch keeps it away. */
#define SPIN_SHARE 128
#define STEPS_BEFORE_SLEEP 4096
#define TIME_BEFORE_SLEEP MILLISECOND
#define LONGEST_SLEEP (250 * MILLISECOND)

static uint64_t handover(const struct port *port)
{
	return port_is_busy(port) ? BUSY_HANDOVER : CALM_HANDOVER;
}

void port_enter(struct port *port)
{
	lock_take(&port->lock);
}

void port_wake_sleepers(struct port *port)
{
	if (port->events_announced == port->events)
		return;
	port->events_announced = port->events;
	syscall(SYS_futex, &port->events, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

static NOINLINE void prepare_handover(struct port *port)
{
	uint64_t latest;

	port->link.now = clock_now();
	latest = port->link.now + handover(port);
	if (port->deputy.alarm > latest)
		deputy_set_alarm(&port->deputy, latest);
	if (port->sleepers)
		port_wake_sleepers(port);
}

void port_leave(struct port *port)
{
	if (unlikely(port->deputy.alarm > port->link.now + handover(port) || port->sleepers))
		prepare_handover(port);
	lock_give(&port->lock);
}

static void yield(struct port *port)
{
	port_leave(port);
	sched_yield();
	port_enter(port);
}

/*
 * Ranks that wait for one another hand a core back within microseconds, so spinning only holds
 * them up. A thread that computes keeps it for milliseconds, and that is worth a spin to avoid.
 */
static void judge_crowding(struct crowding *crowding, uint64_t now)
{
	/* Any thread may reach a verdict, and each has its own count. */
	static _Thread_local uint64_t switches_judged;
	struct rusage usage;
	uint64_t switches;

	getrusage(RUSAGE_THREAD, &usage);
	switches = (uint64_t)usage.ru_nivcsw - switches_judged;
	switches_judged = (uint64_t)usage.ru_nivcsw;
	if (switches >= SWITCHES_OF_A_CROWD) {
		crowding->seen_at = now;
		crowding->spin_time =
			min_u64(crowding->time_away / switches / SPIN_SHARE, SPIN_TIME);
	}
	crowding->is_crowded = now - crowding->seen_at < CROWD_MEMORY;
	crowding->yields = 0;
	crowding->time_away = 0;
}

static void yield_core(struct port *port)
{
	struct crowding *crowding = &port->crowding;
	uint64_t start = port->link.now;

	yield(port);
	port->link.now = clock_now();
	crowding->time_away += port->link.now - start;
	if (++crowding->yields == YIELDS_PER_VERDICT)
		judge_crowding(crowding, port->link.now);
}

static uint32_t idle_polls_per_tick(const struct port *port)
{
	return port->crowding.is_crowded ? 1 : IDLE_POLLS_PER_TICK;
}

static NOINLINE void tick(struct port *port)
{
	struct link *link = &port->link;
	bool has_events;

	port->polls_since_tick = 0;
	link_tick(link);
	flow_tick(port);
	port->deputy.is_on_duty = false;
	if (port->deputy.alarm < link->now + handover(port) / 4)
		deputy_set_alarm(&port->deputy, link->now + handover(port));

	/* A poll that finds nothing may still end a wait: a send can be done without one. */
	has_events = port->events != port->events_polled;
	port->events_polled = port->events;
	if (port->idle_polls <= idle_polls_per_tick(port) || has_events)
		port->idle_since = link->now;
	else if (link->now - port->idle_since >=
		 (port->crowding.is_crowded ? port->crowding.spin_time : SPIN_TIME))
		yield_core(port);
}

static ALWAYS_INLINE void progress(struct port *port)
{
	uint32_t period = POLLS_PER_TICK;

	if (link_poll(&port->link)) {
		port->idle_polls = 0;
	} else {
		port->idle_polls += port->idle_polls < UINT32_MAX;
		period = idle_polls_per_tick(port);
	}
	if (unlikely(++port->polls_since_tick >= period || port->link.now >= port->link.next_tick))
		tick(port);
}

static COLD void hooked_progress(struct port *port)
{
	struct vicqp_crcp_call call = call_of_peer(port, VICQP_CRCP_PROGRESS, ANY_PEER);

	/* If this thread may not poll, the deputy must be able to. */
	if (hooks_pre(port, &call))
		progress(port);
	else
		yield(port);
	hooks_post(port, &call);
}

void port_progress(struct port *port)
{
	if (unlikely(port->is_hooked))
		hooked_progress(port);
	else
		progress(port);
}

void port_push(struct port *port)
{
	if (++port->pushes % PUSHES_PER_POLL)
		link_push(&port->link);
	else
		port_progress(port);
}

/* The deputy watches the network meanwhile, so that any number of threads can sleep. */
static NOINLINE void sleep_until_event(struct port *port)
{
	const struct timespec longest = clock_timespec(LONGEST_SLEEP);
	uint32_t events = port->events;

	port_wake_sleepers(port);
	port->sleepers++;
	deputy_set_alarm(&port->deputy, port->link.now);
	lock_give(&port->lock);
	syscall(SYS_futex, &port->events, FUTEX_WAIT_PRIVATE, events, &longest, NULL, 0);
	lock_take(&port->lock);
	port->sleepers--;
}

void port_wait(struct port *port, uint32_t *spell)
{
	uint32_t events = port->events;

	port_progress(port);
	if (unlikely(port->sleepers))
		port_wake_sleepers(port);
	if (unlikely(lock_is_wanted(&port->lock)) && events == port->events)
		yield(port);
	if (events != port->events || !port->idle_polls) {
		*spell = 0;
	} else if (++*spell >= STEPS_BEFORE_SLEEP &&
		   port->link.now - port->idle_since >= TIME_BEFORE_SLEEP) {
		sleep_until_event(port);
		*spell = events == port->events ? STEPS_BEFORE_SLEEP : 0;
	}
}
