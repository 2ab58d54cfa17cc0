// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* An address from the wire-up, which a port then tries to reach. */
#include <errno.h>

#include "link/address.h"
#include "selftests/fuzz/scene.h"

static void learn_door(struct engine *engine, const struct vicqp_ip *remote, __be16 port,
		       const uint8_t door[DOOR_SIZE])
{
	const uint8_t *address = engine->caller;

	CHECK(door > address && door + DOOR_SIZE <= address + PORT_ADDRESS_SIZE);
}

/* The simulator's engine has no doors, so it refuses the addresses that have them. */
static void read_candidates(struct wire_address *address)
{
	static const struct engine_ops ops = { .learn_door = learn_door };
	struct engine learner = { .ops = &ops, .caller = address };
	struct vicqp_ip candidates[MAX_CANDIDATES];

	if (!address_check(address, address))
		CHECK(address_candidates(address, &learner, candidates) <= MAX_CANDIDATES);
}

static bool run_address(struct input input)
{
	const struct scene scene = scene_start((uint8_t)take(&input, 1));
	uint8_t *address = copy_padded(input, PORT_ADDRESS_SIZE);
	struct request send = { .envelope.flags = REQUEST_SYNC };
	struct port *port = scene.own->port;
	const int error = port_add_peer(port, address, 1, &send.envelope.peer);
	uint32_t again;

	read_candidates((void *)address);
	if (error) {
		CHECK((error == -EINVAL || error == -EPROTONOSUPPORT) && *reports_captured());
	} else {
		CHECK(!port_add_peer(port, address, 1, &again) && again == send.envelope.peer);
		message_receive(scene.peer, NULL, 0, 0);
		message_receive(scene.own, NULL, 0, 0);
		port_send(port, &send);
		node_wake(scene.own, sim.now);
		sim_run(20 * MILLISECOND);
		if (!send.done)
			SIM_AWAIT(send.done, 30 * SECOND);
	}
	free(address);
	scene_finish(&scene);
	return !error;
}

static void draw_address(struct sample *sample)
{
	const uint8_t flags = (uint8_t)draw() & ~SCENE_SHARED;
	const struct scene scene = scene_start(flags);

	put(sample, flags, 1);
	put_bytes(sample, (draw_chance(0.9) ? scene.peer : scene.own)->address, PORT_ADDRESS_SIZE);
	sim_finish();
}

const struct parser address_parser = { "address", run_address, draw_address };
