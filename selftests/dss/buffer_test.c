// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the calls promise about errors, memory, nesting and settings. */
#include <endian.h>
#include <errno.h>
#include <math.h>
#include <sys/mman.h>

#include "selftests/dss/heap.h"
#include "selftests/dss/values.h"
#include "selftests/unit/heap_in_use.h"

#include "kselftest_harness.h"

TEST(a_wrong_type_names_both_and_loses_nothing)
{
	struct vicqp_dss *dss = must_create(true);
	int64_t wrong = 5;
	double real;

	ASSERT_EQ(0, vicqp_dss_pack_double(dss, 1e-9));
	ASSERT_EQ(-ENOMSG, vicqp_dss_unpack_int64(dss, &wrong));
	ASSERT_STREQ("the next item is double, not int64", vicqp_dss_error(dss));
	ASSERT_EQ(5, wrong);
	ASSERT_EQ(0, vicqp_dss_unpack_double(dss, &real));
	ASSERT_TRUE(real == 1e-9);
	ASSERT_EQ(-ENODATA, vicqp_dss_unpack_double(dss, &real));
}

TEST(a_short_destination_learns_the_count)
{
	for (int described = 0; described < 2; described++) {
		struct vicqp_dss *dss = must_create(described);
		int32_t numbers[4] = { 0 };
		size_t count = 0;

		ASSERT_EQ(0, vicqp_dss_pack(dss, VICQP_DSS_INT32, (int32_t[]){ 1, 2, 3 }, 3));
		ASSERT_EQ(0, vicqp_dss_pack(dss, VICQP_DSS_INT32, NULL, 0));
		ASSERT_EQ(-EMSGSIZE, vicqp_dss_unpack_int32(dss, numbers));
		ASSERT_EQ(-EMSGSIZE, vicqp_dss_unpack(dss, VICQP_DSS_INT32, NULL, &count));
		ASSERT_TRUE(count == 3 && !numbers[0]);
		count = 4;
		ASSERT_EQ(0, vicqp_dss_unpack(dss, VICQP_DSS_INT32, numbers, &count));
		ASSERT_TRUE(count == 3 && numbers[2] == 3 && !numbers[3]);
		ASSERT_EQ(-EMSGSIZE, vicqp_dss_unpack_int32(dss, numbers));
	}
}

TEST(bad_arguments_are_refused)
{
	const struct vicqp_dss_time times[] = { { 1, 2 }, { 1, 1000000000 } };
	struct vicqp_dss *dss = must_create(true), *plain = must_create(false);
	const void *array;
	size_t count = 1;
	int32_t number;

	ASSERT_EQ(-EINVAL, vicqp_dss_create(3, &dss));
	ASSERT_EQ(-EINVAL, vicqp_dss_pack_int32(NULL, 1));
	ASSERT_EQ(-EINVAL, vicqp_dss_pack_string(NULL, ""));
	ASSERT_EQ(-EINVAL, vicqp_dss_unpack_int32(NULL, &number));
	ASSERT_EQ(-EINVAL, vicqp_dss_unpack_int32(dss, NULL));
	ASSERT_EQ(-EINVAL, vicqp_dss_view_string(dss, NULL));
	ASSERT_EQ(-EINVAL, vicqp_dss_pack(dss, VICQP_DSS_INT32, NULL, 1));
	ASSERT_EQ(-EINVAL, vicqp_dss_pack(dss, VICQP_DSS_INT32, &number, SIZE_MAX / 2));
	ASSERT_EQ(-EINVAL, vicqp_dss_pack(dss, VICQP_DSS_TIME, times, 2));
	ASSERT_EQ(-EINVAL, vicqp_dss_pack(dss, VICQP_DSS_BUFFER, &dss, 1));
	ASSERT_EQ(-EINVAL, vicqp_dss_pack_chars(dss, NULL, 1));
	ASSERT_EQ(-EINVAL, vicqp_dss_pack_chars(dss, "a\0b", 3));
	ASSERT_EQ(-ENOENT, vicqp_dss_pack(dss, 99, &number, 1));
	ASSERT_EQ(-ENOMEM, vicqp_dss_reserve(dss, SIZE_MAX));
	ASSERT_EQ(-EINVAL, vicqp_dss_copy_payload(dss, plain));
	ASSERT_EQ(-EINVAL, vicqp_dss_copy_payload(dss, dss));
	ASSERT_EQ(-ENOTSUP, vicqp_dss_view(dss, VICQP_DSS_PAIR, &number, &count));
	ASSERT_EQ(-ENOTSUP, vicqp_dss_view_array(dss, VICQP_DSS_STRING, &array, &count));
	ASSERT_EQ(0, vicqp_dss_remaining(dss));
}

TEST(missing_pointers_and_bad_pairs_are_refused)
{
	const struct vicqp_dss_pair unknown = { "k", 99, "" },
				    empty = { "k", VICQP_DSS_BYTE, NULL };
	const struct vicqp_dss_blob hollow = { NULL, 1 }, blob = { "a", 1 };
	struct vicqp_dss *dss = must_create(true), *none = NULL;
	const void *bytes;
	size_t size;
	int order;

	ASSERT_EQ(-ENOENT, vicqp_dss_pack(dss, VICQP_DSS_PAIR, &unknown, 1));
	ASSERT_EQ(-EINVAL, vicqp_dss_pack(dss, VICQP_DSS_PAIR, &empty, 1));
	ASSERT_STREQ("a pair has no value", vicqp_dss_error(dss));
	ASSERT_EQ(-EINVAL, vicqp_dss_pack(dss, VICQP_DSS_BUFFER, &none, 1));
	ASSERT_EQ(-EINVAL, vicqp_dss_bytes(dss, NULL, &size));
	ASSERT_EQ(-EINVAL, vicqp_dss_bytes(dss, &bytes, NULL));
	ASSERT_EQ(-EINVAL, vicqp_dss_unload(dss, NULL, &size));
	ASSERT_EQ(-EINVAL, vicqp_dss_load(dss, NULL, 16));
	ASSERT_EQ(-EINVAL, vicqp_dss_view_array(dss, VICQP_DSS_BYTE, NULL, &size));
	ASSERT_EQ(-EINVAL, vicqp_dss_view_array(dss, VICQP_DSS_BYTE, &bytes, NULL));
	ASSERT_EQ(-EINVAL, vicqp_dss_size(VICQP_DSS_PLAIN, VICQP_DSS_BYTE, "", 1, NULL));
	ASSERT_EQ(-EINVAL, vicqp_dss_compare(VICQP_DSS_BLOB, &blob, &hollow, 1, &order));
	ASSERT_EQ(-EINVAL, vicqp_dss_compare(VICQP_DSS_BLOB, &blob, NULL, 1, &order));
	ASSERT_EQ(-EINVAL, vicqp_dss_dump(NULL, dss, VICQP_DSS_TEXT));
	ASSERT_EQ(-EINVAL, vicqp_dss_dump(stdout, dss, 2));
	ASSERT_EQ(0, vicqp_dss_remaining(dss));
}

TEST(a_stream_that_cannot_be_written_is_an_error)
{
	struct vicqp_dss *dss = must_create(true);
	FILE *stream = fopen("/dev/null", "re");

	ASSERT_NE(NULL, stream);
	ASSERT_EQ(0, vicqp_dss_pack_int32(dss, 1));
	ASSERT_EQ(-EIO, vicqp_dss_dump(stream, dss, VICQP_DSS_JSON));
	ASSERT_STREQ("the output cannot be written", vicqp_dss_error(dss));
	fclose(stream);
}

TEST(growth_is_geometric_and_reserve_ends_it)
{
	struct vicqp_dss *dss = must_create(false);
	const size_t count = 100000;

	heap.calls = 0;
	for (size_t i = 0; i < count; i++)
		ASSERT_EQ(0, vicqp_dss_pack_uint64(dss, i));
	ASSERT_LE(heap.calls, 20);
	dss = must_create(false);
	ASSERT_EQ(0, vicqp_dss_reserve(dss, 9 * count));
	heap.calls = 0;
	for (size_t i = 0; i < count; i++)
		ASSERT_EQ(0, vicqp_dss_pack_uint64(dss, i));
	ASSERT_EQ(0, heap.calls);
}

TEST(views_allocate_nothing_and_outlive_growth)
{
	typedef int32_t VICQP_DSS_UNALIGNED packed_int32;
	struct vicqp_dss *dss = must_create(true);
	const void *numbers;
	const char *string;
	size_t count;

	ASSERT_EQ(0, vicqp_dss_pack_chars(dss, "in place!", 8));
	ASSERT_EQ(0, vicqp_dss_pack(dss, VICQP_DSS_INT32, (int32_t[]){ 4, 5 }, 2));
	heap.calls = 0;
	ASSERT_EQ(0, vicqp_dss_view_string(dss, &string));
	ASSERT_EQ(0, vicqp_dss_view_array(dss, VICQP_DSS_INT32, &numbers, &count));
	ASSERT_EQ(0, heap.calls);
	ASSERT_EQ(0, vicqp_dss_rewind(dss));
	for (int i = 0; i < 1000; i++)
		ASSERT_EQ(0, vicqp_dss_pack_string(dss, string));
	ASSERT_STREQ("in place", string);
	ASSERT_TRUE(count == 2 && ((const packed_int32 *)numbers)[1] == 5);
}

TEST(blocks_that_were_kept_for_views_go_when_the_views_end)
{
	const size_t at_first = heap_in_use(), most = 1 << 20;
	struct vicqp_dss *dss = must_create(false);
	const char *views[3];

	for (size_t i = 0; i < 3; i++) {
		ASSERT_EQ(0, vicqp_dss_pack_string(dss, "kept"));
		ASSERT_EQ(0, vicqp_dss_view_string(dss, &views[i]));
		/* Growth needs a block, and a note of the old one. */
		for (size_t call = 1; call <= 2; call++) {
			heap.failing_call = heap.calls + call;
			ASSERT_EQ(-ENOMEM, vicqp_dss_reserve(dss, most));
		}
		ASSERT_EQ(0, vicqp_dss_reserve(dss, most >> (4 - 2 * i)));
	}
	for (size_t i = 0; i < 3; i++)
		ASSERT_STREQ("kept", views[i]);
	ASSERT_GT(heap_in_use() - at_first, most + most / 4);
	ASSERT_EQ(0, vicqp_dss_clear(dss));
	ASSERT_LT(heap_in_use() - at_first, most + most / 32);
	ASSERT_EQ(0, vicqp_dss_free(&dss));
	ASSERT_EQ(at_first, heap_in_use());
}

TEST(borrowed_bytes_are_never_written)
{
	static const char stored[] = "\x89"
				     "DSS\1\0\0\0\2\0\0\0\0\0\0\0\1\7";
	struct vicqp_dss *dss = must_create(true);
	int8_t first, second;
	const void *bytes;
	size_t size;

	ASSERT_EQ(0, vicqp_dss_borrow(dss, stored, sizeof(stored) - 1));
	ASSERT_EQ(VICQP_DSS_PLAIN, vicqp_dss_get_mode(dss));
	ASSERT_EQ(0, vicqp_dss_clear(dss));
	ASSERT_EQ(0, vicqp_dss_pack_int8(dss, 9));
	ASSERT_EQ(0, vicqp_dss_borrow(dss, stored, sizeof(stored) - 1));
	ASSERT_EQ(0, vicqp_dss_pack_int8(dss, 8));
	/* A buffer may even be given its own bytes. */
	ASSERT_EQ(0, vicqp_dss_bytes(dss, &bytes, &size));
	ASSERT_EQ(0, vicqp_dss_borrow(dss, bytes, size));
	ASSERT_EQ(0, vicqp_dss_unpack_int8(dss, &first));
	ASSERT_EQ(0, vicqp_dss_unpack_int8(dss, &second));
	ASSERT_TRUE(first == 7 && second == 8);
}

TEST(sizes_exceed_32_bits)
{
	static const char start[] = "\x89"
				    "DSS\1\1\0\0\x09\0\0\0\1\0\0\0\1\x83\x80\x80\x80\x10";
	const size_t count = ((size_t)1 << 32) + 3, size = sizeof(start) - 1 + count;
	char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct vicqp_dss *dss = must_create(true);
	const void *array;
	size_t found;

	ASSERT_NE(MAP_FAILED, bytes);
	memcpy(bytes, start, sizeof(start));
	ASSERT_EQ(0, vicqp_dss_borrow(dss, bytes, size));
	ASSERT_EQ(0, vicqp_dss_view_array(dss, VICQP_DSS_BYTE, &array, &found));
	ASSERT_EQ(count, found);
	ASSERT_EQ(0, vicqp_dss_size(VICQP_DSS_DESCRIBED, VICQP_DSS_BYTE, array, count, &found));
	ASSERT_EQ(size - 16, found);
}

TEST(nesting_reaches_the_limit_and_no_further)
{
	struct vicqp_dss *dss = must_create(true), *inner = must_create(false);
	struct vicqp_dss_pair pairs[VICQP_DSS_MAX_DEPTH + 1], pair;
	struct node nodes[VICQP_DSS_MAX_DEPTH + 1] = { 0 }, node;
	int order;

	for (int i = 0; i < VICQP_DSS_MAX_DEPTH; i++) {
		struct vicqp_dss *outer = must_create(i % 2);

		pairs[i] = (struct vicqp_dss_pair){ "k", VICQP_DSS_PAIR, &pairs[i + 1] };
		nodes[i].next = &nodes[i + 1];
		ASSERT_EQ(0, vicqp_dss_pack(outer, VICQP_DSS_BUFFER, &inner, 1));
		inner = outer;
	}
	pairs[VICQP_DSS_MAX_DEPTH] = (struct vicqp_dss_pair){ "k", VICQP_DSS_BYTE, "" };
	ASSERT_EQ(-ELOOP, vicqp_dss_pack(dss, VICQP_DSS_BUFFER, &inner, 1));
	ASSERT_EQ(-ELOOP, vicqp_dss_pack(dss, VICQP_DSS_PAIR, pairs, 1));
	ASSERT_EQ(-ELOOP, vicqp_dss_pack(dss, TYPE_NODE, nodes, 1));
	ASSERT_STREQ("in node: values are nested more than 32 deep", vicqp_dss_error(dss));
	ASSERT_EQ(-ELOOP, vicqp_dss_compare(VICQP_DSS_PAIR, pairs, pairs, 1, &order));
	ASSERT_EQ(0, vicqp_dss_remaining(dss));

	ASSERT_EQ(0, vicqp_dss_pack(dss, VICQP_DSS_PAIR, &pairs[1], 1));
	ASSERT_EQ(0, vicqp_dss_pack(dss, TYPE_NODE, &nodes[1], 1));
	ASSERT_EQ(0, vicqp_dss_unpack(dss, VICQP_DSS_PAIR, &pair, NULL));
	ASSERT_EQ(0, vicqp_dss_unpack(dss, TYPE_NODE, &node, NULL));
	ASSERT_EQ(0, vicqp_dss_skip(inner));
}

TEST(endless_nesting_in_the_input_is_refused)
{
	const size_t size = 1 << 20;
	const uint64_t stated = htole64(size - 16);
	unsigned char *bytes = must_allocate(size);
	struct vicqp_dss *dss = must_create(true);
	struct vicqp_dss_pair pair;

	for (size_t at = 16; at < size; at += 2)
		bytes[at] = VICQP_DSS_PAIR;
	bytes[17] = 1;
	memmove(bytes + 18, bytes + 19, size - 19);
	memcpy(mempcpy(bytes,
		       "\x89"
		       "DSS\1\1\x20",
		       8),
	       &stated, sizeof(stated));
	ASSERT_EQ(0, vicqp_dss_adopt(dss, bytes, size));
	ASSERT_EQ(-ELOOP, vicqp_dss_unpack(dss, VICQP_DSS_PAIR, &pair, NULL));
	ASSERT_EQ(-ELOOP, vicqp_dss_dump(stdout, dss, VICQP_DSS_JSON));
}

static int pack_two(struct vicqp_dss *fields, const void *value)
{
	const int32_t *numbers = value;

	return vicqp_dss_pack_int32(fields, numbers[0]) ?: vicqp_dss_pack_int32(fields, numbers[1]);
}

static int unpack_one(struct vicqp_dss *fields, void *value)
{
	return vicqp_dss_unpack_int32(fields, value);
}

static int unpack_three(struct vicqp_dss *fields, void *value)
{
	return unpack_one(fields, value) ?: unpack_one(fields, value) ?: unpack_one(fields, value);
}

static int compare_backwards(const void *left, const void *right)
{
	return *(const int32_t *)right - *(const int32_t *)left;
}

static const struct vicqp_dss_type couple_type = {
	.struct_size = sizeof(couple_type),
	.id = UINT32_MAX,
	.name = "couple",
	.size = 2 * sizeof(int32_t),
	.pack = pack_two,
	.unpack = unpack_one,
	.compare = compare_backwards,
};

TEST(an_id_is_registered_once)
{
	struct vicqp_dss_type type = couple_type;

	ASSERT_EQ(NULL, vicqp_dss_type_name(type.id));
	ASSERT_EQ(0, vicqp_dss_register(&type));
	ASSERT_EQ(0, vicqp_dss_register(&type));
	type.name = "other";
	ASSERT_EQ(-EEXIST, vicqp_dss_register(&type));
	ASSERT_STREQ("couple", vicqp_dss_type_name(type.id));
	for (type.id = 1000; type.id < 2000; type.id++) {
		type.size = type.id;
		ASSERT_EQ(0, vicqp_dss_register(&type));
	}
	for (uint32_t id = 1000; id < 2000; id++)
		ASSERT_EQ(id, vicqp_dss_type_size(id));
	type.name = "\033[2J";
	ASSERT_EQ(-EINVAL, vicqp_dss_register(&type));
	type = couple_type;
	type.id = VICQP_DSS_FIRST_USER - 1;
	ASSERT_EQ(-EINVAL, vicqp_dss_register(&type));
}

TEST(unread_fields_are_passed_and_missing_ones_are_damage)
{
	struct vicqp_dss_type greedy = couple_type;
	struct vicqp_dss *dss = must_create(false);
	int32_t numbers[4] = { 1, 2, 3, 4 };
	size_t count = 2;

	greedy.id--;
	greedy.unpack = unpack_three;
	ASSERT_EQ(0, vicqp_dss_register(&couple_type) ?: vicqp_dss_register(&greedy));
	ASSERT_EQ(0, vicqp_dss_pack(dss, couple_type.id, numbers, 2));
	ASSERT_EQ(-EBADMSG, vicqp_dss_unpack(dss, greedy.id, numbers, &count));
	ASSERT_STREQ("in couple: no item is left", vicqp_dss_error(dss));
	ASSERT_EQ(0, vicqp_dss_unpack(dss, couple_type.id, numbers, &count));
	ASSERT_EQ(0, memcmp(numbers, (int32_t[]){ 1, 0, 3, 0 }, sizeof(numbers)));
}

static int load_fields(struct vicqp_dss *fields, const void *value)
{
	return vicqp_dss_load(fields, NULL, 0);
}

static int free_fields(struct vicqp_dss *fields, void *value)
{
	return vicqp_dss_free(&fields);
}

TEST(a_type_can_neither_load_nor_free_its_fields)
{
	const char *why = "in couple: the fields of a value cannot be loaded or freed";
	struct vicqp_dss *dss = must_create(false), *other = must_create(false);
	struct vicqp_dss_type rash = couple_type;
	int32_t numbers[2] = { 1, 2 };

	rash.id--;
	rash.pack = load_fields;
	rash.unpack = free_fields;
	ASSERT_EQ(0, vicqp_dss_register(&couple_type) ?: vicqp_dss_register(&rash));
	ASSERT_EQ(-EINVAL, vicqp_dss_pack(other, rash.id, numbers, 1));
	ASSERT_STREQ(why, vicqp_dss_error(other));
	ASSERT_EQ(0, vicqp_dss_pack(dss, couple_type.id, numbers, 1));
	ASSERT_EQ(-EINVAL, vicqp_dss_unpack(dss, rash.id, numbers, NULL));
	ASSERT_STREQ(why, vicqp_dss_error(dss));
	ASSERT_EQ(0, vicqp_dss_unpack(dss, couple_type.id, numbers, NULL));
}

static bool ascends(uint32_t type, const void *values, size_t size)
{
	const size_t step = vicqp_dss_type_size(type);
	int order = -1;

	for (const char *at = values; order < 0 && (size -= step); at += step)
		CHECK(!vicqp_dss_compare(type, at, at + step, 1, &order));
	return order == -1;
}

#define ASSERT_ASCENDS(type, ctype, ...) \
	ASSERT_TRUE(ascends(type, (ctype[]){ __VA_ARGS__ }, sizeof((ctype[]){ __VA_ARGS__ })))

TEST(values_are_ordered)
{
	ASSERT_EQ(0, vicqp_dss_register(&couple_type));
	ASSERT_ASCENDS(VICQP_DSS_INT16, int16_t, INT16_MIN, -1, 0, 255, 256);
	ASSERT_ASCENDS(VICQP_DSS_UINT64, uint64_t, 0, INT64_MAX, UINT64_MAX);
	ASSERT_ASCENDS(VICQP_DSS_FLOAT, float, -INFINITY, -2, -1, -0.0F, 0, 1, INFINITY, NAN);
	ASSERT_ASCENDS(VICQP_DSS_DOUBLE, double, -NAN, -1e300, -0.0, 0, 5e-324, 1);
	ASSERT_ASCENDS(VICQP_DSS_STRING, char *, NULL, "", "a", "ab", "\xff");
	ASSERT_ASCENDS(VICQP_DSS_BLOB, struct vicqp_dss_blob, { 0 }, { "ab", 2 }, { "b", 1 });
	ASSERT_ASCENDS(VICQP_DSS_TIME, struct vicqp_dss_time, { -1, 9 }, { 0, 1 }, { 0, 2 });
	ASSERT_ASCENDS(VICQP_DSS_NAME, struct vicqp_dss_name, { 1, 9 }, { 2, 0 }, { 2, 1 });
	ASSERT_ASCENDS(couple_type.id, int32_t, 9, 0, 5, 0);
}

/* A process reads the setting once, so each value gets a process. */
static int mode_under(const char *setting)
{
	struct vicqp_dss *dss = NULL;
	int status;

	if (!fork()) {
		CHECK(!(setting ? setenv("VICQP_DSS_DESCRIBE", setting, 1) :
				  unsetenv("VICQP_DSS_DESCRIBE")));
		reports_capture();
		CHECK(vicqp_dss_get_mode(must_create(false)) == VICQP_DSS_PLAIN);
		if (vicqp_dss_create(VICQP_DSS_DEFAULT, &dss))
			_exit(strstr(reports_captured(), "VICQP_DSS_DESCRIBE") ? EINVAL : 0);
		_exit(10 + vicqp_dss_get_mode(dss));
	}
	CHECK(wait(&status) > 0);
	return WEXITSTATUS(status) == EINVAL ? -EINVAL : WEXITSTATUS(status) - 10;
}

TEST(the_setting_chooses_the_default_mode)
{
	ASSERT_EQ(VICQP_DSS_PLAIN, mode_under(NULL));
	ASSERT_EQ(VICQP_DSS_PLAIN, mode_under("0"));
	ASSERT_EQ(VICQP_DSS_DESCRIBED, mode_under("1"));
	ASSERT_EQ(VICQP_DSS_DESCRIBED, mode_under(" Yes\r\n"));
	ASSERT_EQ(-EINVAL, mode_under("maybe"));
}

TEST_HARNESS_MAIN
