// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The list of interfaces, against what was configured. */
#include "kselftest_harness.h"
#include "qp.h"
#include "system.h"

static int query(struct vicqp_interface *interfaces, uint32_t capacity)
{
	struct vicqp_interface_query request = { (uintptr_t)interfaces, capacity, 0 };
	const int fd = device_open();
	const int err = command(fd, VICQP_IOC_QUERY_INTERFACES, &request);

	close(fd);
	return err ?: (int)request.count;
}

/* All zero if the address is not listed. */
static struct vicqp_interface find(const char *address)
{
	const struct vicqp_ip wanted = parse_ip(address);
	struct vicqp_interface interfaces[16] = {};

	must(query(interfaces, ARRAY_SIZE(interfaces)) > 0);
	for (size_t i = 0; i < ARRAY_SIZE(interfaces); i++)
		if (!memcmp(&interfaces[i].address, &wanted, sizeof(wanted)))
			return interfaces[i];
	return (struct vicqp_interface){};
}

TEST(every_address_of_the_namespace_is_described)
{
	const uint16_t running = VICQP_INTERFACE_UP | VICQP_INTERFACE_RUNNING;
	struct vicqp_interface found;

	cable_create(9000);
	ip("address add 10.8.0.1/20 dev eth0\n");
	found = find(IPV4_A);
	EXPECT_STREQ("eth0", found.name);
	EXPECT_EQ(IFINDEX_A, found.ifindex);
	EXPECT_EQ(9000, found.mtu);
	EXPECT_EQ(10000, found.speed);
	EXPECT_EQ(96 + 24, found.prefix);
	EXPECT_EQ(running, found.flags);
	EXPECT_EQ(96 + 20, find("10.8.0.1").prefix);
	EXPECT_EQ(64, find(IPV6_A).prefix);
	EXPECT_EQ(running | VICQP_INTERFACE_LOOPBACK, find(LOCALHOST).flags);
	EXPECT_EQ(0, find(LOCALHOST).speed);
	EXPECT_EQ(0, find(IPV4_B).ifindex);
	EXPECT_EQ(5, query(NULL, 0));
}

TEST(the_state_follows_the_link)
{
	const struct cable cable = cable_create(1500);

	ip("link set eth0 down\n");
	EXPECT_EQ(IFINDEX_A, find(IPV4_A).ifindex);
	EXPECT_EQ(0, find(IPV4_A).flags);
	namespace_enter(cable.b);
	EXPECT_EQ(VICQP_INTERFACE_UP, find(IPV4_B).flags);
}

TEST(a_tentative_address_is_not_listed)
{
	namespace_create();
	ip("link add eth0 type veth peer name eth1\nlink set eth0 up\naddress add %s dev eth0\n",
	   IPV6_A);
	EXPECT_EQ(0, find(IPV6_A).ifindex);
}

TEST(a_short_list_is_filled_and_the_whole_counted)
{
	struct vicqp_interface interfaces[2] = { [1].mtu = 7 };

	namespace_create();
	EXPECT_EQ(2, query(interfaces, 1));
	EXPECT_STREQ("lo", interfaces[0].name);
	EXPECT_EQ(7, interfaces[1].mtu);
	EXPECT_EQ(-EFAULT, query(NULL, 1));
	EXPECT_EQ(-EINVAL, query(interfaces, 65537));
}

static uint16_t flags_with_ids(const char *parameters)
{
	struct vicqp_interface found;

	module_load("vicqp_fake_vic", parameters);
	ip("address add %s/24 dev fake0\n", IPV4_A);
	found = find(IPV4_A);
	must(!module_unload("vicqp_fake_vic"));
	must(!strcmp(found.name, "fake0"));
	return found.flags;
}

TEST(a_vic_is_known_by_its_pci_ids)
{
	namespace_create();
	EXPECT_EQ(VICQP_INTERFACE_VIC, flags_with_ids("vendor=0x1137 device=0x0043"));
	EXPECT_EQ(VICQP_INTERFACE_VIC, flags_with_ids("vendor=0x1137 device=0x0071"));
	EXPECT_EQ(0, flags_with_ids("vendor=0x1137 device=0x0045"));
	EXPECT_EQ(0, flags_with_ids("vendor=0x8086 device=0x0043"));
}

TEST_HARNESS_MAIN
