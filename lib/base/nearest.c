// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/nearest.h"

#include <string.h>

/* The rest of a longer word is ignored. */
#define LONGEST 48

static bool is_same(char a, char b)
{
	return a == b || ((a ^ b) == ('a' ^ 'A') && (a | b) >= 'a' && (a | b) <= 'z');
}

/* In letters that are added, dropped, replaced or swapped with their neighbour. */
static size_t distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	uint8_t costs[LONGEST + 1][LONGEST + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			size_t cost = i + j;

			if (i && j)
				cost = min_u32(min_u32(costs[i - 1][j], costs[i][j - 1]) + 1,
					       costs[i - 1][j - 1] + !is_same(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && is_same(a[i - 1], b[j - 2]) &&
			    is_same(a[i - 2], b[j - 1]))
				cost = min_u64(cost, costs[i - 2][j - 2] + 1U);
			costs[i][j] = (uint8_t)cost;
		}
	}
	return costs[a_length][b_length];
}

void nearest_init(struct nearest *nearest, const char *word, size_t length)
{
	*nearest = (struct nearest){ .word = word,
				     .length = min_u64(length, LONGEST),
				     .distance = SIZE_MAX };
}

void nearest_consider(struct nearest *nearest, const char *candidate, size_t length)
{
	size_t found =
		distance(nearest->word, nearest->length, candidate, min_u64(length, LONGEST));

	if (found >= nearest->distance)
		return;
	nearest->best = candidate;
	nearest->best_length = length;
	nearest->distance = found;
}

void nearest_consider_list(struct nearest *nearest, const char *list)
{
	for (size_t length; list += strspn(list, ", "), (length = strcspn(list, ", "));
	     list += length)
		nearest_consider(nearest, list, length);
}

bool nearest_is_close(const struct nearest *nearest)
{
	return nearest->best &&
	       nearest->distance <= max_u64(nearest->length, nearest->best_length) * 2 / 5;
}

void nearest_suggest(struct text *text, const char *word, const char *list)
{
	struct nearest nearest;

	nearest_init(&nearest, word, strlen(word));
	nearest_consider_list(&nearest, list);
	if (nearest_is_close(&nearest))
		text_add(text, "; did you mean %.*s?", (int)nearest.best_length, nearest.best);
}
