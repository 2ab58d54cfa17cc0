// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A queue pair grants what its socket does, and no more. */
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <netinet/udp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "burst.h"
#include "kselftest_harness.h"

#define NOBODY 65534
#define CGROUP_ROOT "/sys/fs/cgroup"
#define CGROUP CGROUP_ROOT "/vicqp-test"

TEST(an_ordinary_user_can_do_everything)
{
	struct burst *burst;
	struct pair pair;

	pair.cable = cable_create(9000);
	namespace_enter(pair.cable.b);
	qp_open(&pair.b, PORT_B);
	namespace_enter(pair.cable.a);
	ASSERT_EQ(0, setresgid(NOBODY, NOBODY, NOBODY));
	ASSERT_EQ(0, setresuid(NOBODY, NOBODY, NOBODY));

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

TEST(an_ipsec_policy_keeps_clear_text_out)
{
	struct pair pair;

	pair_on_cable(&pair, 1500, AF_INET);
	ip("xfrm policy add src %s dst %s proto udp sport %d dir in tmpl proto esp\n", IPV4_B,
	   IPV4_A, PORT_B);
	ASSERT_EQ(0, qp_send(&pair.b, 0, "clear", 5));
	await(qp_counters(&pair.a).drop_filter == 1);
	EXPECT_EQ(0, qp_waiting(&pair.a));
}

TEST(bursts_pass_through_ipsec)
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
}

static void send_raw(int family, uint16_t claimed_size, uint16_t checksum)
{
	const struct {
		struct udphdr header;
		char payload[200];
	} packet = { { .source = htons(PORT_A),
		       .dest = htons(PORT_B),
		       .len = htons(claimed_size),
		       .check = checksum },
		     "payload" };
	const struct sockaddr_in ipv4 = { .sin_family = AF_INET,
					  .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	const struct sockaddr_in6 ipv6 = socket_address("::1", 0);
	const int fd = socket(family, SOCK_RAW, IPPROTO_UDP);

	must(sendto(fd, &packet, sizeof(packet), 0, family == AF_INET ? (const void *)&ipv4 : &ipv6,
		    family == AF_INET ? sizeof(ipv4) : sizeof(ipv6)) == sizeof(packet));
	close(fd);
}

TEST(a_bad_checksum_is_dropped_and_counted)
{
	struct pair pair;

	pair_on_loopback(&pair);
	send_raw(AF_INET, 208, 0x1234);
	send_raw(AF_INET6, 208, 0x1234);
	await(qp_counters(&pair.b).drop_checksum == 2);
	EXPECT_EQ(0, qp_waiting(&pair.b));
}

TEST(the_udp_length_is_checked)
{
	struct pair pair;

	pair_on_loopback(&pair);
	send_raw(AF_INET, 209, 0);
	send_raw(AF_INET, 7, 0);
	send_raw(AF_INET, 11, 0);
	EXPECT_TRUE(qp_receives(&pair.b, "pay"));
}

static void write_file(const char *path, const char *text)
{
	const int fd = open(path, O_WRONLY);

	must(write(fd, text, strlen(text)) > 0);
	close(fd);
}

static long memory_charged(void)
{
	const int fd = open(CGROUP "/memory.current", O_RDONLY);
	char text[32] = "";

	must(read(fd, text, sizeof(text) - 1) > 0);
	close(fd);
	return strtol(text, NULL, 10);
}

FIXTURE(cgroup)
{
	struct pair pair;
};

FIXTURE_SETUP(cgroup)
{
	must(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	must(!mount("cgroup2", CGROUP_ROOT, "cgroup2", 0, NULL) || errno == EBUSY);
	write_file(CGROUP_ROOT "/cgroup.subtree_control", "+memory");
	must(!mkdir(CGROUP, 0755));
	write_file(CGROUP "/cgroup.procs", "0");
	pair_on_loopback(&self->pair);
}

FIXTURE_TEARDOWN(cgroup)
{
	write_file(CGROUP_ROOT "/cgroup.procs", "0");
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
	const long megabyte = 1 << 20, before = memory_charged();
	struct qp *b = &self->pair.b;
	struct burst *burst;
	long with_rings;

	b->shape.receive_bytes = 8 * megabyte;
	b->shape.held_bytes = 16 * megabyte;
	qp_reshape(b, b->shape);
	burst = burst_prepare(&self->pair.a, 0, burst_payload(), 60000, 60000);
	burst->send.flags = VICQP_SEND_REFERENCE;
	with_rings = memory_charged();
	EXPECT_LT(7 * megabyte, with_rings - before);

	for (int i = 0; i < 140; i++)
		ASSERT_EQ(0, qp_submit(&self->pair.a, burst->send));
	await(qp_waiting(b) == 140);
	EXPECT_LT(7 * megabyte, memory_charged() - with_rings);
	ASSERT_EQ(0, qp_copy(b, NULL, 0, 140));
	EXPECT_GT(3 * megabyte, memory_charged() - with_rings);
}

TEST_HARNESS_MAIN
