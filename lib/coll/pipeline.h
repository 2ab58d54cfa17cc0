/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Broadcasting in segments, each of which a rank passes on while it receives the next. */
#ifndef VICQP_COLL_PIPELINE_H
#define VICQP_COLL_PIPELINE_H

#include "coll/call.h"

/* A rank whose call has failed only tells its neighbours so. It waits for none, and needs no size.
 */
void pipeline_run(struct call *call, int root, void *bytes, size_t size);

#endif
