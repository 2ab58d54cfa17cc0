/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How a process learns its rank, and trades addresses with the others, before it has a network. */
#ifndef VICQP_JOB_WIREUP_H
#define VICQP_JOB_WIREUP_H

#include <vicqp/job.h>

struct wireup {
	int rank;
	int size;
	int name; /* the rank by which people know this process */
	/* As in struct vicqp_options. */
	int (*allgather)(void *context, const void *mine, void *all, size_t size);
	/* Tells the launcher that the process is leaving in good order. It may be NULL. */
	void (*close)(void *context);
	void *context;
	void (*idle)(void *context);
	void *idle_context;
};

/* Takes the caller's allgather, else the launcher's, else makes a job of one. */
int wireup_open(const struct vicqp_options *given, struct wireup *wireup);
/* Takes the caller's allgather, which must be there. This needs no closing. */
int wireup_open_given(const struct vicqp_options *given, struct wireup *wireup);
void wireup_close(const struct wireup *wireup);

int wireup_open_pmix(struct wireup *wireup);

#endif
