// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "dss/spell.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <wchar.h>

#define LAST_CHARACTER 0x10ffff
/* Most readers of JSON round the integers from here on. */
#define JSON_INEXACT (UINT64_C(1) << 53)

/* The length of the UTF-8 character at @string, or 0 if there is none. */
static size_t decode(const char *string, wchar_t *character)
{
	const size_t length = mbrtowc(character, string, strnlen(string, 4), &(mbstate_t){ 0 });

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

/* Prints a character of @length bytes at @string. JSON is kept to ASCII. */
static void spell_character(const struct dss_output *output, wchar_t character, const char *string,
			    size_t length)
{
	static const char special[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
	const char *found = length == 1 ? strchr(special, *string) : NULL;
	const unsigned int code = (unsigned int)character;

	if (found)
		fprintf(output->stream, "\\%c", letters[found - special]);
	else if (wcwidth(character) > 0 && (length == 1 || !output->json))
		fwrite(string, 1, length, output->stream);
	else if (code <= 0xffff)
		fprintf(output->stream, "\\u%04x", code);
	else
		fprintf(output->stream, "\\u%04x\\u%04x", 0xd800 + ((code - 0x10000) >> 10),
			0xdc00 + (code & 0x3ff));
}

void dss_spell_string(const struct dss_output *output, const char *string)
{
	if (!string) {
		fputs("null", output->stream);
		return;
	}
	if (output->json && !is_utf8(string)) {
		fputs("{\"hex\": ", output->stream);
		dss_spell_bytes(output, string, strlen(string));
		fputc('}', output->stream);
		return;
	}
	fputc('"', output->stream);
	while (*string) {
		wchar_t character;
		const size_t length = decode(string, &character);

		if (length)
			spell_character(output, character, string, length);
		else
			fprintf(output->stream, "\\x%02x", (unsigned char)*string);
		string += length ?: 1;
	}
	fputc('"', output->stream);
}

void dss_spell_bytes(const struct dss_output *output, const void *bytes, size_t size)
{
	fputc(output->json ? '"' : '<', output->stream);
	for (size_t i = 0; i < size; i++)
		fprintf(output->stream, "%02x", ((const unsigned char *)bytes)[i]);
	fputc(output->json ? '"' : '>', output->stream);
}

static void spell_integer(const struct dss_output *output, uint64_t bits, uint64_t sign)
{
	const uint64_t magnitude = bits & sign ? 2 * sign - bits : bits;
	const char *quote = output->json && magnitude >= JSON_INEXACT ? "\"" : "";

	fprintf(output->stream, "%s%s%" PRIu64 "%s", quote, bits & sign ? "-" : "", magnitude,
		quote);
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
		if ((single ? strtof(text, NULL) : strtod(text, NULL)) == wide)
			break;
	}
	if (isinf(wide))
		fprintf(output->stream, "%s%s%s", quote, text, quote);
	else
		fprintf(output->stream, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

static void spell_time(const struct dss_output *output, const struct vicqp_dss_time *time)
{
	fputs(output->json ? "{\"seconds\": " : "", output->stream);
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
		fputs(dss_bits(type, value) ? "true" : "false", output->stream);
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
