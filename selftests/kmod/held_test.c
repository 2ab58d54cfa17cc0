// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Held batches: what the ring shows of them, copying, and releasing. */
#include <sys/param.h>

#include "burst.h"
#include "kselftest_harness.h"

static uint8_t buffer[UINT16_MAX];

FIXTURE(held)
{
	struct pair pair;
};

FIXTURE_SETUP(held)
{
	pair_on_loopback(&self->pair);
}

FIXTURE_TEARDOWN(held)
{
	qp_close(&self->pair.a);
	qp_close(&self->pair.b);
}

static const struct burst *send_burst(const struct pair *pair, uint32_t size, uint16_t segment)
{
	const struct burst *burst = burst_prepare(&pair->a, 0, burst_payload(), size, segment);

	must(!qp_submit(&pair->a, burst->send));
	return burst;
}

static int copy_one(const struct qp *qp, uint32_t held, uint32_t offset, uint32_t length,
		    uint32_t skip)
{
	const struct vicqp_copy copy = { (uintptr_t)buffer, held, offset, length, skip };

	return qp_copy(qp, &copy, 1, 0);
}

TEST_F(held, a_packet_past_the_copy_break_is_held)
{
	const struct qp *b = &self->pair.b;
	struct vicqp_completion completion;

	ASSERT_EQ(0, qp_send(&self->pair.a, 0, burst_payload(), COPY_BREAK + 1));
	completion = qp_take(b);
	EXPECT_EQ(VICQP_COMPLETION_HELD, completion.kind);
	EXPECT_EQ(0, completion.held);
	EXPECT_EQ(COPY_BREAK + 1, completion.segment_size);
	EXPECT_EQ(VICQP_HELD_LEAD, completion.end);
	EXPECT_EQ(0,
		  memcmp(burst_payload(), b->receive_data + completion.position, VICQP_HELD_LEAD));
	ASSERT_EQ(0, copy_one(b, 0, 0, COPY_BREAK + 1, 0));
	EXPECT_EQ(0, memcmp(burst_payload(), buffer, COPY_BREAK + 1));
	EXPECT_EQ(1, qp_counters(b).rx_held);
	EXPECT_EQ(0, qp_counters(b).rx_batches);
}

TEST_F(held, a_short_batch_lands_in_the_ring_whole)
{
	const struct burst *burst = send_burst(&self->pair, 450, 100);

	EXPECT_EQ(VICQP_COMPLETION_RECEIVED, qp_peek(&self->pair.b).kind);
	EXPECT_TRUE(burst_arrives(burst, &self->pair.b));
	EXPECT_EQ(5, qp_counters(&self->pair.b).rx_packets);
	EXPECT_EQ(1, qp_counters(&self->pair.b).rx_batches);
}

TEST_F(held, the_ring_shows_every_header)
{
	const struct burst *burst = send_burst(&self->pair, 63 * 900 + 5, 900);
	const struct vicqp_completion completion = qp_take(&self->pair.b);
	const uint8_t *record = self->pair.b.receive_data + completion.position;

	ASSERT_EQ(burst->size, completion.length);
	EXPECT_EQ(0, memcmp(burst->wire, record, VICQP_HELD_LEAD));
	for (int i = 1; i < 64; i++)
		EXPECT_EQ(0, memcmp(burst->wire + i * burst->packet_size,
				    record + VICQP_HELD_LEAD + (i - 1) * HEADER_SIZE, HEADER_SIZE));
}

TEST_F(held, packets_shorter_than_a_header_are_padded_with_zeros)
{
	const uint8_t *payload = burst_payload();
	uint8_t expected[VICQP_HELD_LEAD + 2 * HEADER_SIZE] = {};
	struct qp *b = &self->pair.b;

	b->shape.copy_break = 0;
	qp_reshape(b, b->shape);
	memset(b->receive_data, 0xff, sizeof(expected));
	ASSERT_EQ(0, qp_submit(&self->pair.a, (struct vicqp_send){ .payload = (uintptr_t)payload,
								   .payload_size = 23,
								   .segment_size = 10,
								   .count = 3 }));
	memcpy(expected, payload, 23);
	memcpy(expected + VICQP_HELD_LEAD, payload + 10, 10);
	memcpy(expected + VICQP_HELD_LEAD + HEADER_SIZE, payload + 20, 3);
	EXPECT_EQ(0, memcmp(expected, b->receive_data + qp_take(b).position, sizeof(expected)));
}

TEST_F(held, a_copy_takes_any_range_and_passes_over_headers)
{
	const uint32_t size = 43 * 1448 + 77;
	const struct burst *burst = send_burst(&self->pair, size, 1448);

	qp_take(&self->pair.b);
	for (unsigned int seed = 0; seed < 300; seed++) {
		uint32_t random[2], offset, length;

		fill_random(random, sizeof(random), seed);
		offset = seed ? random[0] % size : 0;
		length = seed % 4 ? random[1] % MIN(size - offset, 5000) : size - offset;
		buffer[length] = 0xa5;
		ASSERT_EQ(0, copy_one(&self->pair.b, 0, offset, length, HEADER_SIZE));
		ASSERT_EQ(0, memcmp(burst->body + offset, buffer, length)) TH_LOG("seed %u", seed);
		ASSERT_EQ(0xa5, buffer[length]);
	}
}

TEST_F(held, one_call_makes_many_copies_from_many_batches)
{
	struct vicqp_copy copies[20];

	for (uint32_t i = 0; i < ARRAY_SIZE(copies); i++) {
		ASSERT_EQ(0, qp_send(&self->pair.a, 0, burst_payload() + i * 2000, 2000));
		ASSERT_EQ(i, qp_take(&self->pair.b).held);
		copies[ARRAY_SIZE(copies) - 1 - i] =
			(struct vicqp_copy){ (uintptr_t)buffer + i * 2000, i, 0, 2000, 0 };
	}
	ASSERT_EQ(0, qp_copy(&self->pair.b, copies, ARRAY_SIZE(copies), ARRAY_SIZE(copies)));
	EXPECT_EQ(0, memcmp(burst_payload(), buffer, ARRAY_SIZE(copies) * 2000));
}

TEST_F(held, a_copy_beyond_the_batch_is_refused)
{
	const struct qp *b = &self->pair.b;

	send_burst(&self->pair, 2500, 1000);
	qp_take(b);
	EXPECT_EQ(0, copy_one(b, 0, 2500, 0, HEADER_SIZE));
	EXPECT_EQ(-EINVAL, copy_one(b, 0, 2500, 1, HEADER_SIZE));
	EXPECT_EQ(-EINVAL, copy_one(b, 0, 0, 2501, HEADER_SIZE));
	EXPECT_EQ(-EINVAL, copy_one(b, 0, UINT32_MAX, 2, 0));
	EXPECT_EQ(-EINVAL, copy_one(b, 0, 2, UINT32_MAX, 0));
	EXPECT_EQ(-EINVAL, copy_one(b, 0, 0, 1, UINT32_MAX));
	EXPECT_EQ(0, copy_one(b, 0, 0, 2 * 24, 1000));
	EXPECT_EQ(-EINVAL, copy_one(b, 0, 0, 2 * 24 + 1, 1000));
	EXPECT_EQ(-ENOENT, copy_one(b, 1, 0, 1, 0));
	EXPECT_EQ(-EFAULT, qp_copy(b, NULL, 1, 0));
}

TEST_F(held, release_frees_what_is_below_even_after_a_fault)
{
	const struct vicqp_copy faulty = { .held = 0, .length = 10 };
	const struct qp *b = &self->pair.b;

	for (int i = 0; i < 3; i++) {
		send_burst(&self->pair, 2000, 2000);
		qp_take(b);
	}
	EXPECT_EQ(-EINVAL, qp_copy(b, NULL, 0, 4));
	EXPECT_EQ(-EFAULT, qp_copy(b, &faulty, 1, 2));
	EXPECT_EQ(-ENOENT, copy_one(b, 1, 0, 1, 0));
	EXPECT_EQ(0, qp_copy(b, NULL, 0, 1));
	EXPECT_EQ(0, copy_one(b, 2, 0, 1, 0));
}

TEST_F(held, the_cap_and_not_the_socket_buffer_limits_what_is_held)
{
	struct qp *b = &self->pair.b;
	struct vicqp_counters counters;

	b->shape.held_bytes = 1 << 20;
	qp_reshape(b, b->shape);
	set_option(b->socket, SOL_SOCKET, SO_RCVBUF, 4096);
	for (int i = 0; i < 30; i++)
		send_burst(&self->pair, 60000, 60000);
	await((counters = qp_counters(b), counters.rx_held + counters.drop_held_full == 30));
	EXPECT_EQ(17, counters.rx_held);

	while (qp_waiting(b))
		qp_take(b);
	ASSERT_EQ(0, qp_copy(b, NULL, 0, counters.rx_held));
	for (int i = 0; i < 2000; i++)
		ASSERT_TRUE(burst_arrives(send_burst(&self->pair, 2000, 1000), b));
}

TEST_F(held, the_sender_never_reuses_a_page_that_is_still_held)
{
	struct qp *b = &self->pair.b;
	const uint32_t count = 100, size = 60000;

	b->shape.held_bytes = 1 << 23;
	qp_reshape(b, b->shape);
	for (int round = 0; round < 2; round++) {
		for (uint32_t i = 0; i < count; i++)
			ASSERT_EQ(0, qp_send(&self->pair.a, 0, burst_payload() + i + round, size));
		for (uint32_t i = 0; i < count; i++) {
			ASSERT_EQ(size, qp_receive(b, buffer).length);
			ASSERT_EQ(0, memcmp(burst_payload() + i + round, buffer, size));
		}
	}
}

TEST_HARNESS_MAIN
