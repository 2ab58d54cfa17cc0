// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/parse.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

struct unit {
	const char *names; /* each between spaces; two spaces stand for no unit */
	uint64_t scale;
};

static const struct unit size_units[] = {
	{ "  b byte bytes ", 1 },
	{ " k kb kib ", UINT64_C(1) << 10 },
	{ " m mb mib ", UINT64_C(1) << 20 },
	{ " g gb gib ", UINT64_C(1) << 30 },
	{ " t tb tib ", UINT64_C(1) << 40 },
	{ NULL, 0 },
};

static const struct unit duration_units[] = {
	{ " us usec ", MICROSECOND },
	{ " ms msec millisecond milliseconds ", MILLISECOND },
	{ "  s sec secs second seconds ", SECOND },
	{ " m min mins minute minutes ", 60 * SECOND },
	{ " h hr hrs hour hours ", 3600 * SECOND },
	{ " d day days ", 86400 * SECOND },
	{ NULL, 0 },
};

int parse_word(const char *text, char word[WORD_SIZE])
{
	size_t length;

	text += strspn(text, SPACES);
	length = strcspn(text, SPACES);
	if (length >= WORD_SIZE || text[length + strspn(text + length, SPACES)])
		return -EINVAL;
	/* Not tolower(), which follows the program's locale. */
	for (size_t i = 0; i < length; i++)
		word[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
	word[length] = '\0';
	return 0;
}

static bool is_among(const char *text, const char *names)
{
	char word[1 + WORD_SIZE + 1] = " ";

	if (parse_word(text, word + 1))
		return false;
	word[strlen(word)] = ' ';
	return strstr(names, word);
}

int parse_boolean(const char *text, bool *value)
{
	bool yes = is_among(text, " 1 y yes on true ");

	if (!yes && !is_among(text, " 0 n no off false "))
		return -EINVAL;
	*value = yes;
	return 0;
}

/* Not strtod(), whose decimal point follows the program's locale. */
static int parse_quantity(const char *text, const struct unit *unit, uint64_t *value)
{
	long double number = 0, divisor = 1;
	bool has_digit = false, has_point = false;

	for (text += strspn(text, SPACES);; text++) {
		if (*text == '.' && !has_point) {
			has_point = true;
		} else if (*text >= '0' && *text <= '9') {
			number = number * 10 + (*text - '0');
			divisor *= has_point ? 10 : 1;
			has_digit = true;
		} else {
			break;
		}
	}
	while (unit->names && !is_among(text, unit->names))
		unit++;
	if (!has_digit || !unit->names)
		return -EINVAL;
	number = number * (long double)unit->scale / divisor;
	if (!(number < (long double)(UINT64_C(1) << 62)))
		return -ERANGE;
	/* Zero has a meaning of its own, such as "never". */
	*value = max_u64((uint64_t)number, number > 0);
	return 0;
}

int parse_size(const char *text, uint64_t *bytes)
{
	return parse_quantity(text, size_units, bytes);
}

int parse_count(const char *text, uint64_t *count)
{
	static const struct unit no_unit[] = { { "  ", 1 }, { NULL, 0 } };

	return strchr(text, '.') ? -EINVAL : parse_quantity(text, no_unit, count);
}

int parse_duration(const char *text, uint64_t *nanoseconds)
{
	return parse_quantity(text, duration_units, nanoseconds);
}

/* Moves past a number and the spaces around it. Gives 0 unless it is a port. */
static uint16_t take_port(const char **text)
{
	const char *digits = *text + strspn(*text, SPACES);
	size_t length = strspn(digits, "0123456789");
	unsigned long port = length ? strtoul(digits, NULL, 10) : 0;

	*text = digits + length + strspn(digits + length, SPACES);
	return port <= UINT16_MAX ? (uint16_t)port : 0;
}

int parse_port_range(const char *text, struct port_range *range)
{
	bool is_blank = !text[strspn(text, SPACES)];
	uint16_t first = take_port(&text), last = first;

	if (*text == '-' || *text == ':') {
		text++;
		last = take_port(&text);
	}
	if (!is_blank && (*text || !first || last < first))
		return -EINVAL;
	*range = (struct port_range){ first, last };
	return 0;
}
