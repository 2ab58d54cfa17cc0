// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "selftests/fuzz/scene.h"

#include "msg/quiet.h"

#define REGION_SIZE 81920
#define READ_ONLY_BYTE 0x5a

enum key {
	KEY_READ_WRITE,
	KEY_READ_ONLY,
	KEYS
};

static struct host *add_host(uint8_t flags)
{
	struct host *host = host_add_plain();

	if (flags & SCENE_MANY_NICS) {
		nic_add(host, 1, "fd00:1::%u/64", host->number + 1);
		nic_add(host, 2, "10.2.0.%u/24", host->number + 1)->has_gateway = true;
	}
	return host;
}

static uint8_t *expose(struct node *node, enum key key, uint64_t size, unsigned int rights)
{
	return memset(remote_expose(node, key, size, rights)->options.base, 0, size);
}

static struct node *add_node(struct host *host, uint8_t flags)
{
	struct node *node = node_add(host);

	node->holds = flags & SCENE_HOLDS;
	node->wake_delay = 0;
	expose(node, KEY_READ_WRITE, REGION_SIZE, REGION_READ | REGION_WRITE);
	return node;
}

struct scene scene_start(uint8_t flags)
{
	const uint64_t next = draw();
	struct node *nodes[2];
	struct scene scene;

	draw_restart(1);
	sim_start();
	sim.mtu = flags & SCENE_JUMBO ? 9000 : 1500;
	sim.settings.timeout = SECOND;
	sim.settings.shm = (flags & SCENE_ONE_HOST) && (flags & SCENE_SHARED);
	if (flags & SCENE_NO_ROOM)
		sim.settings.unexpected_limit = 0;
	nodes[0] = add_node(add_host(flags), flags);
	nodes[1] = add_node(flags & SCENE_ONE_HOST ? nodes[0]->host : add_host(flags), flags);
	scene.own = nodes[flags & SCENE_SWAPPED];
	scene.peer = nodes[!(flags & SCENE_SWAPPED)];
	scene.read_only =
		memset(expose(scene.own, KEY_READ_ONLY, KIB, REGION_READ), READ_ONLY_BYTE, KIB);
	if (sim.settings.shm) {
		const struct request *receive = message_receive(scene.own, NULL, 0, 8);

		message_send(scene.peer, scene.own, 0, 8);
		/* The simulator does not watch the sockets by which they meet. */
		for (unsigned int turn = 0; !receive->done; turn++)
			link_serve(&nodes[turn % 2]->port->link);
	} else if (flags & SCENE_CONNECTED) {
		message_pass(scene.peer, scene.own, 8);
		sim_run(5 * MILLISECOND);
	}
	draw_restart(next);
	return scene;
}

static void start_remote(struct port *port, struct request *request, struct input *input)
{
	const uint64_t details = take(input, 1);

	request->remote = (struct remote){ .kind = details & 3,
					   .key = details & 4 ? KEY_READ_ONLY : KEY_READ_WRITE,
					   .offset = details >> 4 << 2,
					   .operation = take(input, 1) % ATOMIC_OPERATIONS,
					   .type = take(input, 1) % ATOMIC_TYPES,
					   .comparands = request->buffer };
	if (request->remote.kind == REMOTE_ATOMIC) {
		request->envelope.size &= 0x1f8;
		request->remote.result = details & 8 ? sim_allocate(request->envelope.size) : NULL;
	}
	request->envelope.flags &= REQUEST_HAS_DATA;
	port_remote(port, request);
}

static void claim(struct port *port, struct request *request)
{
	struct envelope envelope = request->envelope;
	struct message *message;

	if (!port_probe(port, &envelope, UINT64_MAX, &message))
		port_receive_claimed(port, request, message);
}

void scene_call(struct node *node, struct node *other, struct input input)
{
	const enum call_kind kind = take(&input, 1) % CALL_KINDS;
	const uint64_t size = take(&input, 3) % LARGEST_BODY, flags = take(&input, 1);
	struct port *port = node->port;
	struct request *request;

	if (node->state != NODE_RUNNING)
		return;
	request = sim_allocate(sizeof(*request));
	*request = (struct request){ .envelope = { .size = size,
						   .peer = node_peer(node, other),
						   .flags = flags &
							    (REQUEST_SYNC | REQUEST_HAS_DATA) },
				     .buffer = sim_allocate(size),
				     .capacity = size };
	switch (kind) {
	case CALL_SEND:
		port_send(port, request);
		break;
	case CALL_RECEIVE:
		request->envelope =
			(struct envelope){ .peer = flags & 4 ? ANY_PEER : request->envelope.peer };
		port_receive(port, request);
		break;
	case CALL_REMOTE:
		start_remote(port, request, &input);
		break;
	case CALL_CLAIM:
		claim(port, request);
		break;
	case CALL_BOOKMARK:
		port_check_bookmark(port, request->envelope.peer);
		port_place_bookmark(port, request->envelope.peer, 0);
		break;
	case CALL_STAMP:
		stamp_take(port, sim.now);
		break;
	case CALL_HIDE:
		region_hide(port->regions.items[0]);
		break;
	default:
		node_close(node);
	}
	node_wake(node, sim.now);
}

void scene_draw_call(uint8_t call[CALL_SIZE], enum call_kind kind, uint64_t size)
{
	const uint64_t bytes = htole64(kind | size << 8 | draw() << 32);

	memcpy(call, &bytes, CALL_SIZE);
}

void scene_finish(const struct scene *scene)
{
	node_kill(scene->peer);
	if (scene->own->port) {
		CHECK_THAT(scene->own->port->stored_bytes, <=,
			   sim.settings.unexpected_limit +
				   (uint64_t)scene->own->port->link.peer_count * INITIAL_CREDIT);
		node_close(scene->own);
	}
	SIM_AWAIT(!scene->own->port, 30 * SECOND);
	for (size_t i = 0; i < KIB; i++)
		CHECK(scene->read_only[i] == READ_ONLY_BYTE);
	sim_finish();
}
