// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Random programs on random networks. */
#include "selftests/unit/seeded_harness.h"
#include "sim.h"

#define MOST_NODES 5

static struct node *nodes[MOST_NODES];
static unsigned int node_count;

static void draw_network(bool is_faulty)
{
	static const uint64_t rates[] = { 100 * MEGABIT, GIGABIT, 10 * GIGABIT, 100 * GIGABIT };
	static const uint64_t limits[] = { 0, 100, 100 * KIB, MIB, 64 * MIB };
	static const uint32_t capacities[] = { 106496, 3 * MIB / 2, 4 * MIB };
	static const uint32_t mtus[] = { 1280, 1500, 1500, 9000 };
	static const double chances[] = { 0, 0.001, 0.01, 0.05, 0.1 };

	sim_start();
	sim.wire.rate = DRAW_FROM(rates);
	sim.wire.delay = draw_magnitude(9) * MICROSECOND;
	sim.mtu = DRAW_FROM(mtus);
	sim.capacity = DRAW_FROM(capacities);
	sim.settings.unexpected_limit = DRAW_FROM(limits);
	sim.settings.timeout = 20 * SECOND;
	if (!is_faulty)
		return;
	sim.wire.queue_limit = 16 * KIB + draw_magnitude(20);
	sim.wire.loss = DRAW_FROM(chances);
	sim.wire.duplication = DRAW_FROM(chances);
	sim.wire.reordering = DRAW_FROM(chances);
	sim.wire.reorder_delay = draw_magnitude(13) * MICROSECOND;
}

static void draw_nodes(bool is_faulty, unsigned int nic_count)
{
	struct host *host = NULL;

	node_count = (unsigned int)draw_between(1, MOST_NODES);
	for (unsigned int i = 0; i < node_count; i++) {
		if (!host || draw_chance(0.8)) {
			host = host_add_plain();
			host->drops_icmp = is_faulty && draw_chance(0.1);
			for (int segment = 1; segment < (int)nic_count; segment++)
				nic_add(host, segment, "fd00:%d::%u/64", segment, host->number + 1);
		}
		nodes[i] = node_add(host);
		nodes[i]->coalesces = draw_chance(0.8);
		nodes[i]->holds = draw_chance(0.6);
		nodes[i]->wake_delay = draw_magnitude(8) * MICROSECOND;
		nodes[i]->reluctance = is_faulty && draw_chance(0.3) ? 0.1 : 0;
	}
}

static void run(struct program_options options)
{
	program_run(nodes, node_count, options);
	sim_finish();
}

SEEDED_TEST(on_a_sound_network, 60)
{
	draw_network(false);
	draw_nodes(false, 1);
	run((struct program_options){ 0 });
}

SEEDED_TEST(with_loss_duplication_and_reordering, 120)
{
	draw_network(true);
	draw_nodes(true, 1);
	run((struct program_options){ 0 });
}

SEEDED_TEST(with_peers_that_close_early_or_die, 120)
{
	draw_network(true);
	draw_nodes(true, 1);
	run((struct program_options){ .has_departures = true });
}

static void cut(void *wire)
{
	((struct wire *)wire)->loss = 1;
}

static void mend(void *wire)
{
	((struct wire *)wire)->loss = sim.wire.loss;
}

static void plan_outages(void)
{
	for (uint64_t outages = draw_between(1, 6); outages; outages--) {
		const struct host *host = nodes[draw_below(node_count)]->host;
		struct nic *nic = host->nics[draw_below(host->nic_count)];
		struct wire *wire = draw_chance(0.5) ? &nic->in : &nic->out;
		uint64_t start = sim.now + draw_magnitude(14) * MICROSECOND;

		sim_schedule(start, cut, wire);
		sim_schedule(start + draw_magnitude(21) * MICROSECOND, mend, wire);
	}
}

SEEDED_TEST(across_partitions_that_heal, 60)
{
	draw_network(true);
	draw_nodes(true, 1);
	plan_outages();
	run((struct program_options){ .may_lose_goodbyes = true });
}

SEEDED_TEST(on_several_rails_that_come_and_go, 100)
{
	draw_network(true);
	draw_nodes(true, (unsigned int)draw_between(2, 3));
	plan_outages();
	run((struct program_options){ .has_departures = draw_chance(0.3),
				      .may_lose_goodbyes = true });
}

TEST_HARNESS_MAIN
