/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_JOB_JOB_H
#define VICQP_JOB_JOB_H

#include "job/comm.h"
#include "job/wireup.h"
#include "msg/port.h"

/* One process's part in a job. The port's lock guards whatever changes. */
struct job {
	struct port *port;
	struct list spare_requests;
	struct vicqp_request *made_requests;
	int abandoned_error; /* of a freed send whose request has been used again */
	struct vicqp_comm world;
	struct wireup wireup;

	struct list comms; /* the live ones, oldest first */
	uint64_t contexts_used;
	uint64_t comms_gathered; /* through an allgather that is not the library's */

	/* These belong to lib/coll and lib/crcp. */
	struct xcast_settings *xcast;
	struct crcp *crcp;
};

/* For a thread that the program does not know of: its waits never run the idle function. */
void job_forgo_idle(void);
/* A step of a wait that does not hold the port. Gives false if the caller should sleep instead. */
bool job_run_idle(struct job *job);
void job_wait_with_idle(struct job *job, uint32_t *spell);

/* As port_wait(), but it also runs the program's idle function. */
static inline void job_wait(struct job *job, uint32_t *spell)
{
	if (job->wireup.idle)
		job_wait_with_idle(job, spell);
	else
		port_wait(job->port, spell);
}

static inline void job_await(struct job *job, const struct request *request)
{
	uint32_t spell = 0;

	while (!request->done)
		job_wait(job, &spell);
}

#endif
