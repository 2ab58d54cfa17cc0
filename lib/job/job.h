/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_JOB_JOB_H
#define VICQP_JOB_JOB_H

#include "job/wireup.h"
#include "msg/port.h"

struct vicqp_comm {
	struct job *job;
	uint32_t context; /* keeps its messages from those of other communicators */
	int rank;
	int size;
	uint32_t *peers; /* the port's number for each rank */
};

/* One process's part in a job. The port's lock guards the requests. */
struct job {
	struct port *port;
	struct list spare_requests;
	struct vicqp_request *made_requests;
	struct vicqp_comm world;
	struct wireup wireup;
};

#endif
