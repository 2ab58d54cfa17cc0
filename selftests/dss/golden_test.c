// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Version 1 of the encoding, byte for byte. Stored buffers depend on it: never change a row. */
#include <errno.h>

#include "selftests/dss/values.h"

#include "kselftest_harness.h"

#define VALUES(ctype, ...)                                          \
	sizeof((ctype[]){ __VA_ARGS__ }) / sizeof(ctype), (ctype[]) \
	{                                                           \
		__VA_ARGS__                                         \
	}
#define TEN "0123456789"
#define TEN_HEX "30313233343536373839"
#define TIMES_13(text) text text text text text text text text text text text text text

static struct vicqp_dss *inner[2];

static const struct golden {
	struct item item;
	int levels;
	const char *type; /* as a described buffer has it */
	const char *rest;
	const char *described_rest; /* if that differs */
	const char *text;
} goldens[] = {
	{ { VICQP_DSS_BYTE, VALUES(uint8_t, 0, 255) },
	  0,
	  "01",
	  "02 00 ff",
	  .text = "byte[2] 0, 255" },
	{ { VICQP_DSS_BOOL, VALUES(bool, true, false) },
	  0,
	  "02",
	  "02 01 00",
	  .text = "bool[2] true, false" },
	{ { VICQP_DSS_INT8, VALUES(int8_t, -128) }, 0, "03", "01 80", .text = "int8 -128" },
	{ { VICQP_DSS_INT16, VALUES(int16_t, -2, 258) },
	  0,
	  "04",
	  "02 feff 0201",
	  .text = "int16[2] -2, 258" },
	{ { VICQP_DSS_INT32, VALUES(int32_t, -2) }, 0, "05", "01 feffffff", .text = "int32 -2" },
	{ { VICQP_DSS_INT32, 0, "" }, 0, "05", "00", .text = "int32[0]" },
	{ { VICQP_DSS_INT64, VALUES(int64_t, INT64_MIN) },
	  0,
	  "06",
	  "01 0000000000000080",
	  .text = "int64 -9223372036854775808" },
	{ { VICQP_DSS_UINT8, VALUES(uint8_t, 200) }, 0, "07", "01 c8", .text = "uint8 200" },
	{ { VICQP_DSS_UINT16, VALUES(uint16_t, 0xabcd) },
	  0,
	  "08",
	  "01 cdab",
	  .text = "uint16 43981" },
	{ { VICQP_DSS_UINT32, VALUES(uint32_t, 0x01020304) },
	  0,
	  "09",
	  "01 04030201",
	  .text = "uint32 16909060" },
	{ { VICQP_DSS_UINT64, VALUES(uint64_t, UINT64_MAX - 1) },
	  0,
	  "0a",
	  "01 feffffffffffffff",
	  .text = "uint64 18446744073709551614" },
	{ { VICQP_DSS_SIZE, VALUES(size_t, 4096) },
	  0,
	  "0b",
	  "01 0010000000000000",
	  .text = "size 4096" },
	{ { VICQP_DSS_PID, VALUES(pid_t, -1) }, 0, "0c", "01 ffffffff", .text = "pid -1" },
	{ { VICQP_DSS_FLOAT, VALUES(float, 0.1F, -0.0F) },
	  0,
	  "0d",
	  "02 cdcccc3d 00000080",
	  .text = "float[2] 0.1, -0.0" },
	{ { VICQP_DSS_FLOAT, VALUES(uint32_t, 0x7f800123) },
	  0,
	  "0d",
	  "01 2301807f",
	  .text = "float nan:0x7f800123" },
	{ { VICQP_DSS_DOUBLE, VALUES(double, 1e-9) },
	  0,
	  "0e",
	  "01 95d626e80b2e113e",
	  .text = "double 1e-09" },
	{ { VICQP_DSS_DOUBLE, VALUES(uint64_t, 0xfff0000000000001, 0x7ff0000000000000) },
	  0,
	  "0e",
	  "02 010000000000f0ff 000000000000f07f",
	  .text = "double[2] nan:0xfff0000000000001, inf" },
	{ { VICQP_DSS_TIME, VALUES(struct vicqp_dss_time, { -2, 5 }) },
	  0,
	  "0f",
	  "01 feffffffffffffff 05000000",
	  .text = "time -2s+5ns" },
	{ { VICQP_DSS_NAME, VALUES(struct vicqp_dss_name, { 7, 3 }) },
	  0,
	  "10",
	  "01 07000000 03000000",
	  .text = "name 7:3" },
	{ { VICQP_DSS_STRING, VALUES(char *, NULL, "", "hi") },
	  0,
	  "11",
	  "03 00 0100 03686900",
	  .text = "string[3] null, \"\", \"hi\"" },
	{ { VICQP_DSS_STRING, VALUES(char *, TIMES_13(TEN)) },
	  0,
	  "11",
	  "01 8301" TIMES_13(TEN_HEX) "00",
	  .text = "string \"" TIMES_13(TEN) "\"" },
	{ { VICQP_DSS_BLOB, VALUES(struct vicqp_dss_blob, { "\0a", 2 }, { NULL, 0 }) },
	  0,
	  "12",
	  "02 020061 00",
	  .text = "blob[2] <0061>, <>" },
	{ { VICQP_DSS_PAIR,
	    VALUES(struct vicqp_dss_pair, { "k", VICQP_DSS_INT16, &(int16_t){ 9 } }) },
	  1,
	  "13",
	  "01 026b00 04 0900",
	  .text = "pair \"k\" = int16 9" },
	{ { VICQP_DSS_BUFFER, 2, inner },
	  1,
	  "14",
	  "02 89445353 01000000 0200000000000000 0105 89445353 01010000 0300000000000000 030105",
	  .text = "buffer[2] plain <0105>, {\n  int8 5\n}" },
	{ { TYPE_NODE, VALUES(struct node, { 1, "a", NULL }) },
	  1,
	  "ac02",
	  "01 0a 0101000000 01026100 00",
	  "01 0e 050101000000 1101026100 ac0200",
	  "node {\n  int32 1\n  string \"a\"\n  node[0]\n}" },
};

static size_t unhex(unsigned char *bytes, const char *hex)
{
	size_t size = 0;

	for (; *(hex += strspn(hex, " ")); hex += 2)
		bytes[size++] = (unsigned char)strtoul((char[]){ hex[0], hex[1], 0 }, NULL, 16);
	return size;
}

/* The items must be fewer than 256 bytes. */
static size_t encode(unsigned char *bytes, bool described, int levels, const char *type,
		     const char *rest)
{
	size_t size = unhex(bytes, "89445353 01000000 0000000000000000");

	size += unhex(bytes + size, described ? type : "");
	size += unhex(bytes + size, rest);
	bytes[5] = described;
	bytes[6] = levels;
	bytes[8] = size - 16;
	return size;
}

static __attribute__((constructor)) void make_inner_buffers(void)
{
	for (int described = 0; described < 2; described++) {
		inner[described] = must_create(described);
		CHECK(!vicqp_dss_pack_int8(inner[described], 5));
	}
}

TEST(values_and_bytes_match_both_ways)
{
	for (size_t i = 0; i < 2 * ARRAY_SIZE(goldens); i++) {
		const struct golden *golden = &goldens[i / 2];
		const struct item *item = &golden->item;
		const bool described = i % 2;
		struct vicqp_dss *dss = must_create(described);
		unsigned char expected[256];
		size_t size, count = item->count;
		const size_t expected_size =
			encode(expected, described, golden->levels, golden->type,
			       described && golden->described_rest ? golden->described_rest :
								     golden->rest);
		uint64_t values[8];
		const void *bytes;

		/* The first time there is no room, and the second takes the inline path. */
		for (int round = 0; round < 2; round++) {
			ASSERT_EQ(0, vicqp_dss_clear(dss));
			ASSERT_EQ(0, vicqp_dss_pack(dss, item->type, item->values, count));
			ASSERT_EQ(0, vicqp_dss_bytes(dss, &bytes, &size));
			ASSERT_TRUE(size == expected_size && !memcmp(expected, bytes, size))
			TH_LOG("%s", golden->text);
		}
		ASSERT_EQ(0, load_exactly(dss, expected, expected_size));
		ASSERT_EQ(0, vicqp_dss_unpack(dss, item->type, values, &count));
		ASSERT_TRUE(count == item->count && item_equals(item, values));
		ASSERT_EQ(0, vicqp_dss_remaining(dss));
	}
}

TEST(values_print_as_documented)
{
	for (size_t i = 0; i < ARRAY_SIZE(goldens); i++) {
		const struct item *item = &goldens[i].item;
		size_t size;
		char *text;
		FILE *stream = open_memstream(&text, &size);

		ASSERT_EQ(0, vicqp_dss_print(stream, item->type, item->values, item->count));
		fclose(stream);
		ASSERT_EQ('\n', text[size - 1]);
		text[size - 1] = '\0';
		ASSERT_STREQ(goldens[i].text, text);
	}
}

TEST(what_the_specification_forbids_is_refused)
{
	static const struct {
		uint32_t type;
		int error;
		const char *items;
	} cases[] = {
		{ VICQP_DSS_BOOL, -EBADMSG, "02 01 02" },
		{ VICQP_DSS_BOOL, -EBADMSG, "02 09 000000000000008000" },
		{ VICQP_DSS_PAIR, -EBADMSG, "13 01 00 02 02" },
		{ VICQP_DSS_BYTE, -EBADMSG, "01 8100 00" },
		{ VICQP_DSS_BYTE, -EBADMSG, "01 81808080808080808002 00" },
		{ VICQP_DSS_INT64, -EBADMSG, "06 818080808080808020 0000000000000000" },
		{ VICQP_DSS_BYTE, -EBADMSG, "00 00" },
		{ VICQP_DSS_BYTE, -EBADMSG, "15 00" },
		{ VICQP_DSS_BYTE, -EBADMSG, "8180808010 00" },
		{ VICQP_DSS_TIME, -EBADMSG, "0f 01 0000000000000000 00ca9a3b" },
		{ VICQP_DSS_STRING, -EBADMSG, "11 01 02 6869" },
		{ VICQP_DSS_STRING, -EBADMSG, "11 01 ffffffffffffffffff01 00" },
		{ VICQP_DSS_PAIR, -ELOOP, "13 01 00 13 00 01 00" },
		{ VICQP_DSS_BUFFER, -ELOOP, "14 01 89445353 01000100 0000000000000000" },
	};
	struct vicqp_dss *dss = must_create(true);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		unsigned char bytes[256];
		uint64_t values[32];
		size_t count = 9;

		ASSERT_EQ(0, load_exactly(dss, bytes, encode(bytes, true, 1, "", cases[i].items)));
		ASSERT_EQ(cases[i].error, vicqp_dss_unpack(dss, cases[i].type, values, &count))
		TH_LOG("%s", cases[i].items);
		ASSERT_EQ(cases[i].error, vicqp_dss_skip(dss));
	}
}

TEST(a_header_is_checked)
{
	static const struct {
		size_t at;
		unsigned char value;
		int error;
	} cases[] = {
		{ 0, 0x09, -EBADMSG }, { 4, 0, -EBADMSG },     { 4, 2, -EPROTONOSUPPORT },
		{ 5, 2, -EBADMSG },    { 6, 33, -ELOOP },      { 7, 1, -EBADMSG },
		{ 8, 0, -EBADMSG },    { 15, 0x80, -EBADMSG },
	};
	struct vicqp_dss *dss = must_create(true);
	int32_t number;

	ASSERT_EQ(0, vicqp_dss_pack_int32(dss, 7));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		unsigned char bytes[256];
		const size_t size = encode(bytes, false, 0, "", "00");

		bytes[cases[i].at] = cases[i].value;
		ASSERT_EQ(cases[i].error, vicqp_dss_load(dss, bytes, size));
		ASSERT_EQ(cases[i].error, vicqp_dss_borrow(dss, bytes, size));
	}
	ASSERT_EQ(0, vicqp_dss_unpack_int32(dss, &number));
	ASSERT_EQ(7, number);
}

TEST_HARNESS_MAIN
