// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Random programs on random networks. */
#include "selftests/unit/seeded_harness.h"
#include "sim.h"

#define MOST_NODES 5

static struct node *nodes[MOST_NODES];
static unsigned int node_count;

static void draw_nodes(bool is_faulty, unsigned int nic_count)
{
	node_count = (unsigned int)draw_between(1, MOST_NODES);
	draw_cluster(nodes, node_count, is_faulty, nic_count);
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
