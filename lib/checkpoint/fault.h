/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An error that one rank meets, and all ranks come to share. */
#ifndef VICQP_CHECKPOINT_FAULT_H
#define VICQP_CHECKPOINT_FAULT_H

#include <vicqp/job.h>

#include "base/compiler.h"

struct fault {
	const char *outcome; /* what the failure means to the user, which starts the message */
	int error;
	char cause[1024];
};

/* Both keep the first error, and do nothing if @error is 0. This one adds its text to the cause. */
PRINTF(3, 4) void fault_note(struct fault *fault, int error, const char *format, ...);
PRINTF(3, 4) void fault_explain(struct fault *fault, int error, const char *format, ...);

/*
 * Collective. Gives all ranks one rank's error, which that rank reports. -EBADMSG yields to any
 * other, and otherwise the lowest rank's is taken. If all is well, @fault can serve again.
 */
int fault_share(struct fault *fault, struct vicqp_comm *comm);

#endif
