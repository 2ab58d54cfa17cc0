// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "crcp/choose.h"

#include <errno.h>
#include <string.h>

#include "base/select.h"

#define MOST_CANDIDATES (2 + MOST_REGISTERED)

/* In the provider this is the library's, if the program has that loaded. */
#pragma weak vicqp_crcp_registered /* NOLINT(readability-redundant-declaration) */

/* The library quiesces by bookmarks unless a hook steps in, so this one needs to see no call. */
const struct vicqp_crcp_component bookmark_component = { .name = "bookmark" };

static int accept_port(void *job, struct text *why)
{
	return 0;
}

static int decline_port(void *job, struct text *why)
{
	text_add(why, "it declined");
	return -ENOTSUP;
}

static unsigned int list_candidates(const struct vicqp_crcp_component **all)
{
	unsigned int count = 0;

	all[count++] = &bookmark_component;
	all[count++] = &trace_component;
	for (unsigned int i = 0; vicqp_crcp_registered && i < MOST_REGISTERED; i++) {
		all[count] = vicqp_crcp_registered(i);
		if (!all[count])
			break;
		count++;
	}
	return count;
}

int crcp_choose(const struct settings *settings, int rank, struct hooks *hooks)
{
	const struct vicqp_crcp_component *all[MOST_CANDIDATES];
	const struct component *pointers[MOST_CANDIDATES];
	struct component entries[MOST_CANDIDATES];
	const unsigned int count = list_candidates(all);
	struct text why;
	int error = 0;

	for (unsigned int i = 0; i < count; i++) {
		entries[i] = (struct component){ all[i]->name, all[i]->priority, accept_port };
		pointers[i] = &entries[i];
	}
	for (;;) {
		void *state;
		int index;

		text_init(&why);
		index = component_select(pointers, count, settings->crcp, "", NULL, &why);
		if (index < 0)
			break;
		state = all[index]->context;
		error = all[index]->init ? all[index]->init(rank, &state) : 0;
		if (error >= 0) {
			*hooks = (struct hooks){ *all[index], state };
			return 0;
		}
		entries[index].open = decline_port;
	}
	report(rank, "VICQP_CRCP=%s cannot be met: %s", settings->crcp,
	       error ? strerror(-error) : why.bytes);
	return error ?: -EINVAL;
}
