// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Bursts over a cable, with and without offloads, and from every kind of memory. */
#include <fcntl.h>
#include <netinet/udp.h>
#include <sys/mman.h>

#include "burst.h"
#include "kselftest_harness.h"

#define JUMBO_SEGMENT 8900
#define HUGE_PAGE (2U << 20)

FIXTURE(cable)
{
	struct pair pair;
};

FIXTURE_VARIANT(cable)
{
	int family;
	const char *const *offloads;
};

FIXTURE_VARIANT_ADD(cable, ipv4){ .family = AF_INET };
FIXTURE_VARIANT_ADD(cable, ipv6){ .family = AF_INET6 };

static const char *const unsegmented[] = { "ethtool", "-K",  "eth0",
					   "tso",     "off", "tx-udp-segmentation",
					   "off",     NULL };
static const char *const bare[] = { "ethtool", "-K", "eth0", "tso", "off", "tx-udp-segmentation",
				    "off",     "tx", "off",  "sg",  "off", NULL };

FIXTURE_VARIANT_ADD(cable, ipv4_gro){ .family = AF_INET, .offloads = unsegmented };
FIXTURE_VARIANT_ADD(cable, ipv4_gro_no_offloads){ .family = AF_INET, .offloads = bare };
FIXTURE_VARIANT_ADD(cable, ipv6_gro_no_offloads){ .family = AF_INET6, .offloads = bare };

FIXTURE_SETUP(cable)
{
	pair_on_cable(&self->pair, 9000, variant->family);
	if (variant->offloads) {
		run_program(NULL, variant->offloads);
		namespace_enter(self->pair.cable.b);
		run(NULL, "ethtool", "-K", "eth0", "gro", "on", "rx", "off");
	}
}

FIXTURE_TEARDOWN(cable)
{
	qp_close(&self->pair.a);
	qp_close(&self->pair.b);
}

static bool passes(const struct pair *pair, uint16_t lead_size, const void *payload, uint32_t size,
		   uint16_t segment_size, uint8_t flags)
{
	struct burst *burst = burst_prepare(&pair->a, lead_size, payload, size, segment_size);

	burst->send.flags = flags;
	must(!qp_submit(&pair->a, burst->send));
	memset(pair->a.send_data, 0, pair->a.shape.send_bytes);
	return burst_arrives(burst, &pair->b);
}

TEST_F(cable, bursts_of_any_shape_arrive_intact_and_in_batches)
{
	struct vicqp_counters sender, receiver;

	for (unsigned int seed = 0; seed < 120; seed++) {
		uint32_t random[4], segment, most, lead;

		fill_random(random, sizeof(random), seed);
		segment = 1 + random[0] % JUMBO_SEGMENT;
		most = VICQP_MAX_BURST / (HEADER_SIZE + segment);
		most = (most < VICQP_MAX_SEGMENTS ? most : VICQP_MAX_SEGMENTS) * segment;
		lead = seed % 3 ? random[1] % 600 % most : 0;
		ASSERT_TRUE(passes(&self->pair, lead, burst_payload() + random[2] % 8192,
				   1 + random[3] % (most - lead), segment, seed % 2))
		TH_LOG("seed %u", seed);
	}
	sender = qp_counters(&self->pair.a);
	receiver = qp_counters(&self->pair.b);
	EXPECT_EQ(sender.tx_packets, receiver.rx_packets);
	EXPECT_EQ(sender.tx_bytes, receiver.rx_bytes);
	EXPECT_LT(0, sender.tx_referenced_bytes);
	EXPECT_LT(80, receiver.rx_batches);
}

static bool is_referenced(const struct pair *pair, const uint8_t *payload, uint32_t size,
			  uint16_t segment_size)
{
	const uint64_t before = qp_counters(&pair->a).tx_referenced_bytes;

	must(passes(pair, 0, payload, size, segment_size, VICQP_SEND_REFERENCE));
	return qp_counters(&pair->a).tx_referenced_bytes - before == size;
}

TEST(read_only_and_file_backed_memory_is_referenced)
{
	const uint32_t size = 7 * JUMBO_SEGMENT;
	const int file = open("/proc/self/exe", O_RDONLY), memory = memfd_create("payload", 0);
	const uint8_t *sources[] = {
		mmap(NULL, size + 100, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		mmap(NULL, size + 100, PROT_READ, MAP_PRIVATE, memory, 0),
		mmap(NULL, size + 100, PROT_READ, MAP_SHARED, memory, 0),
	};
	const uint8_t *program = mmap(NULL, 16384, PROT_READ, MAP_PRIVATE, file, 0);
	struct pair pair;

	pair_on_loopback(&pair);
	ASSERT_EQ(size + 100, write(memory, burst_payload(), size + 100));
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		EXPECT_TRUE(is_referenced(&pair, sources[i] + 100, size, JUMBO_SEGMENT));
	EXPECT_TRUE(is_referenced(&pair, program, 16384, JUMBO_SEGMENT));
}

TEST(huge_pages_and_the_longest_packet_are_referenced)
{
	const uint32_t longest = VICQP_MAX_BURST - HEADER_SIZE;
	uint8_t *huge = aligned_alloc(HUGE_PAGE, HUGE_PAGE);
	struct pair pair;

	pair_on_loopback(&pair);
	must(huge && !madvise(huge, HUGE_PAGE, MADV_HUGEPAGE));
	fill_random(huge, 1 << 18, 3);
	EXPECT_TRUE(is_referenced(&pair, huge + 100001, 7 * JUMBO_SEGMENT, JUMBO_SEGMENT));
	EXPECT_TRUE(is_referenced(&pair, burst_payload() + 4095, longest, longest));
	EXPECT_FALSE(is_referenced(&pair, huge, 40 * 1448, 1448));
	free(huge);
}

TEST(referenced_pages_outlive_their_mapping)
{
	const uint32_t size = 3 * JUMBO_SEGMENT;
	uint8_t *payload =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct burst *burst;
	struct pair pair;

	pair_on_loopback(&pair);
	fill_random(payload, size, 5);
	burst = burst_prepare(&pair.a, 0, payload, size, JUMBO_SEGMENT);
	burst->send.flags = VICQP_SEND_REFERENCE;
	ASSERT_EQ(0, qp_submit(&pair.a, burst->send));
	ASSERT_EQ(0, munmap(payload, size));
	EXPECT_TRUE(burst_arrives(burst, &pair.b));
}

TEST(an_unreadable_payload_is_a_fault_and_nothing_leaves)
{
	uint8_t *payload = mmap(NULL, 16384, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct burst *burst;
	struct pair pair;

	pair_on_loopback(&pair);
	burst = burst_prepare(&pair.a, 0, payload, 16384, JUMBO_SEGMENT);
	ASSERT_EQ(0, mprotect(payload + 12288, 4096, PROT_NONE));
	EXPECT_EQ(-EFAULT, qp_submit(&pair.a, burst->send));
	burst->send.flags = VICQP_SEND_REFERENCE;
	EXPECT_EQ(-EFAULT, qp_submit(&pair.a, burst->send));
	EXPECT_EQ(-EFAULT, qp_send(&pair.a, 0, payload + 12280, 16));
	EXPECT_EQ(0, qp_counters(&pair.a).tx_packets);
}

TEST(a_socket_without_gro_gets_single_packets)
{
	struct pair pair;

	pair_on_loopback(&pair);
	set_option(pair.b.socket, SOL_UDP, UDP_GRO, 0);
	EXPECT_TRUE(passes(&pair, 40, burst_payload(), 20000, 1448, 0));
	EXPECT_EQ(14, qp_counters(&pair.b).rx_packets);
	EXPECT_EQ(0, qp_counters(&pair.b).rx_batches);
}

TEST(a_fragmented_datagram_arrives_whole)
{
	static const char *const addresses[] = { IPV4_B, IPV6_B };
	static uint8_t buffer[UINT16_MAX];
	struct pair pair;

	pair_on_cable(&pair, 1500, AF_INET);
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++) {
		udp_send(pair.a.socket, addresses[i], PORT_B, burst_payload() + i, 50000);
		ASSERT_EQ(50000, qp_receive(&pair.b, buffer).segment_size);
		EXPECT_EQ(0, memcmp(burst_payload() + i, buffer, 50000));
	}
}

TEST_HARNESS_MAIN
