// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * All that a port hears from a peer. An input is the scene's flags and then a script: the peer
 * itself does not run. A sample is the recording of a peer that did.
 */
#include <errno.h>

#include "link/address.h"
#include "link/shm_internal.h"
#include "selftests/fuzz/scene.h"

#define LARGEST_PACKET 65507
#define LONGEST_SCRIPT (15 * SECOND)
#define MOST_STEPS 500
#define MOST_CALLS 40

enum step {
	STEP_PACKET, /* fitting, size, chunk */
	STEP_PASS_TIME, /* microseconds, and a power of 2 to multiply them by */
	STEP_CALL,
	STEP_RECORD, /* the record, the size of its body, and a chunk to start that with */
	STEP_SCRIBBLE, /* on shared memory: where, and a chunk */
	STEP_DIE,
	STEP_KINDS
};

/* What is put right in a packet, so that it gets past the first checks. */
enum fitting {
	FIT_NIC = 3, /* the number of the interface that it comes by */
	FIT_PARTIES = 1 << 2,
	FIT_OFFSET = 1 << 3, /* it continues its stream and its rail's numbers */
	FIT_ACK = 1 << 4, /* it acknowledges all that was sent */
	AS_REFUSAL = 1 << 5, /* it is what an ICMP error quotes */
};

static struct scene scene;
static struct sample *recording;
static uint64_t recorded_until;

static struct channel *own_channel(void)
{
	return node_channel(scene.own, scene.peer);
}

static void fit_parties(struct packet *packet, const void *from, const void *to)
{
	struct wire_header *header = (void *)packet->bytes;
	struct wire_parties *parties = (void *)(header + 1);
	const uint8_t kind = header->kind & PACKET_KIND_MASK;

	header->connection = identity_connection(from, to);
	if (kind <= PACKET_ACK || packet->size < CONTROL_HEADER_SIZE)
		return;
	memcpy(&parties->from, from, sizeof(parties->from));
	memcpy(&parties->to, to, sizeof(parties->to));
	if ((kind == PACKET_HELLO || kind == PACKET_WELCOME) &&
	    packet->size >= CONTROL_HEADER_SIZE + sizeof(parties->from))
		memcpy(parties + 1, from, sizeof(parties->from));
}

/* Packets that arrive together follow one another, though the port has seen none of them yet. */
static struct {
	uint64_t offsets[STREAM_KINDS];
	uint32_t count;
} queued;

static void fit_numbers(struct packet *packet, uint8_t fitting)
{
	struct wire_header *header = (void *)packet->bytes;
	struct wire_ack *ack = (void *)(header + 1);
	const uint8_t kind = header->kind & PACKET_KIND_MASK;
	const struct channel *channel = own_channel();
	const struct rail *rail = channel ? channel_rail(channel, header->rail) : NULL;

	if (!rail || kind > PACKET_ACK)
		return;
	if ((fitting & FIT_OFFSET) && kind < STREAM_KINDS) {
		header->number = htole32(rail->receipts.ranges[0].end + queued.count++);
		header->offset = htole64(channel->in[kind].received.front + queued.offsets[kind]);
		queued.offsets[kind] += packet->size - PACKET_HEADER_SIZE;
	}
	if (!(fitting & FIT_ACK))
		return;
	header->ack_end = htole32(rail->next_number);
	header->ack_count = htole16((uint16_t)(rail->next_number - FIRST_PACKET_NUMBER));
	if (kind == PACKET_ACK &&
	    packet->size >= PACKET_HEADER_SIZE + offsetof(struct wire_ack, ranges[1])) {
		ack->ranges[0].start = htole32(FIRST_PACKET_NUMBER);
		ack->ranges[0].end = header->ack_end;
	}
}

static void deliver(struct packet *packet, uint8_t fitting)
{
	struct host *host = scene.own->host, *from = scene.peer->host;
	const unsigned int nic = (fitting & FIT_NIC) % host->nic_count;

	if (!sim_engine_has_arrivals(scene.own->engine))
		memset(&queued, 0, sizeof(queued));
	packet->is_refusal = fitting & AS_REFUSAL;
	if (packet->size >= PACKET_HEADER_SIZE) {
		if (fitting & FIT_PARTIES)
			fit_parties(packet, (packet->is_refusal ? scene.own : scene.peer)->address,
				    (packet->is_refusal ? scene.peer : scene.own)->address);
		fit_numbers(packet, fitting);
	}
	packet->target = host == from ? &host->loopback : host->nics[nic];
	packet->source = (host == from ? &from->loopback : from->nics[nic])->interface.address;
	packet->destination = packet->target->interface.address;
	packet->source_port = scene.peer->udp_port;
	sim_engine_deliver(scene.own->engine, packet);
}

/* The peer's end of the lanes, while the port has not hung up. */
static struct shm_peer *lanes(void)
{
	return sim.settings.shm && scene.peer->port && own_channel()->shm ?
		       node_channel(scene.peer, scene.own)->shm :
		       NULL;
}

static void serve_lanes(struct shm_peer *peer)
{
	shm_ring(peer);
	link_serve(&scene.own->port->link);
	node_wake(scene.own, sim.now);
}

/* Shared memory has slots for the bytes of streams, and a count for acknowledgements. */
static void post(struct shm_peer *peer, const struct packet *packet, uint8_t fitting)
{
	struct shm_slot *slot = &peer->out->slots[peer->slots_posted % SHM_SLOTS];
	const uint32_t size = packet->size - PACKET_HEADER_SIZE;
	const uint8_t kind = packet->bytes[0] & PACKET_KIND_MASK;

	if (fitting & FIT_ACK)
		peer->out->slots_taken = own_channel()->shm->slots_posted;
	if (kind < STREAM_KINDS) {
		uint8_t *to = slot->bytes;

		slot->label = size << SHM_LABEL_SIZE_SHIFT | kind;
		if (size > SHM_INLINE_SIZE) {
			slot->label |= SHM_LABEL_IN_POOL;
			slot->pool_offset = 0;
			to = peer->shm->segment->pool;
		}
		memcpy(to, packet->bytes + PACKET_HEADER_SIZE, size);
		slot->number = ++peer->slots_posted;
	}
	serve_lanes(peer);
}

static struct packet *make_packet(uint32_t size, size_t skipped, struct input start)
{
	struct packet *packet = packet_create(size);

	memset(packet->bytes, 0, size);
	memcpy(packet->bytes + skipped, start.bytes, min_u64(start.size, size - skipped));
	return packet;
}

static void transmit(struct packet *packet, uint8_t fitting)
{
	if (lanes() && packet->size >= PACKET_HEADER_SIZE) {
		post(lanes(), packet, fitting);
		packet_free(packet);
	} else {
		deliver(packet, fitting);
	}
}

static void send_ordered(struct input start, uint64_t size)
{
	while (size) {
		const uint32_t part = (uint32_t)min_u64(size, 8 * KIB);

		transmit(make_packet(PACKET_HEADER_SIZE + part, PACKET_HEADER_SIZE,
				     take_bytes(&start, part)),
			 FIT_PARTIES | FIT_OFFSET | FIT_ACK);
		size -= part;
	}
}

static void scribble(struct input *input)
{
	const uint64_t place = take(input, 2);
	const struct input bytes = take_chunk(input);
	struct shm_peer *peer = lanes();
	uint8_t *start;
	size_t size;

	if (!peer)
		return;
	start = place >> 15 ? (void *)&peer->segment->bell : (void *)peer->out;
	size = place >> 15 ? sizeof(peer->segment->bell) : sizeof(*peer->out);
	memcpy(start + place % size, bytes.bytes, min_u64(bytes.size, size - place % size));
	serve_lanes(peer);
}

static void take_step(struct input *input, unsigned int *calls)
{
	uint64_t first, second;
	struct input call;

	switch (take(input, 1) % STEP_KINDS) {
	case STEP_PACKET:
		first = take(input, 1);
		second = min_u64(take(input, 2), LARGEST_PACKET);
		transmit(make_packet((uint32_t)second, 0, take_chunk(input)), (uint8_t)first);
		break;
	case STEP_PASS_TIME:
		first = take(input, 1) + 1;
		sim_run(first * MICROSECOND << take(input, 1) % 16);
		break;
	case STEP_CALL:
		call = take_bytes(input, CALL_SIZE);
		if (++*calls <= MOST_CALLS)
			scene_call(scene.own, scene.peer, call);
		break;
	case STEP_RECORD:
		send_ordered(take_bytes(input, RECORD_SIZE), RECORD_SIZE);
		first = take(input, 3) % LARGEST_BODY;
		send_ordered(take_chunk(input), first);
		break;
	case STEP_SCRIBBLE:
		scribble(input);
		break;
	default:
		node_kill(scene.peer);
	}
}

static bool run_wire(struct input input)
{
	unsigned int calls = 0;
	bool is_accepted = true;

	scene = scene_start((uint8_t)take(&input, 1));
	node_stop(scene.peer, LONGEST_SCRIPT * 10);
	for (int steps = 0;
	     steps < MOST_STEPS && input.size && scene.own->port && sim.now < LONGEST_SCRIPT;
	     steps++) {
		take_step(&input, &calls);
		if (scene.own->port) {
			const struct channel *channel = own_channel();

			is_accepted = channel && channel->error != -EPROTO;
		}
	}
	scene_finish(&scene);
	return is_accepted;
}

static void record_time(void)
{
	uint64_t count = (sim.now - recorded_until) / MICROSECOND, shift = 0;

	recorded_until = sim.now;
	if (!count)
		return;
	count = min_u64(count, (uint64_t)UINT8_MAX << 15);
	while (count >> shift > UINT8_MAX)
		shift++;
	put(recording, STEP_PASS_TIME, 1);
	put(recording, count >> shift, 1);
	put(recording, shift, 1);
}

static uint8_t recorded_fitting;
static uint32_t largest_to_pass;

static bool record_packet(struct packet *packet)
{
	if (packet->size > largest_to_pass)
		return false;
	if (packet->is_refusal || !packet->target || packet->target->host != scene.own->host ||
	    packet->port != scene.own->udp_port ||
	    (packet->sender == scene.own->host && packet->source_port == packet->port))
		return true;
	record_time();
	put(recording, STEP_PACKET, 1);
	put(recording, recorded_fitting | packet->target->segment, 1);
	put(recording, packet->size, 2);
	put_chunk(recording, packet->bytes, size_unpadded(packet->bytes, packet->size));
	return true;
}

static void record_call(enum call_kind kind, uint64_t size, bool is_own)
{
	uint8_t call[CALL_SIZE];

	scene_draw_call(call, kind, size);
	if (is_own) {
		record_time();
		put(recording, STEP_CALL, 1);
		put_bytes(recording, call, sizeof(call));
	}
	scene_call(is_own ? scene.own : scene.peer, is_own ? scene.peer : scene.own,
		   (struct input){ call, sizeof(call) });
	sim_run(draw_magnitude(8) * MICROSECOND);
}

static void record_calls(void)
{
	for (uint64_t count = draw_between(1, 8); count; count--) {
		static const enum call_kind kinds[] = { CALL_SEND,   CALL_SEND,	    CALL_SEND,
							CALL_REMOTE, CALL_REMOTE,   CALL_REMOTE,
							CALL_STAMP,  CALL_BOOKMARK, CALL_HIDE };
		const uint64_t size = draw_chance(0.25) ? 65 * KIB : draw_magnitude(13);
		const enum call_kind kind = DRAW_FROM(kinds);
		const bool is_own = draw_chance(0.5);

		record_call(kind, size, is_own);
		if (kind == CALL_SEND && draw_chance(0.3))
			record_call(CALL_BOOKMARK, 0, is_own);
		if (kind == CALL_SEND && draw_chance(0.8))
			record_call(draw_chance(0.2) ? CALL_CLAIM : CALL_RECEIVE, size, !is_own);
	}
	record_call(CALL_SEND, 0, false);
	sim_run(MILLISECOND);
	if (draw_chance(0.4))
		record_call(CALL_CLOSE, 0, draw_chance(0.5));
	sim_run(MILLISECOND);
	record_time();
}

/* The leader searches for the size that passes, or gives up if only hellos do. */
static void record_narrow_path(void)
{
	largest_to_pass = draw_chance(0.5) ? 220 : 1000;
	record_call(CALL_SEND, 0, draw_chance(0.5));
	sim_run(largest_to_pass < SMALLEST_MTU ? 6 * SECOND : SECOND);
	record_time();
}

static void record_scene(struct sample *sample)
{
	uint8_t flags = (uint8_t)(draw() & (draw_chance(0.5) ? ~SCENE_ONE_HOST : ~0));
	const bool is_shared = (flags & SCENE_ONE_HOST) && draw_chance(0.7);

	/* A lane has no packets to record, so those of loopback stand in for its slots. */
	flags = (flags & ~SCENE_SHARED) | (is_shared ? SCENE_CONNECTED : 0);
	put(sample, flags | (is_shared ? SCENE_SHARED : 0), 1);
	recorded_fitting = FIT_PARTIES | (is_shared || draw_chance(0.6) ? FIT_ACK : 0) |
			   ((flags & SCENE_CONNECTED) && draw_chance(0.7) ? FIT_OFFSET : 0);
	scene = scene_start(flags);
	recording = sample;
	recorded_until = sim.now;
	sim.filter = record_packet;
	largest_to_pass = LARGEST_PACKET;
	if (!(flags & (SCENE_CONNECTED | SCENE_ONE_HOST)) && draw_chance(0.4))
		record_narrow_path();
	else
		record_calls();
	sim_finish();

	put(sample, STEP_RECORD, 1);
	put_bytes(sample, &(struct record){ .type = RECORD_MESSAGE, .size = htole64(4) },
		  RECORD_SIZE);
	put(sample, 4, 3);
	put_chunk(sample, "last", 4);
}

/* A replay is not timed exactly as its recording, so now and then an answer no longer fits. */
static void draw_wire(struct sample *sample)
{
	const size_t start = sample->size;

	record_scene(sample);
	if (run_wire((struct input){ sample->bytes + start, sample->size - start }))
		return;
	sample->size = start;
	record_scene(sample);
}

const struct parser wire_parser = { "wire", run_wire, draw_wire };
