// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/select.h"

#include <errno.h>
#include <string.h>

#include "base/nearest.h"

static int best_untried(const struct component *const *components, unsigned int count,
			const char *forced, const char *preferred, uint64_t tried)
{
	int best = -1;

	for (unsigned int i = 0; i < count; i++) {
		if ((tried >> i & 1) || (*forced && strcmp(forced, components[i]->name) != 0))
			continue;
		if (!strcmp(preferred, components[i]->name))
			return (int)i;
		if (best < 0 || components[i]->priority > components[best]->priority)
			best = (int)i;
	}
	return best;
}

int component_select(const struct component *const *components, unsigned int count,
		     const char *forced, const char *preferred, void *job, struct text *why)
{
	uint64_t tried = 0;
	int error = -EINVAL;
	int next;

	while ((next = best_untried(components, count, forced, preferred, tried)) >= 0) {
		struct text reason;

		text_init(&reason);
		error = components[next]->open(job, &reason);
		if (!error)
			return next;
		text_add(why, "%s%s: %s", tried ? "; " : "", components[next]->name,
			 reason.length ? reason.bytes : strerror(-error));
		tried |= UINT64_C(1) << next;
	}
	if (!tried) {
		struct text names;

		text_init(&names);
		for (unsigned int i = 0; i < count; i++)
			text_add(&names, "%s%s", i ? ", " : "", components[i]->name);
		text_add(why, "the choices are %s", names.bytes);
		nearest_suggest(why, forced, names.bytes);
	}
	return error;
}
