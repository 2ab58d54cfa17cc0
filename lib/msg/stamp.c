// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The logical clock. A peer is told of it only when it has moved, so messages seldom carry it. */
#include "msg/internal.h"

/* No host's clock says this much, and below it the clock has room to count. */
#define STAMP_LIMIT (UINT64_C(3) << 62)

uint64_t stamp_take(struct port *port, uint64_t real_time)
{
	port->stamp = max_u64(port->stamp + 1, real_time);
	return port->stamp;
}

uint64_t port_stamp(struct port *port)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return stamp_take(port, clock_nanoseconds(now));
}

void stamp_queue(struct session *session)
{
	session->known_stamp = to_port(session->channel.link)->stamp;
	record_queue(&session->channel, RECORD_CLOCK, 0, session->known_stamp);
}

bool stamp_heard(struct session *session, uint64_t stamp)
{
	struct port *port = to_port(session->channel.link);

	if (stamp >= STAMP_LIMIT)
		return false;
	port->stamp = max_u64(port->stamp, stamp);
	session->known_stamp = max_u64(session->known_stamp, stamp);
	return true;
}
