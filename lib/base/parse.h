/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Values as people type them: in any case, with spaces around and before a unit.
 * Each returns 0, -EINVAL or -ERANGE, and sets its output only on success.
 */
#ifndef VICQP_BASE_PARSE_H
#define VICQP_BASE_PARSE_H

#include "base/compiler.h"

#define WORD_SIZE 32

/* Both are 0 for any port. */
struct port_range {
	uint16_t first;
	uint16_t last;
};

int parse_boolean(const char *text, bool *value);
/* Bytes. K, M, G and T, alone or followed by B or iB, are powers of 1024. */
int parse_size(const char *text, uint64_t *bytes);
int parse_count(const char *text, uint64_t *count);
/* A bare number is seconds. */
int parse_duration(const char *text, uint64_t *nanoseconds);
/* One port, or two with a hyphen or a colon between them, or nothing. */
int parse_port_range(const char *text, struct port_range *range);
/* Trimmed, in lower case. */
int parse_word(const char *text, char word[WORD_SIZE]);

#define SPACES " \t\r\n\v\f"

#endif
