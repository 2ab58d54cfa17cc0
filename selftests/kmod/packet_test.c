// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Frames that no UDP socket would send, put on a private cable from host a. */
#include <ctype.h>
#include <linux/if_packet.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

#include "kselftest_harness.h"
#include "qp.h"
#include "system.h"

#define PLAIN_PORT 4003
#define JUMBO_SIZE 66000
#define MARKER "marker"

struct packet {
	uint32_t size;
	uint32_t udp_offset;
	_Alignas(4) uint8_t bytes[JUMBO_SIZE + 100];
};

static struct packet packet;
static uint8_t payload[JUMBO_SIZE], received[JUMBO_SIZE];

static uint32_t add_words(uint32_t sum, const void *data, size_t size)
{
	const uint8_t *bytes = data;

	for (size_t i = 0; i < size; i++)
		sum += i % 2 ? bytes[i] : bytes[i] << 8;
	return sum;
}

static uint16_t fold(uint32_t sum)
{
	return htons(0xffff - sum % 0xffff);
}

static struct udphdr *udp_header(void)
{
	return (struct udphdr *)(packet.bytes + packet.udp_offset);
}

/* Makes the IP header agree with packet.size. */
static void seal(int family)
{
	struct ip6_hdr *ipv6 = (struct ip6_hdr *)packet.bytes;
	struct iphdr *ipv4 = (struct iphdr *)packet.bytes;

	if (family == AF_INET6) {
		ipv6->ip6_plen =
			packet.size > IP_MAXPACKET ? 0 : htons(packet.size - sizeof(*ipv6));
		return;
	}
	ipv4->tot_len = htons(packet.size);
	ipv4->check = 0;
	ipv4->check = fold(add_words(0, ipv4, sizeof(*ipv4)));
}

/* Writes an IP header, and returns the sum of its addresses. */
static uint32_t start_packet(int family)
{
	const struct vicqp_ip from = parse_ip(family == AF_INET ? IPV4_A : IPV6_A);
	const struct vicqp_ip to = parse_ip(family == AF_INET ? IPV4_B : IPV6_B);
	struct ip6_hdr *ipv6 = (struct ip6_hdr *)packet.bytes;
	struct iphdr *ipv4 = (struct iphdr *)packet.bytes;

	if (family == AF_INET) {
		*ipv4 = (struct iphdr){ .version = 4,
					.ihl = 5,
					.ttl = 9,
					.protocol = IPPROTO_UDP,
					.saddr = from.words[3],
					.daddr = to.words[3] };
		packet.udp_offset = sizeof(*ipv4);
		return add_words(0, &ipv4->saddr, 2 * sizeof(ipv4->saddr));
	}
	*ipv6 = (struct ip6_hdr){ .ip6_flow = htonl(6 << 28),
				  .ip6_nxt = IPPROTO_UDP,
				  .ip6_hlim = 9 };
	memcpy(&ipv6->ip6_src, &from, sizeof(from));
	memcpy(&ipv6->ip6_dst, &to, sizeof(to));
	packet.udp_offset = sizeof(*ipv6);
	return add_words(add_words(0, &from, sizeof(from)), &to, sizeof(to));
}

static void add_jumbo_option(uint32_t udp_size)
{
	const uint8_t header[] = { IPPROTO_UDP, 0, IP6OPT_JUMBO, 4 };
	const uint32_t length = htonl(udp_size + 8);

	((struct ip6_hdr *)packet.bytes)->ip6_nxt = IPPROTO_HOPOPTS;
	memcpy(mempcpy(udp_header(), header, sizeof(header)), &length, sizeof(length));
	packet.udp_offset += 8;
}

/* A sound packet, for the tests to damage. */
static void build(int family, uint16_t port, const void *data, uint32_t size)
{
	const uint32_t length = sizeof(struct udphdr) + size;
	const uint32_t sum = start_packet(family) + IPPROTO_UDP + length;
	const bool is_jumbo = length > IP_MAXPACKET;

	if (is_jumbo)
		add_jumbo_option(length);
	*udp_header() = (struct udphdr){ .source = htons(PORT_A),
					 .dest = htons(port),
					 .len = is_jumbo ? 0 : htons(length) };
	memcpy(udp_header() + 1, data, size);
	udp_header()->check = fold(add_words(sum, udp_header(), length));
	packet.size = packet.udp_offset + length;
	seal(family);
}

FIXTURE(frames)
{
	struct qp qp;
	struct sockaddr_ll link;
	int family;
	int injector;
};

FIXTURE_VARIANT(frames)
{
	int family;
};

FIXTURE_VARIANT_ADD(frames, ipv4){ AF_INET };
FIXTURE_VARIANT_ADD(frames, ipv6){ AF_INET6 };

static struct sockaddr_ll link_address(int family, int ifindex)
{
	return (struct sockaddr_ll){
		.sll_family = AF_PACKET,
		.sll_protocol = htons(family == AF_INET ? ETHERTYPE_IP : ETHERTYPE_IPV6),
		.sll_ifindex = ifindex,
		.sll_halen = ETH_ALEN,
	};
}

/* Leaves the test on host b. */
FIXTURE_SETUP(frames)
{
	const struct cable cable = cable_create(1500);

	stay_on_one_cpu();
	fill_random(payload, sizeof(payload), 1);
	self->family = variant->family;
	self->injector = socket(AF_PACKET, SOCK_DGRAM, 0);
	self->link = link_address(variant->family, IFINDEX_A);
	self->link.sll_addr[0] = self->link.sll_addr[ETH_ALEN - 1] = 2;
	namespace_enter(cable.b);
	qp_open(&self->qp, PORT_B);
}

FIXTURE_TEARDOWN(frames)
{
	qp_close(&self->qp);
}

static void inject(const FIXTURE_DATA(frames) * self)
{
	must(sendto(self->injector, packet.bytes, packet.size, 0,
		    (const struct sockaddr *)&self->link,
		    sizeof(self->link)) == (ssize_t)packet.size);
}

static void inject_marker(const FIXTURE_DATA(frames) * self, uint16_t port)
{
	build(self->family, port, MARKER, strlen(MARKER));
	inject(self);
}

static bool nothing_came(const FIXTURE_DATA(frames) * self)
{
	inject_marker(self, PORT_B);
	return qp_receives(&self->qp, MARKER);
}

/* What netstat shows as UDP's receive errors. */
static long errors_counted(const FIXTURE_DATA(frames) * self)
{
	char line[512];
	long errors = -1;
	FILE *snmp;

	if (self->family == AF_INET6)
		return read_number("/proc/thread-self/net/snmp6", "Udp6InErrors");
	snmp = fopen("/proc/thread-self/net/snmp", "r");
	while (errors < 0 && fgets(line, sizeof(line), snmp)) {
		char *next = line + strlen("Udp:");

		if (!strncmp(line, "Udp: ", 5) && isdigit(line[5]))
			for (int column = 0; column < 3; column++)
				errors = strtol(next, &next, 10);
	}
	fclose(snmp);
	return errors;
}

TEST_F(frames, truncated_and_corrupt_packets_are_counted_and_dropped)
{
	static const uint32_t sizes[] = { 10, 200, 1400 };
	long sent = 0;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		const uint32_t cuts[] = { 1, sizes[i], sizes[i] + 3 };

		for (size_t j = 0; j < ARRAY_SIZE(cuts); j++, sent++) {
			build(self->family, PORT_B, payload, sizes[i]);
			packet.size -= cuts[j];
			seal(self->family);
			inject(self);
		}
		build(self->family, PORT_B, payload, sizes[i]);
		udp_header()->len = htons(7);
		inject(self);
		build(self->family, PORT_B, payload, sizes[i]);
		packet.bytes[packet.size - 1] ^= 1;
		inject(self);
		sent += 2;
	}
	EXPECT_TRUE(nothing_came(self));
	EXPECT_EQ(sent, errors_counted(self));
	EXPECT_LE(2, qp_counters(&self->qp).drop_checksum);
}

/* Sends @size bytes, from @offset on, of a UDP datagram of 2,008 bytes. */
static void inject_fragment(const FIXTURE_DATA(frames) * self, uint16_t id, uint32_t offset,
			    uint32_t size, bool is_corrupt)
{
	const bool has_more = offset + size < 2008;
	uint8_t *body;

	build(self->family, PORT_B, payload, 2000);
	body = (uint8_t *)udp_header();
	body[offset + size - 1] ^= is_corrupt;
	if (self->family == AF_INET) {
		struct iphdr *ipv4 = (struct iphdr *)packet.bytes;

		ipv4->id = id;
		ipv4->frag_off = htons(offset / 8 | (has_more ? IP_MF : 0));
		memmove(body, body + offset, size);
	} else {
		const struct ip6_frag header = { IPPROTO_UDP, 0, htons(offset | has_more), id };

		((struct ip6_hdr *)packet.bytes)->ip6_nxt = IPPROTO_FRAGMENT;
		memmove(body + sizeof(header), body + offset, size);
		memcpy(body, &header, sizeof(header));
		size += sizeof(header);
	}
	packet.size = packet.udp_offset + size;
	seal(self->family);
	inject(self);
}

TEST_F(frames, only_a_whole_and_sound_set_of_fragments_is_delivered)
{
	inject_fragment(self, 1, 0, 1400, false);
	inject_fragment(self, 2, 1400, 608, false);
	inject_fragment(self, 3, 0, 1400, false);
	inject_fragment(self, 3, 1392, 616, false);
	inject_fragment(self, 4, 0, 1400, false);
	inject_fragment(self, 4, 1400, 608, true);
	EXPECT_TRUE(nothing_came(self));
	EXPECT_EQ(1, qp_counters(&self->qp).drop_checksum);

	inject_fragment(self, 5, 1400, 608, false);
	inject_fragment(self, 5, 0, 1400, false);
	ASSERT_EQ(2000, qp_receive(&self->qp, received).length);
	EXPECT_EQ(0, memcmp(payload, received, 2000));
}

/* Damages anything but the destination port, alike for one @seed. */
static void inject_damaged(const FIXTURE_DATA(frames) * self, uint16_t port, unsigned int seed)
{
	uint16_t random[5];
	uint32_t place;

	fill_random(random, sizeof(random), seed);
	build(self->family, port, payload, random[0] % (seed % 2 ? 1400 : 100));
	if (random[1] % 2)
		udp_header()->check = 0;
	place = random[2] % (packet.udp_offset + sizeof(struct udphdr) + 2);
	if (place / 2 != packet.udp_offset / 2 + 1)
		packet.bytes[place] ^= 1 << random[3] % 8;
	if (random[4] % 4 == 0)
		packet.size += random[4] / 4 % 16 - 8;
	if (random[4] % 8 < 6)
		seal(self->family);
	inject(self);
	inject_marker(self, port);
}

TEST_F_TIMEOUT(frames, a_queue_pair_takes_just_what_a_socket_takes, LONG_TIMEOUT)
{
	const unsigned int count = rounds(600, 5000);
	const int plain = udp_open(PLAIN_PORT);
	unsigned int taken = 0;

	for (unsigned int seed = 0; seed < count; seed++) {
		uint8_t expected[2048];
		ssize_t size;

		inject_damaged(self, PLAIN_PORT, seed);
		inject_damaged(self, PORT_B, seed);
		do {
			size = recv(plain, expected, sizeof(expected), 0);
			ASSERT_EQ(size, qp_receive(&self->qp, received).length)
			TH_LOG("seed %u", seed);
			ASSERT_EQ(0, memcmp(expected, received, size)) TH_LOG("seed %u", seed);
			taken++;
		} while (size != strlen(MARKER) || memcmp(expected, MARKER, size) != 0);
	}
	EXPECT_LT(count + count / 100, taken);
	EXPECT_GT(2 * count - count / 4, taken);
}

TEST(a_datagram_too_long_for_a_completion_is_counted_and_dropped)
{
	FIXTURE_DATA(frames) self = { .link = link_address(AF_INET6, 1), .family = AF_INET6 };

	stay_on_one_cpu();
	namespace_create();
	ip("link set lo mtu 100000\naddress add %s dev lo nodad\n", IPV6_B);
	self.injector = socket(AF_PACKET, SOCK_DGRAM, 0);
	qp_open(&self.qp, PORT_B);
	await((inject_marker(&self, PORT_B), qp_waiting(&self.qp)));
	while (qp_waiting(&self.qp))
		qp_take(&self.qp);

	build(AF_INET6, PORT_B, payload, JUMBO_SIZE);
	inject(&self);
	EXPECT_TRUE(nothing_came(&self));
	EXPECT_EQ(1, qp_counters(&self.qp).drop_receive_full);
}

TEST_HARNESS_MAIN
