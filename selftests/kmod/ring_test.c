// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The rings: what a completion says, wrapping, filling, and garbage in them. */
#include <sched.h>
#include <time.h>

#include "kselftest_harness.h"
#include "qp.h"
#include "system.h"

static uint8_t sent[8192], received[UINT16_MAX];

FIXTURE(rings)
{
	struct pair pair;
	struct qp *a;
	struct qp *b;
};

FIXTURE_SETUP(rings)
{
	pair_on_loopback(&self->pair);
	self->a = &self->pair.a;
	self->b = &self->pair.b;
	fill_random(sent, sizeof(sent), 1);
}

FIXTURE_TEARDOWN(rings)
{
	qp_close(self->a);
	qp_close(self->b);
}

static void shrink(struct qp *qp, uint32_t completion_entries, uint32_t receive_bytes)
{
	struct vicqp_qp_create shape = qp->shape;

	shape.completion_entries = completion_entries;
	shape.receive_bytes = receive_bytes;
	qp_reshape(qp, shape);
}

TEST_F(rings, a_completion_describes_its_packet)
{
	const struct vicqp_ip source = parse_ip(LOCALHOST);
	struct vicqp_completion completion;
	struct vicqp_counters counters;

	ASSERT_EQ(0, qp_send(self->a, 0, sent, 100));
	completion = qp_take(self->b);
	EXPECT_EQ(VICQP_COMPLETION_RECEIVED, completion.kind);
	EXPECT_EQ(0, completion.endpoint);
	EXPECT_EQ(100, completion.length);
	EXPECT_EQ(100, completion.segment_size);
	EXPECT_EQ(128, completion.end);
	EXPECT_EQ(htons(PORT_A), completion.port);
	EXPECT_EQ(1, completion.ifindex);
	EXPECT_EQ(0, memcmp(&source, &completion.source, sizeof(source)));
	EXPECT_EQ(0, memcmp(sent, self->b->receive_data + completion.position, 100));

	counters = qp_counters(self->a);
	EXPECT_EQ(1, counters.tx_packets);
	EXPECT_EQ(100, counters.tx_bytes);
	EXPECT_EQ(1, counters.tx_doorbells);
	counters = qp_counters(self->b);
	EXPECT_EQ(1, counters.rx_packets);
	EXPECT_EQ(100, counters.rx_bytes);
	EXPECT_EQ(1, counters.rx_short_cuts);
}

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static bool is_timed_on_arrival(const struct pair *pair, int endpoint, size_t size)
{
	const uint64_t before = now_ns();
	uint64_t after, time;

	must(!qp_send(&pair->a, endpoint, sent, size));
	await(qp_waiting(&pair->b));
	after = now_ns();
	time = qp_take(&pair->b).time;
	return before <= time && time <= after;
}

TEST_F(rings, a_completion_has_the_time_of_arrival_by_the_clock_of_the_creator)
{
	pid_t child;

	ASSERT_EQ(1, qp_add(self->a, "::1", PORT_B));
	for (int endpoint = 0; endpoint < 2; endpoint++) {
		EXPECT_TRUE(is_timed_on_arrival(&self->pair, endpoint, 1));
		EXPECT_TRUE(is_timed_on_arrival(&self->pair, endpoint, COPY_BREAK + 1));
	}
	ASSERT_EQ(0, unshare(CLONE_NEWTIME));
	write_file("/proc/self/timens_offsets", "monotonic 100000 500000000");
	child = child_start();
	if (!child) {
		qp_reshape(self->b, self->b->shape);
		_exit(!is_timed_on_arrival(&self->pair, 0, 1));
	}
	EXPECT_TRUE(child_succeeds(child));
}

TEST_F(rings, a_source_maps_to_any_endpoint_that_is_left)
{
	const int sequence[] = { 1, (int)VICQP_NO_ENDPOINT };

	ASSERT_EQ(1, qp_add(self->b, LOCALHOST, PORT_A));
	ASSERT_EQ(2, qp_add(self->b, LOCALHOST, PORT_A + 100));
	ASSERT_EQ(3, qp_add(self->b, "127.0.0.2", PORT_A));
	ASSERT_EQ(0, qp_send(self->a, 0, "x", 1));
	EXPECT_GE(1, qp_take(self->b).endpoint);
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, qp_remove(self->b, i));
		ASSERT_EQ(0, qp_send(self->a, 0, "x", 1));
		EXPECT_EQ(sequence[i], (int)qp_take(self->b).endpoint);
	}
	ASSERT_EQ(0, qp_add(self->b, LOCALHOST, PORT_A));
	ASSERT_EQ(0, qp_send(self->a, 0, "x", 1));
	EXPECT_EQ(0, qp_take(self->b).endpoint);
}

TEST_F(rings, one_doorbell_sends_a_whole_ring)
{
	const uint32_t count = self->a->shape.send_entries;

	for (uint32_t i = 0; i < count; i++) {
		self->a->send_data[i] = i;
		qp_post(self->a,
			(struct vicqp_send){ .data_offset = i, .header_size = 1, .count = 1 });
	}
	ASSERT_EQ(count, qp_doorbell(self->a));
	EXPECT_EQ(count, self->a->indices->send_head);
	memset(self->a->send_data, 0xff, count);
	for (uint32_t i = 0; i < count; i++) {
		ASSERT_EQ(1, qp_receive(self->b, received).length);
		ASSERT_EQ(i, received[0]);
	}
	EXPECT_EQ(0, qp_doorbell(self->a));
}

TEST_F(rings, records_of_every_size_stay_whole_across_the_wrap)
{
	shrink(self->b, 4, 4096);
	for (uint32_t size = 0; size <= COPY_BREAK; size++) {
		struct vicqp_completion completion;

		ASSERT_EQ(0, qp_send(self->a, 0, sent + size, size));
		completion = qp_receive(self->b, received);
		ASSERT_EQ(VICQP_COMPLETION_RECEIVED, completion.kind);
		ASSERT_EQ(size, completion.length);
		ASSERT_EQ(0, completion.position % 64);
		ASSERT_GE(4096, completion.position + size);
		ASSERT_EQ(0, memcmp(sent + size, received, size));
	}
}

TEST_F(rings, a_full_completion_ring_drops_and_recovers)
{
	shrink(self->b, 4, 4096);
	for (int i = 0; i < 7; i++)
		ASSERT_EQ(0, qp_send(self->a, 0, &"abcdefg"[i], 1));
	await(qp_counters(self->b).drop_completion_full == 3);
	EXPECT_EQ(4, qp_waiting(self->b));
	EXPECT_TRUE(qp_receives(self->b, "a"));
	ASSERT_EQ(0, qp_send(self->a, 0, "h", 1));
	for (const char *next = "bcdh"; *next; next++)
		EXPECT_TRUE(qp_receives(self->b, (char[]){ *next, 0 }));
}

TEST_F(rings, a_full_receive_ring_drops_and_recovers)
{
	shrink(self->b, 16, 4096);
	for (int i = 0; i < 6; i++)
		ASSERT_EQ(0, qp_send(self->a, 0, sent + i, 1000));
	await(qp_counters(self->b).drop_receive_full == 2);
	for (int i = 0; i < 4; i++) {
		qp_receive(self->b, received);
		EXPECT_EQ(0, memcmp(sent + i, received, 1000));
	}
	ASSERT_EQ(0, qp_send(self->a, 0, "again", 5));
	EXPECT_TRUE(qp_receives(self->b, "again"));
}

TEST_F(rings, send_errors_beyond_the_completion_ring_are_counted)
{
	shrink(self->b, 4, 4096);
	for (int i = 0; i < 6; i++)
		qp_post(self->b, (struct vicqp_send){ .endpoint = 9, .count = 1 });
	ASSERT_EQ(6, qp_doorbell(self->b));
	EXPECT_EQ(4, qp_waiting(self->b));
	EXPECT_EQ(6, qp_counters(self->b).tx_errors);
	EXPECT_EQ(2, qp_counters(self->b).drop_completion_full);
}

TEST_F(rings, a_send_tail_out_of_range_is_refused)
{
	self->a->indices->send_tail = self->a->shape.send_entries + 1;
	EXPECT_EQ(-EINVAL, qp_doorbell(self->a));
	self->a->indices->send_tail = UINT32_MAX;
	EXPECT_EQ(-EINVAL, qp_doorbell(self->a));
	self->a->indices->send_tail = 0;
	ASSERT_EQ(0, qp_send(self->a, 0, "fine", 4));
	EXPECT_TRUE(qp_receives(self->b, "fine"));
}

TEST_F(rings, a_malformed_descriptor_completes_with_an_error)
{
	const uintptr_t payload = (uintptr_t)sent;
	const struct vicqp_send refused[] = {
		{ .count = 0 },
		{ .count = VICQP_MAX_SEGMENTS + 1, .header_size = 1 },
		{ .count = 1, .flags = 2 },
		{ .count = 1, .reserved = 1 },
		{ .count = 1, .endpoint = 1 },
		{ .count = 1, .header_size = 2, .data_offset = self->a->shape.send_bytes - 1 },
		{ .count = 1, .lead_size = 2, .data_offset = UINT32_MAX },
		{ .count = 1, .payload = payload, .payload_size = VICQP_MAX_BURST + 1 },
		{ .count = 1, .lead_size = 1, .payload = payload, .payload_size = UINT32_MAX },
		{ .count = 2, .segment_size = 10, .payload = payload, .payload_size = 21 },
		{ .count = 2, .segment_size = 10, .payload = payload, .payload_size = 10 },
		{ .count = 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		EXPECT_EQ(-EINVAL, qp_submit(self->a, refused[i])) TH_LOG("descriptor %zu", i);
	}
	EXPECT_EQ(0, qp_counters(self->a).tx_packets);
}

/* Small values half of the time, so that many descriptors get past the checks. */
static struct vicqp_send random_descriptor(unsigned int seed)
{
	struct vicqp_send send;

	fill_random(&send, sizeof(send), seed);
	if (seed % 8) {
		send.endpoint = send.reserved = 0;
		send.flags %= 2;
		send.data_offset %= 20000;
		send.header_size %= 100;
		send.lead_size %= 600;
		send.count %= 4;
		send.segment_size %= 6000;
		send.payload_size %= send.count * send.segment_size + 1;
	}
	if (seed % 4)
		send.payload = (uintptr_t)received + send.payload % 30000;
	return send;
}

TEST_F(rings, every_random_descriptor_is_sent_whole_or_reported)
{
	static uint8_t batch[UINT16_MAX];
	int sends = 0, errors = 0;

	for (unsigned int seed = 0; seed < 3000; seed++) {
		const struct vicqp_send send = random_descriptor(seed);
		const int err = qp_submit(self->a, send);
		uint32_t left = send.count * send.header_size + send.lead_size + send.payload_size;

		if (err) {
			ASSERT_TRUE(err == -EINVAL || err == -EFAULT) TH_LOG("seed %u", seed);
			errors++;
			continue;
		}
		do
			left -= qp_receive(self->b, batch).length;
		while (left);
		sends++;
	}
	EXPECT_LT(500, sends);
	EXPECT_LT(500, errors);
	EXPECT_EQ(0, qp_waiting(self->b));
}

TEST_F(rings, garbage_in_the_indices_cannot_disturb_the_module)
{
	struct vicqp_ring_indices *indices;
	struct vicqp_counters counters;
	const unsigned int count = 1000;

	shrink(self->b, 4, 4096);
	indices = self->b->indices;
	for (unsigned int seed = 0; seed < count; seed++) {
		const uint32_t tail = qp_counters(self->b).rx_packets;
		struct vicqp_copy copy;

		fill_random(indices, sizeof(*indices), seed);
		if (seed % 2)
			indices->completion_head = tail;
		EXPECT_EQ(-EINVAL, qp_doorbell(self->b));
		ASSERT_EQ(0, qp_send(self->a, 0, sent, seed * 37 % 2000));
		fill_random(&copy, sizeof(copy), seed);
		copy.held %= 4;
		EXPECT_GT(0, qp_copy(self->b, &copy, 1, 0));
	}
	await((counters = qp_counters(self->b),
	       counters.rx_packets + counters.drop_completion_full + counters.drop_receive_full ==
		       count));

	indices->completion_head = indices->completion_tail = counters.rx_packets;
	indices->receive_head = self->b->completions[(counters.rx_packets - 1) % 4].end;
	ASSERT_EQ(0, qp_send(self->a, 0, "sane", 4));
	EXPECT_TRUE(qp_receives(self->b, "sane"));
}

TEST_HARNESS_MAIN
