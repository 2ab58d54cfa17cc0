/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the shared-memory files offer one another. Peers can write anything to shared memory, so
 * all that is relied on is kept here, and what is read there is read once and then checked.
 */
#ifndef VICQP_LINK_SHM_INTERNAL_H
#define VICQP_LINK_SHM_INTERNAL_H

#include "link/internal.h"
#include "link/shm_layout.h"

/* A block of our pool. It serves one peer at a time, and is filled from its start. */
struct shm_block {
	struct list node;
	uint32_t filled;
	uint32_t posted; /* slots have named the bytes below this */
	uint32_t last_slot;
	enum stream_kind kind; /* of the bytes from @posted on */
};

struct shm_peer {
	struct shm *shm;
	struct channel *channel;
	struct shm_lane *out;
	const struct shm_lane *in;
	struct shm_segment *segment; /* the peer's; NULL until it has greeted us */
	uint32_t slots_posted;
	uint32_t slots_freed; /* as of the last look */
	uint32_t slots_taken;
	uint32_t block_count;
	struct list blocks; /* the oldest first */
	struct shm_block *unposted; /* the first with bytes that wait for a slot */
	struct list node; /* opening, watched or neither */
	bool is_open;
	bool is_active; /* since the last review */
	bool has_greeted;
	bool has_hung_up;
	int socket; /* -1 if the peer is this port */
	uint32_t out_number;
	uint32_t in_number;
	uint32_t heartbeat;
	uint64_t created_at;
};

struct shm {
	struct link *link;
	struct shm_segment *segment; /* NULL until the first peer */
	struct list watched; /* the peers whose lanes a poll reads */
	struct list opening;
	struct list free_blocks; /* in the order of their last use */
	uint32_t free_block_count;
	uint32_t blocks_touched; /* the rest are free, but on no list */
	uint32_t peer_count;
	uint32_t unshared_polls;
	bool is_asleep;
	bool is_network_due;
	bool is_verbose;
	uint64_t next_review;
	int memory;
	int listener;
	struct list callers;
	struct shm_block blocks[SHM_BLOCKS];
	struct shm_peer *peers[SHM_LANES]; /* by the number of our lane */
	bool is_lane_taken[SHM_LANES];
};

/* shm_segment.c */
int shm_segment_create(int *memory, struct shm_segment **segment);
/* Maps a peer's segment, if no access to it can fault. */
int shm_segment_map(int memory, struct shm_segment **segment);
void shm_segment_unmap(struct shm_segment *segment);

/* shm_socket.c: the sockets are non-blocking, and reach only this user's processes. */
int shm_socket_listen(const struct wire_identity *identity);
int shm_socket_call(const struct wire_identity *identity);
int shm_socket_accept(int listener);
int shm_socket_greet(int socket, const struct shm_greeting *greeting, int memory);
/* Gives -EAGAIN if it has yet to come. The caller closes @memory. */
int shm_socket_read_greeting(int socket, struct shm_greeting *greeting, int *memory);
int shm_socket_nudge(int socket);
/* Returns 0, -EAGAIN, or -ECONNRESET once the other end has closed and all is read. */
int shm_socket_read_nudge(int socket);

/* shm_connect.c */
/* Takes calls, greetings, nudges and hang-ups. */
void shm_read_sockets(struct shm *shm);

/* shm_send.c */
/* Returns whether anything left the streams or the blocks. */
bool shm_send(struct shm_peer *peer);
/* Frees the blocks that the peer has read. */
void shm_reclaim(struct shm_peer *peer);
void shm_free_blocks(struct shm_peer *peer);

/* shm_poll.c */
/* Delivers up to a laneful. Returns whether there was any. */
bool shm_receive(struct shm_peer *peer);
void shm_watch(struct shm_peer *peer);
void shm_ring(struct shm_peer *peer);

static inline bool shm_has_unsent(const struct shm_peer *peer)
{
	return peer->unposted || channel_has_unsent(peer->channel);
}

static inline void shm_mark_active(struct shm_peer *peer)
{
	peer->is_active = true;
	if (unlikely(list_empty(&peer->node)))
		shm_watch(peer);
}

/* Follows a store to our lane that the peer may be wishing for. */
static inline void shm_notify(struct shm_peer *peer, enum shm_wish wish)
{
	/* Pairs with the fence in unwatch(): the peer sees our store, or we see its wish. */
	atomic_thread_fence(memory_order_seq_cst);
	if (unlikely(atomic_load_explicit(&peer->in->wishes, memory_order_relaxed) & wish))
		shm_ring(peer);
}

#endif
