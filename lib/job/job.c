// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Waits that run the program's idle function. */
#include "job/job.h"

#include <sched.h>

#define STEPS_PER_IDLE_CALL 32

static _Thread_local bool forgoes_idle;

void job_forgo_idle(void)
{
	forgoes_idle = true;
}

bool job_run_idle(struct job *job)
{
	if (!job->wireup.idle || forgoes_idle)
		return false;
	job->wireup.idle(job->wireup.idle_context);
	sched_yield();
	return true;
}

void job_wait_with_idle(struct job *job, uint32_t *spell)
{
	/* A wait that is always new never sleeps, which would starve the other library. */
	uint32_t new_spell = 0;

	if (forgoes_idle) {
		port_wait(job->port, spell);
		return;
	}
	if (++*spell % STEPS_PER_IDLE_CALL) {
		port_wait(job->port, &new_spell);
		return;
	}
	port_leave(job->port);
	job->wireup.idle(job->wireup.idle_context);
	port_enter(job->port);
}
