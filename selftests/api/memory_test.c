// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Large messages need no special memory, and no privilege. */
#include <grp.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "host.h"
#include "memory_kinds.h"

#define NOBODY 65534
#define LOCKABLE (64 * KIB)

static void plain_link(CHECKS, int mtu)
{
	link_set(mtu, false);
}

TEST_AT_BOTH_MTUS(read_only_memory, plain_link, read_only_memory)
TEST_AT_BOTH_MTUS(a_shared_file, plain_link, shared_file)
TEST_AT_BOTH_MTUS(a_private_file, plain_link, private_file)
TEST_AT_BOTH_MTUS(remapped_memory, plain_link, remapped_memory)
TEST_AT_BOTH_MTUS(memory_that_a_child_keeps, plain_link, memory_that_a_child_keeps)
TEST_AT_BOTH_MTUS(memory_that_a_child_overwrites, plain_link, memory_that_a_child_overwrites)
TEST_AT_BOTH_MTUS(unaligned_memory, plain_link, unaligned_memory)

/* Without this, the cases at MTU 9000 might all pass on copies. */
static void overwrite_referenced_pages(PAIR)
{
	memory_overwritten_at_once(PAIRED);
	if (rank == 0 && engine_is_module()) {
		const json_t *row = stat_await("sent_bytes", bytes_passed);

		ASSERT_GT(stat_counter(json_object_get(row, "module"), "tx_referenced_bytes"),
			  bytes_passed / 2);
	}
}

TEST_AT_MTU(memory_overwritten_at_once, plain_link, memory_overwritten_at_once, 1500)
TEST_AT_MTU(memory_overwritten_at_once, plain_link, overwrite_referenced_pages, 9000)

/* Lost acknowledgements bring resends that are still under way when their send completes. */
static void lossy_link(CHECKS, int mtu)
{
	host_lose_packets(5);
	link_set(mtu, true);
}

static void overwrite_under_loss(PAIR)
{
	memory_overwritten_at_once(PAIRED);
	if (rank == 0) {
		ASSERT_GT(stat_counter(stat_await("sent_bytes", bytes_passed), "resent_packets"),
			  0);
	}
}

TEST_AT_BOTH_MTUS(memory_overwritten_under_loss, lossy_link, overwrite_under_loss)

static void ordinary_user(CHECKS, int mtu)
{
	const struct rlimit limit = { LOCKABLE, LOCKABLE };

	link_set(mtu, false);
	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &limit));
	/* A user namespace has no other user, and its root is an ordinary one already. */
	if (setgid(NOBODY) == 0) {
		ASSERT_EQ(0, setgroups(0, NULL));
		ASSERT_EQ(0, setuid(NOBODY));
	}
	/* The sanitizers replace mlock() with a function that does nothing. */
	ASSERT_EQ(-1, syscall(SYS_mlock, scratch(2 * LOCKABLE), 2 * LOCKABLE));
	ASSERT_EQ(ENOMEM, errno);
}

TEST_AT_BOTH_MTUS(an_ordinary_user_who_may_lock_64_kib, ordinary_user, every_kind_of_memory)

TEST_HARNESS_MAIN
