// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <vicqp/rma.h>

#include "job/job.h"

EXPORT uint64_t vicqp_stamp(struct vicqp_comm *comm)
{
	uint64_t stamp;

	if (!comm)
		return 0;
	port_enter(comm->job->port);
	stamp = port_stamp(comm->job->port);
	port_leave(comm->job->port);
	return stamp;
}
