// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/engine.h"

#include "base/report.h"
#include "engine/udp.h"

int engine_open(const struct settings *settings, struct engine **engine, struct text *why)
{
	static const struct component *const engines[] = { &kmod_component, &socket_component,
							   &verbs_component };
	struct engine_opening opening = { .ports = settings->port_range };
	/* The last cannot talk to the others, so it has to be asked for. */
	int chosen = component_select(engines, ARRAY_SIZE(engines) - !settings->engine[0],
				      settings->engine, "", &opening, why);

	if (chosen < 0)
		return chosen;
	*engine = opening.engine;
	(*engine)->name = engines[chosen]->name;
	if (opening.has_other_version)
		report(NO_RANK,
		       "using the slower %s engine, not %s; install the same release of both, and load the module again",
		       (*engine)->name, why->bytes);
	return 0;
}
