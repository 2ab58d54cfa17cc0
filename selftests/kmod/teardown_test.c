// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Things are taken from a queue pair while packets flow both ways. A peer on host a and a subject
 * on host b run in one cgroup, and every test ends by checking that they left nothing behind.
 */
#include <fcntl.h>
#include <net/if.h>
#include <netinet/udp.h>
#include <sched.h>
#include <sys/mman.h>

#include "kselftest_harness.h"
#include "system.h"
#include "traffic.h"

#define MTU 9000
#define ENOUGH_BATCHES 12
/* Less than one of the module's send pages. */
#define CGROUP_RESIDUE (32 << 10)

/* Batches received by the peer and the subject, in memory that all processes share. */
struct progress {
	_Atomic uint32_t peer;
	_Atomic uint32_t subject;
};

static struct progress *progress;

static void exchange(const struct qp *qp, _Atomic uint32_t *received)
{
	traffic_send(qp, 0);
	traffic_send(qp, 1);
	*received += traffic_receive(qp);
	sched_yield();
}

static void exchange_for_ever(const struct qp *qp, _Atomic uint32_t *received)
{
	for (;;)
		exchange(qp, received);
}

static bool has_advanced(uint32_t peer, uint32_t subject)
{
	return progress->peer - peer >= ENOUGH_BATCHES &&
	       progress->subject - subject >= ENOUGH_BATCHES;
}

/* Waits until both sides have received more. The subject passes its queue pair, others NULL. */
static void await_traffic(const struct qp *qp)
{
	const uint32_t peer = progress->peer, subject = progress->subject;

	await((qp ? exchange(qp, &progress->subject) : (void)0, has_advanced(peer, subject)));
}

/* Returns 0 in the new process, which has @qp open. */
static pid_t start_side(int namespace, struct qp *qp, bool is_peer)
{
	const pid_t child = child_start();
	struct vicqp_qp_create shape;

	if (child)
		return child;
	cgroup_enter();
	namespace_enter(namespace);
	shape = default_shape(udp_open(is_peer ? PORT_A : PORT_B));
	shape.completion_entries = 32;
	set_option(shape.socket, SOL_UDP, UDP_GRO, 1);
	qp_create(qp, shape);
	must(qp_add(qp, is_peer ? IPV4_B : IPV4_A, is_peer ? PORT_B : PORT_A) == 0);
	must(qp_add(qp, is_peer ? IPV6_B : IPV6_A, is_peer ? PORT_B : PORT_A) == 1);
	return 0;
}

FIXTURE(traffic)
{
	struct cable cable;
	pid_t peer;
};

FIXTURE_SETUP(traffic)
{
	struct qp qp;

	progress = mmap(NULL, sizeof(*progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			-1, 0);
	*progress = (struct progress){};
	traffic_prepare();
	cgroup_create();
	self->cable = cable_create(MTU);
	self->peer = start_side(self->cable.a, &qp, true);
	if (!self->peer) {
		close(self->cable.b);
		exchange_for_ever(&qp, &progress->peer);
	}
}

static long module_users(void)
{
	return read_number("/sys/module/vicqp/refcnt", "");
}

/* A limit of zero makes the cgroup give back its caches. */
static long memory_left(void)
{
	write_file(CGROUP "/memory.high", "0");
	return cgroup_memory();
}

FIXTURE_TEARDOWN(traffic)
{
	child_kill(self->peer);
	await(!module_users());
	await(traffic_payload_is_free());
	await(memory_left() < CGROUP_RESIDUE);
}

/* Returns 0 in the subject, once its traffic flows. */
static pid_t start_subject(const struct cable *cable, struct qp *qp)
{
	const pid_t subject = start_side(cable->b, qp, false);

	if (!subject)
		await_traffic(qp);
	return subject;
}

static pid_t start_endless_subject(const struct cable *cable)
{
	struct qp qp;
	const pid_t subject = start_side(cable->b, &qp, false);

	if (!subject)
		exchange_for_ever(&qp, &progress->subject);
	await_traffic(NULL);
	return subject;
}

TEST_F(traffic, what_is_in_use_shows_in_each_of_the_final_checks)
{
	const pid_t subject = start_endless_subject(&self->cable);

	EXPECT_EQ(2, module_users());
	EXPECT_LT(10 * CGROUP_RESIDUE, cgroup_memory());
	EXPECT_FALSE(traffic_payload_is_free());
	child_kill(subject);
}

TEST_F_TIMEOUT(traffic, the_owner_is_killed, LONG_TIMEOUT)
{
	for (int i = 0; i < rounds(3, 100); i++) {
		child_kill(start_endless_subject(&self->cable));
		ASSERT_EQ(1, module_users());
	}
}

TEST_F(traffic, the_file_outlives_a_mapping_and_a_mapping_the_file)
{
	struct qp qp;
	const pid_t subject = start_subject(&self->cable, &qp);

	if (!subject) {
		must(!munmap(qp.indices, qp.shape.layout.map_bytes));
		await(qp_counters(&qp).drop_completion_full);
		qp_map(&qp);
		await_traffic(&qp);

		close(qp.fd);
		close(qp.socket);
		await(qp_waiting(&qp) == qp.shape.completion_entries);
		must(!munmap(qp.indices, qp.shape.layout.map_bytes));
		_exit(module_users() != 1);
	}
	EXPECT_TRUE(child_succeeds(subject));
}

TEST_F(traffic, the_owner_forks_and_both_exec)
{
	struct qp qp;
	const pid_t subject = start_subject(&self->cable, &qp);

	if (!subject) {
		const pid_t child = child_start();

		if (child)
			must(child_succeeds(child));
		await_traffic(&qp);
		/* The child's program inherits the queue pair, and the parent's does not. */
		must(!fcntl(qp.fd, F_SETFD, child ? FD_CLOEXEC : 0));
		execlp("grep", "grep", "-qx", child ? "1" : "2", "/sys/module/vicqp/refcnt", NULL);
		_exit(1);
	}
	EXPECT_TRUE(child_succeeds(subject));
}

/* Sends or receives a queue pair's shape, along with its file. */
static void pass_qp(int channel, struct qp *qp, bool sends)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .header = { .cmsg_len = CMSG_LEN(sizeof(int)),
				  .cmsg_level = SOL_SOCKET,
				  .cmsg_type = SCM_RIGHTS } };
	struct iovec shape = { &qp->shape, sizeof(qp->shape) };
	struct msghdr message = { .msg_iov = &shape,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	memcpy(CMSG_DATA(&control.header), &qp->fd, sizeof(int));
	must((sends ? sendmsg(channel, &message, 0) : recvmsg(channel, &message, 0)) > 0);
	memcpy(&qp->fd, CMSG_DATA(&control.header), sizeof(int));
}

TEST_F(traffic, the_file_goes_to_another_user_and_namespace_and_is_last_left_in_a_socket)
{
	struct qp qp = {};
	int channel[2];
	pid_t child;

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_DGRAM, 0, channel));
	child = start_subject(&self->cable, &qp);
	if (!child) {
		pass_qp(channel[0], &qp, true);
		_exit(0);
	}
	ASSERT_TRUE(child_succeeds(child));
	child = child_start();
	if (!child) {
		namespace_create();
		become_nobody();
		pass_qp(channel[1], &qp, false);
		qp_map(&qp);
		await_traffic(&qp);
		pass_qp(channel[0], &qp, true);
		_exit(0);
	}
	EXPECT_TRUE(child_succeeds(child));
	EXPECT_EQ(2, module_users());
	close(channel[0]);
	close(channel[1]);
}

TEST_F_TIMEOUT(traffic, the_link_its_address_and_its_mtu_change, LONG_TIMEOUT)
{
	static const char *const changes[] = {
		"link set eth0 mtu 1280\nlink set eth0 mtu 68\nlink set eth0 mtu 9000\n",
		"address flush dev eth0\naddress add 10.9.0.77/24 dev eth0\naddress flush dev eth0\n",
		"link set eth0 down\nlink set eth0 up\n",
	};
	const pid_t subject = start_endless_subject(&self->cable);

	namespace_enter(self->cable.b);
	for (size_t i = 0; i < rounds(1, 10) * ARRAY_SIZE(changes); i++) {
		ip("%saddress replace %s/24 dev eth0\naddress replace %s/64 dev eth0 nodad\n",
		   changes[i % ARRAY_SIZE(changes)], IPV4_B, IPV6_B);
		await_traffic(NULL);
	}
	child_kill(subject);
}

TEST_F(traffic, the_interface_is_deleted)
{
	const pid_t subject = start_endless_subject(&self->cable);

	/* This would wait for ever on a reference to either end. */
	ip("link del eth0\n");
	EXPECT_EQ(0, if_nametoindex("eth0"));
	child_kill(subject);
}

TEST_F(traffic, the_namespace_goes_with_its_last_queue_pair)
{
	struct qp qp;
	const pid_t subject = start_subject(&self->cable, &qp);

	close(self->cable.b);
	if (!subject) {
		namespace_enter(self->cable.a);
		close(qp.socket);
		exchange_for_ever(&qp, &progress->subject);
	}
	for (int i = 0; i < 3; i++)
		await_traffic(NULL);
	EXPECT_EQ(IFINDEX_A, if_nametoindex("eth0"));
	child_kill(subject);
	await(!if_nametoindex("eth0"));
}

static const char packet[2 * COPY_BREAK];

FIXTURE(arrivals)
{
	int socket;
	pid_t sender;
};

FIXTURE_SETUP(arrivals)
{
	/*
	 * Hooks elsewhere keep netfilter's static keys on. Otherwise each queue pair would patch
	 * code that the sender is running, which QEMU gets wrong: see stale-code.awk.
	 */
	namespace_create();
	run("table ip t { chain a { type filter hook prerouting priority 0; };\n"
	    "chain b { type filter hook input priority 0; }; }\n",
	    "nft", "-f", "-");
	namespace_create();
	self->socket = udp_open(PORT_B);
	self->sender = child_start();
	for (unsigned int i = 0; !self->sender; i++)
		udp_send(self->socket, i % 2 ? LOCALHOST : "::1", PORT_B, packet, sizeof(packet));
}

FIXTURE_TEARDOWN(arrivals)
{
	child_kill(self->sender);
}

TEST_F_TIMEOUT(arrivals, the_module_is_unloaded_and_loaded, LONG_TIMEOUT)
{
	for (int i = 0; i < rounds(3, 100); i++) {
		struct qp qp;

		qp_create(&qp, default_shape(dup(self->socket)));
		await(qp_counters(&qp).rx_short_cuts);
		close(qp.fd);
		qp.fd = -1;
		ASSERT_EQ(-EWOULDBLOCK, module_unload("vicqp"));
		qp_close(&qp);
		ASSERT_EQ(0, module_unload("vicqp"));
		await(recv(self->socket, NULL, 0, MSG_DONTWAIT | MSG_TRUNC) == sizeof(packet));
		module_load("../../vicqp", "");
	}
}

TEST_HARNESS_MAIN
