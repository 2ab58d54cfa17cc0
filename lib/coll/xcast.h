/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* VICQP_XCAST_MODE and VICQP_XCAST_TIMING. */
#ifndef VICQP_COLL_XCAST_H
#define VICQP_COLL_XCAST_H

#include "base/settings.h"

enum xcast_mode {
	XCAST_AUTO,
	XCAST_LINEAR,
	XCAST_BINOMIAL,
	XCAST_PIPELINED,
	XCAST_MODES
};

enum xcast_stage {
	STAGE_WAITING,
	STAGE_RECEIVING,
	STAGE_SENDING,
	STAGE_STREAMING,
	XCAST_STAGES
};

struct xcast_times {
	uint64_t calls;
	uint64_t bytes;
	uint64_t stages[XCAST_STAGES];
};

struct xcast_settings {
	enum xcast_mode mode;
	bool is_timed;
	struct xcast_times times[XCAST_MODES]; /* by the mode that ran */
};

/* These report as @rank. */
int xcast_configure(struct xcast_settings *xcast, const struct settings *settings, int rank);
void xcast_report_times(const struct xcast_settings *xcast, int rank);

#endif
