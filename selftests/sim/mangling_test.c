// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Packets that a faulty peer, or a network that defeats the checksum, might deliver. */
#include "link/internal.h"
#include "selftests/unit/seeded_harness.h"
#include "sim.h"

static struct node *victim, *culprit, *bystander;
static double mangling;

static void mangle(struct packet *packet)
{
	/* Mostly the header and what follows it: a record, an acknowledgement or a hello. */
	uint64_t at = draw_below(min_u64(packet->size, draw_chance(0.8) ? 64 : UINT64_MAX));

	switch (draw_below(6)) {
	case 0:
		packet->size = (uint32_t)at;
		break;
	case 1:
		packet->bytes[0] = (uint8_t)(draw_below(16) | (draw() & 0xe0));
		break;
	case 2:
		packet->bytes[at] ^= 1 << draw_below(8);
		break;
	case 3:
		packet->bytes[at] += draw_chance(0.5) ? 1 : -1;
		break;
	default:
		memset(packet->bytes + at, draw_chance(0.5) ? 0xff : (int)draw_magnitude(8),
		       min_u64(packet->size - at, draw_between(1, 8)));
	}
}

static bool mangle_culprit(struct packet *packet)
{
	while (packet->sender == culprit->host && packet->size && draw_chance(mangling))
		mangle(packet);
	return true;
}

static void exchange_blindly(struct node *from, struct node *to)
{
	uint64_t size = draw_magnitude(18), tag = draw_below(4);

	message_send(from, to, tag, size);
	if (draw_chance(0.8))
		message_receive(to, from, tag, draw_chance(0.8) ? size : draw_magnitude(18));
	sim_run(draw_magnitude(8) * MICROSECOND);
}

SEEDED_TEST(mangled_packets_harm_only_their_own_channel, 300)
{
	static const double rates[] = { 0.002, 0.02, 0.1, 0.5 };
	struct request *receives[40];
	struct node *nodes[3];

	sim_start();
	sim.mtu = draw_chance(0.5) ? 1500 : 9000;
	sim.wire.loss = 0.01;
	for (unsigned int i = 0; i < ARRAY_SIZE(nodes); i++) {
		struct host *host = host_add_plain();

		nic_add(host, 1, "10.1.0.%u/24", i + 1);
		nodes[i] = node_add(host);
		nodes[i]->holds = draw_chance(0.6);
		nodes[i]->wake_delay = draw_magnitude(7) * MICROSECOND;
	}
	victim = nodes[0], culprit = nodes[1], bystander = nodes[2];
	mangling = DRAW_FROM(rates);
	if (draw_chance(0.7))
		message_pass(victim, culprit, 8);
	sim.filter = mangle_culprit;
	for (size_t i = 0; i < ARRAY_SIZE(receives); i++) {
		uint64_t size = draw_magnitude(17);

		receives[i] = message_receive(victim, bystander, i, size);
		message_send(bystander, victim, i, size);
		exchange_blindly(culprit, victim);
		exchange_blindly(victim, culprit);
	}
	node_close(culprit);
	for (size_t i = 0; i < ARRAY_SIZE(receives); i++) {
		SIM_AWAIT(receives[i]->done, 5 * SECOND);
		message_check(receives[i]);
	}
	sim_finish();
}

static uint32_t offered_window;

static bool shrink_window(struct packet *packet)
{
	if ((packet->bytes[0] & PACKET_KIND_MASK) == PACKET_ACK)
		((struct wire_ack *)(packet->bytes + PACKET_HEADER_SIZE))->window =
			htole32(offered_window);
	return true;
}

SEEDED_TEST(a_window_shorter_than_a_record_does_no_harm, 20)
{
	sim_start();
	victim = node_add(host_add_plain());
	culprit = node_add(host_add_plain());
	offered_window = (uint32_t)draw_below(RECORD_SIZE);
	sim.filter = shrink_window;
	for (int i = 0; i < 4; i++) {
		message_pass(victim, culprit, 8 * KIB);
		sim_run(MILLISECOND);
	}
	sim_finish();
}

static void send_stray(const struct packet *model)
{
	const struct vicqp_path path = { .remote = model->destination, .port = model->port };
	struct packet *stray = packet_create(model->size);

	memcpy(stray->bytes, model->bytes, model->size);
	stray->source_port = model->source_port;
	if (draw_chance(0.2))
		stray->size = (uint32_t)draw_below(PACKET_HEADER_SIZE);
	else if ((stray->bytes[0] & PACKET_KIND_MASK) > PACKET_ACK)
		stray->bytes[PACKET_HEADER_SIZE + sizeof(struct wire_parties) - 1] ^= 1;
	else
		stray->bytes[offsetof(struct wire_header, connection) + draw_below(4)] ^= 1;
	for (uint32_t at = 64; at < stray->size; at++)
		stray->bytes[at] = 0xff;
	network_send(network_route(model->sender, &path), &path, stray);
}

static bool add_strays(struct packet *packet)
{
	if (!packet->is_refusal && draw_chance(0.3)) {
		sim.filter = NULL;
		send_stray(packet);
		sim.filter = add_strays;
	}
	return true;
}

SEEDED_TEST(runts_and_another_jobs_packets_change_nothing, 60)
{
	struct node *nodes[3];

	sim_start();
	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) {
		nodes[i] = node_add(host_add_plain());
		nodes[i]->holds = draw_chance(0.6);
		nodes[i]->wake_delay = draw_magnitude(7) * MICROSECOND;
	}
	sim.filter = add_strays;
	program_run(nodes, ARRAY_SIZE(nodes), (struct program_options){ 0 });
	sim_finish();
}

SEEDED_TEST(a_runt_at_the_end_of_a_batch_is_counted, 1)
{
	static const uint32_t sizes[] = { 100, 100, PACKET_HEADER_SIZE - 1 };

	sim_start();
	victim = node_add(host_add_plain());
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct packet *packet = packet_create(sizes[i]);

		memset(packet->bytes, 0, packet->size);
		packet->target = victim->host->nics[0];
		sim_engine_deliver(victim->engine, packet);
	}
	sim_run(MILLISECOND);
	CHECK_THAT(victim->port->link.counters.received_batches, ==, 1);
	CHECK_THAT(victim->port->link.counters.dropped_stray, ==, 2);
	CHECK_THAT(victim->port->link.counters.dropped_malformed, ==, 1);
	sim_finish();
}

SEEDED_TEST(early_packets_that_overlap_take_bounded_memory, 1)
{
	static const uint8_t bytes[60000];
	struct channel *channel;
	struct node *from, *to;
	size_t heap;

	sim_start();
	from = node_add(host_add_plain());
	to = node_add(host_add_plain());
	message_pass(from, to, 8);
	channel = node_channel(to, from);
	heap = heap_in_use();
	for (uint64_t ahead = 1; ahead <= 1000; ahead++)
		instream_take_ordered(channel, channel->in[STREAM_ORDERED].received.front + ahead,
				      &(struct piece){ .bytes = bytes,
						       .visible = sizeof(bytes),
						       .size = sizeof(bytes) });
	CHECK_THAT(heap_in_use() - heap, <=, 3 * (size_t)WIRE_ORDERED_SPAN);
	sim_finish();
}

TEST_HARNESS_MAIN
