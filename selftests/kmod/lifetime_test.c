// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What comes before a queue pair, and what is left after it. */
#include <linux/sock_diag.h>

#include "burst.h"
#include "kselftest_harness.h"
#include "system.h"

static void hold_batches(const struct pair *pair, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		must(!qp_submit(&pair->a,
				burst_prepare(&pair->a, 0, burst_payload(), 20000, 1400)->send));
	await(qp_waiting(&pair->b) == count);
}

static uint32_t socket_memory(int fd, int which)
{
	uint32_t values[SK_MEMINFO_VARS] = {};
	socklen_t size = sizeof(values);

	must(!getsockopt(fd, SOL_SOCKET, SO_MEMINFO, values, &size));
	return values[which];
}

TEST(packets_queued_before_creation_are_delivered)
{
	struct qp qp;
	int fd;

	stay_on_one_cpu();
	namespace_create();
	fd = udp_open(PORT_A);
	udp_send(fd, LOCALHOST, PORT_A, "one", 3);
	ASSERT_EQ(0, recv(fd, NULL, 0, MSG_PEEK));
	udp_send(fd, "::1", PORT_A, "two", 3);
	qp_create(&qp, default_shape(fd));
	EXPECT_TRUE(qp_receives(&qp, "one"));
	EXPECT_TRUE(qp_receives(&qp, "two"));
	EXPECT_EQ(0, socket_memory(fd, SK_MEMINFO_RMEM_ALLOC));
}

TEST(destroy_gives_the_socket_back_and_leaves_the_mapping)
{
	struct pair pair;
	char text[8] = "";

	pair_on_loopback(&pair);
	hold_batches(&pair, 10);
	ASSERT_EQ(0, command(pair.b.fd, VICQP_IOC_DESTROY_QP, NULL));
	EXPECT_EQ(10, qp_waiting(&pair.b));
	memset(pair.b.indices, 0xff, pair.b.shape.layout.map_bytes);
	EXPECT_GT(4096, socket_memory(pair.b.socket, SK_MEMINFO_FWD_ALLOC));

	ASSERT_EQ(0, qp_send(&pair.a, 0, "plain", 5));
	ASSERT_EQ(5, recv(pair.b.socket, text, sizeof(text), 0));
	EXPECT_STREQ("plain", text);
}

TEST(the_port_is_held_until_the_last_descriptor_and_mapping_go)
{
	struct pair pair;

	pair_on_loopback(&pair);
	close(pair.b.socket);
	close(pair.b.fd);
	pair.b.socket = pair.b.fd = -1;
	hold_batches(&pair, 10);
	qp_close(&pair.b);
	qp_open(&pair.b, PORT_B);
	ASSERT_EQ(0, qp_send(&pair.a, 0, "new", 3));
	EXPECT_TRUE(qp_receives(&pair.b, "new"));
}

TEST(held_batches_outlive_their_interface_and_their_sender)
{
	struct burst *burst;
	struct pair pair;

	pair_on_cable(&pair, 1500, AF_INET);
	burst = burst_prepare(&pair.a, 0, burst_payload(), 20000, 1400);
	ASSERT_EQ(0, qp_submit(&pair.a, burst->send));
	qp_peek(&pair.b);
	/* This would wait for ever on a reference to either end. */
	ip("link del eth0\n");
	qp_close(&pair.a);
	EXPECT_TRUE(burst_arrives(burst, &pair.b));
}

TEST(a_child_shares_the_queue_pair_and_sends_its_own_memory)
{
	char text[] = "parent";
	struct pair pair;

	pair_on_loopback(&pair);
	if (!fork()) {
		namespace_create();
		_exit(qp_send(&pair.a, 0, memcpy(text, "child", 6), 5));
	}
	EXPECT_TRUE(qp_receives(&pair.b, "child"));
	ASSERT_LT(0, wait(NULL));
	ASSERT_EQ(0, qp_send(&pair.a, 0, text, 6));
	EXPECT_TRUE(qp_receives(&pair.b, "parent"));
}

TEST(queue_pairs_come_and_go_under_traffic)
{
	struct pair pair;
	pid_t sender;

	pair_on_loopback(&pair);
	ASSERT_EQ(1, qp_add(&pair.a, "::1", PORT_B));
	sender = child_start();
	if (!sender) {
		for (unsigned int i = 0;; i++)
			must(!qp_send(&pair.a, i % 2, burst_payload(), i % 3 ? 10 : 5000));
	}
	for (int i = 0; i < 20; i++) {
		qp_reshape(&pair.b, pair.b.shape);
		await(qp_counters(&pair.b).rx_held > 3);
	}
	child_kill(sender);
}

static bool is_in_state(pid_t process, char state)
{
	char path[32], line[256] = "";
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", process);
	file = fopen(path, "r");
	must(file && fgets(line, sizeof(line), file));
	fclose(file);
	return strstr(line, ") ")[2] == state;
}

/* A corked send keeps the socket locked while it waits for room. Its sender is returned. */
static pid_t lock_socket(int fd)
{
	const struct sockaddr_in6 name = socket_address(LOCALHOST, PORT_B);
	pid_t sender;

	run(NULL, "tc", "qdisc", "add", "dev", "lo", "root", "tbf", "rate", "8bit", "burst", "1600",
	    "limit", "100000");
	set_option(fd, SOL_SOCKET, SO_SNDBUF, 4096);
	must(!connect(fd, (const struct sockaddr *)&name, sizeof(name)));
	await(send(fd, burst_payload(), 1000, MSG_DONTWAIT) < 0 && errno == EAGAIN);
	sender = child_start();
	if (!sender)
		_exit(send(fd, burst_payload(), 1000, MSG_MORE) < 0);
	await(is_in_state(sender, 'S'));
	return sender;
}

TEST(a_socket_that_stays_locked_holds_up_no_queue_pair)
{
	pid_t sender, witness;
	struct qp qp;
	int fd;

	namespace_create();
	fd = udp_open(PORT_A);
	sender = lock_socket(fd);
	witness = child_start();
	if (!witness)
		_exit(setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){ 4096 }, sizeof(int)));
	await(is_in_state(witness, 'D'));

	qp_create(&qp, default_shape(fd));
	qp_reshape(&qp, qp.shape);
	EXPECT_TRUE(is_in_state(witness, 'D'));
	child_kill(sender);
	EXPECT_TRUE(child_succeeds(witness));
}

TEST_HARNESS_MAIN
