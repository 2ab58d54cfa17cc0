// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Ranks of one host. Loopback is down unless a case expects it, so only shared memory can serve. */
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "job_harness.h"

#define SEGMENT_NAME "memfd:vicqp-shm"

static const size_t sizes[] = { 0, 24, 25, 1000, 9000, EAGER_LIMIT, EAGER_LIMIT + 1, 3 * MIB + 5 };

static void gather_on_new_host(CHECKS, int rank, bool has_loopback)
{
	if (rank == 0) {
		ASSERT_EQ(0, unshare(CLONE_NEWNET));
		ASSERT_TRUE(!has_loopback || shell("ip link set lo up"));
	}
	ranks_barrier();
	if (rank)
		rank_move_beside(0);
	ranks_barrier();
}

static struct vicqp_comm *join_on_new_host(CHECKS, int rank)
{
	gather_on_new_host(CHECKED, rank, false);
	return join(CHECKED);
}

#define LOCAL_TEST(name, count) JOB_TEST_JOINED_BY(name, count, join_on_new_host(CHECKED, rank))

static void greet_in_all_sizes(CHECKS, struct vicqp_comm *world, int other)
{
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		greet(CHECKED, world, other, sizes[i]);
}

/* A peer's segment is the one kind of mapping that is read-only. */
static bool maps_a_peer(void)
{
	return shell("grep -q ' r--s .*" SEGMENT_NAME "' /proc/%d/maps", getpid());
}

static void await_stop(int rank)
{
	while (shell("grep -L '^State:.T' /proc/%d/task/*/status | grep -q .", rank_pid(rank)))
		sleep_seconds(0.002);
}

LOCAL_TEST(ranks_that_all_call_at_once_reach_one_another_and_themselves, 8)
{
	struct vicqp_request *requests[8];

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		for (int to = 0; to < 8; to++)
			requests[to] = isend_pattern(CHECKED, world, sizes[i], to, rank * 8 + to);
		for (int from = 0; from < 8; from++)
			receive_pattern(CHECKED, world, sizes[i], from, from * 8 + rank);
		ASSERT_EQ(0, vicqp_waitall(requests, 8, NULL));
	}
	ASSERT_TRUE(maps_a_peer());
}

JOB_TEST(peers_here_and_on_another_host_are_served_together, 4)
{
	for (int distance = 1; distance < 4; distance++)
		greet_in_all_sizes(CHECKED, world, rank ^ distance);
	ASSERT_TRUE(maps_a_peer());
}

static size_t size_in_flood(int index)
{
	return index % 97 ? (size_t)(index * 7919) % (index % 5 ? 60 : 3000) : sizes[index % 7];
}

LOCAL_TEST(a_flood_keeps_its_order_through_slots_blocks_and_the_backlog, 2)
{
	static struct vicqp_request *requests[20000];
	uint8_t *bytes = scratch(MIB);
	struct vicqp_status status;

	greet(CHECKED, world, !rank, 8);
	for (int i = 0; i < (int)ARRAY_SIZE(requests); i++)
		requests[i] = isend_pattern(CHECKED, world, size_in_flood(i), !rank, i);
	for (int i = 0; i < (int)ARRAY_SIZE(requests); i++) {
		ASSERT_EQ(0, vicqp_recv(world, bytes, MIB, !rank, VICQP_ANY_TAG, &status));
		ASSERT_STATUS(status, !rank, i, size_in_flood(i), 0);
		ASSERT_PATTERN(bytes, status.size, i);
	}
	ASSERT_EQ(0, vicqp_waitall(requests, ARRAY_SIZE(requests), NULL));
}

LOCAL_TEST(sends_arrive_while_the_sender_computes, 2)
{
	struct vicqp_request *requests[101] = { NULL };

	/* The first round has to connect as well. */
	for (int round = 0; round < 2; round++) {
		for (int tag = 0; tag < (int)ARRAY_SIZE(requests); tag++) {
			size_t size = round && tag == 50 ? PATTERN_SIZE : 8;

			if (rank == 0)
				requests[tag] = isend_pattern(CHECKED, world, size, 1, tag);
			else
				receive_pattern(CHECKED, world, size, 0, tag);
		}
		ranks_barrier();
		ASSERT_EQ(0, vicqp_waitall(requests, ARRAY_SIZE(requests), NULL));
	}
}

/* This races with the library's thread on purpose: any call would move the message itself. */
__attribute__((no_sanitize("thread"))) static void await_bytes(const volatile uint8_t *bytes,
							       const uint8_t *expected, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		while (bytes[i] != expected[i])
			sleep_seconds(0.002);
	}
}

LOCAL_TEST(a_large_message_arrives_while_the_receiver_computes, 2)
{
	uint8_t *bytes = scratch(PATTERN_SIZE);
	struct vicqp_request *request = NULL;

	if (rank == 1) {
		ASSERT_EQ(0, vicqp_irecv(world, bytes, PATTERN_SIZE, 0, 0, &request));
	}
	ranks_barrier();
	if (rank == 0)
		send_pattern(CHECKED, world, PATTERN_SIZE, 1, 0);
	else
		await_bytes(bytes, pattern(0), PATTERN_SIZE);
	ASSERT_EQ(0, vicqp_wait(&request, NULL));
}

LOCAL_TEST(stat_shows_the_peer_as_up_with_its_traffic, 2)
{
	greet(CHECKED, world, !rank, MIB);
	while (!shell("'%s' stat --json --interval 0 | jq -e 'any(.queue_pairs[]; .pid == %d and "
		      ".live_rails == 1 and .rails[0].state == \"up\" and "
		      "all(., .rails[0]; .sent_bytes > 1e6 and .received_bytes > 1e6))' >/dev/null",
		      built_program("vicqp"), getpid()))
		sleep_seconds(0.05);
}

static void forbid(CHECKS, int call)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = { ARRAY_SIZE(steps), steps };

	ASSERT_EQ(0, prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	ASSERT_EQ(0, prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

static void talk_and_leave(CHECKS, struct vicqp_comm *world, int rank)
{
	greet_in_all_sizes(CHECKED, world, !rank);
	leave_quietly(CHECKED, world);
}

RANKS_TEST(it_needs_no_access_to_another_process, 2)
{
	forbid(CHECKED, SYS_process_vm_readv);
	forbid(CHECKED, SYS_process_vm_writev);
	forbid(CHECKED, SYS_ptrace);
	talk_and_leave(CHECKED, join_on_new_host(CHECKED, rank), rank);
	/* A check for leaks needs ptrace(). */
	exit_unchecked(0);
}

/* A check for leaks needs the /proc of its own PID namespace, and to fork into a living one. */
RANKS_TEST(it_works_across_pid_and_ipc_namespaces, 2)
{
	int status;

	gather_on_new_host(CHECKED, rank, false);
	ASSERT_EQ(0, unshare(CLONE_NEWPID | CLONE_NEWIPC));
	if (!fork()) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		ASSERT_EQ(1, getpid());
		talk_and_leave(CHECKED, join(CHECKED), rank);
		exit_unchecked(0);
	}
	ASSERT_LT(0, wait(&status));
	ASSERT_EQ(0, status);
	exit_unchecked(0);
}

static void talk_without_sharing(CHECKS, struct vicqp_comm *world, int rank)
{
	greet_in_all_sizes(CHECKED, world, !rank);
	ASSERT_FALSE(maps_a_peer());
	leave_together(CHECKED, world);
}

RANKS_TEST(containers_with_one_host_name_are_told_apart, 2)
{
	ASSERT_EQ(0, sethostname("twin", 4));
	talk_without_sharing(CHECKED, join(CHECKED), rank);
}

RANKS_TEST(one_rank_can_decline_shared_memory, 2)
{
	gather_on_new_host(CHECKED, rank, true);
	setenv("VICQP_SHM", rank ? " Off\n" : "", 1);
	talk_without_sharing(CHECKED, join(CHECKED), rank);
}

RANKS_TEST(a_rank_that_may_not_make_memory_files_falls_back_and_says_why, 2)
{
	gather_on_new_host(CHECKED, rank, true);
	setenv("VICQP_VERBOSE", "1", 1);
	if (rank)
		forbid(CHECKED, SYS_memfd_create);
	talk_without_sharing(CHECKED, join(CHECKED), rank);
	ASSERT_TRUE(!rank || rank_reported("using loopback, not shared memory, for "));
}

RANKS_TEST(a_limit_on_file_size_falls_back, 2)
{
	gather_on_new_host(CHECKED, rank, true);
	if (rank) {
		ASSERT_EQ(0, setrlimit(RLIMIT_FSIZE, &(struct rlimit){ MIB, MIB }));
	}
	talk_without_sharing(CHECKED, join(CHECKED), rank);
}

/* With each number of descriptors to spare, the setup stops at another step. */
RANKS_TEST(a_rank_short_of_descriptors_loses_nothing, 2)
{
	struct rlimit usual;

	gather_on_new_host(CHECKED, rank, true);
	ASSERT_EQ(0, getrlimit(RLIMIT_NOFILE, &usual));
	for (int round = 0; round < 8; round++) {
		struct vicqp_comm *world = join(CHECKED);
		int lowest_free = dup(STDERR_FILENO), sender = round % 2;
		const struct rlimit tight = { lowest_free + round / 2, usual.rlim_max };

		close(lowest_free);
		ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, rank ? &tight : &usual));
		ranks_barrier();
		if (rank == sender) {
			ASSERT_EQ(0, vicqp_ssend(world, NULL, 0, !rank, 0));
		} else {
			ASSERT_EQ(0, vicqp_recv(world, NULL, 0, VICQP_ANY_SOURCE, 0, NULL));
		}
		talk_and_leave(CHECKED, world, rank);
		ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &usual));
	}
}

RANKS_TEST(what_a_killed_rank_had_sent_arrives_and_no_file_remains, 2)
{
	struct vicqp_comm *world = join_on_new_host(CHECKED, rank);

	greet(CHECKED, world, !rank, 8);
	if (rank == 1) {
		send_pattern(CHECKED, world, MIB, 0, 0);
		/* The receiver is stopped, so these can only be read after the sender's end. */
		receive_pattern(CHECKED, world, 0, 0, 0);
		ASSERT_EQ(0, kill(rank_pid(0), SIGSTOP));
		await_stop(0);
		for (int tag = 1; tag < 4; tag++)
			send_pattern(CHECKED, world, sizes[tag], 0, tag);
		if (!fork()) {
			rank_await_exit(1);
			exit_unchecked(kill(rank_pid(0), SIGCONT));
		}
		rank_crash();
	}
	receive_pattern(CHECKED, world, MIB, 1, 0);
	send_pattern(CHECKED, world, 0, 1, 0);
	for (int tag = 1; tag < 4; tag++)
		receive_pattern(CHECKED, world, sizes[tag], 1, tag);
	ASSERT_EQ(-ECONNRESET, vicqp_recv(world, NULL, 0, 1, 0, NULL));
	ASSERT_TRUE(rank_reported("has exited"));
	ASSERT_FALSE(maps_a_peer());
	ASSERT_EQ(0, vicqp_finalize(world));
	ASSERT_FALSE(shell("grep -q " SEGMENT_NAME " /proc/%d/maps", getpid()));
	ASSERT_FALSE(shell("grep -q vicqp /proc/net/unix || ls /dev/shm | grep -q vicqp"));
}

RANKS_TEST(a_large_message_that_a_killed_rank_never_read_is_undelivered, 2)
{
	struct vicqp_comm *world = join_on_new_host(CHECKED, rank);
	const size_t size = EAGER_LIMIT + 1;
	struct vicqp_request *request;

	greet(CHECKED, world, !rank, 8);
	if (rank == 0) {
		request = isend_pattern(CHECKED, world, size, 1, 0);
		ASSERT_EQ(0, vicqp_wait(&request, NULL));
		rank_kill(1);
		ASSERT_EQ(-ECONNRESET, vicqp_finalize(world));
		return;
	}
	/* The offer is accepted while the sender is stopped, and its bytes come while we are. */
	ASSERT_EQ(0, vicqp_probe(world, 0, 0, NULL));
	ASSERT_EQ(0, kill(rank_pid(0), SIGSTOP));
	await_stop(0);
	ASSERT_EQ(0, vicqp_irecv(world, scratch(size), size, 0, 0, &request));
	ASSERT_EQ(-EAGAIN, vicqp_test(&request, NULL));
	if (!fork()) {
		await_stop(1);
		exit_unchecked(kill(rank_pid(0), SIGCONT));
	}
	raise(SIGSTOP);
}

/* Rank 0 has a peer on its own host and one on another. */
JOB_TEST(a_child_that_finalizes_leaves_its_parent_in_the_job, 3)
{
	for (int round = 0; round < 2; round++) {
		int status;

		for (int other = 0; other < 3; other++) {
			if (!other != !rank)
				greet(CHECKED, world, other, MIB);
		}
		if (!fork())
			exit_unchecked(vicqp_finalize(world));
		ASSERT_LT(0, wait(&status));
		ASSERT_EQ(0, status);
	}
}

RANKS_TEST(a_living_child_does_not_hide_its_parents_death, 3)
{
	struct vicqp_comm *world = join(CHECKED);

	if (rank) {
		greet(CHECKED, world, 0, 8);
		ranks_barrier();
		ASSERT_EQ(-ECONNRESET, vicqp_recv(world, NULL, 0, 0, 0, NULL));
		vicqp_finalize(world);
		return;
	}
	greet(CHECKED, world, 1, 8);
	greet(CHECKED, world, 2, 8);
	ranks_barrier();
	if (!fork()) {
		rank_await_exit(1);
		rank_await_exit(2);
		exit_unchecked(0);
	}
	rank_crash();
}

RANKS_TEST(finalize_delivers_everything_and_is_no_crash, 2)
{
	struct vicqp_comm *world = join_on_new_host(CHECKED, rank);

	if (rank == 1)
		rank_await_exit(0);
	for (int tag = 0; tag < 3000; tag++) {
		if (rank == 0)
			send_pattern(CHECKED, world, tag % 40, 1, tag);
		else
			receive_pattern(CHECKED, world, tag % 40, 0, tag);
	}
	if (rank == 1) {
		ASSERT_EQ(-ECONNRESET, vicqp_recv(world, NULL, 0, 0, 0, NULL));
		ASSERT_TRUE(rank_reported("has finished"));
	}
	ASSERT_EQ(0, vicqp_finalize(world));
}

RANKS_TEST(a_stopped_peer_is_silent_holds_up_nobody_and_is_owed_its_messages, 3)
{
	struct vicqp_comm *world;

	setenv("VICQP_TIMEOUT", rank ? "0" : "2", 1);
	world = join_on_new_host(CHECKED, rank);
	if (rank != 2)
		greet(CHECKED, world, !rank, 8);
	ranks_barrier();
	if (rank == 0) {
		ASSERT_EQ(0, kill(rank_pid(1), SIGSTOP));
		await_stop(1);
		send_pattern(CHECKED, world, 1000, 1, 0);
	}
	if (rank != 1)
		greet_in_all_sizes(CHECKED, world, 2 - rank);
	if (rank) {
		rank_await_exit(0);
		vicqp_finalize(world);
		return;
	}
	EXPECT_EQ(-ETIMEDOUT, vicqp_finalize(world));
	EXPECT_TRUE(rank_reported("rank 1 on node1 has been silent"));
	kill(rank_pid(1), SIGCONT);
}

RANKS_TEST(a_busy_peer_is_not_silent, 2)
{
	struct vicqp_comm *world;

	setenv("VICQP_TIMEOUT", "2", 1);
	world = join_on_new_host(CHECKED, rank);
	greet(CHECKED, world, !rank, 8);
	if (rank == 1)
		sleep_seconds(3);
	talk_and_leave(CHECKED, world, rank);
}

TEST_HARNESS_MAIN
