// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "coll/arithmetic.h"

#include <math.h>

/* Compilers turn a loop of a fixed length into vector instructions even at -O2. */
#define STRIDE 16

#define DEFINE(name, type, identity, expression)                                                  \
	static inline type name##_of(type a, type b)                                              \
	{                                                                                         \
		return (type)(expression);                                                        \
	}                                                                                         \
	static void name##_combine(void *restrict left, const void *restrict right, size_t count) \
	{                                                                                         \
		typeof(type) *a = left;                                                           \
		const type *b = right;                                                            \
                                                                                                  \
		for (; count >= STRIDE; count -= STRIDE, a += STRIDE, b += STRIDE) {              \
			for (size_t i = 0; i < STRIDE; i++)                                       \
				a[i] = name##_of(a[i], b[i]);                                     \
		}                                                                                 \
		for (size_t i = 0; i < count; i++)                                                \
			a[i] = name##_of(a[i], b[i]);                                             \
	}                                                                                         \
	static void name##_set_identity(void *array, size_t count)                                \
	{                                                                                         \
		for (size_t i = 0; i < count; i++)                                                \
			((type *)array)[i] = (identity);                                          \
	}                                                                                         \
	static const struct arithmetic name = { sizeof(type), name##_combine, name##_set_identity }

/* Only in comparisons does a sign matter. */
#define DEFINE_INTEGERS(bits)                                                   \
	DEFINE(sum##bits, uint##bits##_t, 0, (a + b));                          \
	DEFINE(product##bits, uint##bits##_t, 1, (1U * a * b));                 \
	DEFINE(and##bits, uint##bits##_t, UINT##bits##_MAX, (a & b));           \
	DEFINE(or ##bits, uint##bits##_t, 0, (a | b));                          \
	DEFINE(xor##bits, uint##bits##_t, 0, (a ^ b));                          \
	DEFINE(least_u##bits, uint##bits##_t, UINT##bits##_MAX, b < a ? b : a); \
	DEFINE(most_u##bits, uint##bits##_t, 0, b > a ? b : a);                 \
	DEFINE(least_i##bits, int##bits##_t, INT##bits##_MAX, b < a ? b : a);   \
	DEFINE(most_i##bits, int##bits##_t, INT##bits##_MIN, b > a ? b : a)

#define DEFINE_REALS(type)                                               \
	DEFINE(sum_##type, type, 0, (a + b));                            \
	DEFINE(product_##type, type, 1, (a * b));                        \
	DEFINE(least_##type, type, INFINITY, b < a || isnan(b) ? b : a); \
	DEFINE(most_##type, type, -INFINITY, b > a || isnan(b) ? b : a)

DEFINE_INTEGERS(8);
DEFINE_INTEGERS(16);
DEFINE_INTEGERS(32);
DEFINE_INTEGERS(64);
DEFINE_REALS(float);
DEFINE_REALS(double);

/* In the order of enum vicqp_operation. */
#define INTEGERS(sign, bits)                                                             \
	&sum##bits, &product##bits, &least_##sign##bits, &most_##sign##bits, &and##bits, \
		& or ##bits, &xor##bits
#define REALS(type) &sum_##type, &product_##type, &least_##type, &most_##type

static const struct arithmetic *const table[][VICQP_XOR + 1] = {
	[VICQP_I8] = { INTEGERS(i, 8) },   [VICQP_U8] = { INTEGERS(u, 8) },
	[VICQP_I16] = { INTEGERS(i, 16) }, [VICQP_U16] = { INTEGERS(u, 16) },
	[VICQP_I32] = { INTEGERS(i, 32) }, [VICQP_U32] = { INTEGERS(u, 32) },
	[VICQP_I64] = { INTEGERS(i, 64) }, [VICQP_U64] = { INTEGERS(u, 64) },
	[VICQP_FLOAT] = { REALS(float) },  [VICQP_DOUBLE] = { REALS(double) },
};

const struct arithmetic *arithmetic_find(enum vicqp_number type, enum vicqp_operation operation)
{
	if ((size_t)type >= ARRAY_SIZE(table) || (size_t)operation >= ARRAY_SIZE(table[0]))
		return NULL;
	return table[type][operation];
}
