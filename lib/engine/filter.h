/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_ENGINE_FILTER_H
#define VICQP_ENGINE_FILTER_H

#include "engine/engine.h"

/*
 * Keeps, in order, the usable addresses that VICQP_IF_INCLUDE and VICQP_IF_EXCLUDE allow. Either
 * may be NULL or blank. On an error @list is unchanged, and @why is for the user.
 */
int interfaces_filter(struct vicqp_interface *list, uint32_t *count, const char *include,
		      const char *exclude, struct text *why);

#endif
