// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* On the module, a large message in a bad buffer ends with an error on both ranks. */
#include "selftests/api/host.h"
#include "selftests/api/memory_kinds.h"

/* The buffer of @bad_rank has a hole after @good bytes. */
static void pass_with_hole(CHECKS, int rank, int mtu, int bad_rank, size_t good)
{
	struct vicqp_comm *world;
	uint8_t *bytes = scratch(LARGE);
	int result;

	link_set(mtu, false);
	world = join(CHECKED);
	pass(PAIRED, bytes, LARGE, 1);
	if (rank == bad_rank) {
		ASSERT_EQ(0, munmap(bytes + good, 64 * KIB));
	}
	ranks_barrier();
	result = rank ? vicqp_recv(world, bytes, LARGE, 0, 0, NULL) :
			vicqp_send(world, bytes, LARGE, 1, 0);
	if (rank == bad_rank) {
		ASSERT_EQ(-EFAULT, result);
		ASSERT_TRUE(rank_reported(strerror(EFAULT)));
	} else {
		ASSERT_EQ(-ECONNRESET, result);
	}
	vicqp_finalize(world);
}

#define BAD_BUFFER_TEST(name, mtu, bad_rank, good)                  \
	RANKS_TEST(name##_at_mtu_##mtu, 2)                          \
	{                                                           \
		pass_with_hole(CHECKED, rank, mtu, bad_rank, good); \
	}

BAD_BUFFER_TEST(a_send_from_an_unmapped_address, 1500, 0, 0)
BAD_BUFFER_TEST(a_send_from_an_unmapped_address, 9000, 0, 0)
BAD_BUFFER_TEST(a_send_across_a_hole, 1500, 0, MIB / 2)
BAD_BUFFER_TEST(a_send_across_a_hole, 9000, 0, MIB / 2)
/* At MTU 1500 the library itself copies a packet that comes alone, and so gets the signal. */
BAD_BUFFER_TEST(a_receive_at_an_unmapped_address, 9000, 1, 0)
BAD_BUFFER_TEST(a_receive_across_a_hole, 9000, 1, MIB / 2)

TEST_HARNESS_MAIN
