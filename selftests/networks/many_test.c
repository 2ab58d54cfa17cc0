// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Hosts with 64 interfaces, of which a 64-byte address names only 12. */
#include "network_harness.h"

#define INTERFACES 64

static void many_cables(void)
{
	char name[16], address[32];

	/* With no traffic to tell them apart, the interfaces rank in the order of their making. */
	set_sysctl(HOSTS, "ipv6/conf/default/disable_ipv6", 1);
	for (int i = 0; i < INTERFACES; i++) {
		snprintf(name, sizeof(name), "eth%d", i);
		snprintf(address, sizeof(address), "10.0.%d.@/24", i);
		cable(name, address);
	}
}

NETWORK_TEST(all_of_them_can_be_rails, many_cables)
{
	char names[INTERFACES * 8], *end = names;

	for (int i = 0; i < INTERFACES; i++)
		end += sprintf(end, " eth%d", i);
	run_job(CHECKED, names + 1);
}

static void only_the_last_works(void)
{
	many_cables();
	firewall(HOSTS, "iifname != eth63 drop");
}

static void only_node1_names_it(void)
{
	only_the_last_works();
	ip(NODE1, "route add default dev eth63");
}

static void send_to_a_wildcard(CHECKS, int rank, int sender)
{
	struct vicqp_comm *world = join(CHECKED);
	struct vicqp_status status;

	if (rank == sender) {
		ASSERT_EQ(0, vicqp_ssend(world, NULL, 0, !rank, 7));
	} else {
		ASSERT_EQ(0, vicqp_recv(world, NULL, 0, VICQP_ANY_SOURCE, VICQP_ANY_TAG, &status));
		ASSERT_STATUS(status, sender, 7, 0, 0);
	}
	expect_carriers(CHECKED, world, "eth63");
	leave_together(CHECKED, world);
}

NETWORK_TEST(it_is_enough_that_the_receiver_names_the_one_that_works, only_node1_names_it)
{
	send_to_a_wildcard(CHECKED, rank, 1);
}

NETWORK_TEST(it_is_enough_that_the_sender_names_the_one_that_works, only_node1_names_it)
{
	send_to_a_wildcard(CHECKED, rank, 0);
}

NETWORK_RANKS_TEST(one_that_neither_names_gives_an_error_with_the_remedy, only_the_last_works, 2, 1)
{
	struct vicqp_comm *world = join(CHECKED);

	ASSERT_EQ(-EHOSTUNREACH, vicqp_recv(world, NULL, 0, !rank, 0, NULL));
	ASSERT_TRUE(rank_reported("name the right interface in VICQP_IF_INCLUDE"));
	vicqp_finalize(world);
}

NETWORK_TEST(one_that_neither_names_is_found_once_it_is_included, only_the_last_works)
{
	if (rank == 0)
		setenv("VICQP_IF_INCLUDE", "eth63", 1);
	send_to_a_wildcard(CHECKED, rank, 0);
}

TEST_HARNESS_MAIN
