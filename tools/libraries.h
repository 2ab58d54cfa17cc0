/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The libraries that come with the command, which lie beside it in the build tree as under any
 * prefix. */
#ifndef VICQP_TOOLS_LIBRARIES_H
#define VICQP_TOOLS_LIBRARIES_H

#include "base/text.h"

/* These change the environment so that programs load them, or add to @why not. */
int point_to_provider(struct text *why);
int preload_mpiio(struct text *why);

#endif
