// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A queue pair grants what its socket does, and no more. */
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/xfrm.h>
#include <netinet/udp.h>
#include <sys/syscall.h>

#include "burst.h"
#include "kselftest_harness.h"
#include "system.h"

TEST(an_ordinary_user_can_do_everything)
{
	struct burst *burst;
	struct pair pair;

	pair.cable = cable_create(9000);
	namespace_enter(pair.cable.b);
	qp_open(&pair.b, PORT_B);
	namespace_enter(pair.cable.a);
	become_nobody();

	qp_open(&pair.a, PORT_A);
	ASSERT_EQ(0, qp_add(&pair.a, IPV4_B, PORT_B));
	burst = burst_prepare(&pair.a, 0, burst_payload(), 30000, 8900);
	burst->send.flags = VICQP_SEND_REFERENCE;
	ASSERT_EQ(0, qp_submit(&pair.a, burst->send));
	EXPECT_TRUE(burst_arrives(burst, &pair.b));
	ASSERT_EQ(0, qp_send(&pair.b, qp_add(&pair.b, IPV6_A, PORT_A), "back", 4));
	EXPECT_TRUE(qp_receives(&pair.a, "back"));
}

TEST(the_same_port_in_another_namespace_is_another_queue_pair)
{
	struct pair first, second;

	pair_on_loopback(&first);
	pair_on_loopback(&second);
	ASSERT_EQ(0, qp_send(&first.a, 0, "first", 5));
	ASSERT_EQ(0, qp_send(&second.a, 0, "second", 6));
	EXPECT_TRUE(qp_receives(&first.b, "first"));
	EXPECT_TRUE(qp_receives(&second.b, "second"));
}

static int bound_socket(const char *address, uint16_t port)
{
	const struct sockaddr_in6 name = socket_address(address, port);
	const int fd = socket(AF_INET6, SOCK_DGRAM, 0);

	must(!bind(fd, (const struct sockaddr *)&name, sizeof(name)));
	return fd;
}

TEST(sockets_that_share_a_port_get_only_their_own_packets)
{
	struct qp first, second;
	char text[8];
	int plain;

	namespace_create();
	qp_create(&first, default_shape(bound_socket("127.0.0.1", PORT_A)));
	qp_create(&second, default_shape(bound_socket("127.0.0.2", PORT_A)));
	plain = bound_socket("127.0.0.3", PORT_A);
	udp_send(first.socket, "127.0.0.3", PORT_A, "plain", 5);
	udp_send(plain, "127.0.0.2", PORT_A, "second", 6);
	udp_send(plain, "127.0.0.1", PORT_A, "first", 5);
	await(recv(plain, text, sizeof(text), MSG_DONTWAIT) == 5);
	EXPECT_TRUE(qp_receives(&first, "first"));
	EXPECT_TRUE(qp_receives(&second, "second"));
}

TEST(a_socket_filter_drops_and_trims)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, sizeof(struct udphdr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 'x', 0, 1),
		BPF_STMT(BPF_RET | BPF_K, 0),
		BPF_STMT(BPF_RET | BPF_K, sizeof(struct udphdr) + 4),
	};
	const struct sock_fprog filter = { ARRAY_SIZE(code), code };
	struct pair pair;

	pair_on_loopback(&pair);
	ASSERT_EQ(1, qp_add(&pair.a, "::1", PORT_B));
	ASSERT_EQ(0,
		  setsockopt(pair.b.socket, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)));
	for (int endpoint = 0; endpoint < 2; endpoint++) {
		ASSERT_EQ(0, qp_send(&pair.a, endpoint, "xdropped", 8));
		ASSERT_EQ(0, qp_send(&pair.a, endpoint, "trimmed", 7));
		EXPECT_TRUE(qp_receives(&pair.b, "trim"));
	}
	EXPECT_EQ(1, qp_counters(&pair.b).drop_filter);
}

TEST(an_ipsec_policy_keeps_clear_text_out_unless_the_interface_is_exempt)
{
	struct pair pair;

	pair_on_cable(&pair, 1500, AF_INET);
	ip("xfrm policy add src %s dst %s proto udp sport %d dir in tmpl proto esp\n", IPV4_B,
	   IPV4_A, PORT_B);
	ASSERT_EQ(0, qp_send(&pair.b, 0, "clear", 5));
	await(qp_counters(&pair.a).drop_filter == 1);
	EXPECT_EQ(0, qp_waiting(&pair.a));

	write_file("/proc/sys/net/ipv4/conf/eth0/disable_policy", "1");
	for (int i = 0; i < 10; i++) {
		ASSERT_EQ(0, qp_send(&pair.b, 0, "exempt", 6));
		ASSERT_TRUE(qp_receives(&pair.a, "exempt"));
	}
}

TEST(an_ipsec_policy_of_the_socket_applies_from_the_next_send)
{
	const struct xfrm_userpolicy_info block = { .sel.family = AF_INET6,
						    .dir = XFRM_POLICY_OUT,
						    .action = XFRM_POLICY_BLOCK };
	struct pair pair;

	pair_on_cable(&pair, 1500, AF_INET6);
	/* This loads the part of the kernel that reads policies. */
	ip("xfrm policy list\n");
	ASSERT_EQ(0, qp_send(&pair.a, 0, "x", 1));
	ASSERT_EQ(0, setsockopt(pair.a.socket, SOL_IPV6, IPV6_XFRM_POLICY, &block, sizeof(block)));
	EXPECT_EQ(-EPERM, qp_send(&pair.a, 0, "x", 1));
	ASSERT_EQ(0, setsockopt(pair.a.socket, SOL_IPV6, IPV6_XFRM_POLICY, NULL, 0));
	EXPECT_EQ(0, qp_send(&pair.a, 0, "x", 1));
}

TEST(bursts_pass_through_ipsec_and_leave_the_interface_free)
{
	const char *state = "proto esp spi 256 enc cipher_null \"\" auth digest_null \"\"";
	struct burst *burst;
	struct pair pair;

	pair_on_cable(&pair, 9000, AF_INET);
	for (int receiver = 0; receiver < 2; receiver++) {
		namespace_enter(receiver ? pair.cable.b : pair.cable.a);
		ip("xfrm state add src %1$s dst %2$s %3$s\n"
		   "xfrm policy add src %1$s dst %2$s dir %4$s tmpl proto esp\n",
		   IPV4_A, IPV4_B, state, receiver ? "in" : "out");
	}
	burst = burst_prepare(&pair.a, 10, burst_payload(), 30000, 8000);
	burst->send.flags = VICQP_SEND_REFERENCE;
	ASSERT_EQ(0, qp_submit(&pair.a, burst->send));
	EXPECT_TRUE(burst_arrives(burst, &pair.b));
	ip("link del eth0\n");
}

FIXTURE(cgroup)
{
	struct pair pair;
};

FIXTURE_SETUP(cgroup)
{
	cgroup_create();
	cgroup_enter();
	pair_on_loopback(&self->pair);
}

FIXTURE_TEARDOWN(cgroup)
{
	cgroup_leave();
	must(!rmdir(CGROUP));
}

static void deny_in_cgroup(enum bpf_attach_type hook)
{
	const struct bpf_insn deny[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					 { .code = BPF_JMP | BPF_EXIT } };
	union bpf_attr load, attach;

	memset(&load, 0, sizeof(load));
	load.prog_type = BPF_PROG_TYPE_CGROUP_SOCK_ADDR;
	load.expected_attach_type = hook;
	load.insns = (uintptr_t)deny;
	load.insn_cnt = ARRAY_SIZE(deny);
	load.license = (uintptr_t) "GPL";
	memset(&attach, 0, sizeof(attach));
	attach.attach_bpf_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	attach.target_fd = open(CGROUP, O_RDONLY);
	attach.attach_type = hook;
	must(!syscall(SYS_bpf, BPF_PROG_ATTACH, &attach, sizeof(attach)));
}

TEST_F(cgroup, sendmsg_hooks_apply_even_while_the_socket_is_corked)
{
	const struct qp *a = &self->pair.a;

	set_option(a->socket, SOL_UDP, UDP_CORK, 1);
	udp_send(a->socket, "::1", PORT_B, "corked", 6);
	deny_in_cgroup(BPF_CGROUP_UDP4_SENDMSG);
	deny_in_cgroup(BPF_CGROUP_UDP6_SENDMSG);
	EXPECT_EQ(-EPERM, qp_send(a, qp_add(a, "::1", PORT_B), "x", 1));
	set_option(a->socket, SOL_UDP, UDP_CORK, 0);
	EXPECT_EQ(-EPERM, qp_send(a, 0, "x", 1));
}

TEST_F(cgroup, rings_and_held_batches_are_charged)
{
	const long before = cgroup_memory();
	struct qp *b = &self->pair.b;
	struct burst *burst;
	long with_rings;

	b->shape.receive_bytes = 8 * MEGABYTE;
	b->shape.held_bytes = 16 * MEGABYTE;
	qp_reshape(b, b->shape);
	burst = burst_prepare(&self->pair.a, 0, burst_payload(), 60000, 60000);
	burst->send.flags = VICQP_SEND_REFERENCE;
	with_rings = cgroup_memory();
	EXPECT_LT(7 * MEGABYTE, with_rings - before);

	for (int i = 0; i < 140; i++)
		ASSERT_EQ(0, qp_submit(&self->pair.a, burst->send));
	await(qp_waiting(b) == 140);
	EXPECT_LT(7 * MEGABYTE, cgroup_memory() - with_rings);
	ASSERT_EQ(0, qp_copy(b, NULL, 0, 140));
	EXPECT_GT(3 * MEGABYTE, cgroup_memory() - with_rings);
}

TEST_F(cgroup, endpoints_and_peers_are_charged)
{
	static const struct vicqp_interface list[VICQP_MAX_MATCH_ADDRESSES];
	struct vicqp_match match = { (uintptr_t)list,  (uintptr_t)list,	 0,
				     ARRAY_SIZE(list), ARRAY_SIZE(list), .port = 1 };
	const struct qp *a = &self->pair.a;
	long before = cgroup_memory();

	for (int port = 1; port <= 10000; port++)
		ASSERT_LT(0, qp_add(a, LOCALHOST, port));
	EXPECT_LT(MEGABYTE, cgroup_memory() - before);
	before = cgroup_memory();
	for (int i = 0; i < 8; i++)
		ASSERT_EQ(0, command(a->fd, VICQP_IOC_MATCH, &match));
	EXPECT_LT(MEGABYTE, cgroup_memory() - before);
}

TEST_HARNESS_MAIN
