/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_FABRIC_COUNTER_H
#define VICQP_FABRIC_COUNTER_H

#include "fabric/reader.h"

struct counter {
	struct fid_cntr fid;
	struct reader reader;
	_Atomic uint64_t successes;
	_Atomic uint64_t errors;
	_Atomic uint64_t last_read;
};

int counter_open(struct fid_domain *domain, struct fi_cntr_attr *attr, struct fid_cntr **result,
		 void *context);

static inline struct counter *counter_of(struct fid *fid)
{
	return container_of(fid, struct counter, fid.fid);
}

/* Counts one operation, if there is a @counter. */
static inline void counter_note(struct counter *counter, int error)
{
	if (counter)
		atomic_fetch_add(error ? &counter->errors : &counter->successes, 1);
}

#endif
