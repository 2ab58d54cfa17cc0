// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Users' components. An entry never changes once it is counted, so readers take no lock. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "crcp/choose.h"

static struct entry {
	struct vicqp_crcp_component component;
	char name[WORD_SIZE];
} entries[MOST_REGISTERED];

static atomic_uint entry_count;
static pthread_mutex_t registering = PTHREAD_MUTEX_INITIALIZER;

static int append(const struct entry *entry)
{
	const unsigned int count = entry_count;
	bool exists = !strcmp(entry->name, bookmark_component.name) ||
		      !strcmp(entry->name, trace_component.name);

	for (unsigned int i = 0; i < count; i++)
		exists |= !strcmp(entry->name, entries[i].name);
	if (exists)
		return -EEXIST;
	if (count == MOST_REGISTERED)
		return -ENOSPC;
	entries[count] = *entry;
	entries[count].component.name = entries[count].name;
	entry_count = count + 1;
	return 0;
}

EXPORT int vicqp_crcp_register(const struct vicqp_crcp_component *component)
{
	struct entry entry = { 0 };
	int error;

	if (!component || component->struct_size != sizeof(*component))
		return -EINVAL;
	entry.component = *component;
	if (component->ops & ~VICQP_CRCP_ALL || !component->name ||
	    parse_word(component->name, entry.name) || !*entry.name)
		return -EINVAL;
	pthread_mutex_lock(&registering);
	error = append(&entry);
	pthread_mutex_unlock(&registering);
	return error;
}

EXPORT const struct vicqp_crcp_component *vicqp_crcp_registered(unsigned int index)
{
	return index < entry_count ? &entries[index].component : NULL;
}

EXPORT const char *vicqp_crcp_op_name(enum vicqp_crcp_op op)
{
	return (unsigned int)op < VICQP_CRCP_OPS ? crcp_op_names[op] : NULL;
}
