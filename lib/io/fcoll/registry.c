// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The components that a program has registered. Entries are only added, so readers need no lock. */
#include <errno.h>
#include <string.h>
#include <xxhash.h>

#include "io/fcoll/internal.h"

static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;
static struct vicqp_fcoll_component components[VICQP_FCOLL_MOST];
static atomic_uint registered;
static char names[BUILTINS + VICQP_FCOLL_MOST][WORD_SIZE] = {
	[INDIVIDUAL] = "individual",
	[DYNAMIC] = "dynamic",
	[TWO_PHASE] = "two_phase",
};

unsigned int registry_count(void)
{
	return registered;
}

const struct vicqp_fcoll_component *registry_get(unsigned int index)
{
	return &components[index - BUILTINS];
}

uint32_t registry_digest(unsigned int count)
{
	return XXH32(names, (BUILTINS + count) * sizeof(names[0]), 0);
}

const char *component_name(unsigned int index)
{
	return names[index];
}

static int add(const struct vicqp_fcoll_component *component, const char name[WORD_SIZE])
{
	for (unsigned int i = 0; i < BUILTINS + registered; i++) {
		if (!strcmp(name, names[i]))
			return -EEXIST;
	}
	if (registered == VICQP_FCOLL_MOST)
		return -ENOSPC;
	memcpy(names[BUILTINS + registered], name, WORD_SIZE);
	components[registered] = *component;
	registered++;
	return 0;
}

EXPORT int vicqp_fcoll_register(const struct vicqp_fcoll_component *component)
{
	char name[WORD_SIZE] = "";
	int error;

	if (!component || component->struct_size != sizeof(*component) || !component->query ||
	    !component->run || !component->name || parse_word(component->name, name) || !*name)
		return -EINVAL;
	pthread_mutex_lock(&adding);
	error = add(component, name);
	pthread_mutex_unlock(&adding);
	return error;
}
