// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The choice of GIDs, for the kinds of adapter that Soft-RoCE cannot stand in for too. */
#include "engine/verbs/gids.h"

#include "kselftest_harness.h"

static struct vicqp_ip ip(const char *text)
{
	struct vicqp_ip address = ip_from_v4(0);

	if (inet_pton(AF_INET, text, &address.words[3]) != 1)
		inet_pton(AF_INET6, text, &address);
	return address;
}

static struct gid gid(const char *address, uint8_t prefix, uint32_t ifindex, bool is_routable)
{
	return (struct gid){
		.interface = { .address = ip(address), .prefix = prefix, .ifindex = ifindex },
		.is_routable = is_routable
	};
}

#define CHOSEN(gids, address, ...)           \
	gid_for_path(gids, ARRAY_SIZE(gids), \
		     &(struct vicqp_path){ .remote = ip(address), __VA_ARGS__ })

TEST(roce_v1_serves_only_a_port_without_v2)
{
	const struct ibv_gid_entry table[] = {
		{ .gid_index = 0, .port_num = 1, .gid_type = IBV_GID_TYPE_ROCE_V1 },
		{ .gid_index = 1, .port_num = 1, .gid_type = IBV_GID_TYPE_ROCE_V2 },
		{ .gid_index = 256, .port_num = 1, .gid_type = IBV_GID_TYPE_ROCE_V2 },
		{ .gid_index = 0, .port_num = 2, .gid_type = IBV_GID_TYPE_ROCE_V1 },
		{ .gid_index = 0, .port_num = 3, .gid_type = IBV_GID_TYPE_IB },
		{ .gid_index = 1, .port_num = 3, .gid_type = IBV_GID_TYPE_IB },
	};
	const bool expected[] = { false, true, false, true, true, false };

	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		EXPECT_EQ(expected[i], gid_is_preferred(&table[i], table, ARRAY_SIZE(table)));
}

TEST(only_roce_v2_leaves_its_subnet)
{
	const struct gid v1[] = { gid("10.0.0.1", 120, 2, false) };
	const struct gid v2[] = { gid("10.0.0.1", 120, 2, true) };
	const struct gid infiniband[] = { gid("fec0:0:0:1::1", 64, 2, false) };

	EXPECT_EQ(&v1[0], CHOSEN(v1, "10.0.0.2"));
	EXPECT_EQ(NULL, CHOSEN(v1, "10.0.1.2"));
	EXPECT_EQ(&v2[0], CHOSEN(v2, "10.0.1.2"));
	EXPECT_EQ(&infiniband[0], CHOSEN(infiniband, "fec0:0:0:1::2"));
	EXPECT_EQ(NULL, CHOSEN(infiniband, "fec0:0:0:2::2"));
}

TEST(a_path_takes_the_gid_of_its_subnet_family_source_and_device)
{
	const struct gid gids[] = { gid("fe80::1", 64, 2, true), gid("fd00::1", 64, 2, true),
				    gid("10.0.0.1", 120, 2, true), gid("10.0.1.1", 120, 3, true) };

	EXPECT_EQ(&gids[3], CHOSEN(gids, "10.0.1.2"));
	EXPECT_EQ(&gids[2], CHOSEN(gids, "10.0.9.2"));
	EXPECT_EQ(&gids[1], CHOSEN(gids, "fd01::2"));
	EXPECT_EQ(&gids[0], CHOSEN(gids, "fe80::2"));
	EXPECT_EQ(&gids[3], CHOSEN(gids, "10.0.0.2", .ifindex = 3));
	EXPECT_EQ(&gids[3], CHOSEN(gids, "10.0.0.2", .local = ip("10.0.1.1")));
	EXPECT_EQ(NULL, CHOSEN(gids, "fd00::2", .ifindex = 3));
}

TEST_HARNESS_MAIN
