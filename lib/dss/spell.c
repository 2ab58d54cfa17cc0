// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "dss/spell.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <wchar.h>

#define LAST_ASCII 0x7f
#define LAST_CHARACTER 0x10ffff
/* Most readers of JSON round the integers from here on. */
#define JSON_INEXACT (UINT64_C(1) << 53)

/* The length of the UTF-8 character at @string, or 0 if there is none. */
static size_t decode(const char *string, wchar_t *character)
{
	size_t length = 1;

	*character = (unsigned char)*string;
	if (*character > LAST_ASCII)
		length = mbrtowc(character, string, strnlen(string, 4), &(mbstate_t){ 0 });
	return length <= 4 && *character <= LAST_CHARACTER ? length : 0;
}

static bool is_utf8(const char *string)
{
	wchar_t character;
	size_t length = 1;

	for (; *string && length; string += length)
		length = decode(string, &character);
	return length;
}

static bool is_plain(char byte)
{
	return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

/* Prints a character that is not plain, of @length bytes at @string. JSON is kept to ASCII. */
static void spell_character(const struct dss_output *output, wchar_t character, const char *string,
			    size_t length)
{
	static const char special[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
	const char *found = length == 1 ? strchr(special, *string) : NULL;
	const unsigned int code = (unsigned int)character;

	if (found)
		dss_put(output, (char[]){ '\\', letters[found - special], '\0' });
	else if (!output->json && wcwidth(character) > 0)
		fwrite_unlocked(string, 1, length, output->stream);
	else if (code <= 0xffff)
		fprintf(output->stream, "\\u%04x", code);
	else
		fprintf(output->stream, "\\u%04x\\u%04x", 0xd800 + ((code - 0x10000) >> 10),
			0xdc00 + (code & 0x3ff));
}

void dss_spell_string(const struct dss_output *output, const char *string)
{
	if (!string) {
		dss_put(output, "null");
		return;
	}
	if (output->json && !is_utf8(string)) {
		dss_put(output, "{\"hex\": ");
		dss_spell_bytes(output, string, strlen(string));
		dss_put(output, "}");
		return;
	}
	dss_put(output, "\"");
	while (*string) {
		wchar_t character;
		const size_t length = decode(string, &character);

		if (is_plain(*string))
			putc_unlocked(*string, output->stream);
		else if (length)
			spell_character(output, character, string, length);
		else
			fprintf(output->stream, "\\x%02x", (unsigned char)*string);
		string += length ?: 1;
	}
	dss_put(output, "\"");
}

void dss_spell_bytes(const struct dss_output *output, const void *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";

	dss_put(output, output->json ? "\"" : "<");
	for (const unsigned char *byte = bytes; size--; byte++) {
		putc_unlocked(digits[*byte >> 4], output->stream);
		putc_unlocked(digits[*byte & 15], output->stream);
	}
	dss_put(output, output->json ? "\"" : ">");
}

static void spell_integer(const struct dss_output *output, uint64_t bits, uint64_t sign)
{
	uint64_t magnitude = bits & sign ? 2 * sign - bits : bits;
	const char *quote = output->json && magnitude >= JSON_INEXACT ? "\"" : "";
	char text[24] = "", *first = &text[sizeof(text) - 1];

	do {
		*--first = (char)('0' + magnitude % 10);
		magnitude /= 10;
	} while (magnitude);
	if (bits & sign)
		*--first = '-';
	dss_put(output, quote);
	dss_put(output, first);
	dss_put(output, quote);
}

/* With the digits that it takes to read the same bits back. */
static void spell_real(const struct dss_output *output, const struct dss_type *type,
		       const void *value)
{
	const bool single = type->size == sizeof(float);
	const char *quote = output->json ? "\"" : "";
	float narrow;
	double wide;
	char text[40];

	memcpy(single ? (void *)&narrow : (void *)&wide, value, type->size);
	if (single)
		wide = narrow;
	if (isnan(wide)) {
		fprintf(output->stream, "%snan:0x%" PRIx64 "%s", quote, dss_bits(type, value),
			quote);
		return;
	}
	for (int digits = single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, wide);
		if (digits == DBL_DECIMAL_DIG ||
		    (single ? strtof(text, NULL) : strtod(text, NULL)) == wide)
			break;
	}
	if (isinf(wide)) {
		fprintf(output->stream, "%s%s%s", quote, text, quote);
		return;
	}
	dss_put(output, text);
	dss_put(output, strpbrk(text, ".e") ? "" : ".0");
}

static void spell_time(const struct dss_output *output, const struct vicqp_dss_time *time)
{
	dss_put(output, output->json ? "{\"seconds\": " : "");
	spell_integer(output, (uint64_t)time->seconds, UINT64_C(1) << 63);
	fprintf(output->stream, output->json ? ", \"nanoseconds\": %u}" : "s+%uns",
		time->nanoseconds);
}

void dss_spell_flat(const struct dss_output *output, const struct dss_type *type,
		    const union dss_flat *value)
{
	switch (type->kind) {
	case DSS_REAL:
		spell_real(output, type, value);
		break;
	case DSS_BOOL:
		dss_put(output, dss_bits(type, value) ? "true" : "false");
		break;
	case DSS_TIME:
		spell_time(output, &value->time);
		break;
	case DSS_NAME:
		fprintf(output->stream, output->json ? "{\"job\": %u, \"rank\": %u}" : "%u:%u",
			value->name.job, value->name.rank);
		break;
	case DSS_STRING:
		dss_spell_string(output, value->string);
		break;
	case DSS_BLOB:
		dss_spell_bytes(output, value->blob.bytes, value->blob.size);
		break;
	default:
		spell_integer(output, dss_bits(type, value),
			      type->kind == DSS_SIGNED ? dss_sign_bit(type) : 0);
	}
}
