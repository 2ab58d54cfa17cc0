// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What an ordinary user cannot get from the module. */
#include <netinet/udp.h>
#include <sys/stat.h>

#include "burst.h"
#include "kselftest_harness.h"
#include "system.h"

#define ENDPOINTS_PER_SOURCE 1024
#define LOW_PORT 53
#define BIG_PACKET 60000

static int bind_error(int fd, uint16_t port)
{
	const struct sockaddr_in6 name = socket_address("::", port);

	return bind(fd, (const struct sockaddr *)&name, sizeof(name)) ? -errno : 0;
}

static bool is_all_zero(const struct qp *qp)
{
	const uint8_t *map = (const uint8_t *)qp->indices;

	return !map[0] && !memcmp(map, map + 1, qp->shape.layout.map_bytes - 1);
}

TEST(the_packets_of_another_user_or_an_earlier_job_cannot_be_read)
{
	const struct vicqp_copy copy = { .address = (uintptr_t)(char[8]){ 0 }, .length = 8 };
	struct pair pair;
	struct qp qp;
	int fd;

	pair_on_loopback(&pair);
	become_nobody();
	fd = socket(AF_INET6, SOCK_DGRAM, 0);
	set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	set_option(fd, SOL_SOCKET, SO_REUSEPORT, 1);
	ASSERT_EQ(-EADDRINUSE, bind_error(fd, PORT_B));
	qp_open(&qp, PORT_B + 1);
	ASSERT_EQ(0, qp_add(&qp, LOCALHOST, PORT_A));
	for (int i = 0; i < 20; i++)
		ASSERT_EQ(0, qp_send(&pair.a, 0, burst_payload(), i * 200));
	await(qp_waiting(&pair.b) == 20);
	EXPECT_TRUE(is_all_zero(&qp));
	EXPECT_EQ(-ENOENT, qp_copy(&qp, &copy, 1, 0));

	qp_close(&pair.b);
	qp_open(&qp, PORT_B);
	EXPECT_TRUE(is_all_zero(&qp));
	EXPECT_EQ(-ENOENT, qp_copy(&qp, &copy, 1, 0));
}

/* UDP makes none of its own checks on a corked socket. */
TEST(a_source_cannot_be_forged_even_while_the_socket_is_corked)
{
	const struct vicqp_path paths[] = {
		{ parse_ip("10.9.0.7"), parse_ip(IPV4_B), 0, htons(PORT_B), 0 },
		{ parse_ip("10.9.0.7"), parse_ip(IPV4_B), IFINDEX_A, htons(PORT_B), 0 },
		{ parse_ip("fd09::7"), parse_ip(IPV6_B), IFINDEX_A, htons(PORT_B), 0 },
	};
	struct pair pair;

	pair_on_cable(&pair, 1500, AF_INET);
	become_nobody();
	for (int is_corked = 0; is_corked < 2; is_corked++) {
		set_option(pair.a.socket, SOL_UDP, UDP_CORK, is_corked);
		udp_send(pair.a.socket, "::1", PORT_B, "x", 1);
		for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
			EXPECT_GT(0, qp_send(&pair.a, qp_add_path(&pair.a, paths[i]), "x", 1));
	}
	EXPECT_EQ(0, qp_counters(&pair.a).tx_packets);
}

TEST(a_low_port_cannot_be_had)
{
	struct vicqp_qp_create shape;

	namespace_create();
	become_nobody();
	shape = default_shape(socket(AF_INET6, SOCK_DGRAM, 0));
	ASSERT_EQ(-EACCES, bind_error(shape.socket, LOW_PORT));
	EXPECT_EQ(-EDESTADDRREQ, command(device_open(), VICQP_IOC_CREATE_QP, &shape));
}

TEST(a_firewall_rule_on_the_user_holds)
{
	struct pair pair;
	struct qp qp;

	pair_on_loopback(&pair);
	run("table inet t { chain c { type filter hook output priority 0; meta skuid 65534 drop; }; }\n",
	    "nft", "-f", "-");
	become_nobody();
	qp_open(&qp, PORT_B + 1);
	EXPECT_EQ(-EPERM, qp_send(&qp, qp_add(&qp, LOCALHOST, PORT_B), "x", 1));
	EXPECT_EQ(-EPERM, qp_submit(&qp, burst_prepare(&qp, 0, burst_payload(), 9000, 900)->send));
	EXPECT_EQ(-EPERM, qp_send(&qp, qp_add(&qp, "::1", PORT_B), "x", 1));
	ASSERT_EQ(0, qp_send(&pair.a, 0, "root", 4));
	EXPECT_TRUE(qp_receives(&pair.b, "root"));
}

/* The kernel lets a charge that is made on arrival go past the limit. */
TEST(held_batches_stop_at_the_limit_of_a_cgroup_above)
{
	const long limit = 8 * MEGABYTE;
	struct vicqp_counters counters;
	struct vicqp_qp_create shape;
	struct qp sender, qp;

	stay_on_one_cpu();
	namespace_create();
	cgroup_create();
	write_file(CGROUP "/memory.max", "8M");
	write_file(CGROUP "/cgroup.subtree_control", "+memory");
	ASSERT_EQ(0, mkdir(CGROUP "/job", 0755));
	write_file(CGROUP "/job/cgroup.procs", "0");
	shape = default_shape(udp_open(PORT_B));
	cgroup_leave();
	shape.held_bytes = 64 * MEGABYTE;
	shape.completion_entries = 1024;
	qp_create(&qp, shape);
	qp_open(&sender, PORT_A);
	ASSERT_EQ(0, qp_add(&sender, LOCALHOST, PORT_B));

	for (int i = 0; i < 300; i++)
		ASSERT_EQ(0, qp_send(&sender, 0, burst_payload(), BIG_PACKET));
	await((counters = qp_counters(&qp), counters.rx_held + counters.drop_held_full == 300));
	EXPECT_LT(limit - MEGABYTE, counters.rx_bytes);
	EXPECT_GT(limit + MEGABYTE / 2, cgroup_memory());

	ASSERT_EQ(0, qp_copy(&qp, NULL, 0, counters.rx_held));
	ASSERT_EQ(0, qp_send(&sender, 0, burst_payload(), BIG_PACKET));
	await(qp_counters(&qp).rx_held == counters.rx_held + 1);
	EXPECT_EQ(0, rmdir(CGROUP "/job"));
}

TEST(the_endpoints_of_one_source_are_capped)
{
	struct qp qp;

	namespace_create();
	qp_open(&qp, PORT_A);
	for (int i = 0; i < ENDPOINTS_PER_SOURCE; i++)
		ASSERT_EQ(i, qp_add(&qp, LOCALHOST, PORT_B));
	EXPECT_EQ(-ENOSPC, qp_add(&qp, LOCALHOST, PORT_B));
	EXPECT_EQ(ENDPOINTS_PER_SOURCE, qp_add(&qp, LOCALHOST, PORT_B + 1));
	ASSERT_EQ(0, qp_remove(&qp, 5));
	EXPECT_EQ(5, qp_add(&qp, LOCALHOST, PORT_B));
}

FIXTURE(crowded)
{
	struct qp qp;
};

FIXTURE_SETUP(crowded)
{
	namespace_create();
	qp_open(&self->qp, PORT_A);
}

FIXTURE_TEARDOWN(crowded)
{
	qp_close(&self->qp);
}

TEST_F_TIMEOUT(crowded, the_number_of_endpoints_is_capped, LONG_TIMEOUT)
{
	struct vicqp_path path = { .remote = parse_ip(LOCALHOST), .port = htons(PORT_B) };
	struct vicqp_abi abi = {};

	ASSERT_EQ(0, command(self->qp.fd, VICQP_IOC_QUERY_ABI, &abi));
	for (int i = 0; i < (int)abi.max_endpoints; i++) {
		path.remote.words[3] = htonl(INADDR_LOOPBACK + i);
		ASSERT_EQ(i, qp_add_path(&self->qp, path));
	}
	EXPECT_EQ(-ENOSPC, qp_add(&self->qp, "::1", PORT_B));
}

TEST_HARNESS_MAIN
