// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The bounds on unexpected messages, and that no legal program is stuck behind them. */
#include "selftests/unit/seeded_harness.h"
#include "sim.h"

#define FLOOD_TAG 1
#define LAST_TAG 2

/* Blocking sends of one size, and then one with another tag. */
struct flood {
	struct request send;
	uint64_t count;
	uint64_t sent;
};

static bool send_flood(struct node *node)
{
	struct flood *flood = node->context;

	if (!flood->send.done || flood->sent > flood->count)
		return false;
	CHECK_THAT(flood->send.error, ==, 0);
	flood->send.envelope.tag = flood->sent < flood->count ? FLOOD_TAG : LAST_TAG;
	flood->send.envelope.data = flood->sent++;
	flood->send.buffer = (void *)message_contents(flood->send.envelope.data);
	port_send(node->port, &flood->send);
	return true;
}

static struct flood *start_flood(struct node *from, struct node *to, uint64_t count, uint64_t size)
{
	struct flood *flood = sim_allocate(sizeof(*flood));

	flood->send = (struct request){ .envelope = { .peer = node_peer(from, to), .size = size },
					.done = true };
	flood->count = count;
	from->context = flood;
	from->program = send_flood;
	node_wake(from, sim.now);
	return flood;
}

static bool wait_idly(struct node *node)
{
	return false;
}

SEEDED_TEST(a_receiver_that_computes_keeps_its_limit_and_stops_the_sender, 4)
{
	const uint64_t size = draw_magnitude(16), count = 64 * MIB / (size + MESSAGE_FOOTPRINT);
	struct node *sender, *receiver;
	struct flood *flood;
	size_t heap;

	sim_start();
	sim.settings.unexpected_limit = 2 * MIB;
	sender = node_add(host_add_plain());
	receiver = node_add(host_add_plain());
	node_compute(receiver, 3600 * SECOND);
	flood = start_flood(sender, receiver, count, size);
	sim_run(5 * SECOND);
	CHECK_THAT(flood->sent, <, count / 8);
	heap = heap_in_use();
	node_kill(receiver);
	CHECK_THAT(heap - heap_in_use(), <=, 2 * MIB + 256 * KIB + flood->sent * MESSAGE_FOOTPRINT);
	sim_finish();
}

static void receive_flood_backwards(struct node *receiver, struct node *sender, uint64_t size)
{
	const uint64_t count = 3 * MIB / (size + MESSAGE_FOOTPRINT);
	struct request *receive = message_receive(receiver, sender, LAST_TAG, size);

	start_flood(sender, receiver, count, size);
	SIM_AWAIT(receive->done, 5 * SECOND);
	message_check(receive);
	for (uint64_t i = 0; i < count; i++) {
		receive->envelope.tag = FLOOD_TAG;
		port_receive(receiver->port, receive);
		SIM_AWAIT(receive->done, SECOND);
		message_check(receive);
		CHECK_THAT(receive->envelope.data, ==, i);
	}
}

SEEDED_TEST(a_receive_gets_the_message_behind_a_flood, 6)
{
	struct node *sender, *receiver;

	sim_start();
	sender = node_add(host_add_plain());
	sim.settings.unexpected_limit = draw_magnitude(20);
	receiver = node_add(host_add_plain());
	receiver->program = wait_idly;
	receive_flood_backwards(receiver, sender, draw_magnitude(16));
	sim_finish();
}

SEEDED_TEST(so_does_a_program_that_is_busy_with_others, 2)
{
	struct node *sender, *receiver;

	sim_start();
	sender = node_add(host_add_plain());
	sim.settings.unexpected_limit = MIB;
	receiver = node_add(host_add_plain());
	receiver->program = wait_idly;
	receiver->is_never_idle = true;
	receive_flood_backwards(receiver, sender, 8 * KIB);
	sim_finish();
}

/* Credit that some senders have earned and not used must not come on top of the limit. */
SEEDED_TEST(idle_credit_counts_towards_the_limit, 10)
{
	const uint64_t limit = draw_between(1, 8) * MIB, size = draw_between(8, 64) * KIB;
	struct node *senders[4], *receiver;

	sim_start();
	sim.settings.unexpected_limit = limit;
	receiver = node_add(host_add_plain());
	receiver->program = wait_idly;
	for (size_t i = 0; i < ARRAY_SIZE(senders); i++) {
		senders[i] = node_add(host_add_plain());
		for (uint64_t sent = 0; i && sent < limit; sent += size)
			message_pass(senders[i], receiver, size);
	}
	for (size_t i = 0; i < ARRAY_SIZE(senders); i++) {
		for (uint64_t sent = 0; sent < limit; sent += size) {
			message_send(senders[i], receiver, FLOOD_TAG, size);
			sim_run(200 * MICROSECOND);
		}
	}
	CHECK_THAT(receiver->port->stored_bytes, >=, limit - size);
	CHECK_THAT(receiver->port->stored_bytes, <=, limit + ARRAY_SIZE(senders) * 64 * KIB);
	sim_finish();
}

static uint64_t hole;

static bool keep_hole(struct packet *packet)
{
	const struct wire_header *header = (const void *)packet->bytes;

	return packet->sender->number || (header->kind & PACKET_KIND_MASK) != PACKET_ORDERED ||
	       le64toh(header->offset) != hole;
}

/* The bytes that may follow a lost packet run out, here at any point of a record. */
SEEDED_TEST(a_write_may_straddle_the_end_of_the_ordered_span, 4)
{
	struct node *sender, *receiver;
	const struct outstream *stream;
	struct request *last;

	sim_start();
	sim.wire.rate = 100 * GIGABIT;
	sim.mtu = 9000;
	sender = node_add(host_add_plain());
	receiver = node_add(host_add_plain());
	message_pass(sender, receiver, draw_between(1, FREE_SIZE));
	sim_run(MILLISECOND);
	stream = &node_channel(sender, receiver)->out[STREAM_ORDERED];
	hole = stream->end;
	sim.filter = keep_hole;
	message_send(sender, receiver, FLOOD_TAG, draw_between(1, FREE_SIZE));
	while (stream->end + 64 * RECORD_SIZE < hole + WIRE_ORDERED_SPAN) {
		for (int i = 0; i < 32; i++)
			message_send(sender, receiver, FLOOD_TAG, 0);
		SIM_AWAIT(stream->sent == stream->end, 10 * SECOND);
	}
	while (stream->end <= hole + WIRE_ORDERED_SPAN) {
		sim_run(100 * MICROSECOND);
		link_poll(&sender->port->link);
		message_send(sender, receiver, FLOOD_TAG, 0);
	}
	sim.filter = NULL;
	last = message_receive(receiver, sender, LAST_TAG, 8);
	message_send(sender, receiver, LAST_TAG, 8);
	SIM_AWAIT(last->done, 5 * SECOND);
	message_check(last);
	sim_finish();
}

static uint64_t offered_bytes(struct node *from, struct node *to)
{
	return node_channel(from, to)->out[STREAM_BULK].end;
}

SEEDED_TEST(a_lone_message_skips_the_offer_and_those_behind_it_do_not, 4)
{
	const uint64_t size = PORT_EAGER_LIMIT + 1 + draw_magnitude(18);
	struct request *first, *second;
	struct node *from, *to;
	uint64_t offered;

	sim_start();
	from = node_add(host_add_plain());
	to = node_add(host_add_plain());
	/* These earn the credit. */
	for (unsigned int i = 0; i < 8; i++)
		message_pass(from, to, size);
	sim_run(SECOND / 10);

	offered = offered_bytes(from, to);
	CHECK(message_send(from, to, 1, size)->done || size > CHANNEL_BACKLOG_LIMIT);
	CHECK(!message_send(from, to, 2, size)->done);
	sim_run(SECOND / 10);
	second = message_receive(to, from, 2, size);
	first = message_receive(to, from, 1, size);
	SIM_AWAIT(first->done && second->done, SECOND);
	message_check(first);
	message_check(second);
	CHECK_THAT(offered_bytes(from, to) - offered, ==, size);
	sim_finish();
}

TEST_HARNESS_MAIN
