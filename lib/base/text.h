/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A line for a person, built piece by piece. What does not fit is cut off. */
#ifndef VICQP_BASE_TEXT_H
#define VICQP_BASE_TEXT_H

#include "base/compiler.h"

struct text {
	size_t length;
	char bytes[3072];
};

static inline void text_init(struct text *text)
{
	text->length = 0;
	text->bytes[0] = '\0';
}

PRINTF(2, 3) void text_add(struct text *text, const char *format, ...);

#endif
