// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Receiving through shared memory, and knowing where to look. A poll reads the lanes of the peers
 * that have lately been active. Any other peer rings our bell, and nudges our socket if we sleep.
 */
#include <errno.h>

#include "link/shm_internal.h"

/* How often a polling port reads its sockets, and stops watching the peers that are idle. */
#define REVIEW_PERIOD MILLISECOND
/* At least one poll in so many looks at the network, however busy the lanes are. */
#define POLLS_PER_SHARED_POLL 8
/* Copying this much takes long enough for a tick to fall due. */
#define LONG_COPY (8U << 10)

static const struct shm_slot *next_arrival(const struct shm_peer *peer)
{
	return &peer->in->slots[peer->slots_taken % SHM_SLOTS];
}

static bool has_arrival(const struct shm_peer *peer)
{
	/* Pairs with the release in post_slot(). */
	return atomic_load_explicit(&next_arrival(peer)->number, memory_order_acquire) ==
	       peer->slots_taken + 1;
}

static void free_slots(struct shm_peer *peer)
{
	atomic_store_explicit(&peer->out->ordered_taken,
			      peer->channel->in[STREAM_ORDERED].received.front,
			      memory_order_relaxed);
	atomic_store_explicit(&peer->out->bulk_taken, peer->channel->in[STREAM_BULK].received.front,
			      memory_order_relaxed);
	/* Pairs with the acquire in read_slots_freed(). */
	atomic_store_explicit(&peer->out->slots_taken, peer->slots_taken, memory_order_release);
}

static void take_slot(struct shm_peer *peer)
{
	const struct shm_slot *slot = next_arrival(peer);
	uint32_t label = atomic_load_explicit(&slot->label, memory_order_relaxed);
	uint32_t size = label >> SHM_LABEL_SIZE_SHIFT, room = SHM_INLINE_SIZE;
	struct piece piece = { .bytes = slot->bytes, .visible = size, .size = size };
	struct channel *channel = peer->channel;

	if (label & SHM_LABEL_IN_POOL) {
		uint32_t offset =
			min_u32(atomic_load_explicit(&slot->pool_offset, memory_order_relaxed),
				SHM_POOL_SIZE);

		piece.bytes = peer->segment->pool + offset;
		room = SHM_POOL_SIZE - offset;
		if (size >= LONG_COPY)
			__builtin_prefetch(&peer->in->slots[(peer->slots_taken + 1) % SHM_SLOTS]);
	}
	if (unlikely(size > room))
		channel_refuse(peer->channel, "a slot that names bytes that do not exist");
	else if (likely(!(label & STREAM_BULK)))
		instream_take_ordered(channel, channel->in[STREAM_ORDERED].received.front, &piece);
	else if (!instream_take_bulk(channel, channel->in[STREAM_BULK].received.front, &piece))
		channel_refuse(peer->channel, "bytes that no receive had asked for");
	peer->slots_taken++;
	channel->link->counters.received_bytes += size;
	if (size >= LONG_COPY) {
		free_slots(peer);
		link_read_clock(channel->link);
	}
}

bool shm_receive(struct shm_peer *peer)
{
	uint32_t first = peer->slots_taken;

	while (has_arrival(peer) && peer->slots_taken - first < SHM_SLOTS && !peer->channel->error)
		take_slot(peer);
	if (peer->slots_taken == first)
		return false;
	free_slots(peer);
	shm_notify(peer, SHM_WISH_ROOM);
	return true;
}

static bool serve(struct shm_peer *peer)
{
	bool has_moved = has_arrival(peer) && shm_receive(peer);

	if (unlikely(shm_has_unsent(peer)) && !peer->channel->error && shm_send(peer)) {
		link_read_clock(peer->shm->link);
		has_moved = true;
	}
	peer->is_active |= has_moved;
	return has_moved;
}

void shm_watch(struct shm_peer *peer)
{
	atomic_store_explicit(&peer->out->wishes, 0, memory_order_relaxed);
	list_append(&peer->shm->watched, &peer->node);
}

/* Leaves it to the peer to ring, unless it has just done something. */
static void unwatch(struct shm_peer *peer)
{
	bool is_owed_room = peer->slots_posted != peer->slots_freed;

	atomic_store_explicit(&peer->out->wishes,
			      SHM_WISH_DATA | (is_owed_room ? SHM_WISH_ROOM : 0),
			      memory_order_relaxed);
	/* Pairs with the fence in shm_notify(). */
	atomic_thread_fence(memory_order_seq_cst);
	shm_reclaim(peer);
	if (serve(peer))
		atomic_store_explicit(&peer->out->wishes, 0, memory_order_relaxed);
	else
		list_remove(&peer->node);
}

/* The bell's accesses are sequentially consistent: we see the sleeper, or it sees the bell rung. */
void shm_ring(struct shm_peer *peer)
{
	struct shm_bell *bell = &peer->segment->bell;
	uint64_t bit = UINT64_C(1) << peer->in_number % 64;

	if (atomic_fetch_or(&bell->ringers[peer->in_number / 64], bit) & bit)
		return;
	atomic_store(&bell->is_rung, true);
	if (atomic_load(&bell->is_asleep) && peer->socket >= 0)
		shm_socket_nudge(peer->socket);
}

static NOINLINE void answer_bell(struct shm *shm)
{
	struct shm_bell *bell = &shm->segment->bell;

	atomic_store(&bell->is_rung, false);
	for (unsigned int word = 0; word < ARRAY_SIZE(bell->ringers); word++) {
		uint64_t bits = atomic_load(&bell->ringers[word]);

		if (bits)
			bits = atomic_exchange(&bell->ringers[word], 0);
		for (; bits; bits &= bits - 1) {
			struct shm_peer *peer = shm->peers[word * 64 + __builtin_ctzll(bits)];

			if (peer && peer->is_open)
				shm_mark_active(peer);
		}
	}
}

static void set_asleep(struct shm *shm, bool is_asleep)
{
	shm->is_asleep = is_asleep;
	atomic_store(&shm->segment->bell.is_asleep, is_asleep);
}

bool shm_poll(struct shm *shm)
{
	bool has_moved = false;

	if (unlikely(shm->is_asleep))
		set_asleep(shm, false);
	if (unlikely(atomic_load_explicit(&shm->segment->bell.is_rung, memory_order_relaxed)))
		answer_bell(shm);
	list_for_each(node, &shm->watched)
		has_moved |= serve(container_of(node, struct shm_peer, node));
	if (has_moved)
		link_flush(shm->link);
	return has_moved;
}

bool shm_shares_poll(struct shm *shm, bool has_moved)
{
	const struct link *link = shm->link;

	if (unlikely(shm->is_network_due || link->engine->has_faults))
		return true;
	return link->channel_count != shm->peer_count &&
	       (!has_moved || ++shm->unshared_polls % POLLS_PER_SHARED_POLL == 0);
}

static void review(struct shm *shm)
{
	shm->next_review = shm->link->now + REVIEW_PERIOD;
	list_for_each(node, &shm->watched) {
		struct shm_peer *peer = container_of(node, struct shm_peer, node);

		shm_reclaim(peer);
		if (peer->is_active)
			peer->is_active = false;
		else
			unwatch(peer);
	}
}

void shm_tick(struct shm *shm, bool is_idle)
{
	struct link *link = shm->link;
	bool is_due = link->now >= shm->next_review;

	if (is_due || is_idle || !list_empty(&shm->opening))
		shm_read_sockets(shm);
	if (is_due)
		review(shm);
	/* Polls may have left out the network, where a new peer's hello can wait. */
	if ((is_due || is_idle) && link->has_shm_peers) {
		shm->is_network_due = true;
		link_poll(link);
		shm->is_network_due = false;
	}
	link->has_unsent |= !list_empty(&shm->opening);
	list_for_each(node, &shm->watched)
		link->has_unsent |= shm_has_unsent(container_of(node, struct shm_peer, node));
}

uint64_t shm_rest(struct shm *shm)
{
	struct link *link = shm->link;

	if (!shm->peer_count)
		return NEVER;
	list_for_each(node, &shm->watched)
		unwatch(container_of(node, struct shm_peer, node));
	set_asleep(shm, true);
	if (atomic_load(&shm->segment->bell.is_rung) || !list_empty(&shm->watched) ||
	    !list_empty(&link->doomed))
		return link->now;
	list_for_each(node, &shm->opening) {
		if (!container_of(node, struct shm_peer, node)->has_greeted)
			return link->now + REVIEW_PERIOD;
	}
	return NEVER;
}

void shm_exchange_heartbeats(struct shm *shm)
{
	if (!shm->peer_count)
		return;
	atomic_fetch_add_explicit(&shm->segment->heartbeat, 1, memory_order_relaxed);
	/* Any peer can spoil the bell, so the others do not depend on it for long. */
	answer_bell(shm);
	for (unsigned int lane = 0; lane < SHM_LANES; lane++) {
		struct shm_peer *peer = shm->peers[lane];
		uint32_t heartbeat;

		if (!peer || !peer->is_open || peer->channel->error)
			continue;
		heartbeat = atomic_load_explicit(&peer->segment->heartbeat, memory_order_relaxed);
		peer->channel->is_heard |= heartbeat != peer->heartbeat;
		peer->heartbeat = heartbeat;
		if (has_arrival(peer) || shm_has_unsent(peer))
			shm_mark_active(peer);
	}
}
