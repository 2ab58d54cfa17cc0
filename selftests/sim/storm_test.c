// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Every fault at once: loss, duplication, reordering, partitions, the failure of rails, the death
 * of peers and the wrap of packet numbers. The random program checks that each message comes once
 * and in order, and that all ends; a watcher checks what the ports hold meanwhile.
 */
#include "link/rail.h"
#include "selftests/unit/seeded_harness.h"
#include "sim.h"

#define MOST_NODES 5
#define MOST_SEGMENTS 3
#define NO_SEGMENT (-1)
/* By this much small messages may overrun a window. */
#define OVERRUN (4 * KIB)

static struct node *nodes[MOST_NODES];
static unsigned int node_count;

struct outage {
	struct host *host;
	int segment; /* or NO_SEGMENT, for all of the host's interfaces */
	bool cuts_in;
	bool cuts_out;
	uint64_t duration; /* or NEVER */
};

static struct outage *active[16];

/* Outages overlap, so a wire is mended only when the last of them ends. */
static void apply_outages(struct host *host)
{
	for (unsigned int i = 0; i < host->nic_count; i++) {
		struct nic *nic = host->nics[i];

		nic_set_loss(nic, sim.wire.loss);
		for (size_t j = 0; j < ARRAY_SIZE(active); j++) {
			const struct outage *outage = active[j];

			if (!outage || outage->host != host ||
			    (outage->segment != NO_SEGMENT && outage->segment != nic->segment))
				continue;
			nic->in.loss = outage->cuts_in ? 1 : nic->in.loss;
			nic->out.loss = outage->cuts_out ? 1 : nic->out.loss;
		}
	}
}

static void end_outage(void *argument)
{
	struct outage **slot = argument;
	struct host *host = (*slot)->host;

	*slot = NULL;
	apply_outages(host);
}

static void begin_outage(void *argument)
{
	struct outage *outage = argument, **slot = active;

	while (*slot)
		slot++;
	*slot = outage;
	apply_outages(outage->host);
	if (outage->duration != NEVER)
		sim_schedule(sim.now + outage->duration, end_outage, slot);
}

static void plan_outage(int segment, uint64_t duration)
{
	struct outage *outage = sim_allocate(sizeof(*outage));
	const uint64_t directions = draw_between(1, 3);

	*outage = (struct outage){ nodes[draw_below(node_count)]->host, segment, directions & 1,
				   directions & 2, duration };
	sim_schedule(sim.now + draw_below(UINT64_C(64) << draw_below(11)) * MICROSECOND,
		     begin_outage, outage);
}

static void plan_outages(unsigned int segments)
{
	const int doomed = (int)draw_below(segments);

	memset(active, 0, sizeof(active));
	for (uint64_t count = draw_between(1, 3); count; count--)
		plan_outage(NO_SEGMENT, draw_magnitude(21) * MICROSECOND);
	for (uint64_t count = draw_below(4); count; count--)
		plan_outage((int)draw_below(segments), draw_magnitude(21) * MICROSECOND);
	/* Only one segment fails for good, so that a path is always left. */
	for (uint64_t count = segments > 1 ? draw_below(3) : 0; count; count--)
		plan_outage(doomed, NEVER);
}

/* As if so many pings had been lost. Then even a short program crosses the wrap. */
static void approach_wrap(struct rail *rail)
{
	if (number_before(rail->next_number, (uint32_t)-32) && draw_chance(0.5))
		rail->next_number = (uint32_t)-draw_between(1, 32);
}

static uint64_t bytes_kept_early(const struct channel *channel)
{
	uint64_t bytes = 0;

	list_for_each(node, &channel->in[STREAM_ORDERED].transfers) {
		const struct transfer *early = container_of(node, struct transfer, node);

		CHECK(early->end > channel->in[STREAM_ORDERED].received.front);
		bytes += early->end - early->start;
	}
	return bytes;
}

static void watch_channel(struct channel *channel)
{
	uint64_t in_flight = 0, flights = 0;

	channel_for_each_rail(rail, channel) {
		approach_wrap(rail);
		in_flight += rail->in_flight;
		list_for_each(node, &rail->flights)
			flights++;
	}
	CHECK_THAT(in_flight, ==, channel->in_flight);
	CHECK_THAT(in_flight, <=, sim.capacity + OVERRUN + FLIGHT_OVERHEAD);
	CHECK_THAT(flights * FLIGHT_OVERHEAD, <=, in_flight);
	CHECK_THAT(bytes_kept_early(channel), <=, WIRE_ORDERED_SPAN);
}

static void watch(void *argument)
{
	bool is_running = false;

	for (unsigned int i = 0; i < node_count; i++) {
		if (!nodes[i]->port)
			continue;
		is_running = true;
		list_for_each(node, &nodes[i]->port->link.channels)
			watch_channel(container_of(node, struct channel, all_node));
	}
	if (is_running)
		sim_schedule(sim.now + 50 * MICROSECOND + (sim.now - SECOND) / 16, watch, NULL);
}

SEEDED_TEST(all_faults_at_once, 200)
{
	static const double chances[] = { 0.001, 0.01, 0.05, 0.1 };
	const unsigned int segments = (unsigned int)draw_between(1, MOST_SEGMENTS);

	draw_network(true);
	sim.wire.loss = DRAW_FROM(chances);
	sim.wire.duplication = DRAW_FROM(chances);
	sim.wire.reordering = DRAW_FROM(chances);
	node_count = (unsigned int)draw_between(2, MOST_NODES);
	draw_cluster(nodes, node_count, true, segments);
	plan_outages(segments);
	watch(NULL);
	program_run(nodes, node_count,
		    (struct program_options){ .has_departures = draw_chance(0.6),
					      .may_lose_goodbyes = true });
	sim_finish();
}

TEST_HARNESS_MAIN
