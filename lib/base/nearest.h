/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finding what a mistyped word was meant to be. Case does not count. */
#ifndef VICQP_BASE_NEAREST_H
#define VICQP_BASE_NEAREST_H

#include "base/text.h"

struct nearest {
	const char *word;
	size_t length;
	const char *best; /* NULL until there has been a candidate */
	size_t best_length;
	size_t distance;
};

void nearest_init(struct nearest *nearest, const char *word, size_t length);
void nearest_consider(struct nearest *nearest, const char *candidate, size_t length);
/* Considers each of the words of @list, which spaces and commas separate. */
void nearest_consider_list(struct nearest *nearest, const char *list);
/* Whether the word is more likely a slip for the best candidate than something else. */
bool nearest_is_close(const struct nearest *nearest);
/* Adds "; did you mean ...?" to @text, if @word is close to one of @list. */
void nearest_suggest(struct text *text, const char *word, const char *list);

#endif
