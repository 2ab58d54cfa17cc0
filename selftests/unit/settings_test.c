// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Values and settings as people type them, and the choice of a component. */
#include <ctype.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/select.h"
#include "base/settings.h"
#include "seeded_harness.h"

struct unit {
	const char *name;
	uint64_t scale;
};

/* Gives @clean in any case, with any spaces around it and in place of its own. */
static const char *as_typed(const char *clean)
{
	static const char *const gaps[] = { "", "", " ", "  ", "\t", "\n", "\r\n" };
	static struct text text;

	text_init(&text);
	text_add(&text, "%s", DRAW_FROM(gaps));
	for (; *clean; clean++) {
		if (*clean == ' ')
			text_add(&text, "%s", DRAW_FROM(gaps));
		else
			text_add(&text, "%c", draw_chance(0.5) ? toupper(*clean) : *clean);
	}
	text_add(&text, "%s", DRAW_FROM(gaps));
	return text.bytes;
}

static void check_quantity(int (*parse)(const char *, uint64_t *), struct unit unit)
{
	uint64_t whole = draw_magnitude(40), thousandths = draw_chance(0.5) ? draw_below(1000) : 0;
	unsigned __int128 exact =
		((unsigned __int128)whole * 1000 + thousandths) * unit.scale / 1000;
	bool is_in_range = exact < UINT64_C(1) << 62;
	uint64_t value = 7;
	char clean[64];

	exact += !exact && thousandths;
	if (thousandths)
		snprintf(clean, sizeof(clean), "%" PRIu64 ".%03" PRIu64 " %s", whole, thousandths,
			 unit.name);
	else
		snprintf(clean, sizeof(clean), "%" PRIu64 " %s", whole, unit.name);
	CHECK_THAT(parse(as_typed(clean), &value), ==, is_in_range ? 0 : -ERANGE);
	if (!is_in_range)
		CHECK_THAT(value, ==, 7);
	else /* The last bits of the very largest are rounded. */
		CHECK_THAT(llabs((long long)(value - exact)), <=, value >> 52);
}

SEEDED_TEST(quantities_are_read_however_typed, 5000)
{
	static const struct unit sizes[] = {
		{ "", 1 },
		{ "bytes", 1 },
		{ "k", 1 << 10 },
		{ "kb", 1 << 10 },
		{ "mib", 1 << 20 },
		{ "g", 1 << 30 },
		{ "tb", UINT64_C(1) << 40 },
	};
	static const struct unit durations[] = {
		{ "", SECOND },	 { "us", MICROSECOND },	 { "ms", MILLISECOND },
		{ "s", SECOND }, { "min", 60 * SECOND }, { "hours", 3600 * SECOND },
	};

	check_quantity(parse_size, DRAW_FROM(sizes));
	check_quantity(parse_duration, DRAW_FROM(durations));
}

SEEDED_TEST(booleans_and_words_are_read_however_typed, 200)
{
	static const char *const answers[] = { "0",   "1",   "n",  "y",	    "no",
					       "yes", "off", "on", "false", "true" };
	uint64_t answer = draw_below(ARRAY_SIZE(answers));
	bool value = !(answer % 2);
	char word[WORD_SIZE];

	CHECK(!parse_boolean(as_typed(answers[answer]), &value) && value == answer % 2);
	CHECK(!parse_word(as_typed(answers[answer]), word) && !strcmp(word, answers[answer]));
}

TEST(nonsense_is_refused_and_changes_nothing)
{
	static const char *const nonsense[] = {
		"",
		" ",
		".",
		"-1",
		"1e3",
		"0x10",
		"1,5",
		"1.2.3",
		"1 2",
		"k",
		"5 ki",
		"1 k b",
		"1 s s",
		"ye",
		"y yes",
		"1\xc2\xa0",
		"5 kilobytes of memory, or rather more than that, if it can be had",
	};
	char word[WORD_SIZE] = "kept";
	uint64_t value = 7;
	bool flag = true;

	for (size_t i = 0; i < ARRAY_SIZE(nonsense); i++) {
		EXPECT_EQ(-EINVAL, parse_size(nonsense[i], &value));
		EXPECT_EQ(-EINVAL, parse_duration(nonsense[i], &value));
		EXPECT_EQ(-EINVAL, parse_boolean(nonsense[i], &flag));
	}
	EXPECT_EQ(-EINVAL, parse_word("two words", word));
	EXPECT_EQ(-EINVAL, parse_word("a-word-of-exactly-thirty-two-byt", word));
	EXPECT_TRUE(value == 7 && flag && !strcmp(word, "kept"));
}

/* Zero means "never" for a timeout. */
TEST(a_tiny_quantity_is_not_zero)
{
	uint64_t value = 0;

	ASSERT_EQ(0, parse_duration("0.0001us", &value));
	EXPECT_EQ(1, value);
}

static void set_all(const char *engine, const char *timeout, const char *limit, const char *verbose)
{
	setenv("VICQP_ENGINE", as_typed(engine), 1);
	setenv("VICQP_TIMEOUT", as_typed(timeout), 1);
	setenv("VICQP_UNEXPECTED_LIMIT", as_typed(limit), 1);
	setenv("VICQP_VERBOSE", as_typed(verbose), 1);
	reports_capture();
}

SEEDED_TEST(settings_are_read_however_typed, 50)
{
	struct settings settings;

	set_all("socket", "2 min", "1.5 mib", "on");
	CHECK(!settings_read(&settings, 0) && !*reports_captured());
	CHECK(!strcmp(settings.engine, "socket") && settings.verbose);
	CHECK(settings.timeout == 120 * SECOND && settings.unexpected_limit == 3 << 19);

	set_all("", "", "", "");
	CHECK(!settings_read(&settings, 0) && !*reports_captured());
	CHECK(!*settings.engine && !settings.verbose);
	CHECK(settings.timeout == 120 * SECOND && settings.unexpected_limit == 64 << 20);
}

SEEDED_TEST(every_bad_setting_is_named_harmlessly, 20)
{
	struct settings settings;

	set_all("kmod", "\033[2J%s%n", "99999999 t", "yes");
	CHECK_THAT(settings_read(&settings, 3), ==, -EINVAL);
	CHECK(strstr(reports_captured(), "vicqp: rank 3 on ") == reports_captured());
	CHECK(strstr(reports_captured(), "VICQP_TIMEOUT=") && !strchr(reports_captured(), '\033'));
	CHECK(strstr(reports_captured(), "VICQP_UNEXPECTED_LIMIT="));
	CHECK(strstr(reports_captured(), "too large") && !strstr(reports_captured(), "VERBOSE"));
}

static int accept_job(void *job, struct text *why)
{
	++*(int *)job;
	return 0;
}

static int decline_job(void *job, struct text *why)
{
	text_add(why, "busy");
	return -EBUSY;
}

SEEDED_TEST(the_best_willing_component_is_opened, 1000)
{
	static const char *const names[] = { "ash", "birch", "cedar", "elm", "fir", "oak" };
	const unsigned int count = (unsigned int)draw_between(1, ARRAY_SIZE(names));
	const char *forced = draw_chance(0.5) ? DRAW_FROM(names) : "";
	const char *preferred = draw_chance(0.5) ? DRAW_FROM(names) : "";
	const struct component *pointers[ARRAY_SIZE(names)];
	int merits[ARRAY_SIZE(names)];
	struct component all[ARRAY_SIZE(names)];
	int expected = -EINVAL, opened = 0;
	struct text why;

	for (unsigned int i = 0; i < count; i++) {
		all[i] = (struct component){ names[i], (int)draw_below(4) - 1,
					     draw_chance(0.5) ? accept_job : decline_job };
		pointers[i] = &all[i];
		merits[i] = preferred == names[i] ? 99 : all[i].priority;
		if (*forced && forced != names[i])
			continue;
		if (all[i].open == decline_job)
			expected = expected < 0 ? -EBUSY : expected;
		else if (expected < 0 || merits[i] > merits[expected])
			expected = (int)i;
	}
	text_init(&why);
	CHECK_THAT(component_select(pointers, count, forced, preferred, &opened, &why), ==,
		   expected);
	CHECK_THAT(opened, ==, expected >= 0);
	/* It names all that were passed over, or all the choices if the forced one is none. */
	for (int i = 0; i < (int)count; i++) {
		bool is_ahead = expected < 0 || merits[i] > merits[expected] ||
				(merits[i] == merits[expected] && i < expected);

		CHECK_THAT(!!strstr(why.bytes, names[i]), ==,
			   expected == -EINVAL || (is_ahead && (!*forced || forced == names[i])));
	}
}

TEST_HARNESS_MAIN
