// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* VICQP_IF_INCLUDE and VICQP_IF_EXCLUDE. */
#include "engine/filter.h"

#undef ARRAY_SIZE /* the harness has one too */
#include "kselftest_harness.h"

#define RUNNING (VICQP_INTERFACE_UP | VICQP_INTERFACE_RUNNING)
#define EVERYTHING "abcdefgh"

/* Results are given as the letters of the addresses that remain. */
static const struct {
	uint8_t letter;
	const char *name;
	uint32_t ifindex;
	const char *address;
	uint8_t prefix;
	uint16_t flags;
} host[] = {
	{ 'L', "lo", 1, "::ffff:127.0.0.1", 104, RUNNING | VICQP_INTERFACE_LOOPBACK },
	{ 'D', "eth2", 2, "::ffff:10.2.0.1", 120, VICQP_INTERFACE_UP },
	{ 'a', "eth0", 3, "::ffff:10.0.0.1", 120, RUNNING },
	{ 'b', "eth0", 3, "fd00::1", 64, RUNNING },
	{ 'c', "eth1", 4, "::ffff:10.1.0.129", 120, RUNNING },
	{ 'd', "eth1", 4, "fe80::1", 64, RUNNING },
	{ 'e', "eth0.7", 5, "::ffff:10.7.0.1", 120, RUNNING },
	{ 'f', "docker0", 6, "::ffff:172.17.0.1", 112, RUNNING },
	{ 'g', "enP1s0", 7, "fe80::2", 64, RUNNING },
	{ 'h', "enp1s0", 8, "fe80::3", 64, RUNNING },
};

static struct text why;

/* On the first @size addresses of the host. An error, which must change nothing, gives "error". */
static const char *filter_some(uint32_t size, const char *include, const char *exclude)
{
	struct vicqp_interface list[ARRAY_SIZE(host)] = {}, before[ARRAY_SIZE(host)];
	static char letters[ARRAY_SIZE(host) + 1];
	uint32_t count = size;
	int error;

	for (uint32_t i = 0; i < size; i++) {
		snprintf(list[i].name, sizeof(list[i].name), "%s", host[i].name);
		inet_pton(AF_INET6, host[i].address, &list[i].address);
		list[i].ifindex = host[i].ifindex;
		list[i].prefix = host[i].prefix;
		list[i].flags = host[i].flags;
		list[i].mtu = host[i].letter;
	}
	memcpy(before, list, sizeof(list));
	text_init(&why);
	error = interfaces_filter(list, &count, include, exclude, &why);
	if (error == -EINVAL && count == size && !memcmp(before, list, sizeof(list)))
		return "error";
	for (uint32_t i = 0; i < count; i++)
		letters[i] = (char)list[i].mtu;
	letters[count] = '\0';
	return error ? "damage" : letters;
}

static const char *filter(const char *include, const char *exclude)
{
	return filter_some(ARRAY_SIZE(host), include, exclude);
}

TEST(blank_lists_drop_only_loopback_and_dead_links)
{
	EXPECT_STREQ(EVERYTHING, filter(NULL, NULL));
	EXPECT_STREQ(EVERYTHING, filter("", " ,\r\n"));
	EXPECT_STREQ("", filter_some(2, NULL, "docker0"));
	EXPECT_STREQ("", filter_some(0, NULL, NULL));
}

TEST(entries_are_names_globs_addresses_and_subnets)
{
	EXPECT_STREQ("ab", filter("eth0", NULL));
	EXPECT_STREQ("e", filter("eth0.7,ib0", NULL));
	EXPECT_STREQ("abcde", filter("eth*", NULL));
	EXPECT_STREQ("cd", filter("eth[!0]", NULL));
	EXPECT_STREQ("cd", filter("*1", NULL));
	EXPECT_STREQ("c", filter("10.1.*", NULL));
	EXPECT_STREQ("a", filter("10.0.0.1", NULL));
	EXPECT_STREQ("ac", filter("10.0.0.77/15", NULL));
	EXPECT_STREQ("c", filter("10.1.0.128/25", NULL));
	EXPECT_STREQ("error", filter("10.1.0.0/25", NULL));
	EXPECT_STREQ("bg", filter("fe80::2,fd00::/8", NULL));
	EXPECT_STREQ("acef", filter("0.0.0.0/0", NULL));
	EXPECT_STREQ("bdgh", filter("::/0", NULL));
}

TEST(exclusion_wins_and_takes_a_lone_link_local_address_along)
{
	EXPECT_STREQ("abcdegh", filter(NULL, "lo,docker0,virbr0"));
	EXPECT_STREQ("acd", filter("eth?", "fd00::/64"));
	EXPECT_STREQ("abefgh", filter(NULL, "10.1.0.0/24"));
	EXPECT_STREQ("d", filter("eth1", "10.1.0.0/24"));
}

TEST(spacing_and_case_do_not_matter)
{
	static const char *const lists[] = {
		"docker0,10.0.0.0/24,fd00::/64",
		"docker0 10.0.0.0/24 fd00::/64\r",
		" docker0 ,, 10.0.0.0 / 24 ,\tfd00::/ 64, \r\n",
		"FD00:: /64\nDocker0\n10.0.0.0/24\n",
		"DOCK* ETH0",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		EXPECT_STREQ("abf", filter(lists[i], NULL));
		EXPECT_STREQ("cdegh", filter(NULL, lists[i]));
	}
	EXPECT_STREQ("g", filter("enP1s0", NULL));
	EXPECT_STREQ("h", filter("enp*", NULL));
	EXPECT_STREQ("error", filter("ENP1S0", NULL));
}

TEST(a_malformed_entry_is_named)
{
	static const char *const entries[] = {
		"10.0.0.0/33", "10.0.0.0/",	"10.0.0/24",	"10.0.0.256",
		"10.0.0.0/-1", "10.0.0.0/24/8", "10.0.0.0/256", "fd00::/129",
		"fd00:::1",    "eth0/24",	"eth0:1",	"eth[0",
		"^docker0",    "eth0;eth1",	"'eth0'",	"a-name-far-too-long",
	};
	char list[4096], expected[128];

	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		snprintf(list, sizeof(list), "eth1, %s", entries[i]);
		snprintf(expected, sizeof(expected), "VICQP_IF_EXCLUDE: \"%s\" is not", entries[i]);
		EXPECT_STREQ("error", filter(list, NULL));
		EXPECT_STREQ("error", filter(NULL, list));
		EXPECT_TRUE(strstr(why.bytes, expected) && strstr(why.bytes, "eth0 10.0.0.1/24"))
		TH_LOG("%s", why.bytes);
	}
	EXPECT_STREQ("error", filter("\033[2J", NULL));
	EXPECT_TRUE(strstr(why.bytes, "VICQP_IF_INCLUDE: \"\\x1b[2J\""));
	snprintf(list, sizeof(list), "*%04000d", 0);
	EXPECT_STREQ("error", filter(NULL, list));
}

TEST(a_list_that_leaves_nothing_is_named)
{
	EXPECT_STREQ("error", filter_some(4, " eth2, ib0\r", NULL));
	EXPECT_STREQ("VICQP_IF_INCLUDE=\"eth2, ib0\" leaves no running interface; this host has "
		     "lo 127.0.0.1/8, eth2 (down) 10.2.0.1/24, eth0 10.0.0.1/24 fd00::1/64",
		     why.bytes);
	EXPECT_STREQ("error", filter(NULL, "*"));
	EXPECT_TRUE(strstr(why.bytes, "VICQP_IF_EXCLUDE=\"*\" leaves"));
	EXPECT_STREQ("error", filter("eth0", "eth*"));
	EXPECT_TRUE(strstr(why.bytes, "VICQP_IF_INCLUDE=\"eth0\" with VICQP_IF_EXCLUDE=\"eth*\""));
	EXPECT_STREQ("error", filter_some(1, "eth0", NULL));
	EXPECT_STREQ("error", filter_some(0, "eth0", NULL));
}

TEST(loopback_may_be_asked_for)
{
	EXPECT_STREQ("", filter("lo", NULL));
	EXPECT_STREQ("", filter("127.0.0.0/8", NULL));
	EXPECT_STREQ("ab", filter("lo,eth0", NULL));
	EXPECT_STREQ("error", filter("lo", "lo"));
	EXPECT_STREQ("error", filter("*", "e*,d*"));
}

TEST_HARNESS_MAIN
