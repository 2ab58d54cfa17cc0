// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Large messages under the kernel's default cap on socket buffers, which only a guest is sure of.
 */
#include "selftests/api/host.h"
#include "selftests/api/memory_kinds.h"

#define STOCK_CAP 212992
#define WINDOW 4

static void stock_caps(CHECKS, int mtu)
{
	const int options[] = { SO_RCVBUF, SO_SNDBUF }, probe = socket(AF_INET, SOCK_DGRAM, 0);

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		int bytes = 64 * MIB;
		socklen_t size = sizeof(bytes);

		ASSERT_EQ(0, setsockopt(probe, SOL_SOCKET, options[i], &bytes, size));
		ASSERT_EQ(0, getsockopt(probe, SOL_SOCKET, options[i], &bytes, &size));
		/* The kernel doubles what it grants. */
		ASSERT_EQ(2 * STOCK_CAP, bytes);
	}
	/* Single frames take far more of a socket's buffer than a batch does. */
	link_set(mtu, true);
}

static void flood(PAIR)
{
	struct vicqp_request *requests[WINDOW];

	for (int tag = 0; tag < WINDOW; tag++) {
		if (rank == 0)
			requests[tag] = isend_pattern(CHECKED, world, 2 * MIB, 1, tag);
		else
			receive_pattern(CHECKED, world, 2 * MIB, 0, tag);
		bytes_passed += 2 * MIB;
	}
	if (rank == 0) {
		ASSERT_EQ(0, vicqp_waitall(requests, WINDOW, NULL));
	}
}

static void expect_few_resends(PAIR)
{
	const json_t *row;
	uint64_t sent, resent;

	every_kind_of_memory(PAIRED);
	flood(PAIRED);
	if (rank == 1)
		return;
	row = stat_await("sent_bytes", bytes_passed);
	sent = stat_counter(row, "sent_packets");
	resent = stat_counter(row, "resent_packets");
	TH_LOG("%lu of %lu packets were resent", resent, sent);
	ASSERT_LE(resent, sent / 50);
}

TEST_AT_BOTH_MTUS(under_2_percent_is_resent, stock_caps, expect_few_resends)

TEST_HARNESS_MAIN
