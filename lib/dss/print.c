// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Items as text or as JSON, one to a line, and indented where they nest. */
#include <errno.h>
#include <locale.h>

#include "dss/spell.h"

#define INDENT 2

static void say(const struct dss_output *output, const char *text, const char *json)
{
	dss_put(output, output->json ? json : text);
}

static void print_indent(const struct dss_output *output, int indent)
{
	while (indent--)
		dss_put(output, " ");
}

static void print_type(const struct dss_output *output, const struct dss_item *item)
{
	if (item->type->kind != DSS_USER) {
		say(output, "", "\"type\": \"");
		dss_put(output, item->type->name);
		say(output, "", "\"");
	} else if (output->json) {
		fprintf(output->stream, "\"type\": %u", item->id);
	} else {
		dss_put(output, dss_type_label(item->id).bytes);
	}
}

/* NOLINTBEGIN(misc-no-recursion): the reader bounds it */

static int print_items(const struct dss_output *output, struct dss_reader *reader, int indent);

static int print_nested(const struct dss_output *output, struct dss_reader *inner, int indent)
{
	int error;

	if (!inner->described) {
		say(output, "plain ", "{\"plain\": ");
		dss_spell_bytes(output, inner->at, dss_reader_left(inner));
		say(output, "", "}");
		return 0;
	}
	say(output, "{\n", "{\"items\": [\n");
	error = print_items(output, inner, indent + INDENT);
	print_indent(output, indent);
	say(output, "}", "]}");
	return error;
}

static int print_value(const struct dss_output *output, struct dss_reader *reader,
		       const struct dss_type *type, int indent)
{
	struct dss_reader inner;
	struct dss_item item;
	union dss_flat flat;
	int error;

	switch (type->kind) {
	case DSS_PAIR:
		error = dss_enter_pair(reader, &flat.string, &item);
		if (error)
			return error;
		say(output, "", "{\"key\": ");
		dss_spell_string(output, flat.string);
		say(output, " = ", ", ");
		print_type(output, &item);
		say(output, " ", ", \"value\": ");
		error = print_value(output, reader, item.type, indent);
		say(output, "", "}");
		dss_leave_pair(reader);
		return error;
	case DSS_BUFFER:
	case DSS_USER:
		return dss_read_nested(reader, type, &inner) ?:
							       print_nested(output, &inner, indent);
	default:
		error = dss_read_flat(reader, type, &flat);
		if (!error)
			dss_spell_flat(output, type, &flat);
		return error;
	}
}

static int print_item(const struct dss_output *output, struct dss_reader *reader, int indent)
{
	struct dss_item item;
	int error = dss_read_item(reader, VICQP_DSS_UNKNOWN, &item);

	if (error)
		return error;
	print_indent(output, indent);
	say(output, "", "{");
	print_type(output, &item);
	if (!output->json && item.count != 1)
		fprintf(output->stream, "[%zu]", item.count);
	say(output, item.count ? " " : "", ", \"values\": [");
	for (size_t i = 0; !error && i < item.count; i++) {
		dss_put(output, i ? ", " : "");
		error = print_value(output, reader, item.type, indent);
	}
	say(output, "\n", dss_reader_left(reader) ? "]},\n" : "]}\n");
	return error;
}

static int print_items(const struct dss_output *output, struct dss_reader *reader, int indent)
{
	int error = 0;

	while (!error && dss_reader_left(reader))
		error = print_item(output, reader, indent);
	return error;
}

/* NOLINTEND(misc-no-recursion) */

static int print_buffer(const struct dss_output *output, struct dss_buffer *buffer)
{
	struct dss_reader reader = dss_reader(buffer), trial;
	locale_t ours, callers;
	int error;

	reader.at = buffer->start;
	trial = reader;
	error = dss_skip_items(&trial);
	if (error)
		return error;
	/* The caller's locale could have a decimal comma, or another character set. */
	ours = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	if (!ours)
		return DSS_FAIL(buffer, -ENOENT, "the locale C.UTF-8 is not installed");
	callers = uselocale(ours);
	flockfile(output->stream);
	error = output->json ? print_nested(output, &reader, 0) : print_items(output, &reader, 0);
	say(output, "", "\n");
	funlockfile(output->stream);
	uselocale(callers);
	freelocale(ours);
	if (!error && ferror(output->stream))
		return DSS_FAIL(buffer, -EIO, "the output cannot be written");
	return error;
}

EXPORT int vicqp_dss_dump(FILE *stream, struct vicqp_dss *dss, enum vicqp_dss_format format)
{
	const struct dss_output output = { stream, format == VICQP_DSS_JSON };
	struct dss_buffer *buffer = dss_buffer(dss);

	if (!dss)
		return -EINVAL;
	if (!stream || (format != VICQP_DSS_TEXT && format != VICQP_DSS_JSON))
		return DSS_FAIL(buffer, -EINVAL, "there is no stream, or no such format");
	if (!dss->described)
		return DSS_FAIL(
			buffer, -ENOTSUP,
			"a plain buffer does not name its types; pack it with VICQP_DSS_DESCRIBE=1");
	return print_buffer(&output, buffer);
}

EXPORT int vicqp_dss_print(FILE *stream, uint32_t type, const void *values, size_t count)
{
	struct dss_buffer buffer;
	int error;

	dss_buffer_init(&buffer, true, NULL, 0);
	error = vicqp_dss_pack(&buffer.dss, type, values, count) ?:
			vicqp_dss_dump(stream, &buffer.dss, VICQP_DSS_TEXT);
	dss_buffer_destroy(&buffer);
	return error;
}
