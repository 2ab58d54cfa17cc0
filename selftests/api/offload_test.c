// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Links that offload less than veth does, as real adapters do. */
#include "host.h"
#include "memory_kinds.h"

#define NO_SEGMENTATION "tso off tx-udp-segmentation off tx-gso-list off"
#define ETHERNET_HEADER 14
#define MESSAGES 4

static size_t link_mtu;

static void set_offloads(CHECKS, int mtu, const char *offloads)
{
	ASSERT_TRUE(shell("ethtool -K eth0 " NO_SEGMENTATION " %s >/dev/null 2>&1", offloads));
	link_mtu = mtu;
	link_set(mtu, false);
}

static void stream(PAIR)
{
	uint8_t *bytes = scratch(PATTERN_SIZE);

	for (int i = 0; i < MESSAGES; i++)
		pass(PAIRED, bytes, PATTERN_SIZE, i);
}

struct reception {
	uint64_t frames; /* on the link */
	uint64_t datagrams; /* that IP saw */
	uint64_t packets; /* that the library saw */
	uint64_t arrivals; /* that brought those */
};

/* Only rank 1 gets figures. */
static struct reception stream_in_frames(PAIR)
{
	const struct host_counters before = host_counters();
	const uint64_t datagrams_before = host_snmp("Ip", "InReceives");
	struct reception got = { 0 };
	struct host_counters after;
	const json_t *row;

	ranks_barrier();
	stream(PAIRED);
	if (rank == 0)
		return got;
	row = stat_await("received_bytes", bytes_passed);
	after = host_counters();
	got.frames = after.received_frames - before.received_frames;
	got.datagrams = host_snmp("Ip", "InReceives") - datagrams_before;
	got.packets = stat_counter(row, "received_packets");
	got.arrivals = got.packets - stat_counter(row, "received_batched_packets") +
		       stat_counter(row, "received_batches");
	TH_LOG("%lu frames, %lu datagrams, %lu packets in %lu arrivals", got.frames, got.datagrams,
	       got.packets, got.arrivals);

	ASSERT_GE(got.frames, bytes_passed / link_mtu);
	ASSERT_LE(after.received_bytes - before.received_bytes,
		  got.frames * (link_mtu + ETHERNET_HEADER));
	return got;
}

static void with_gro(CHECKS, int mtu)
{
	set_offloads(CHECKED, mtu, "gro on tx on rx on sg on");
}

static void expect_batches(PAIR)
{
	const struct reception got = stream_in_frames(PAIRED);
	/* An skb's fragments hold only 3 or 4 packets of 9000 bytes in small pages. */
	const uint64_t least_mean_batch = link_mtu == 9000 ? 2 : 8;

	ASSERT_LE(got.datagrams * least_mean_batch, got.frames);
	ASSERT_LE(got.arrivals * least_mean_batch, got.packets);
}

TEST_AT_BOTH_MTUS(frames_arrive_in_batches_with_gro, with_gro, expect_batches)

static void without_gro(CHECKS, int mtu)
{
	set_offloads(CHECKED, mtu, "gro off tx on rx on sg on");
}

/* This shows that the batches above are GRO's, and that the counters can tell. */
static void expect_no_batches(PAIR)
{
	const struct reception got = stream_in_frames(PAIRED);

	ASSERT_EQ(got.packets, got.arrivals);
}

TEST_AT_MTU(frames_arrive_singly_without_gro, without_gro, expect_no_batches, 9000)

static void without_checksums(CHECKS, int mtu)
{
	set_offloads(CHECKED, mtu, "gro on tx off rx off sg on");
}

static void with_no_offload(CHECKS, int mtu)
{
	set_offloads(CHECKED, mtu, "gro off tx off rx off sg off gso off");
}

/* Odd addresses and lengths are where checksums in software go wrong. */
static void expect_right_sums(PAIR)
{
	unaligned_memory(PAIRED);
	remapped_memory(PAIRED);
	ASSERT_EQ(0, host_snmp("Udp", "InCsumErrors"));
}

TEST_AT_BOTH_MTUS(data_is_right_without_checksum_offload, without_checksums, expect_right_sums)
TEST_AT_BOTH_MTUS(data_is_right_with_no_offload_at_all, with_no_offload, expect_right_sums)

TEST_HARNESS_MAIN
