// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Random networks, and random nodes on them. */
#include "sim.h"

void draw_network(bool is_faulty)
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

void draw_cluster(struct node **nodes, unsigned int node_count, bool is_faulty,
		  unsigned int nic_count)
{
	struct host *host = NULL;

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
