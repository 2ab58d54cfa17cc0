/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The cases that every way into the solver must pass, and a brute-force model to judge them by.
 * The program that includes this defines solve().
 */
#ifndef VICQP_SELFTESTS_MATCH_CASES_H
#define VICQP_SELFTESTS_MATCH_CASES_H

#include <arpa/inet.h>
#include <stdbool.h>

#include "kselftest_harness.h"
#include "uapi/vicqp.h"

#define MOST VICQP_MAX_MATCH_ADDRESSES
#define RANDOM_TABLES 2000

/* There is room for one address too many. */
struct host {
	struct vicqp_interface list[MOST + 1];
	unsigned int count;
};

struct problem {
	struct host local;
	struct host remote;
	uint8_t verdicts[(MOST + 1) * (MOST + 1)];
	unsigned int flags;
	struct vicqp_weight table[MOST * MOST];
	struct vicqp_claim claims[VICQP_MAX_MATCH_DEVICES];
};

/* Fills the table and the claims. Returns how many claims, or a negative errno. */
static int solve(struct problem *problem);

static struct problem here, there;

static struct vicqp_interface *add(struct host *host, uint32_t ifindex, const char *address,
				   unsigned int prefix, uint32_t speed)
{
	struct vicqp_interface *entry = &host->list[host->count++];

	*entry = (struct vicqp_interface){ .ifindex = ifindex,
					   .mtu = 1500,
					   .speed = speed,
					   .flags = VICQP_INTERFACE_UP | VICQP_INTERFACE_RUNNING,
					   .prefix = prefix };
	if (inet_pton(AF_INET, address, &entry->address.words[3]) == 1) {
		entry->address.words[2] = htonl(0xffff);
		entry->prefix += 96;
	} else if (inet_pton(AF_INET6, address, &entry->address) != 1) {
		abort();
	}
	return entry;
}

static unsigned int cell(const struct problem *problem, unsigned int local, unsigned int remote)
{
	return local * problem->remote.count + remote;
}

static bool is_claimed(const struct problem *problem, int count, int local, int remote)
{
	for (int i = 0; i < count; i++)
		if (problem->claims[i].local == local && problem->claims[i].remote == remote)
			return true;
	return false;
}

static void start_over(struct problem *problem)
{
	memset(problem->verdicts, 0, problem->local.count * problem->remote.count);
	problem->local.count = problem->remote.count = problem->flags = 0;
}

/* The model. It never looks at a weight: it compares the criteria one by one. */

enum {
	PAIRS,
	SAME_SUBNET,
	SPEED,
	WORKS,
	FAMILY,
	CRITERIA
};

struct score {
	long terms[CRITERIA];
};

static int compare_scores(struct score a, struct score b)
{
	for (int i = 0; i < CRITERIA; i++)
		if (a.terms[i] != b.terms[i])
			return a.terms[i] < b.terms[i] ? -1 : 1;
	return 0;
}

static struct score sum(struct score a, struct score b)
{
	for (int i = 0; i < CRITERIA; i++)
		a.terms[i] += b.terms[i];
	return a;
}

static int family(const struct vicqp_interface *entry)
{
	struct in6_addr address;

	memcpy(&address, &entry->address, sizeof(address));
	return IN6_IS_ADDR_V4MAPPED(&address) ? 2 : !IN6_IS_ADDR_LINKLOCAL(&address);
}

static bool agree(const struct vicqp_interface *a, const struct vicqp_interface *b, int bits)
{
	const uint8_t *x = (const uint8_t *)&a->address, *y = (const uint8_t *)&b->address;

	while (bits--)
		if ((x[bits / 8] ^ y[bits / 8]) & (0x80 >> bits % 8))
			return false;
	return true;
}

static bool can_serve(const struct vicqp_interface *entry, const struct host *other)
{
	for (unsigned int i = 0; i < other->count; i++)
		if (agree(entry, &other->list[i], 128))
			return false;
	return (entry->flags & VICQP_INTERFACE_RUNNING) &&
	       !(entry->flags & VICQP_INTERFACE_LOOPBACK);
}

static struct score score_pair(const struct problem *problem, unsigned int l, unsigned int r)
{
	const struct vicqp_interface *a = &problem->local.list[l], *b = &problem->remote.list[r];
	const uint8_t verdict = problem->verdicts[cell(problem, l, r)];
	const long speed_a = a->speed ?: 1000, speed_b = b->speed ?: 1000;

	if (verdict > VICQP_VERDICT_WORKS || family(a) != family(b) ||
	    !can_serve(a, &problem->remote) || !can_serve(b, &problem->local))
		return (struct score){};
	return (struct score){ { 1, agree(a, b, a->prefix) && agree(a, b, b->prefix),
				 speed_a < speed_b ? speed_a : speed_b,
				 verdict == VICQP_VERDICT_WORKS, family(a) } };
}

static void score_pairs(const struct problem *problem, struct score *scores)
{
	const unsigned int count = problem->local.count * problem->remote.count;
	bool shuns_routed = false;

	for (unsigned int i = 0; i < count; i++) {
		scores[i] =
			score_pair(problem, i / problem->remote.count, i % problem->remote.count);
		shuns_routed |= scores[i].terms[SAME_SUBNET];
	}
	for (unsigned int i = 0; i < count && !(problem->flags & VICQP_MATCH_ROUTED_TOO); i++)
		if (shuns_routed && !scores[i].terms[SAME_SUBNET])
			scores[i] = (struct score){};
}

/* Tries every way to pair the local addresses from @l on. The masks hold the taken ifindexes. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static struct score brute_force(const struct problem *problem, const struct score *scores,
				unsigned int l, uint32_t local_taken, uint32_t remote_taken)
{
	struct score best = {};

	if (l == problem->local.count)
		return best;
	best = brute_force(problem, scores, l + 1, local_taken, remote_taken);
	for (unsigned int r = 0; r < problem->remote.count; r++) {
		const uint32_t own = 1U << problem->local.list[l].ifindex;
		const uint32_t other = 1U << problem->remote.list[r].ifindex;
		struct score total = scores[cell(problem, l, r)];

		if (!total.terms[PAIRS] || (local_taken & own) || (remote_taken & other))
			continue;
		total = sum(total, brute_force(problem, scores, l + 1, local_taken | own,
					       remote_taken | other));
		if (compare_scores(total, best) > 0)
			best = total;
	}
	return best;
}

/* Few subnets and speeds make many ties. Host number 9 occurs on both sides, and repeatedly. */
static void make_random_host(struct host *host, int first_number, int variety)
{
	static const uint32_t speeds[] = { 10000, 0, 1000, 25000, 100, 400000 };
	const int subnet_base = random() % 4 ? 0 : first_number;

	for (int i = 0, count = random() % 8; i < count; i++) {
		const int number = random() % 12 ? first_number + i : 9;
		const int subnet = subnet_base + random() % variety,
			  kind = random() % (2 * variety);
		struct vicqp_interface *entry;
		char text[INET6_ADDRSTRLEN];

		if (kind == 2)
			snprintf(text, sizeof(text), "fd00:%d::%d", subnet, number);
		else if (kind == 5)
			snprintf(text, sizeof(text), "fe80::%d", number);
		else
			snprintf(text, sizeof(text), "10.0.%d.%d", subnet, number);
		entry = add(host, 1 + random() % 7, text,
			    strchr(text, ':') ? 64 : 23 + random() % 3, speeds[random() % variety]);
		entry->flags ^= random() % 20 ? 0 : VICQP_INTERFACE_RUNNING;
		entry->flags ^= random() % 30 ? 0 : VICQP_INTERFACE_LOOPBACK;
	}
}

static void make_random(struct problem *problem, unsigned int seed)
{
	const int variety = 1 + seed % 6;

	srandom(seed);
	start_over(problem);
	make_random_host(&problem->local, 10, variety);
	make_random_host(&problem->remote, 20, variety);
	problem->flags = random() % 8;
	for (unsigned int i = 0; seed % 5 && i < problem->local.count * problem->remote.count; i++)
		problem->verdicts[i] = random() % (random() % 3 ? 2 : VICQP_VERDICT_REFUSED + 1);
}

TEST(the_result_equals_brute_force)
{
	int with_several_pairs = 0;

	for (unsigned int seed = 0; seed < RANDOM_TABLES; seed++) {
		uint32_t local_taken = 0, remote_taken = 0;
		struct score scores[64] = {}, total = {};
		uint64_t last_weight = UINT64_MAX;
		int count;

		make_random(&here, seed);
		score_pairs(&here, scores);
		count = solve(&here);
		ASSERT_LE(0, count);
		for (unsigned int i = 0; i < here.local.count * here.remote.count; i++) {
			ASSERT_EQ(scores[i].terms[PAIRS], here.table[i].weight > 0);
			ASSERT_EQ(scores[i].terms[PAIRS],
				  here.table[i].verdict <= VICQP_VERDICT_WORKS);
		}
		for (const struct vicqp_claim *claim = here.claims; claim < here.claims + count;
		     claim++) {
			const unsigned int pair = cell(&here, claim->local, claim->remote);

			ASSERT_GE(last_weight, here.table[pair].weight);
			last_weight = here.table[pair].weight;
			total = sum(total, scores[pair]);
			local_taken |= 1U << here.local.list[claim->local].ifindex;
			remote_taken |= 1U << here.remote.list[claim->remote].ifindex;
		}
		ASSERT_EQ(count, total.terms[PAIRS]);
		ASSERT_EQ(count, __builtin_popcount(local_taken));
		ASSERT_EQ(count, __builtin_popcount(remote_taken));
		ASSERT_EQ(0, compare_scores(total, brute_force(&here, scores, 0, 0, 0)))
		TH_LOG("seed %u", seed);
		with_several_pairs += count > 2;
	}
	EXPECT_LT(RANDOM_TABLES / 20, with_several_pairs);
}

/* Also renumbers the devices. @places tells where each address went. */
static void shuffle(const struct host *from, struct host *to, unsigned int *places)
{
	const uint32_t scramble = random() % 128;

	for (unsigned int i = 0; i < from->count; i++) {
		const unsigned int other = random() % (i + 1);

		places[i] = i;
		places[i] = places[other];
		places[other] = i;
	}
	to->count = from->count;
	for (unsigned int i = 0; i < from->count; i++) {
		to->list[places[i]] = from->list[i];
		to->list[places[i]].ifindex = 1 + (from->list[i].ifindex ^ scramble);
	}
}

/* Whether the problem gives the same pairs, in the same order, with both lists shuffled. */
static bool survives_shuffling(bool as_the_peer)
{
	struct host *own = as_the_peer ? &there.remote : &there.local;
	struct host *other = as_the_peer ? &there.local : &there.remote;
	unsigned int own_places[MOST] = {}, other_places[MOST] = {};
	const int count = solve(&here);

	shuffle(&here.local, own, own_places);
	shuffle(&here.remote, other, other_places);
	there.flags = here.flags ^ (as_the_peer ? VICQP_MATCH_LEADER : 0);
	for (unsigned int l = 0; l < here.local.count; l++)
		for (unsigned int r = 0; r < here.remote.count; r++)
			there.verdicts[as_the_peer ? cell(&there, other_places[r], own_places[l]) :
						     cell(&there, own_places[l], other_places[r])] =
				here.verdicts[cell(&here, l, r)];
	if (count < 0 || solve(&there) != count)
		return false;
	for (int i = 0; i < count; i++) {
		const struct vicqp_claim *a = &here.claims[i], *b = &there.claims[i];

		if (!agree(&here.local.list[a->local],
			   &own->list[as_the_peer ? b->remote : b->local], 128) ||
		    !agree(&here.remote.list[a->remote],
			   &other->list[as_the_peer ? b->local : b->remote], 128))
			return false;
	}
	return true;
}

TEST(neither_order_nor_side_changes_the_pairs)
{
	for (unsigned int seed = 0; seed < RANDOM_TABLES; seed++) {
		make_random(&here, seed);
		ASSERT_TRUE(survives_shuffling(false) && survives_shuffling(true))
		TH_LOG("seed %u", seed);
	}
}

/* Device N of each side has two addresses, and all are in one subnet. */
static void make_largest(struct problem *problem)
{
	char text[INET6_ADDRSTRLEN];

	start_over(problem);
	for (int i = 0; i < 2 * MOST; i++) {
		snprintf(text, sizeof(text), "10.0.%d.%d", i / MOST, 1 + i % MOST);
		add(i < MOST ? &problem->local : &problem->remote, 1 + i % MOST / 2, text, 16, 0);
	}
}

TEST(sixty_four_devices_are_all_paired)
{
	make_largest(&here);
	EXPECT_EQ(64, solve(&here));
	EXPECT_TRUE(survives_shuffling(true));

	/* Each device N is best with N + 1, but the only way to pair them all is N with N. */
	for (int l = 0; l < MOST; l++) {
		here.local.list[l].speed = here.remote.list[l].speed = UINT32_MAX;
		for (int r = 0; r < MOST; r++)
			here.verdicts[cell(&here, l, r)] = r / 2 == l / 2 ? VICQP_VERDICT_NONE :
							   r / 2 == l / 2 + 1 ?
									    VICQP_VERDICT_WORKS :
									    VICQP_VERDICT_SILENT;
	}
	ASSERT_EQ(64, solve(&here));
	for (int i = 0; i < 64; i++)
		EXPECT_EQ(here.claims[i].local / 2, here.claims[i].remote / 2);
	EXPECT_TRUE(survives_shuffling(true));
}

/* An edge between two devices, as a subnet of its own. Each adds one address to either list. */
static void add_edge(uint32_t left, uint32_t right, int cost)
{
	char text[INET6_ADDRSTRLEN];

	snprintf(text, sizeof(text), "10.%u.%u.1", left, right);
	add(&here.local, 1 + left, text, 24, 2000 - cost);
	snprintf(text, sizeof(text), "10.%u.%u.2", left, right);
	add(&here.remote, 1 + right, text, 24, 2000 - cost);
}

TEST(small_graphs_give_the_most_pairs_and_then_the_cheapest)
{
	static const struct {
		int left, right, cost;
		bool is_chosen;
	} graphs[][4] = {
		{ { 0, 2, 10, true }, { 1, 3, 2, true } },
		{ { 0, 3, 10, true }, { 1, 4, 2, false }, { 2, 4, 1, true } },
		{ { 0, 2, 10, true }, { 0, 3, 1, false }, { 1, 3, 5, true } },
		{ { 0, 2, -1, true }, { 0, 3, -10, false }, { 1, 3, -5, true } },
	};

	for (size_t i = 0; i < sizeof(graphs) / sizeof(*graphs); i++) {
		start_over(&here);
		for (int j = 0; graphs[i][j].cost; j++)
			add_edge(graphs[i][j].left, graphs[i][j].right, graphs[i][j].cost);
		ASSERT_EQ(2, solve(&here));
		for (int j = 0; graphs[i][j].cost; j++)
			EXPECT_EQ(graphs[i][j].is_chosen, is_claimed(&here, 2, j, j));
	}
	start_over(&here);
	add_edge(0, 2, -100);
	add_edge(1, 2, -100);
	EXPECT_EQ(1, solve(&here));
}

TEST(each_pair_that_is_ruled_out_says_why)
{
	add(&here.local, 1, "10.0.0.1", 24, 1000)->mtu = 9000;
	add(&here.local, 2, "172.17.0.1", 16, 10000);
	add(&here.local, 3, "10.1.0.1", 24, 100000);
	add(&here.remote, 1, "10.0.0.2", 24, 1000);
	add(&here.remote, 2, "172.17.0.1", 16, 10000)->flags = VICQP_INTERFACE_UP;
	add(&here.remote, 3, "10.2.0.2", 24, 100000);
	add(&here.remote, 4, "10.1.0.2", 24, 100000)->flags = VICQP_INTERFACE_UP;
	add(&here.remote, 5, "fd00::2", 64, 100000);
	here.verdicts[cell(&here, 2, 0)] = VICQP_VERDICT_NO_ROUTE_BACK;

	ASSERT_EQ(1, solve(&here));
	EXPECT_TRUE(is_claimed(&here, 1, 0, 0));
	EXPECT_EQ(1500, here.claims[0].mtu);
	EXPECT_EQ(VICQP_VERDICT_SHARED_ADDRESS, here.table[cell(&here, 1, 0)].verdict);
	EXPECT_EQ(VICQP_VERDICT_SHARED_ADDRESS, here.table[cell(&here, 0, 1)].verdict);
	EXPECT_EQ(VICQP_VERDICT_NO_ROUTE_BACK, here.table[cell(&here, 2, 0)].verdict);
	EXPECT_EQ(VICQP_VERDICT_ROUTED, here.table[cell(&here, 2, 2)].verdict);
	EXPECT_EQ(VICQP_VERDICT_DOWN, here.table[cell(&here, 2, 3)].verdict);
	EXPECT_EQ(VICQP_VERDICT_OTHER_FAMILY, here.table[cell(&here, 2, 4)].verdict);

	here.flags = VICQP_MATCH_ROUTED_TOO;
	ASSERT_EQ(2, solve(&here));
	EXPECT_TRUE(is_claimed(&here, 2, 0, 0) && is_claimed(&here, 2, 2, 2));

	here.flags = 0;
	here.verdicts[0] = VICQP_VERDICT_SILENT;
	ASSERT_EQ(1, solve(&here));
	EXPECT_TRUE(is_claimed(&here, 1, 2, 2));
}

#define EXPECT_REFUSED(change)                    \
	do {                                      \
		make_largest(&here);              \
		change;                           \
		EXPECT_EQ(-EINVAL, solve(&here)); \
	} while (0)

TEST(a_malformed_problem_is_refused)
{
	EXPECT_REFUSED(add(&here.local, 1, "10.1.0.1", 24, 0));
	EXPECT_REFUSED(add(&here.remote, 1, "10.1.0.1", 24, 0));
	EXPECT_REFUSED(here.local.list[0].ifindex = 65);
	EXPECT_REFUSED(here.remote.list[0].ifindex = 65);
	EXPECT_REFUSED(here.remote.list[5].prefix = 129);
	EXPECT_REFUSED(here.local.list[5].reserved = 1);
	EXPECT_REFUSED(here.verdicts[MOST * MOST - 1] = VICQP_VERDICT_COUNT);
	EXPECT_REFUSED(here.flags = VICQP_MATCH_UNPINNED << 1);
}

#endif
