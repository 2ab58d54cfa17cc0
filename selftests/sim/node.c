// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A process: it polls for a while after anything happens, and then leaves its port to the deputy.
 */
#include <stdio.h>

#include "sim.h"

#define FIRST_UDP_PORT 40000
#define CALL_TIME MICROSECOND
#define SPIN_TIME (200 * MICROSECOND)
/* One step of a spinning node stands for this many polls. */
#define STEP_TIME (25 * MICROSECOND)
#define POLLS_PER_STEP 100
#define HANDOVER MILLISECOND

struct node *node_add(struct host *host)
{
	struct node *node = sim_allocate(sizeof(*node));
	char host_name[16];
	struct link_options options = { .identity.version = WIRE_VERSION, .host_name = host_name };
	const uint64_t id = draw();
	uint16_t siblings = 0;

	list_for_each(sibling, &host->nodes)
		siblings++;
	*node = (struct node){ .coalesces = true,
			       .holds = true,
			       .wake_delay = 4 * MICROSECOND,
			       .rank = (int)host->number + 10000 * siblings,
			       .udp_port = htons(FIRST_UDP_PORT + siblings),
			       .host = host,
			       .wake_at = NEVER };
	list_append(&host->nodes, &node->host_node);
	node->engine = sim_engine_open(node);
	snprintf(host_name, sizeof(host_name), "node%u", host->number);
	options.engine = node->engine;
	options.rank = node->rank;
	memcpy(options.identity.host, &host->number, sizeof(host->number));
	memcpy(options.identity.connection_id, &id, sizeof(options.identity.connection_id));
	CHECK(!port_create(&options, &sim.settings, &node->port));
	port_address(node->port, node->address);
	node_wake(node, sim.now);
	return node;
}

uint32_t node_peer(struct node *node, const struct node *other)
{
	uint32_t peer;

	CHECK(!port_add_peer(node->port, other->address, other->rank, &peer));
	return peer;
}

struct channel *node_channel(struct node *node, const struct node *other)
{
	uint32_t peer = node_peer(node, other);

	return node->port->link.peers[peer].channel;
}

static void end(struct node *node, enum node_state state)
{
	node->close_result = port_destroy(node->port);
	node->port = NULL;
	node->state = state;
}

/* Returns when to run again. */
static uint64_t call_in(struct node *node)
{
	struct port *port = node->port;
	bool has_arrived = sim_engine_has_arrivals(node->engine);
	uint64_t next = sim.now + STEP_TIME;

	if (sim.now < node->spins_until) {
		link_poll(&port->link);
		link_tick(&port->link);
	} else {
		next = link_serve(&port->link);
	}
	if (!node->program)
		return next;
	port->idle_polls =
		has_arrived || node->is_never_idle ? 0 : port->idle_polls + POLLS_PER_STEP;
	flow_tick(port);
	if (node->program(node))
		next = sim.now + CALL_TIME;
	else if (!has_arrived && list_empty(&port->link.ready) && list_empty(&port->paused))
		return next;
	node->spins_until = sim.now + SPIN_TIME;
	return min_u64(next, sim.now + STEP_TIME);
}

static void run(void *argument)
{
	struct node *node = argument;
	uint64_t next = sim.now + MILLISECOND;

	if (!node->port || node->wake_at != sim.now)
		return;
	node->wake_at = NEVER;
	if (sim.now < node->stopped_until)
		next = node->stopped_until;
	else if (sim.now < node->computes_until)
		next = min_u64(link_serve(&node->port->link), node->computes_until);
	else if (node->state == NODE_RUNNING)
		next = call_in(node);
	else if (port_drain(node->port))
		end(node, NODE_CLOSED);
	if (node->port && sim_engine_has_arrivals(node->engine))
		next = sim.now;
	node_wake(node, max_u64(next, sim.now + CALL_TIME));
}

void node_wake(struct node *node, uint64_t time)
{
	time = max_u64(time, max_u64(node->stopped_until, sim.now));
	if (!node->port || time >= node->wake_at)
		return;
	node->wake_at = time;
	sim_schedule(time, run, node);
}

void node_stop(struct node *node, uint64_t duration)
{
	node->stopped_until = sim.now + duration;
}

void node_compute(struct node *node, uint64_t duration)
{
	node_stop(node, min_u64(duration, HANDOVER));
	node->computes_until = sim.now + duration;
}

void node_close(struct node *node)
{
	node->state = NODE_CLOSING;
	node_wake(node, sim.now);
}

void node_kill(struct node *node)
{
	if (node->port)
		end(node, NODE_DEAD);
}
