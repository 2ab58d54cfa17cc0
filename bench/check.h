/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_BENCH_CHECK_H
#define VICQP_BENCH_CHECK_H

#include <err.h>
#include <stdlib.h>
#include <string.h>

/* Ends the program if a call of the library has failed. */
static inline void check(int error, const char *what)
{
	if (error)
		errx(EXIT_FAILURE, "%s: %s", what, strerror(-error));
}

#endif
