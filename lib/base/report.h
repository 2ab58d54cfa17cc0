/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Messages for people, on standard error. */
#ifndef VICQP_BASE_REPORT_H
#define VICQP_BASE_REPORT_H

#include "base/compiler.h"

#define NO_RANK (-1)

/* Prints "vicqp: rank R on HOST: TEXT" in one write, with control characters made harmless. */
COLD PRINTF(2, 3) void report(int rank, const char *format, ...);

#endif
