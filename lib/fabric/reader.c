// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/reader.h"

#include <rdma/fi_errno.h>

#include "base/clock.h"
#include "msg/watch.h"

#define SPIN_TIME MILLISECOND
#define NAP_TIME (500 * MICROSECOND)

int reader_open(struct reader *reader, struct fid_domain *domain, enum fi_wait_obj wait)
{
	if (wait != FI_WAIT_NONE && wait != FI_WAIT_UNSPEC && wait != FI_WAIT_YIELD)
		return -FI_ENOSYS;
	*reader = (struct reader){
		.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
		.domain = domain_get(domain),
	};
	reader->is_guarded = !reader->domain->is_serialised;
	return 0;
}

int reader_close(struct reader *reader)
{
	if (reader->feeds || reader->regions)
		return -FI_EBUSY;
	pthread_rwlock_destroy(&reader->lock);
	domain_put(reader->domain);
	return 0;
}

void feed_attach(struct feed *feed, struct reader *reader)
{
	list_init(&feed->done);
	feed->reader = reader;
	feed->next = reader->feeds;
	reader->feeds = feed;
}

void feed_detach(struct feed *feed)
{
	struct reader *reader = feed->reader;
	struct feed *_Atomic *link;

	if (!reader)
		return;
	pthread_rwlock_wrlock(&reader->lock);
	for (link = &reader->feeds; *link != feed; link = &(*link)->next)
		;
	*link = feed->next;
	pthread_rwlock_unlock(&reader->lock);
}

void reader_rouse(struct reader *reader)
{
	/* fi_cq_signal() is made for other threads, whatever the program's threading. */
	pthread_rwlock_rdlock(&reader->lock);
	for (struct feed *feed = reader->feeds; feed; feed = feed->next) {
		port_enter(feed->port);
		port_raise_event(feed->port);
		port_leave(feed->port);
	}
	pthread_rwlock_unlock(&reader->lock);
}

void vigil_begin(struct vigil *vigil, struct reader *reader, int milliseconds)
{
	uint64_t now = clock_now();

	*vigil = (struct vigil){
		.reader = reader,
		.start = now,
		.deadline = milliseconds < 0 ? NEVER : now + (uint64_t)milliseconds * MILLISECOND,
	};
	reader->domain->waiters++;
}

/* The caller has looked since the last step, so only later events are news to it. */
static void wait_on_port(struct vigil *vigil, struct port *port)
{
	port_enter(port);
	if (port_events(port) == vigil->events)
		port_wait(port, &vigil->spell);
	vigil->events = port_events(port);
	port_leave(port);
}

/* A thread can sleep on only one port, and not to a deadline. Other long waits are naps. */
bool vigil_step(struct vigil *vigil)
{
	struct reader *reader = vigil->reader;
	uint64_t now = clock_now();
	const struct feed *feed;
	bool can_sleep;

	if (now >= vigil->deadline)
		return false;
	reader_enter(reader);
	feed = reader->feeds;
	can_sleep = feed && !feed->next && !reader->regions && vigil->deadline - now > SECOND;
	if (can_sleep)
		wait_on_port(vigil, feed->port);
	reader_leave(reader);
	if (!can_sleep && now - vigil->start > SPIN_TIME) {
		const struct timespec nap = clock_timespec(NAP_TIME);

		nanosleep(&nap, NULL);
	}
	return true;
}

void vigil_end(struct vigil *vigil)
{
	vigil->reader->domain->waiters--;
}
