/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What completion queues and counters share: the endpoints that they drive, and waiting. */
#ifndef VICQP_FABRIC_READER_H
#define VICQP_FABRIC_READER_H

#include "fabric/domain.h"
#include "msg/port.h"

struct endpoint;

/* One endpoint's tie to one reader. */
struct feed {
	struct list done; /* for a queue; guarded by the port's lock */
	struct port *port;
	struct endpoint *endpoint;
	struct reader *reader;
	struct feed *_Atomic next;
};

struct reader {
	struct feed *_Atomic feeds;
	/* If the program's threading lets it close an endpoint meanwhile, readers hold @lock. */
	bool is_guarded;
	pthread_rwlock_t lock;
	atomic_uint regions; /* that are bound to it: any port of the domain may have news */
	struct domain *domain;
};

/* The state of one blocking call. */
struct vigil {
	struct reader *reader;
	uint64_t start;
	uint64_t deadline;
	uint32_t spell;
	uint32_t events;
};

/* Gives -FI_ENOSYS for a wait object that the program could wait on by itself. */
int reader_open(struct reader *reader, struct fid_domain *domain, enum fi_wait_obj wait);
int reader_close(struct reader *reader);

/* Both are called under the domain's lock. A feed that was never attached may be detached. */
void feed_attach(struct feed *feed, struct reader *reader);
void feed_detach(struct feed *feed);

/* Makes blocking calls look again. */
void reader_rouse(struct reader *reader);

/* A negative @milliseconds means for ever. */
void vigil_begin(struct vigil *vigil, struct reader *reader, int milliseconds);
/* Waits a little, or until there may be news. Returns false once the time is up. */
bool vigil_step(struct vigil *vigil);
void vigil_end(struct vigil *vigil);

/* The feeds may be walked between these two. */
static inline void reader_enter(struct reader *reader)
{
	if (unlikely(reader->is_guarded))
		pthread_rwlock_rdlock(&reader->lock);
}

static inline void reader_leave(struct reader *reader)
{
	if (unlikely(reader->is_guarded))
		pthread_rwlock_unlock(&reader->lock);
}

#endif
