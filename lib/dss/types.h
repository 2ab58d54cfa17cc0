/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What is known of each type, built in or registered. */
#ifndef VICQP_DSS_TYPES_H
#define VICQP_DSS_TYPES_H

#include <vicqp/dss.h>

#include "base/compiler.h"

#define NANOSECONDS_PER_SECOND 1000000000
#define TYPE_NAME_SIZE 64

/* The kinds from DSS_STRING on vary in size, and point to memory. */
enum dss_kind {
	DSS_UNSIGNED,
	DSS_SIGNED,
	DSS_REAL,
	DSS_BOOL,
	DSS_TIME,
	DSS_NAME,
	DSS_STRING,
	DSS_BLOB,
	DSS_PAIR,
	DSS_BUFFER,
	DSS_USER,
};

struct dss_type {
	const char *name;
	size_t size; /* of a value in memory */
	uint8_t width; /* of an encoded value; the least, if that varies */
	bool verbatim; /* memory holds the encoding itself */
	enum dss_kind kind;
	const struct vicqp_dss_type *user;
};

extern const struct dss_type dss_builtin[VICQP_DSS_BUFFER + 1];
/* Stands for a type that another program registered, whose values can be skipped or printed. */
extern const struct dss_type dss_foreign;

const struct dss_type *dss_type_registered(uint32_t id);

static inline bool dss_is_builtin(uint64_t id)
{
	return id && id < ARRAY_SIZE(dss_builtin);
}

/* Gives NULL for an unknown @id. */
static inline const struct dss_type *dss_type_find(uint32_t id)
{
	return dss_is_builtin(id) ? &dss_builtin[id] : dss_type_registered(id);
}

static inline bool dss_type_varies(const struct dss_type *type)
{
	return type->kind >= DSS_STRING;
}

static inline bool dss_array_is_valid(const struct dss_type *type, const void *values, size_t count)
{
	ptrdiff_t size;

	return (values || !count) && !__builtin_mul_overflow(count, type->size, &size);
}

/* Where the @size low bytes of a uint64_t are. */
static inline size_t dss_low_bytes(size_t size)
{
	return VICQP_DSS_LITTLE_ENDIAN_ ? 0 : sizeof(uint64_t) - size;
}

/* The bits of a number in memory. */
static inline uint64_t dss_bits(const struct dss_type *type, const void *value)
{
	uint64_t bits = 0;

	memcpy((char *)&bits + dss_low_bytes(type->size), value, type->size);
	return bits;
}

static inline uint64_t dss_sign_bit(const struct dss_type *type)
{
	return UINT64_C(1) << (8 * type->size - 1);
}

struct dss_label {
	char bytes[TYPE_NAME_SIZE];
};

/* The type's name, or "type N". */
struct dss_label dss_type_label(uint32_t id);

#endif
