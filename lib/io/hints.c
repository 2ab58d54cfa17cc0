// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "io/hints.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define DEFAULT_BUFFER_SIZE (UINT64_C(32) << 20)
#define LARGEST_NUMBER (UINT64_C(1) << 40)

enum kind {
	KIND_NUMBER,
	KIND_TOGGLE,
	KIND_BOOLEAN,
	KIND_WORD
};

static const struct hint {
	const char *key;
	enum kind kind;
	size_t field;
} known[] = {
	{ "cb_buffer_size", KIND_NUMBER, offsetof(struct hints, cb_buffer_size) },
	{ "cb_nodes", KIND_NUMBER, offsetof(struct hints, cb_nodes) },
	{ "striping_unit", KIND_NUMBER, offsetof(struct hints, striping_unit) },
	{ "collective_buffering", KIND_BOOLEAN, offsetof(struct hints, collective_buffering) },
	{ "romio_cb_read", KIND_TOGGLE, offsetof(struct hints, cb_read) },
	{ "romio_cb_write", KIND_TOGGLE, offsetof(struct hints, cb_write) },
	{ "romio_ds_read", KIND_TOGGLE, offsetof(struct hints, ds_read) },
	{ "romio_ds_write", KIND_TOGGLE, offsetof(struct hints, ds_write) },
	{ "fcoll", KIND_WORD, offsetof(struct hints, fcoll) },
	{ "fcoll_per_call", KIND_BOOLEAN, offsetof(struct hints, fcoll_per_call) },
	{ "sharedfp", KIND_WORD, offsetof(struct hints, sharedfp) },
};

static const char *const toggles[] = {
	[TOGGLE_AUTOMATIC] = "automatic",
	[TOGGLE_ENABLE] = "enable",
	[TOGGLE_DISABLE] = "disable",
};

void hints_init(struct hints *hints)
{
	memset(hints, 0, sizeof(*hints));
	hints->cb_buffer_size = DEFAULT_BUFFER_SIZE;
	hints->collective_buffering = true;
	hints->fcoll_per_call = true;
}

static int parse_number(const char *text, uint64_t *value)
{
	uint64_t number;
	const int error = parse_size(text, &number);

	if (error || !number || number > LARGEST_NUMBER)
		return error ? error : -ERANGE;
	*value = number;
	return 0;
}

static int parse_toggle(const char *text, enum toggle *value)
{
	char word[WORD_SIZE];
	bool enabled;

	if (parse_word(text, word))
		return -EINVAL;
	for (size_t i = 0; i < ARRAY_SIZE(toggles); i++) {
		if (!strcmp(word, toggles[i])) {
			*value = (enum toggle)i;
			return 0;
		}
	}
	if (parse_boolean(word, &enabled))
		return -EINVAL;
	*value = enabled ? TOGGLE_ENABLE : TOGGLE_DISABLE;
	return 0;
}

int hints_set(struct hints *hints, const char *key, const char *value)
{
	char word[WORD_SIZE];

	if (parse_word(key, word))
		return -ENOENT;
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		void *field = (char *)hints + known[i].field;

		if (strcmp(word, known[i].key) != 0)
			continue;
		switch (known[i].kind) {
		case KIND_NUMBER:
			return parse_number(value, field);
		case KIND_TOGGLE:
			return parse_toggle(value, field);
		case KIND_BOOLEAN:
			return parse_boolean(value, field);
		case KIND_WORD:
			return parse_word(value, field);
		}
	}
	return -ENOENT;
}

const char *hints_get(const struct hints *hints, unsigned int index, char value[WORD_SIZE])
{
	const void *field;

	if (index >= ARRAY_SIZE(known))
		return NULL;
	field = (const char *)hints + known[index].field;
	switch (known[index].kind) {
	case KIND_NUMBER:
		snprintf(value, WORD_SIZE, "%" PRIu64, *(const uint64_t *)field);
		break;
	case KIND_TOGGLE:
		snprintf(value, WORD_SIZE, "%s", toggles[*(const enum toggle *)field]);
		break;
	case KIND_BOOLEAN:
		snprintf(value, WORD_SIZE, "%s", *(const bool *)field ? "true" : "false");
		break;
	case KIND_WORD:
		memcpy(value, field, WORD_SIZE);
		break;
	}
	return known[index].key;
}
