/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Choosing one of several components that can do a job. */
#ifndef VICQP_BASE_SELECT_H
#define VICQP_BASE_SELECT_H

#include "base/text.h"

struct component {
	const char *name;
	int priority;
	/* Takes the job on, or returns a negative errno, which it may explain in @why. */
	int (*open)(void *job, struct text *why);
};

/*
 * Opens the component named @forced. If that is empty, it opens the @preferred one or, if that is
 * empty, unknown or unwilling, the willing one of highest priority.
 * Returns its index or the last error. @why tells of every one that was tried and declined.
 */
int component_select(const struct component *const *components, unsigned int count,
		     const char *forced, const char *preferred, void *job, struct text *why);

#endif
