// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Datatypes in memory and in views. SEEDS=n tries n random ones of each kind, from SEED on. */
#include <complex.h>
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include "random_type.h"

#define COPIES 3
#define DISPLACEMENT 5

/* The bytes that COPIES of a type reach, counted from its origin, and the size of their data. */
struct reach {
	MPI_Aint first, end;
	int size;
};

static MPI_File file;
static const char *name;
static unsigned int seed;

static struct reach reach_of(MPI_Datatype type)
{
	MPI_Aint lower, extent, start, span, last;
	int size;

	MPI_Type_size(type, &size);
	MPI_Type_get_extent(type, &lower, &extent);
	MPI_Type_get_true_extent(type, &start, &span);
	if (!size)
		return (struct reach){ 0 };
	last = (COPIES - 1) * extent;
	return (struct reach){ start + (last < 0 ? last : 0), start + span + (last > 0 ? last : 0),
			       COPIES * size };
}

static unsigned int number_from(const char *variable, unsigned int fallback)
{
	const char *text = getenv(variable);

	return text ? strtoul(text, NULL, 10) : fallback;
}

static void with_file(void (*body)(void))
{
	file = file_create_own(&name);
	body();
	OK(MPI_File_close(&file));
}

/* The ranks share the seeds. */
static void for_each_seed(void (*body)(void))
{
	unsigned int first = number_from("SEED", 1), count = number_from("SEEDS", 1000);

	file = file_create_own(&name);
	for (seed = first + rank; seed < first + count; seed += ranks) {
		snprintf(failure_note, sizeof(failure_note), " with SEED=%u", seed);
		OK(MPI_File_set_size(file, 0));
		OK(MPI_File_seek(file, 0, MPI_SEEK_SET));
		body();
	}
	OK(MPI_File_close(&file));
	failure_note[0] = '\0';
}

static void try_in_memory(void)
{
	MPI_Datatype type = random_type(seed, (struct type_rules){ 0 });
	struct reach reach = reach_of(type);
	int span = reach.end - reach.first, position = 0;
	uint8_t *data = message_new(span, seed), *packed = must_allocate(reach.size);
	uint8_t *expected = message_new(span, -1), *found = message_new(span, -1);
	MPI_Status status;

	MPI_Pack(data - reach.first, COPIES, type, packed, reach.size, &position, WORLD);
	OK(MPI_File_write(file, data - reach.first, COPIES, type, &status));
	count_check(&status, MPI_BYTE, reach.size);
	file_check(name, packed, reach.size);

	position = 0;
	MPI_Unpack(packed, reach.size, &position, expected - reach.first, COPIES, type, WORLD);
	OK(MPI_File_read_at_all(file, 0, found - reach.first, COPIES, type, &status));
	count_check(&status, type, reach.size ? COPIES : 0);
	REQUIRE(!memcmp(found, expected, span));

	MPI_Type_free(&type);
	free(found);
	free(expected);
	free(packed);
	free(data);
}

/* The file holds @data where COPIES of @type would, and nothing else. */
static void image_check(MPI_Datatype type, const void *data)
{
	struct reach reach = reach_of(type);
	uint8_t *image = must_allocate(DISPLACEMENT + reach.end);
	int position = 0;

	MPI_Unpack(data, reach.size, &position, image + DISPLACEMENT, COPIES, type, WORLD);
	file_check(name, image, reach.size ? DISPLACEMENT + reach.end : 0);
	free(image);
}

static void try_as_view(void)
{
	MPI_Datatype type = random_type(seed, (struct type_rules){ .ordered = true }), etype;
	int size = reach_of(type).size;
	uint8_t *data = message_new(size, seed), *found = buffer_new(size);
	char representation[MPI_MAX_DATAREP_STRING];
	MPI_Offset displacement;

	OK(MPI_File_set_view(file, DISPLACEMENT, MPI_BYTE, type, "native", MPI_INFO_NULL));
	MPI_Type_free(&type);
	OK(MPI_File_write(file, data, size / 2, MPI_BYTE, MPI_STATUS_IGNORE));
	OK(MPI_File_write_all(file, data + size / 2, size - size / 2, MPI_BYTE, MPI_STATUS_IGNORE));
	OK(MPI_File_read_at(file, 0, found, size, MPI_BYTE, MPI_STATUS_IGNORE));
	message_check(found, size, seed);

	OK(MPI_File_get_view(file, &displacement, &etype, &type, representation));
	REQUIRE(displacement == DISPLACEMENT && etype == MPI_BYTE);
	REQUIRE(!strcmp(representation, "native"));
	image_check(type, data);
	MPI_Type_free(&type);
	free(found);
	free(data);
}

/* In external32 a long has four bytes, so a view of longs lies as its twin of int32_t does. */
static void try_as_external_view(void)
{
	MPI_Datatype type = random_type(seed, (struct type_rules){ true, MPI_LONG });
	MPI_Datatype twin = random_type(seed, (struct type_rules){ true, MPI_INT32_T });
	int count = reach_of(twin).size / sizeof(int32_t);
	long *data = must_allocate(count * sizeof(long));
	uint32_t *big_endian = must_allocate(count * sizeof(int32_t));
	MPI_Aint lower, extent, expected;

	for (int i = 0; i < count; i++) {
		data[i] = 1000 - 77 * i;
		big_endian[i] = htobe32(data[i]);
	}
	OK(MPI_File_set_view(file, DISPLACEMENT, MPI_LONG, type, "external32", MPI_INFO_NULL));
	OK(MPI_File_write(file, data, count, MPI_LONG, MPI_STATUS_IGNORE));
	image_check(twin, big_endian);
	OK(MPI_File_get_type_extent(file, type, &extent));
	MPI_Type_get_extent(twin, &lower, &expected);
	REQUIRE(extent == expected || !count);

	MPI_Type_free(&twin);
	MPI_Type_free(&type);
	free(big_endian);
	free(data);
}

static void memory_types(void)
{
	for_each_seed(try_in_memory);
}

static void file_types(void)
{
	for_each_seed(try_as_view);
}

static void external_file_types(void)
{
	for_each_seed(try_as_external_view);
}

struct record {
	char letter;
	long number;
	unsigned long natural;
	wchar_t wide;
	float complex point;
	long double precise;
	struct {
		short value;
		int index;
	} pair;
};

static MPI_Datatype record_type(const struct record *base)
{
	const void *fields[] = { &base->letter, &base->number,	&base->natural, &base->wide,
				 &base->point,	&base->precise, &base->pair };
	MPI_Datatype types[] = {
		MPI_CHAR,	 MPI_LONG,     MPI_UNSIGNED_LONG, MPI_WCHAR, MPI_C_FLOAT_COMPLEX,
		MPI_LONG_DOUBLE, MPI_SHORT_INT
	};
	int lengths[] = { 1, 1, 1, 1, 1, 1, 1 };
	MPI_Aint addresses[ARRAY_SIZE(fields)];
	MPI_Datatype type;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		MPI_Get_address(fields[i], &addresses[i]);
	MPI_Type_create_struct(ARRAY_SIZE(fields), lengths, addresses, types, &type);
	return committed(&type);
}

static void try_external_record(void)
{
	static const char expected[] = "a"
				       "\xff\xff\xff\xfe"
				       "\xf0\0\0\1"
				       "\x20\xac"
				       "\x3f\x80\0\0\xc0\0\0\0"
				       "\x3f\xff\x80\0\0\0\0\0\0\0\0\0\0\0\0\0"
				       "\1\2\0\0\0\3";
	struct record record = { 'a', -2, 0xf0000001, 0x20ac, 1 - 2 * I, 1.5, { 0x102, 3 } };
	MPI_Datatype type = record_type(&record);
	MPI_Status status;
	int elements;

	OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "EXTERNAL32", MPI_INFO_NULL));
	OK(MPI_File_write_at(file, 0, MPI_BOTTOM, 1, type, &status));
	count_check(&status, type, 1);
	file_check(name, expected, sizeof(expected) - 1);

	record = (struct record){ 0 };
	OK(MPI_File_read_at(file, 0, MPI_BOTTOM, 1, type, &status));
	count_check(&status, type, 1);
	REQUIRE(record.letter == 'a' && record.number == -2 && record.natural == 0xf0000001);
	REQUIRE(record.wide == 0x20ac && record.point == 1 - 2 * I && record.precise == 1.5);
	REQUIRE(record.pair.value == 0x102 && record.pair.index == 3);

	record.number = 1L << 40;
	FAILS(MPI_ERR_CONVERSION, MPI_File_write_at(file, 0, MPI_BOTTOM, 1, type, &status));
	file_check(name, expected, sizeof(expected) - 1);

	/* The file now ends within the third field. */
	OK(MPI_File_set_size(file, 8));
	record = (struct record){ .natural = 7 };
	OK(MPI_File_read_at(file, 0, MPI_BOTTOM, 1, type, &status));
	MPI_Get_elements(&status, type, &elements);
	REQUIRE(elements == 2 && record.number == -2 && record.natural == 7 && !record.wide);
	MPI_Type_free(&type);
}

static void external_values(void)
{
	with_file(try_external_record);
}

/* A member with bounds but no data still sets the extent. */
static void try_empty_member(void)
{
	MPI_Datatype nothing, members[2] = { MPI_CHAR }, type;

	MPI_Type_contiguous(0, MPI_INT, &nothing);
	MPI_Type_create_resized(nothing, 0, 4, &members[1]);
	MPI_Type_create_struct(2, (int[]){ 2, 1 }, (MPI_Aint[]){ 1, 0 }, members, &type);
	OK(MPI_File_write(file, "abcdefgh", 2, committed(&type), MPI_STATUS_IGNORE));
	file_check(name, "bcfg", 4);
	MPI_Type_free(&type);
	MPI_Type_free(&members[1]);
	MPI_Type_free(&nothing);
}

static void empty_member(void)
{
	with_file(try_empty_member);
}

/* Listed one by one, these 10^12 pieces would fill any memory. */
static void try_vast_view(void)
{
	const int sizes[] = { 2000000, 2000000 },
		  ways[] = { MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_CYCLIC };
	const int lengths[] = { 1, 1 }, grid[] = { 2, 2 };
	MPI_Datatype type;
	MPI_Offset offset;

	MPI_Type_create_darray(4, 3, 2, sizes, ways, lengths, grid, MPI_ORDER_C, MPI_INT, &type);
	OK(MPI_File_set_view(file, 0, MPI_INT, committed(&type), "native", MPI_INFO_NULL));
	OK(MPI_File_get_byte_offset(file, 1000000LL * 1000000 - 1, &offset));
	REQUIRE(offset == (2000000LL * 2000000 - 1) * (int)sizeof(int));
	MPI_Type_free(&type);
}

static void vast_view(void)
{
	with_file(try_vast_view);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "memory_types", memory_types },
		{ "file_types", file_types },
		{ "external_file_types", external_file_types },
		{ "external_values", external_values },
		{ "empty_member", empty_member },
		{ "vast_view", vast_view },
	};

	return run_cases(argc, argv, MPI_THREAD_SINGLE, cases, ARRAY_SIZE(cases));
}
