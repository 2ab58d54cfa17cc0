// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "dss/types.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/extensible.h"
#include "base/hash.h"
#include "dss/buffer.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

#define FIXED(name, ctype, width, kind)                                     \
	{                                                                   \
		name, sizeof(ctype), width,                                 \
			sizeof(ctype) == (width) && (kind) != DSS_TIME &&   \
				(VICQP_DSS_LITTLE_ENDIAN_ || (width) == 1), \
			kind, NULL                                          \
	}

const struct dss_type dss_builtin[] = {
	[VICQP_DSS_BYTE] = FIXED("byte", unsigned char, 1, DSS_UNSIGNED),
	[VICQP_DSS_BOOL] = FIXED("bool", bool, 1, DSS_BOOL),
	[VICQP_DSS_INT8] = FIXED("int8", int8_t, 1, DSS_SIGNED),
	[VICQP_DSS_INT16] = FIXED("int16", int16_t, 2, DSS_SIGNED),
	[VICQP_DSS_INT32] = FIXED("int32", int32_t, 4, DSS_SIGNED),
	[VICQP_DSS_INT64] = FIXED("int64", int64_t, 8, DSS_SIGNED),
	[VICQP_DSS_UINT8] = FIXED("uint8", uint8_t, 1, DSS_UNSIGNED),
	[VICQP_DSS_UINT16] = FIXED("uint16", uint16_t, 2, DSS_UNSIGNED),
	[VICQP_DSS_UINT32] = FIXED("uint32", uint32_t, 4, DSS_UNSIGNED),
	[VICQP_DSS_UINT64] = FIXED("uint64", uint64_t, 8, DSS_UNSIGNED),
	[VICQP_DSS_SIZE] = FIXED("size", size_t, 8, DSS_UNSIGNED),
	[VICQP_DSS_PID] = FIXED("pid", pid_t, 4, DSS_SIGNED),
	[VICQP_DSS_FLOAT] = FIXED("float", float, 4, DSS_REAL),
	[VICQP_DSS_DOUBLE] = FIXED("double", double, 8, DSS_REAL),
	[VICQP_DSS_TIME] = FIXED("time", struct vicqp_dss_time, 12, DSS_TIME),
	[VICQP_DSS_NAME] = FIXED("name", struct vicqp_dss_name, 8, DSS_NAME),
	[VICQP_DSS_STRING] = { "string", sizeof(char *), 1, .kind = DSS_STRING },
	[VICQP_DSS_BLOB] = { "blob", sizeof(struct vicqp_dss_blob), 1, .kind = DSS_BLOB },
	[VICQP_DSS_PAIR] = { "pair", sizeof(struct vicqp_dss_pair), 3, .kind = DSS_PAIR },
	[VICQP_DSS_BUFFER] = { "buffer", sizeof(void *), DSS_HEADER_SIZE, .kind = DSS_BUFFER },
};

const struct dss_type dss_foreign = { .width = 1, .kind = DSS_USER };

struct registration {
	const struct registration *next;
	struct dss_type type;
	struct vicqp_dss_type user;
	char name[TYPE_NAME_SIZE];
};

/* Chains only grow, at their heads, so they are read without a lock. */
static const struct registration *_Atomic chains[64];

static const struct registration *_Atomic *chain_of(uint32_t id)
{
	return &chains[hash_pair(id, 0) % ARRAY_SIZE(chains)];
}

static const struct dss_type *chain_find(const struct registration *entry, uint32_t id)
{
	while (entry && entry->user.id != id)
		entry = entry->next;
	return entry ? &entry->type : NULL;
}

const struct dss_type *dss_type_registered(uint32_t id)
{
	return chain_find(atomic_load(chain_of(id)), id);
}

static bool definition_is_valid(const struct vicqp_dss_type *type)
{
	const size_t length = type->name ? strspn(type->name, NAME_CHARACTERS) : 0;

	return type->id >= VICQP_DSS_FIRST_USER && length && length < TYPE_NAME_SIZE &&
	       !type->name[length] && type->size && type->size <= PTRDIFF_MAX && type->pack &&
	       type->unpack;
}

static bool definitions_agree(const struct vicqp_dss_type *a, const struct vicqp_dss_type *b)
{
	return !strcmp(a->name, b->name) && a->size == b->size && a->pack == b->pack &&
	       a->unpack == b->unpack && a->release == b->release && a->compare == b->compare;
}

static int add_type(const struct vicqp_dss_type *type)
{
	const struct dss_type *earlier;
	struct registration *entry;

	entry = calloc(1, sizeof(*entry));
	if (!entry)
		return -ENOMEM;
	entry->user = *type;
	entry->user.name = memcpy(entry->name, type->name, strlen(type->name) + 1);
	entry->type = dss_foreign;
	entry->type.name = entry->name;
	entry->type.size = type->size;
	entry->type.user = &entry->user;

	entry->next = atomic_load(chain_of(type->id));
	while (!(earlier = chain_find(entry->next, type->id))) {
		if (atomic_compare_exchange_weak(chain_of(type->id), &entry->next, entry))
			return 0; /* NOLINT(clang-analyzer-unix.Malloc): the chain has it */
	}
	free(entry);
	return definitions_agree(earlier->user, type) ? 0 : -EEXIST;
}

EXPORT int vicqp_dss_register(const struct vicqp_dss_type *type)
{
	struct vicqp_dss_type own;
	const int error = extensible_read(&own, sizeof(own), type, sizeof(own));

	return error ?: definition_is_valid(&own) ? add_type(&own) : -EINVAL;
}

EXPORT const char *vicqp_dss_type_name(uint32_t type)
{
	return (dss_type_find(type) ?: &dss_foreign)->name;
}

EXPORT size_t vicqp_dss_type_size(uint32_t type)
{
	return (dss_type_find(type) ?: &dss_foreign)->size;
}

struct dss_label dss_type_label(uint32_t id)
{
	const char *name = vicqp_dss_type_name(id);
	struct dss_label label;

	if (name)
		snprintf(label.bytes, sizeof(label.bytes), "%s", name);
	else
		snprintf(label.bytes, sizeof(label.bytes), "type %" PRIu32, id);
	return label;
}
