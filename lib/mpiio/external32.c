// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * MPI_Pack_external will not do: it takes no part of an item, as a short read leaves, and MPIs
 * disagree with the standard, and each other, on long, wchar_t and long double.
 */
#include "mpiio/external32.h"

#include <endian.h>
#include <float.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#ifdef __SIZEOF_FLOAT128__
typedef __float128 binary128_t;
#else
typedef long double binary128_t;
#endif

enum coding {
	CODING_SWAP,
	CODING_LONG,
	CODING_UNSIGNED_LONG,
	CODING_WCHAR,
	CODING_LONG_DOUBLE,
};

/* @repeats times either one element, or the list of @members. */
struct signature {
	uint64_t repeats;
	uint64_t packed_size; /* these two are of one repeat */
	uint64_t external_size;
	enum coding coding;
	struct signature *members;
	size_t member_count;
};

struct conversion {
	bool encodes;
	bool overflowed;
	uint8_t *packed;
	uint8_t *external;
	uint64_t external_left;
};

static bool is_among(MPI_Datatype type, const MPI_Datatype *types, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (types[i] == type)
			return true;
	}
	return false;
}

static bool is_complex(MPI_Datatype type)
{
	const MPI_Datatype types[] = {
		MPI_C_FLOAT_COMPLEX,   MPI_C_DOUBLE_COMPLEX,   MPI_C_LONG_DOUBLE_COMPLEX,
		MPI_CXX_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX,
		MPI_COMPLEX,	       MPI_DOUBLE_COMPLEX,
#ifdef MPI_COMPLEX8
		MPI_COMPLEX8,	       MPI_COMPLEX16,
#endif
#ifdef MPI_COMPLEX4
		MPI_COMPLEX4,
#endif
#ifdef MPI_COMPLEX32
		MPI_COMPLEX32,
#endif
	};

	return is_among(type, types, ARRAY_SIZE(types));
}

static bool is_long_double(MPI_Datatype type, const struct contents *contents, uint64_t size)
{
	const MPI_Datatype types[] = { MPI_LONG_DOUBLE, MPI_C_LONG_DOUBLE_COMPLEX,
				       MPI_CXX_LONG_DOUBLE_COMPLEX };

	/* Fortran takes the least kind that has the precision. */
	if (contents->combiner == MPI_COMBINER_F90_REAL ||
	    contents->combiner == MPI_COMBINER_F90_COMPLEX)
		return size > sizeof(double) && contents->numbers[0] <= LDBL_DIG;
	return is_among(type, types, ARRAY_SIZE(types));
}

static struct signature basic_signature(MPI_Datatype type, const struct contents *contents)
{
	uint64_t halves =
		contents->combiner == MPI_COMBINER_F90_COMPLEX || is_complex(type) ? 2 : 1;
	uint64_t size = type_size(type) / halves;
	struct signature basic = { .repeats = halves, .packed_size = size, .external_size = size };

	if (type == MPI_LONG || type == MPI_UNSIGNED_LONG) {
		basic.coding = type == MPI_LONG ? CODING_LONG : CODING_UNSIGNED_LONG;
		basic.external_size = sizeof(uint32_t);
	} else if (type == MPI_WCHAR) {
		basic.coding = CODING_WCHAR;
		basic.external_size = sizeof(uint16_t);
	} else if (is_long_double(type, contents, size)) {
		basic.coding = CODING_LONG_DOUBLE;
		basic.external_size = sizeof(binary128_t);
	}
	return basic;
}

/* NOLINTBEGIN(misc-no-recursion): datatypes are trees. */
static void free_members(struct signature *signature)
{
	for (size_t i = 0; i < signature->member_count; i++)
		free_members(&signature->members[i]);
	free(signature->members);
}

static int decode(MPI_Datatype type, struct signature *signature);

static int decode_members(const MPI_Datatype *types, const int64_t *lengths, size_t count,
			  struct signature *signature)
{
	int error = MPI_SUCCESS;

	*signature = (struct signature){ .repeats = 1 };
	signature->members = calloc(count, sizeof(*signature));
	if (!signature->members)
		return MPI_ERR_NO_MEM;
	for (size_t i = 0; i < count && !error; i++) {
		struct signature *member = &signature->members[signature->member_count++];

		error = decode(types[i], member);
		member->repeats *= lengths[i];
		signature->packed_size += member->repeats * member->packed_size;
		signature->external_size += member->repeats * member->external_size;
	}
	return error;
}

/* @signature comes zeroed, and needs free_members() even after an error. */
static int decode(MPI_Datatype type, struct signature *signature)
{
	int64_t size = type_size(type);
	struct contents contents;
	MPI_Datatype pair[2];
	int error;

	if (!size)
		return MPI_SUCCESS;
	if (type_is_pair(type, pair))
		return decode_members(pair, (int64_t[]){ 1, 1 }, 2, signature);
	error = contents_get(type, &contents);
	if (error)
		return error;
	if (!contents.type_count) {
		*signature = basic_signature(type, &contents);
	} else if (contents.combiner == MPI_COMBINER_STRUCT) {
		error = decode_members(contents.types, contents.numbers + 1, contents.type_count,
				       signature);
	} else {
		error = decode(contents.types[0], signature);
		signature->repeats *= size / max_u64(type_size(contents.types[0]), 1);
	}
	contents_free(&contents);
	return error;
}
/* NOLINTEND(misc-no-recursion) */

int signature_decode(MPI_Datatype type, struct signature **signature)
{
	struct signature *new = calloc(1, sizeof(*new));
	int error = new ? decode(type, new) : MPI_ERR_NO_MEM;

	if (error)
		signature_free(new);
	else
		*signature = new;
	return error;
}

void signature_free(struct signature *signature)
{
	if (signature)
		free_members(signature);
	free(signature);
}

uint64_t signature_external_size(const struct signature *signature)
{
	return signature->repeats * signature->external_size;
}

/* Inlined with a constant @size, this becomes one instruction. */
static inline void swap_one(uint8_t *restrict to, const uint8_t *restrict from, size_t size)
{
	uint64_t word = 0;

	if (__BYTE_ORDER == __BIG_ENDIAN) {
		memcpy(to, from, size);
		return;
	}
	for (; size > sizeof(word); size -= sizeof(word), to += sizeof(word)) {
		memcpy(&word, from + size - sizeof(word), sizeof(word));
		word = htobe64(word);
		memcpy(to, &word, sizeof(word));
	}
	memcpy(&word, from, size);
	word = htobe64(word) >> (64 - 8 * size);
	memcpy(to, &word, size);
}

static inline void swap_each(uint8_t *to, const uint8_t *from, size_t size, uint64_t count)
{
	for (uint64_t i = 0; i < count; i++)
		swap_one(to + i * size, from + i * size, size);
}

static void swap(uint8_t *to, const uint8_t *from, size_t size, uint64_t count)
{
	if (size == 1)
		memcpy(to, from, count);
	else if (size == 4)
		swap_each(to, from, 4, count);
	else if (size == 8)
		swap_each(to, from, 8, count);
	else
		swap_each(to, from, size, count);
}

/* Converts one element between two C types; @exact says whether it came through whole. */
#define RECODE(packed_type, external_type, exact)                               \
	do {                                                                    \
		packed_type ours = 0;                                           \
		external_type theirs = 0;                                       \
                                                                                \
		if (conversion->encodes) {                                      \
			memcpy(&ours, packed, sizeof(ours));                    \
			theirs = (external_type)ours;                           \
			conversion->overflowed |= !(exact);                     \
			swap_one(external, (uint8_t *)&theirs, sizeof(theirs)); \
		} else {                                                        \
			swap_one((uint8_t *)&theirs, external, sizeof(theirs)); \
			ours = (packed_type)theirs;                             \
			memcpy(packed, &ours, sizeof(ours));                    \
		}                                                               \
	} while (0)

static void recode(struct conversion *conversion, enum coding coding, uint8_t *packed,
		   uint8_t *external)
{
	if (coding == CODING_LONG)
		RECODE(long, int32_t, theirs == ours);
	else if (coding == CODING_UNSIGNED_LONG)
		RECODE(unsigned long, uint32_t, theirs == ours);
	else if (coding == CODING_WCHAR)
		RECODE(wchar_t, uint16_t, theirs == ours);
	else
		RECODE(long double, binary128_t, true);
}

static void convert_elements(struct conversion *conversion, const struct signature *element,
			     uint64_t count)
{
	uint64_t whole = min_u64(count, conversion->external_left / element->external_size);
	uint8_t *packed = conversion->packed, *external = conversion->external;

	if (element->coding != CODING_SWAP) {
		for (uint64_t i = 0; i < whole; i++)
			recode(conversion, element->coding, packed + i * element->packed_size,
			       external + i * element->external_size);
	} else if (conversion->encodes) {
		swap(external, packed, element->packed_size, whole);
	} else {
		swap(packed, external, element->packed_size, whole);
	}
	conversion->packed += whole * element->packed_size;
	conversion->external += whole * element->external_size;
	conversion->external_left -= whole * element->external_size;
	if (whole < count)
		conversion->external_left = 0;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void convert(struct conversion *conversion, const struct signature *signature,
		    uint64_t count)
{
	if (!signature->external_size)
		return;
	count *= signature->repeats;
	if (!signature->members) {
		convert_elements(conversion, signature, count);
		return;
	}
	for (; count && conversion->external_left; count--) {
		for (size_t i = 0; i < signature->member_count; i++)
			convert(conversion, &signature->members[i], 1);
	}
}

int external32_encode(const struct signature *signature, uint64_t count, void *packed,
		      void *external)
{
	struct conversion conversion = {
		.encodes = true,
		.packed = packed,
		.external = external,
		.external_left = UINT64_MAX,
	};

	convert(&conversion, signature, count);
	return conversion.overflowed ? MPI_ERR_CONVERSION : MPI_SUCCESS;
}

uint64_t external32_decode(const struct signature *signature, uint64_t count, void *packed,
			   void *external, uint64_t size)
{
	struct conversion conversion = {
		.packed = packed,
		.external = external,
		.external_left = size,
	};

	convert(&conversion, signature, count);
	return conversion.packed - (uint8_t *)packed;
}
