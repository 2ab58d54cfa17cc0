/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Single values as text or as JSON. The thread's locale must be C.UTF-8. */
#ifndef VICQP_DSS_SPELL_H
#define VICQP_DSS_SPELL_H

#include "dss/reader.h"

struct dss_output {
	FILE *stream; /* locked by the caller */
	bool json;
};

/* For the few characters between values, this is several times faster than fputs(). */
static inline void dss_put(const struct dss_output *output, const char *text)
{
	for (; *text; text++)
		putc_unlocked(*text, output->stream);
}

void dss_spell_string(const struct dss_output *output, const char *string);
void dss_spell_bytes(const struct dss_output *output, const void *bytes, size_t size);
void dss_spell_flat(const struct dss_output *output, const struct dss_type *type,
		    const union dss_flat *value);

#endif
