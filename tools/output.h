/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A command's result is a JSON document, which is printed as it is or as tables. */
#ifndef VICQP_TOOLS_OUTPUT_H
#define VICQP_TOOLS_OUTPUT_H

#include <jansson.h>

#include "engine/ip.h"

struct column {
	const char *key; /* NULL after the last column */
	const char *heading;
	/* Numbers are shown in this unit, and aligned to the right. 0 for other values. */
	double unit;
	int decimals;
};

/* Ends the command if memory runs out. After output_init(), so does Jansson. */
void *allocate(size_t count, size_t size);
void output_init(void);

/* Up to @size bytes from elsewhere. Those that are not UTF-8 become \xNN. */
json_t *output_text(const char *bytes, size_t size);
#define OUTPUT_FIELD(array) output_text(array, sizeof(array))
json_t *output_ip(const struct vicqp_ip *ip);
/* With its prefix length, as ip(8) writes it. */
json_t *output_address(const struct vicqp_interface *interface);
/* Null, unless @is_known. */
json_t *output_integer(bool is_known, json_int_t value);

void print_json(const json_t *document);
/* Prints a string, with whatever a terminal would act on or hide as \xNN. */
void print_text(const json_t *string);
/* @rows is an array of objects. */
void print_table(const struct column *columns, const json_t *rows);

#endif
