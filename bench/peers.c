// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What many peers cost one port, the hub. They are real ports, on the simulator's network.
 *
 * usage: peers COUNT
 *
 * Prints "NAME VALUE UNIT" for each of these:
 *   added-bytes  the heap that a peer takes before it is talked to
 *   added        the time of an 8-byte message, to or from 10 peers; the rest are only added
 *   connected    the same, once all are connected
 *   in-turn      the same, to or from every peer in turn
 *   idle-bytes   all the hub's heap, spare buffers included, for each peer once they are idle
 *
 * Only the hub's calls are timed. They include its timers and the simulated engine, and no kernel.
 */
#include <err.h>
#include <stdio.h>

#include "bench/batches.h"
#include "selftests/sim/sim.h"

#define PARTNERS 10
#define MOST_PEERS 1000000
#define POLL_INTERVAL (25 * MICROSECOND)
#define ROUND_LIMIT (10 * SECOND)

struct exchange {
	struct request send, receive;
	uint64_t out, in;
};

static struct node *hub, *peers[MOST_PEERS];
static uint32_t numbers[MOST_PEERS];
static uint32_t turn, turn_count;

static struct node *add_node(void)
{
	struct host *host = host_add();
	const uint32_t number = host->number + 1;

	nic_add(host, 0, "10.%u.%u.%u/8", number >> 16, number >> 8 & 255, number & 255);
	return node_add(host);
}

static void start_exchange(struct exchange *exchange, struct port *port, uint32_t peer,
			   uint64_t value)
{
	*exchange = (struct exchange){
		.out = value,
		.send = { .envelope = { .peer = peer, .size = sizeof(value) },
			  .buffer = &exchange->out },
		.receive = { .envelope.peer = peer,
			     .buffer = &exchange->in,
			     .capacity = sizeof(value) },
	};
	port_receive(port, &exchange->receive);
	port_send(port, &exchange->send);
}

static bool are_done(const struct exchange *exchanges)
{
	for (const struct exchange *each = exchanges; each < exchanges + PARTNERS; each++) {
		if (!each->send.done || !each->receive.done)
			return false;
		CHECK(!each->send.error && !each->receive.error && each->in == each->out);
	}
	return true;
}

/* A message each way between the hub and each of the next partners. */
static struct work exchange_round(void)
{
	static struct exchange ours[PARTNERS], theirs[PARTNERS];
	const uint64_t deadline = sim.now + ROUND_LIMIT;
	uint64_t start, time;

	for (uint32_t i = 0; i < PARTNERS; i++) {
		struct node *peer = peers[(turn + i) % turn_count];

		start_exchange(&theirs[i], peer->port, node_peer(peer, hub), sim.now + i);
		node_wake(peer, sim.now);
	}
	start = clock_now();
	for (uint32_t i = 0; i < PARTNERS; i++)
		start_exchange(&ours[i], hub->port, numbers[(turn + i) % turn_count], sim.now + i);
	time = clock_now() - start;
	turn = (turn + PARTNERS) % turn_count;

	while (!are_done(ours) || !are_done(theirs)) {
		CHECK(sim.now < deadline);
		sim_run(POLL_INTERVAL);
		start = clock_now();
		link_poll(&hub->port->link);
		link_tick(&hub->port->link);
		time += clock_now() - start;
	}
	return (struct work){ time, (uint64_t)2 * PARTNERS };
}

/* Lets the simulator run the hub, as its background thread would, until all has settled. */
static void rest(void)
{
	node_stop(hub, 0);
	node_wake(hub, sim.now);
	sim_run(SECOND / 2);
}

/* The simulator never runs a stopped node, so its calls can be made and timed here. */
static void take_over_hub(void)
{
	node_stop(hub, NEVER - sim.now);
}

/* A mean and not a median, over so much simulated time that the slow timers get their share. */
static void print_cost(const char *name, uint32_t partners)
{
	const uint64_t end = sim.now + SECOND / 2;
	struct work total = { 0 };

	turn = 0;
	turn_count = partners;
	while (sim.now < end) {
		const struct work work = exchange_round();

		total.time += work.time;
		total.operations += work.operations;
	}
	printf("%s %.1f ns\n", name, (double)total.time / (double)total.operations);
}

static void connect_to(uint32_t count)
{
	turn = 0;
	turn_count = count;
	for (uint32_t i = 0; i < count; i += PARTNERS)
		exchange_round();
}

int main(int argc, char **argv)
{
	const unsigned long count = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
	size_t heap;

	if (count < PARTNERS || count > MOST_PEERS)
		errx(2, "usage: peers COUNT, from %d to %d", PARTNERS, MOST_PEERS);
	sim_start();
	hub = add_node();
	take_over_hub();
	for (size_t i = 0; i < count; i++)
		peers[i] = add_node();

	heap = heap_in_use();
	for (size_t i = 0; i < count; i++)
		numbers[i] = node_peer(hub, peers[i]);
	printf("added-bytes %.1f B\n", (double)(heap_in_use() - heap) / (double)count);

	connect_to(PARTNERS);
	print_cost("added", PARTNERS);
	connect_to(count);
	print_cost("connected", PARTNERS);
	print_cost("in-turn", count);

	rest();
	CHECK(!*reports_captured());
	heap = heap_in_use();
	node_kill(hub);
	printf("idle-bytes %.1f B\n", (double)(heap - heap_in_use()) / (double)count);
	return 0;
}
