// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/engine.h"

#include "engine/udp.h"

int engine_open(const char *forced, struct engine **engine, struct text *why)
{
	static const struct component *const engines[] = { &kmod_component, &socket_component,
							   &verbs_component };
	/* The last cannot talk to the others, so it has to be asked for. */
	int chosen =
		component_select(engines, ARRAY_SIZE(engines) - !*forced, forced, "", engine, why);

	if (chosen < 0)
		return chosen;
	(*engine)->name = engines[chosen]->name;
	return 0;
}
