// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Netfilter treats a queue pair's packets as it treats the socket's. */
#include "kselftest_harness.h"
#include "qp.h"

#define OTHER_PORT 4003

FIXTURE(firewall)
{
	struct pair pair;
	const char *address_b;
};

/* The order in which hooks were added decides which of equal priority runs first. */
FIXTURE_VARIANT(firewall)
{
	int family;
	bool rules_first;
};

FIXTURE_VARIANT_ADD(firewall, ipv4_rules_first){ AF_INET, true };
FIXTURE_VARIANT_ADD(firewall, ipv4_rules_last){ AF_INET, false };
FIXTURE_VARIANT_ADD(firewall, ipv6_rules_last){ AF_INET6, false };

FIXTURE_SETUP(firewall)
{
	self->pair.cable = cable_create(1500);
	self->address_b = variant->family == AF_INET ? IPV4_B : IPV6_B;
}

FIXTURE_TEARDOWN(firewall)
{
	qp_close(&self->pair.a);
	qp_close(&self->pair.b);
}

/* Opens the queue pairs, and gives host b a chain. */
static void start(struct pair *pair, const FIXTURE_VARIANT(firewall) * variant, const char *hook,
		  const char *rules)
{
	char table[512];

	snprintf(table, sizeof(table), "table inet t { chain c { type filter hook %s; %s; }; }\n",
		 hook, rules);
	if (!variant->rules_first)
		pair_open(pair, variant->family);
	namespace_enter(pair->cable.b);
	run(table, "nft", "-f", "-");
	if (variant->rules_first)
		pair_open(pair, variant->family);
	namespace_enter(pair->cable.a);
}

static bool only_the_other_port_passes(const FIXTURE_DATA(firewall) * self)
{
	must(!qp_send(&self->pair.a, 0, "blocked", 7));
	udp_send(udp_open(OTHER_PORT), self->address_b, PORT_B, "allowed", 7);
	return qp_receives(&self->pair.b, "allowed");
}

TEST_F(firewall, an_input_rule_on_a_port_holds_even_in_the_last_chain)
{
	start(&self->pair, variant, "input priority 2147483647", "udp sport 4001 drop");
	EXPECT_TRUE(only_the_other_port_passes(self));
	EXPECT_EQ(variant->family == AF_INET, qp_counters(&self->pair.b).rx_short_cuts);
}

TEST_F(firewall, a_prerouting_rule_holds_even_in_the_last_chain)
{
	start(&self->pair, variant, "prerouting priority 2147483647", "udp sport 4001 drop");
	EXPECT_TRUE(only_the_other_port_passes(self));
}

TEST_F(firewall, a_packet_that_the_last_chain_redirects_goes_to_its_new_port)
{
	char text[8] = "";
	int other;

	start(&self->pair, variant, "input priority 2147483647",
	      "udp dport 4002 udp dport set 4003");
	namespace_enter(self->pair.cable.b);
	other = udp_open(OTHER_PORT);
	ASSERT_EQ(0, qp_send(&self->pair.a, 0, "moved", 5));
	await(recv(other, text, sizeof(text), MSG_DONTWAIT) == 5);
	EXPECT_STREQ("moved", text);
	EXPECT_EQ(0, qp_waiting(&self->pair.b));
}

TEST_F(firewall, output_rules_see_the_port_and_the_owner)
{
	const struct qp *b = &self->pair.b;

	start(&self->pair, variant, "output priority 0",
	      "udp dport 4003 drop; meta skuid 0 udp length 13 drop");
	EXPECT_EQ(-EPERM,
		  qp_send(b, qp_add(b, variant->family == AF_INET ? IPV4_A : IPV6_A, OTHER_PORT),
			  "x", 1));
	EXPECT_EQ(-EPERM, qp_send(b, 0, "owner", 5));
	EXPECT_EQ(0, qp_send(b, 0, "allowed", 7));
	EXPECT_TRUE(qp_receives(&self->pair.a, "allowed"));
}

TEST_F(firewall, input_can_be_limited_to_replies)
{
	const struct qp *a = &self->pair.a, *b = &self->pair.b;

	start(&self->pair, variant, "input priority 0",
	      "udp dport 4002 udp length != 14 ct state != established drop");
	ASSERT_EQ(0, qp_send(a, 0, "unasked", 7));
	udp_send(udp_open(OTHER_PORT), self->address_b, PORT_B, "marker", 6);
	EXPECT_TRUE(qp_receives(b, "marker"));
	ASSERT_EQ(0, qp_send(b, 0, "ask", 3));
	EXPECT_TRUE(qp_receives(a, "ask"));
	ASSERT_EQ(0, qp_send(a, 0, "reply", 5));
	EXPECT_TRUE(qp_receives(b, "reply"));
}

/* The reply passes only if conntrack was left to confirm the request. */
TEST_F(firewall, output_can_be_limited_to_replies)
{
	const struct qp *a = &self->pair.a, *b = &self->pair.b;

	start(&self->pair, variant, "output priority 0", "ct state != established drop");
	EXPECT_EQ(-EPERM, qp_send(b, 0, "unasked", 7));
	ASSERT_EQ(0, qp_send(a, 0, "ask", 3));
	EXPECT_TRUE(qp_receives(b, "ask"));
	EXPECT_EQ(0, qp_send(b, 0, "reply", 5));
	EXPECT_TRUE(qp_receives(a, "reply"));
}

TEST_HARNESS_MAIN
