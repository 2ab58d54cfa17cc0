// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Sending through shared memory. A few bytes travel in a slot. More are staged in blocks of our
 * pool, and a slot names them; while the lane is full they gather there, and then share a slot.
 * The streams count bytes as acknowledged once they are in shared memory.
 */
#include "link/shm_internal.h"

/* A lone write is posted in parts of this size, so that both sides copy at the same time. */
#define LONE_WRITE_STRIDE (8U << 10)
/* Smaller writes of a long run gather in the stream: each would wait for a cache line here. */
#define WORTH_A_SLOT 512
#define CLAIMED_AHEAD 1024
#define MOST_BLOCKS_PER_PEER 24
/* A block is filled fastest after so many others, when it has left its last reader's cache. */
#define COOLING_BLOCKS 64
/* Past either of these, caches are short of room, and it is best to use the fewest blocks. */
#define MANY_PEERS 4
#define HUGE_TRANSFER (2U << 20)

static void read_slots_freed(struct shm_peer *peer)
{
	/* Pairs with the release in free_slots(): the peer has finished reading them. */
	uint32_t freed = atomic_load_explicit(&peer->in->slots_taken, memory_order_acquire);

	if (unlikely(freed - peer->slots_freed > peer->slots_posted - peer->slots_freed))
		channel_refuse(peer->channel, "a receipt for slots that were never filled");
	else
		peer->slots_freed = freed;
}

static bool has_slot(struct shm_peer *peer)
{
	if (peer->slots_posted - peer->slots_freed == SHM_SLOTS)
		read_slots_freed(peer);
	return peer->slots_posted - peer->slots_freed < SHM_SLOTS;
}

static struct shm_slot *next_slot(const struct shm_peer *peer)
{
	return &peer->out->slots[peer->slots_posted % SHM_SLOTS];
}

static void post_slot(struct shm_peer *peer, uint32_t flags, uint32_t size)
{
	struct shm_slot *slot = next_slot(peer);

	atomic_store_explicit(&slot->label, size << SHM_LABEL_SIZE_SHIFT | flags,
			      memory_order_relaxed);
	/* Pairs with the acquire in has_arrival(). */
	atomic_store_explicit(&slot->number, ++peer->slots_posted, memory_order_release);
	peer->shm->link->counters.sent_bytes += size;
}

static uint32_t block_offset(const struct shm *shm, const struct shm_block *block)
{
	return (uint32_t)(block - shm->blocks) * SHM_BLOCK_SIZE;
}

static struct shm_block *last_block(const struct shm_peer *peer)
{
	return list_last(&peer->blocks, struct shm_block, node);
}

static void post_blocks(struct shm_peer *peer)
{
	while (peer->unposted && has_slot(peer)) {
		struct shm_block *block = peer->unposted;

		atomic_store_explicit(&next_slot(peer)->pool_offset,
				      block_offset(peer->shm, block) + block->posted,
				      memory_order_relaxed);
		post_slot(peer, block->kind | SHM_LABEL_IN_POOL, block->filled - block->posted);
		block->last_slot = peer->slots_posted;
		/* What comes next keeps off the cache line that the peer is about to read. */
		block->filled = DIV_ROUND_UP(block->filled, SHM_LINE) * SHM_LINE;
		block->posted = block->filled;
		peer->unposted = block == last_block(peer) ?
					 NULL :
					 container_of(block->node.next, struct shm_block, node);
	}
}

static void free_first_block(struct shm_peer *peer)
{
	struct list *node = list_pop(&peer->blocks);

	list_append(&peer->shm->free_blocks, node);
	peer->shm->free_block_count++;
	peer->block_count--;
}

void shm_free_blocks(struct shm_peer *peer)
{
	while (peer->block_count)
		free_first_block(peer);
}

void shm_reclaim(struct shm_peer *peer)
{
	read_slots_freed(peer);
	while (peer->block_count) {
		const struct shm_block *block = list_first(&peer->blocks, struct shm_block, node);

		if (block == peer->unposted || number_before(peer->slots_freed, block->last_slot))
			break;
		free_first_block(peer);
	}
}

/* No peer gets more than is left for the others, so one that stops reading starves nobody. */
static bool may_take_blocks(const struct shm_peer *peer, uint32_t count)
{
	return peer->block_count + count <=
	       min_u32(MOST_BLOCKS_PER_PEER, peer->shm->free_block_count);
}

static uint32_t room_in_last_block(const struct shm_peer *peer)
{
	return peer->block_count ? SHM_BLOCK_SIZE - last_block(peer)->filled : 0;
}

static bool has_room(const struct shm_peer *peer, uint32_t size)
{
	return size <= room_in_last_block(peer) ||
	       may_take_blocks(peer, DIV_ROUND_UP(size, SHM_BLOCK_SIZE));
}

/* Returns whether @size bytes can be staged. */
static bool make_room(struct shm_peer *peer, uint32_t size)
{
	if (has_room(peer, size))
		return true;
	shm_reclaim(peer);
	if (!peer->block_count && !has_room(peer, size)) {
		list_for_each(node, &peer->shm->watched)
			shm_reclaim(container_of(node, struct shm_peer, node));
	}
	return has_room(peer, size);
}

static void add_block(struct shm_peer *peer, bool is_for_huge)
{
	struct shm *shm = peer->shm;
	bool wants_warm = is_for_huge || shm->peer_count > MANY_PEERS;
	uint32_t untouched = SHM_BLOCKS - shm->blocks_touched;
	struct shm_block *block;

	if (wants_warm && peer->block_count)
		shm_reclaim(peer);
	if (wants_warm && !list_empty(&shm->free_blocks)) {
		block = list_last(&shm->free_blocks, struct shm_block, node);
		list_remove(&block->node);
	} else if (untouched && shm->free_block_count - untouched <= COOLING_BLOCKS) {
		block = &shm->blocks[shm->blocks_touched++];
	} else {
		block = list_take(&shm->free_blocks, struct shm_block, node);
	}
	block->filled = 0;
	block->posted = 0;
	list_append(&peer->blocks, &block->node);
	shm->free_block_count--;
	peer->block_count++;
}

static uint8_t *block_bytes(const struct shm *shm, const struct shm_block *block)
{
	return shm->segment->pool + block_offset(shm, block);
}

/*
 * Stages bytes up to the next multiple of @stride, and returns how many. Bulk bytes are staged
 * only when they can be posted at once, so what waits in a block is all of one kind.
 */
static uint32_t stage(struct shm_peer *peer, enum stream_kind kind, const void *bytes,
		      uint32_t size, uint32_t stride)
{
	struct shm_block *block;

	if (!room_in_last_block(peer))
		add_block(peer, false);
	block = last_block(peer);
	size = min_u32(size, stride - (block->filled & (stride - 1)));
	memcpy(block_bytes(peer->shm, block) + block->filled, bytes, size);
	block->filled += size;
	block->kind = kind;
	if (!peer->unposted)
		peer->unposted = block;
	return size;
}

/* Takes the cache lines of coming writes back from their last reader, @size bytes' worth. */
static void claim_ahead(const struct shm_peer *peer, uint32_t size)
{
	const struct shm_block *block = last_block(peer);
	uint32_t end = min_u32(block->filled + CLAIMED_AHEAD, SHM_BLOCK_SIZE);

	for (uint32_t at = end - min_u32(size, end - block->filled); at < end; at += SHM_LINE)
		prefetch_for_write(block_bytes(peer->shm, block) + at);
}

static NOINLINE bool write_to_blocks(struct shm_peer *peer, const void *record, const uint8_t *body,
				     uint32_t size)
{
	uint32_t stride = peer->channel->writes_since_poll > 1 ? SHM_BLOCK_SIZE : LONE_WRITE_STRIDE;

	if (!make_room(peer, RECORD_SIZE + size))
		return false;
	for (uint32_t done = 0; done < RECORD_SIZE;)
		done += stage(peer, STREAM_ORDERED, (const uint8_t *)record + done,
			      RECORD_SIZE - done, SHM_BLOCK_SIZE);
	for (uint32_t done = 0; done < size;) {
		done += stage(peer, STREAM_ORDERED, body + done, size - done, stride);
		if (done < size)
			post_blocks(peer);
	}
	post_blocks(peer);
	claim_ahead(peer, RECORD_SIZE + size + SHM_LINE);
	if (peer->unposted)
		peer->shm->link->has_unsent = true;
	return true;
}

bool shm_write(struct shm_peer *peer, const void *record, const void *body, uint32_t size,
	       bool is_prompt)
{
	struct outstream *stream = &peer->channel->out[STREAM_ORDERED];
	uint32_t first = peer->slots_posted;

	if (!is_prompt && size < WORTH_A_SLOT)
		return false;
	if (unlikely(stream->sent != stream->end))
		shm_flush(peer);
	if (unlikely(!peer->is_open || stream->sent != stream->end))
		return false;
	if (RECORD_SIZE + size <= SHM_INLINE_SIZE && !peer->unposted && has_slot(peer)) {
		uint8_t *bytes = next_slot(peer)->bytes;

		memcpy(bytes, record, RECORD_SIZE);
		if (size)
			memcpy(bytes + RECORD_SIZE, body, size);
		post_slot(peer, STREAM_ORDERED, RECORD_SIZE + size);
	} else if (!write_to_blocks(peer, record, body, size)) {
		return false;
	}
	stream->end += RECORD_SIZE + size;
	stream->sent = stream->end;
	stream->acked.front = stream->end;
	if (peer->slots_posted != first)
		shm_notify(peer, SHM_WISH_DATA);
	shm_mark_active(peer);
	return true;
}

/* Fills one slot from a stream. Returns whether it did. */
static bool send_slot(struct shm_peer *peer, enum stream_kind kind)
{
	struct outstream *stream = &peer->channel->out[kind];
	const struct transfer *transfer;
	uint64_t start = stream->sent;
	const uint8_t *bytes;
	uint32_t size;

	if (start == stream->end || peer->unposted || !has_slot(peer))
		return false;
	transfer = outstream_find(stream, start);
	bytes = transfer->bytes + (start - transfer->start);
	size = (uint32_t)min_u64(transfer->end - start, SHM_BLOCK_SIZE);
	if (size > SHM_INLINE_SIZE && make_room(peer, 1)) {
		if (transfer->end - transfer->start > HUGE_TRANSFER && !room_in_last_block(peer))
			add_block(peer, true);
		size = stage(peer, kind, bytes, size, SHM_BLOCK_SIZE);
		post_blocks(peer);
	} else if (size <= SHM_INLINE_SIZE || !peer->block_count) {
		/* Slots alone are slow, but they work while other peers hold the whole pool. */
		size = min_u32(size, SHM_INLINE_SIZE);
		memcpy(next_slot(peer)->bytes, bytes, size);
		post_slot(peer, kind, size);
	} else {
		return false;
	}
	stream->sent += size;
	outstream_acked(peer->channel, kind, start, stream->sent);
	return true;
}

bool shm_send(struct shm_peer *peer)
{
	struct channel *channel = peer->channel;
	uint32_t first = peer->slots_posted;

	post_blocks(peer);
	while (peer->slots_posted - first < SHM_SLOTS &&
	       (send_slot(peer, STREAM_ORDERED) || send_slot(peer, STREAM_BULK)))
		;
	channel_report_drain(channel);
	if (peer->slots_posted == first)
		return false;
	shm_notify(peer, SHM_WISH_DATA);
	return true;
}

void shm_flush(struct shm_peer *peer)
{
	if (!peer->is_open || peer->channel->error)
		return;
	shm_mark_active(peer);
	shm_send(peer);
	peer->shm->link->has_unsent |= shm_has_unsent(peer);
}

bool shm_is_drained(struct shm_peer *peer)
{
	/* This only looks: its callers walk the list of channels, which a refusal would change. */
	return !peer->is_open ||
	       (!peer->unposted && atomic_load(&peer->in->slots_taken) == peer->slots_posted);
}
