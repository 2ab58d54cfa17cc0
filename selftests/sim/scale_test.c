// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A job of 4,096 ranks, and what a peer costs. */
#include "selftests/unit/seeded_harness.h"
#include "sim.h"

#define PEERS 4096

static struct node *hub, *peers[PEERS];

static void start_job(void)
{
	sim_start();
	hub = node_add(host_add_plain());
	for (size_t i = 0; i < PEERS; i++)
		peers[i] = node_add(host_add_plain());
}

SEEDED_TEST(a_peer_never_talked_to_costs_128_bytes, 1)
{
	size_t heap;

	start_job();
	heap = heap_in_use();
	for (size_t count = 1; count <= PEERS; count++) {
		node_peer(hub, peers[count - 1]);
		if (count >= PEERS / 4)
			CHECK_THAT(heap_in_use() - heap, <=, count * 128);
	}
	sim_finish();
}

static void await_all(struct request *const *receives)
{
	for (size_t i = 0; i < PEERS; i++) {
		SIM_AWAIT(receives[i]->done, 5 * SECOND);
		message_check(receives[i]);
	}
}

SEEDED_TEST(a_hub_and_a_ring_work_and_an_idle_peer_costs_2_kib, 1)
{
	static struct request *out[PEERS], *back[PEERS], *around[PEERS];
	size_t heap;

	start_job();
	nic_set_loss(hub->host->nics[0], 0.01);
	for (size_t i = 0; i < PEERS; i++) {
		struct node *next = peers[(i + 1) % PEERS];
		uint64_t size = draw_magnitude(17);

		out[i] = message_receive(peers[i], hub, 1, size);
		message_send(hub, peers[i], 1, size);
		back[i] = message_receive(hub, peers[i], 2, size);
		message_send(peers[i], hub, 2, size);
		around[i] = message_receive(next, peers[i], 3, size);
		message_send(peers[i], next, 3, size);
	}
	await_all(out);
	await_all(back);
	await_all(around);
	sim_run(2 * SECOND);
	CHECK(!*reports_captured());
	CHECK(list_empty(&hub->port->link.timed));

	/* Spare buffers are bounded, and shared. All else that the hub has is counted. */
	for (size_t i = 0; i < CHUNK_CLASSES; i++)
		pool_destroy(&hub->port->link.chunks[i]);
	heap = heap_in_use();
	node_kill(hub);
	heap -= heap_in_use();
	printf("# an idle peer costs %zu bytes\n", heap / PEERS);
	CHECK_THAT(heap, <=, PEERS * 2 * KIB);
	sim_finish();
}

SEEDED_TEST(a_silent_peer_is_noticed_among_thousands, 1)
{
	struct request *receive;
	struct node *victim;

	start_job();
	victim = peers[draw_magnitude(12) % PEERS];
	hub->port->link.timeout = 2 * SECOND;
	for (size_t i = 0; i < PEERS; i++)
		message_pass(peers[i], hub, 8);
	receive = message_receive(hub, victim, 1, 8);
	node_stop(victim, 10 * SECOND);
	sim_run(3 * SECOND / 2);
	CHECK(!receive->done);
	SIM_AWAIT(receive->done, 3 * SECOND / 2);
	CHECK_THAT(receive->error, ==, -ETIMEDOUT);
	sim_finish();
}

TEST_HARNESS_MAIN
