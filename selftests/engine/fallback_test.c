// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The socket engine where the kernel lacks something. The program stands in for two of its calls.
 */
#include "probe.h"

#include <dlfcn.h>
#include <netinet/udp.h>
#include <stdarg.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"

#define PACKETS 3
#define PIECE 100
#define LEAD 10
#define STREAM (PACKETS * PIECE - 7)

static struct {
	bool lacks_ipv6;
	bool lacks_gso;
	unsigned int batches_refused;
} kernel;

int limited_socket(int family, int type, int protocol) __asm__("socket") __attribute__((used));
long limited_syscall(long number, ...) __asm__("syscall")
	__attribute__((used, no_sanitize("address")));

int limited_socket(int family, int type, int protocol)
{
	if (family == AF_INET6 && kernel.lacks_ipv6) {
		errno = EAFNOSUPPORT;
		return -1;
	}
	return (int)limited_syscall(SYS_socket, family, type, protocol);
}

static bool is_batch(const struct msghdr *message)
{
	const struct cmsghdr *first = CMSG_FIRSTHDR(message);

	return first && first->cmsg_level == SOL_UDP && first->cmsg_type == UDP_SEGMENT;
}

/* Like the real one, it takes six arguments however many there are. */
long limited_syscall(long number, ...)
{
	long (*real)(long number, ...) = dlsym(RTLD_NEXT, "syscall");
	void *words[6];
	va_list arguments;

	va_start(arguments, number);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = va_arg(arguments, void *);
	va_end(arguments);
	if (number == SYS_sendmsg && kernel.lacks_gso && is_batch(words[1])) {
		kernel.batches_refused++;
		errno = EIO;
		return -1;
	}
	return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

FIXTURE(limited)
{
	int far_socket;
};

FIXTURE_SETUP(limited)
{
	const struct cable cable = cable_create(1500);

	stay_on_one_cpu();
	namespace_enter(cable.b);
	self->far_socket = udp_open(PORT_B);
	namespace_enter(cable.a);
}

FIXTURE_TEARDOWN(limited)
{
	close(self->far_socket);
}

static uint32_t add_far_end(struct engine *engine)
{
	const struct vicqp_path path = { .remote = parse_ip(IPV4_B), .port = htons(PORT_B) };
	uint32_t endpoint = 0;

	must(!engine->ops->add_endpoint(engine, &path, &endpoint));
	return endpoint;
}

/* Each packet must come in order, with its own header and its piece of the lead and the payload. */
static void pass_burst(struct engine *engine, uint32_t endpoint, int far_socket)
{
	uint8_t headers[PACKETS][PACKET_HEADER_SIZE], stream[STREAM], packet[2 * PIECE];
	const struct burst burst = { .headers = headers,
				     .lead = stream,
				     .payload = stream + LEAD,
				     .lead_size = LEAD,
				     .payload_size = STREAM - LEAD,
				     .endpoint = endpoint,
				     .piece_size = PIECE,
				     .count = PACKETS };

	fill_random(headers, sizeof(headers), 1);
	fill_random(stream, sizeof(stream), 2);
	must(engine->ops->send(engine, &burst, 1) == 1 && !engine->has_faults);
	for (size_t i = 0; i < PACKETS; i++) {
		const size_t piece = min_u64(PIECE, STREAM - i * PIECE);
		ssize_t size;

		await((size = recv(far_socket, packet, sizeof(packet), MSG_DONTWAIT)) >= 0);
		must((size_t)size == PACKET_HEADER_SIZE + piece);
		must(!memcmp(packet, headers[i], PACKET_HEADER_SIZE));
		must(!memcmp(packet + PACKET_HEADER_SIZE, stream + i * PIECE, piece));
	}
}

TEST_F(limited, a_route_that_refuses_batches_gets_single_packets_from_then_on)
{
	struct engine *engine = open_engine();
	const uint32_t endpoint = add_far_end(engine);

	kernel.lacks_gso = true;
	pass_burst(engine, endpoint, self->far_socket);
	EXPECT_LT(0, kernel.batches_refused);
	kernel.batches_refused = 0;
	pass_burst(engine, endpoint, self->far_socket);
	EXPECT_EQ(0, kernel.batches_refused);
	engine->ops->close(engine);
}

TEST_F(limited, without_ipv6_packets_pass_both_ways_over_ipv4)
{
	struct arrival arrivals[ENGINE_MAX_ARRIVALS];
	struct engine *engine;
	uint32_t endpoint;

	kernel.lacks_ipv6 = true;
	engine = open_engine();
	endpoint = add_far_end(engine);
	pass_burst(engine, endpoint, self->far_socket);
	udp_send(self->far_socket, IPV4_A, ntohs(engine->port), "reply", sizeof("reply"));
	await(engine->ops->receive(engine, arrivals) == 1);
	EXPECT_EQ(endpoint, arrivals->endpoint);
	ASSERT_EQ(sizeof("reply"), arrivals->size);
	EXPECT_STREQ("reply", (const char *)arrivals->bytes);
	EXPECT_EQ(0, engine->ops->finish(engine));
	engine->ops->close(engine);
}

TEST_HARNESS_MAIN
