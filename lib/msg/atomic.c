// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Atomic operations on vectors. Each element is one compare-and-swap of its bits. */
#include "msg/remote_internal.h"

union element {
	uint8_t u8;
	uint16_t u16;
	uint32_t u32;
	uint64_t u64;
	int8_t i8;
	int16_t i16;
	int32_t i32;
	int64_t i64;
	float f32;
	double f64;
};

static const uint8_t widths[ATOMIC_TYPES] = { 1, 1, 2, 2, 4, 4, 8, 8, 4, 8 };

static bool is_real(enum atomic_type type)
{
	return type >= ATOMIC_FLOAT;
}

uint32_t atomic_width(unsigned int operation, unsigned int type)
{
	bool is_bitwise = operation == ATOMIC_BIT_OR || operation == ATOMIC_BIT_AND ||
			  operation == ATOMIC_BIT_XOR || operation == ATOMIC_SWAP_MASKED;

	if (operation >= ATOMIC_OPERATIONS || type >= ATOMIC_TYPES || (is_bitwise && is_real(type)))
		return 0;
	return widths[type];
}

bool atomic_is_valid(unsigned int operation, unsigned int type, uint64_t size)
{
	uint32_t width = atomic_width(operation, type);

	return width && size <= REMOTE_ATOMIC_LIMIT && !(size & (width - 1));
}

/* One body serves every type. Sums and products are taken in @wide, where they may wrap. */
#define DEFINE_COMBINE(field, wide)                                                                \
	static union element combine_##field(enum atomic_operation operation, union element old,   \
					     union element operand, union element comparand)       \
	{                                                                                          \
		const __typeof__(old.field) a = old.field, b = operand.field, c = comparand.field; \
                                                                                                   \
		switch (operation) {                                                               \
		case ATOMIC_MIN:                                                                   \
			return b < a ? operand : old;                                              \
		case ATOMIC_MAX:                                                                   \
			return b > a ? operand : old;                                              \
		case ATOMIC_SWAP_IF_EQ:                                                            \
			return c == a ? operand : old;                                             \
		case ATOMIC_SWAP_IF_NE:                                                            \
			return c != a ? operand : old;                                             \
		case ATOMIC_SWAP_IF_LE:                                                            \
			return c <= a ? operand : old;                                             \
		case ATOMIC_SWAP_IF_LT:                                                            \
			return c < a ? operand : old;                                              \
		case ATOMIC_SWAP_IF_GE:                                                            \
			return c >= a ? operand : old;                                             \
		case ATOMIC_SWAP_IF_GT:                                                            \
			return c > a ? operand : old;                                              \
		case ATOMIC_SUM:                                                                   \
			old.field = (__typeof__(a))((wide)a + (wide)b);                            \
			return old;                                                                \
		case ATOMIC_PRODUCT:                                                               \
			old.field = (__typeof__(a))((wide)a * (wide)b);                            \
			return old;                                                                \
		case ATOMIC_LOGICAL_OR:                                                            \
			old.field = (__typeof__(a))(a != 0 || b != 0);                             \
			return old;                                                                \
		case ATOMIC_LOGICAL_AND:                                                           \
			old.field = (__typeof__(a))(a != 0 && b != 0);                             \
			return old;                                                                \
		case ATOMIC_LOGICAL_XOR:                                                           \
			old.field = (__typeof__(a))((a != 0) != (b != 0));                         \
			return old;                                                                \
		default:                                                                           \
			return combine_bits(operation, old.u64, operand.u64, comparand.u64);       \
		}                                                                                  \
	}

/* The operations that do not depend on the type. */
static union element combine_bits(enum atomic_operation operation, uint64_t old, uint64_t operand,
				  uint64_t mask)
{
	switch (operation) {
	case ATOMIC_BIT_OR:
		return (union element){ .u64 = old | operand };
	case ATOMIC_BIT_AND:
		return (union element){ .u64 = old & operand };
	case ATOMIC_BIT_XOR:
		return (union element){ .u64 = old ^ operand };
	case ATOMIC_SWAP_MASKED:
		return (union element){ .u64 = (operand & mask) | (old & ~mask) };
	default:
		return (union element){ .u64 = operand };
	}
}

/* Elements are loaded and swapped as the integer @bits, so that a NaN equals itself. */
#define DEFINE_APPLY(field, wide, bits)                                                            \
	DEFINE_COMBINE(field, wide)                                                                \
	static void apply_##field(const struct atomic *atomic, void *elements, uint8_t *before)    \
	{                                                                                          \
		const uint32_t arity = atomic_arity(atomic->operation);                            \
		union element old = { .u64 = 0 }, operand = old, comparand = old;                  \
		__typeof__(old.bits) *element = elements;                                          \
                                                                                                   \
		for (uint32_t at = 0; at < atomic->size; at += sizeof(*element), element++) {      \
			if (arity)                                                                 \
				memcpy(&operand, atomic->operands + at, sizeof(*element));         \
			if (arity > 1)                                                             \
				memcpy(&comparand, atomic->operands + atomic->size + at,           \
				       sizeof(*element));                                          \
			old.bits = __atomic_load_n(element, __ATOMIC_SEQ_CST);                     \
			while (arity &&                                                            \
			       !__atomic_compare_exchange_n(                                       \
				       element, &old.bits,                                         \
				       combine_##field(atomic->operation, old, operand, comparand) \
					       .bits,                                              \
				       true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))                  \
				;                                                                  \
			if (before)                                                                \
				memcpy(before + at, &old, sizeof(*element));                       \
		}                                                                                  \
	}

DEFINE_APPLY(i8, uint64_t, u8)
DEFINE_APPLY(u8, uint64_t, u8)
DEFINE_APPLY(i16, uint64_t, u16)
DEFINE_APPLY(u16, uint64_t, u16)
DEFINE_APPLY(i32, uint64_t, u32)
DEFINE_APPLY(u32, uint64_t, u32)
DEFINE_APPLY(i64, uint64_t, u64)
DEFINE_APPLY(u64, uint64_t, u64)
DEFINE_APPLY(f32, float, u32)
DEFINE_APPLY(f64, double, u64)

void atomic_apply(const struct atomic *atomic, void *elements, uint8_t *before)
{
	static void (*const appliers[ATOMIC_TYPES])(const struct atomic *, void *, uint8_t *) = {
		apply_i8,  apply_u8,  apply_i16, apply_u16, apply_i32,
		apply_u32, apply_i64, apply_u64, apply_f32, apply_f64,
	};

	appliers[atomic->type](atomic, elements, before);
}
