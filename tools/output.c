// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/output.h"

#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <wchar.h>

#include "base/report.h"
#include "base/text.h"

#define LONGEST_CHARACTER 4
#define GAP 2

/* What a value looks like, and how many columns of a terminal that takes. */
struct cell {
	struct text text;
	int width;
};

void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count ?: 1, size ?: 1);

	if (!memory) {
		report(NO_RANK, "out of memory");
		exit(EXIT_FAILURE);
	}
	return memory;
}

static void *allocate_bytes(size_t size)
{
	return allocate(1, size);
}

void output_init(void)
{
	json_set_alloc_funcs(allocate_bytes, free);
}

/* The length of the UTF-8 character at @bytes, or 0 if there is none. */
static size_t character_length(const char *bytes, size_t size)
{
	for (size_t length = 1; length <= min_u64(size, LONGEST_CHARACTER); length++) {
		json_t *string = json_stringn(bytes, length);

		if (string) {
			json_decref(string);
			return length;
		}
	}
	return 0;
}

json_t *output_text(const char *bytes, size_t size)
{
	const size_t whole = strnlen(bytes, size);
	const char *end = bytes + whole;
	struct text text;
	json_t *valid = whole < sizeof(text.bytes) ? json_stringn(bytes, whole) : NULL;

	if (valid)
		return valid;
	text_init(&text);
	/* Stopping early keeps the last character whole. */
	while (bytes < end && text.length + LONGEST_CHARACTER < sizeof(text.bytes)) {
		size_t length = character_length(bytes, (size_t)(end - bytes));

		if (length)
			text_add(&text, "%.*s", (int)length, bytes);
		else
			text_add(&text, "\\x%02x", (unsigned char)*bytes);
		bytes += length ?: 1;
	}
	return json_string(text.bytes);
}

json_t *output_ip(const struct vicqp_ip *ip)
{
	return json_string(ip_format(ip).bytes);
}

json_t *output_address(const struct vicqp_interface *interface)
{
	const struct vicqp_ip *ip = &interface->address;

	return json_sprintf("%s/%d", ip_format(ip).bytes,
			    interface->prefix - (ip_is_v4(ip) ? IPV4_MAPPED_PREFIX : 0));
}

json_t *output_integer(bool is_known, json_int_t value)
{
	return is_known ? json_integer(value) : json_null();
}

void print_json(const json_t *document)
{
	json_dumpf(document, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
	putchar('\n');
}

static void cell_add(struct cell *cell, const char *string)
{
	size_t plain = 0;

	while (string[plain] >= ' ' && string[plain] <= '~')
		plain++;
	text_add(&cell->text, "%.*s", (int)plain, string);
	cell->width += (int)plain;
	for (string += plain; *string;) {
		wchar_t character;
		int length = mbtowc(&character, string, MB_LEN_MAX);
		int width = length > 0 ? wcwidth(character) : 0;

		if (width > 0)
			text_add(&cell->text, "%.*s", length, string);
		else
			text_add(&cell->text, "\\x%02x", (unsigned char)*string);
		cell->width += width > 0 ? width : 4;
		string += width > 0 ? length : 1;
	}
}

/* An array shows its strings, and an object those of its counts that are not zero. */
static void cell_fill(struct cell *cell, const struct column *column, json_t *value)
{
	const char *key;
	char digits[64];
	json_t *item;
	size_t index;

	text_init(&cell->text);
	cell->width = 0;
	if (json_is_string(value))
		cell_add(cell, json_string_value(value));
	if (json_is_true(value))
		cell_add(cell, "yes");
	if (json_is_number(value)) {
		snprintf(digits, sizeof(digits), "%.*f", column->decimals,
			 json_number_value(value) / (column->unit ?: 1));
		cell_add(cell, digits);
	}
	json_array_foreach(value, index, item) {
		cell_add(cell, index ? ", " : "");
		cell_add(cell, json_string_value(item));
	}
	json_object_foreach(value, key, item) {
		if (!json_integer_value(item))
			continue;
		snprintf(digits, sizeof(digits), "%s%s %" JSON_INTEGER_FORMAT,
			 cell->width ? ", " : "", key, json_integer_value(item));
		cell_add(cell, digits);
	}
	if (!cell->width)
		cell_add(cell, "-");
}

void print_text(const json_t *string)
{
	struct cell cell;

	setlocale(LC_CTYPE, "");
	cell_fill(&cell, &(struct column){ 0 }, (json_t *)string);
	fputs(cell.text.bytes, stdout);
}

static void print_row(const struct column *columns, const int *widths, const json_t *row)
{
	int spaces = 0;

	for (size_t i = 0; columns[i].key; i++) {
		struct cell cell;
		int padding;

		cell_fill(&cell, &columns[i], json_object_get(row, columns[i].key));
		padding = widths[i] - cell.width;
		printf("%*s%s", spaces + (columns[i].unit ? padding : 0), "", cell.text.bytes);
		spaces = GAP + (columns[i].unit ? 0 : padding);
	}
	putchar('\n');
}

void print_table(const struct column *columns, const json_t *rows)
{
	json_t *headings = json_object(), *row;
	size_t count = 0, index;
	int *widths;

	setlocale(LC_CTYPE, "");
	while (columns[count].key)
		count++;
	widths = allocate(count, sizeof(*widths));
	for (size_t i = 0; i < count; i++) {
		json_object_set_new(headings, columns[i].key, json_string(columns[i].heading));
		widths[i] = (int)strlen(columns[i].heading);
		json_array_foreach(rows, index, row) {
			struct cell cell;

			cell_fill(&cell, &columns[i], json_object_get(row, columns[i].key));
			widths[i] = cell.width > widths[i] ? cell.width : widths[i];
		}
	}
	print_row(columns, widths, headings);
	json_array_foreach(rows, index, row)
		print_row(columns, widths, row);
	json_decref(headings);
	free(widths);
}
