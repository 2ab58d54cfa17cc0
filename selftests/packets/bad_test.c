// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Bad packets in the middle of a job. Rank 1 records what it sends in an earlier job on the same
 * ports, which has the same messages with other contents, and in the first half of this one. So
 * the recording has packets that would fit exactly where rank 0 is still waiting for bytes.
 */
#include "tap.h"

#undef ARRAY_SIZE /* the harness has one too */
#include "selftests/api/host.h"
#include "selftests/api/job_harness.h"

#define MOST_RECORDED 128
#define EARLIER_SEED 100

/* The last is sent synchronously, and so on the bulk stream. */
static const size_t sizes[] = { 8, 3000, 6000 };

struct recording {
	struct datagram *datagrams;
	size_t count;
};

static struct recording earlier[2], current;
static struct datagram bad;

/* What rank 0's host and port should have counted. */
static struct tally {
	uint64_t stray;
	uint64_t malformed;
	uint64_t duplicate;
	uint64_t checksum;
	uint64_t cut_short;
	uint64_t fragments;
} expected;

static void record(struct recording *recording)
{
	recording->datagrams = scratch(MOST_RECORDED * sizeof(*recording->datagrams));
	while (tap_take(&recording->datagrams[recording->count]))
		recording->count += recording->count < MOST_RECORDED - 1;
}

static uint8_t kind_of(const struct datagram *datagram)
{
	return datagram->header.kind & PACKET_KIND_MASK;
}

static bool has_bytes(const struct datagram *datagram)
{
	return kind_of(datagram) <= PACKET_BULK;
}

/* Sets @bad to a fresh copy of each in turn. */
#define for_each_recorded(recording) \
	for (size_t i = 0; i < (recording).count && (bad = (recording).datagrams[i], true); i++)

static void truncate_packets(void)
{
	for_each_recorded(current)
	{
		if (!has_bytes(&bad))
			continue;
		bad.size = i % PACKET_HEADER_SIZE;
		tap_send(&bad, (struct flaws){ 0 });
		expected.malformed++;
	}
	for (int kind = PACKET_ACK; kind <= PACKET_NO_PATH; kind++) {
		bad = current.datagrams[0];
		bad.header.kind = (uint8_t)kind;
		bad.size = PACKET_HEADER_SIZE + kind - PACKET_ACK;
		tap_send(&bad, (struct flaws){ 0 });
		expected.malformed++;
	}
	for_each_recorded(earlier[1])
	{
		bad.header.connection = current.datagrams[0].header.connection;
		tap_send(&bad, (struct flaws){ .missing = 1 });
		expected.cut_short++;
	}
}

static void oversize_packets(void)
{
	static const uint8_t kinds[] = { PACKET_ACK, PACKET_BULK, PACKET_GOODBYE };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		/* The first is a hello or a welcome, which names both parties. */
		bad = current.datagrams[0];
		bad.header.kind = kinds[i];
		bad.size = kinds[i] == PACKET_BULK ? LARGEST_PACKET : 4000;
		tap_send(&bad, (struct flaws){ 0 });
		expected.malformed++;
	}
}

static void fragment_packets(void)
{
	for_each_recorded(current)
	{
		if (!has_bytes(&bad))
			continue;
		tap_send(&bad, (struct flaws){ .fragment_size = bad.size > 512 ? 512 : 16 });
		expected.duplicate++;
	}
	for_each_recorded(earlier[1])
	{
		bad.header.connection = current.datagrams[0].header.connection;
		tap_send(&bad, (struct flaws){ .fragment_size = 16 + bad.size / 16 * 8,
					       .loses_fragment = true });
		expected.fragments += bad.size > 16;
	}
}

static void spoil_checksums(void)
{
	for_each_recorded(earlier[1])
	{
		bad.header.connection = current.datagrams[0].header.connection;
		tap_send(&bad, (struct flaws){ .has_wrong_checksum = true });
		expected.checksum++;
	}
}

/* The handshake and the acknowledgements come again too, and are answered or ignored. */
static void replay_packets(void)
{
	for_each_recorded(current)
	{
		tap_send(&bad, (struct flaws){ 0 });
		expected.duplicate += has_bytes(&bad);
	}
}

static void replay_earlier_job(void)
{
	for (size_t half = 0; half < ARRAY_SIZE(earlier); half++) {
		for_each_recorded(earlier[half])
		{
			tap_send(&bad, (struct flaws){ 0 });
			expected.stray++;
		}
	}
}

static struct tally count_drops(void)
{
	const json_t *drops = json_object_get(stat_await("received_packets", 1), "drops");
	const uint64_t checksum = host_snmp("Udp", "InCsumErrors");

	return (struct tally){
		.stray = stat_counter(drops, "stray"),
		.malformed = stat_counter(drops, "malformed"),
		.duplicate = stat_counter(drops, "duplicate"),
		.checksum = checksum + stat_counter(drops, "checksum"),
		.cut_short = host_snmp("Udp", "InErrors") - checksum,
		.fragments = host_snmp("Ip", "ReasmReqds"),
	};
}

#define HAS_COUNTED(name) (now.name - before.name >= wanted->name)

static void await_drops(CHECKS, struct tally before, const struct tally *wanted)
{
	const double deadline = seconds_now() + RANK_SECONDS / 2.0;
	struct tally now;

	do {
		now = count_drops();
		ASSERT_TRUE(seconds_now() < deadline)
		TH_LOG("stray %d, malformed %d, duplicate %d, checksum %d, cut short %d, fragments %d",
		       HAS_COUNTED(stray), HAS_COUNTED(malformed), HAS_COUNTED(duplicate),
		       HAS_COUNTED(checksum), HAS_COUNTED(cut_short), HAS_COUNTED(fragments));
	} while (!HAS_COUNTED(stray) || !HAS_COUNTED(malformed) || !HAS_COUNTED(duplicate) ||
		 !HAS_COUNTED(checksum) || !HAS_COUNTED(cut_short) || !HAS_COUNTED(fragments));
}

static void send_half(CHECKS, struct vicqp_comm *world, int seed)
{
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		ASSERT_EQ(0, (i + 1 < ARRAY_SIZE(sizes) ? vicqp_send : vicqp_ssend)(
				     world, pattern(seed + i), sizes[i], 0, (int)i));
}

static void receive_half(CHECKS, struct vicqp_comm *world, int seed)
{
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		uint8_t *bytes = scratch(sizes[i]);
		struct vicqp_status status;

		ASSERT_EQ(0, vicqp_recv(world, bytes, sizes[i], 1, (int)i, &status));
		ASSERT_STATUS(status, 1, (int)i, sizes[i], 0);
		ASSERT_PATTERN(bytes, sizes[i], seed + i);
	}
}

static void pass_half(CHECKS, struct vicqp_comm *world, int seed)
{
	(vicqp_comm_rank(world) ? send_half : receive_half)(CHECKED, world, seed);
	ranks_barrier();
}

static void run_earlier_job(CHECKS, int rank)
{
	struct vicqp_comm *world;

	setenv("VICQP_PORT_RANGE", "40000", 1);
	link_set(TAP_MTU, true);
	tap_open();
	world = join(CHECKED);
	pass_half(CHECKED, world, EARLIER_SEED);
	record(&earlier[0]);
	pass_half(CHECKED, world, 2 * EARLIER_SEED);
	leave_together(CHECKED, world);
	ranks_barrier();
	record(&earlier[1]);
}

/* For rank 1 to tell rank 0. */
static struct tally *shared_tally;

static __attribute__((constructor)) void share_tally(void)
{
	shared_tally = mmap(NULL, sizeof(*shared_tally), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static void disturb(CHECKS, struct vicqp_comm *world, void (*send_bad_packets)(void))
{
	const int rank = vicqp_comm_rank(world);
	const struct tally before = rank ? expected : count_drops();

	ranks_barrier();
	if (rank) {
		expected = (struct tally){ 0 };
		send_bad_packets();
		ASSERT_NE(0, memcmp(&expected, &(struct tally){ 0 }, sizeof(expected)));
		*shared_tally = expected;
	}
	ranks_barrier();
	if (!rank)
		await_drops(CHECKED, before, shared_tally);
	ranks_barrier();
}

#define BAD_PACKETS_TEST(name, send_bad_packets)           \
	RANKS_TEST(name, 2)                                \
	{                                                  \
		run_jobs(CHECKED, rank, send_bad_packets); \
	}

static void run_jobs(CHECKS, int rank, void (*send_bad_packets)(void))
{
	struct vicqp_comm *world;

	run_earlier_job(CHECKED, rank);
	world = join(CHECKED);
	pass_half(CHECKED, world, 0);
	record(&current);
	disturb(CHECKED, world, send_bad_packets);
	pass_half(CHECKED, world, 10);
	greet(CHECKED, world, !rank, MIB);
	leave_quietly(CHECKED, world);
}

BAD_PACKETS_TEST(truncated, truncate_packets)
BAD_PACKETS_TEST(oversized, oversize_packets)
BAD_PACKETS_TEST(fragmented, fragment_packets)
BAD_PACKETS_TEST(wrongly_checksummed, spoil_checksums)
BAD_PACKETS_TEST(replayed, replay_packets)
BAD_PACKETS_TEST(left_from_an_earlier_job, replay_earlier_job)

TEST_HARNESS_MAIN
