/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The link layer: a reliable channel to each peer, over an engine's datagrams.
 *
 * A channel has two byte streams each way. The ordered stream is copied when it is written and
 * delivered in order. The bulk stream is a series of transfers that both ends have agreed on, so
 * its bytes go from the sender's buffer to the receiver's in whatever order they arrive.
 *
 * The link reaches the network and the clock only through its engine, and takes no locks.
 * If the settings allow, channels within this host go through shared memory instead (shm.h).
 */
#ifndef VICQP_LINK_LINK_H
#define VICQP_LINK_LINK_H

#include "base/hash.h"
#include "base/pool.h"
#include "base/ranges.h"
#include "base/report.h"
#include "base/settings.h"
#include "link/transfer.h"
#include "link/wire.h"

/* What is written to the ordered stream at one time: a record and a body of up to this size. */
#define RECORD_SIZE 32
#define RECORD_BODY_LIMIT 65536
/* Or of up to this size, if channel_takes_lone_body(). */
#define LONE_BODY_LIMIT (512U << 10)

enum stream_kind {
	STREAM_ORDERED = PACKET_ORDERED,
	STREAM_BULK = PACKET_BULK,
	STREAM_KINDS
};

struct outstream {
	struct list transfers; /* those not wholly acknowledged */
	struct transfer *cursor; /* where to start looking for @sent, or NULL */
	uint64_t sent;
	uint64_t end;
	struct coverage acked;
	struct ranges lost;
};

struct instream {
	struct coverage received;
	/* Ordered: copies of what came early. Bulk: the transfers that are expected. */
	struct list transfers;
	union {
		uint64_t end; /* bulk */
		uint64_t kept; /* ordered: the bytes of the copies, which may overlap */
	};
};

struct rail;
struct handshake;
struct shm;
struct shm_peer;

struct channel {
	struct link *link;
	struct rail *best; /* NULL until connected, and once failed */
	struct shm_peer *shm; /* if not NULL, shared memory stands in for the rails */
	uint32_t peer;
	uint32_t connection_out;
	uint32_t connection_in;
	uint32_t in_flight;
	uint32_t peer_window;
	uint32_t poll_seen;
	uint32_t writes_since_poll;
	int error; /* once set, the channel does nothing more */
	bool is_heard; /* since the last liveness check */
	bool is_warned;
	bool has_dropped_us; /* for want of memory */
	bool has_left; /* the peer said goodbye */
	bool wants_drain; /* set by the client, to have drained() called once */
	uint8_t goodbyes_sent;
	bool is_refused; /* by ICMP, since it was last heard */
	uint8_t rail_count; /* in use */
	uint8_t rail_slots;
	struct rail **rails; /* by number; some may be NULL */
	struct outstream out[STREAM_KINDS];
	struct instream in[STREAM_KINDS];
	struct list ready_node; /* may have something to send */
	struct list timed_node; /* has timers running */
	struct list all_node;
	struct handshake *handshake;
	struct rail *confined_to; /* see rail_confine() */
	uint64_t silence;
	uint64_t next_goodbye;
	uint32_t answers; /* counts acknowledgements that brought news, on any rail */
	uint32_t match; /* the engine's peer that owns the endpoints, or NO_MATCH */
	uint32_t rails_generation; /* a follower's */
	int last_fault;
	uint32_t answers_checked; /* as of the last liveness check */
	char host_name[WIRE_NAME_SIZE];
};

/* The next bytes of an ordered stream. Only the first @visible can be read at @bytes. */
struct piece {
	const uint8_t *bytes;
	uint32_t visible;
	uint32_t size;
	const struct arrival *arrival; /* holds the rest */
	uint32_t offset; /* in the arrival, counting no headers */
};

/* What the layer above provides. These may call channel_*(), except for channel_write(). */
struct link_client {
	size_t channel_size; /* its own struct, which starts with the channel */
	void (*opened)(struct channel *channel);
	/* Must consume the whole piece. */
	void (*deliver)(struct channel *channel, struct piece *piece);
	/* May come in the middle of a write, so it must queue no record. */
	void (*transfer_sent)(struct channel *channel, struct transfer *transfer, int error);
	/* While the link has_copies, received bytes are in place only once this has come. */
	void (*copies_done)(struct link *link, int error);
	void (*transfer_received)(struct channel *channel, struct transfer *transfer, int error);
	void (*drained)(struct channel *channel);
	/* Whether some call waits for this peer, which is then probed when it is silent. */
	bool (*awaits)(struct channel *channel);
	/* The last call about a channel; its transfers have been given back. */
	void (*failed)(struct channel *channel);
	/* After each liveness check, so about ten times a second. */
	void (*checked)(struct link *link);
};

struct link_counters {
	uint64_t sent_packets;
	uint64_t sent_bytes;
	uint64_t resent_packets;
	uint64_t received_packets;
	uint64_t received_bytes;
	uint64_t received_batches;
	uint64_t received_batched_packets;
	uint64_t dropped_stray; /* from no peer of ours */
	uint64_t dropped_malformed;
	uint64_t dropped_duplicate;
	uint64_t dropped_no_room;
};

/* All that a peer costs until it is talked to. */
struct peer {
	struct wire_address address;
	struct channel *channel;
	int rank;
	bool is_cut_off; /* it gets no channel */
};

struct link_options {
	struct engine *engine;
	const struct link_client *client;
	struct wire_identity identity;
	int rank;
	const struct settings *settings;
	const char *host_name;
};

/* What a leader found between its interfaces and a follower's. */
struct match_outcome {
	const struct vicqp_interface *local;
	const struct vicqp_interface *remote;
	const struct vicqp_weight *table; /* [local_count][remote_count] */
	const struct wire_rail *rails; /* the best first */
	uint32_t local_count;
	uint32_t remote_count;
	uint32_t rail_count;
};

/* For tools that show the matching. */
struct link_observer {
	/* Once for each channel that this side leads, when it has nothing left to try. */
	void (*matched)(void *context, const struct channel *channel,
			const struct match_outcome *outcome);
	/* When this side finds that a channel has no path, even if matching never began. */
	void (*failed)(void *context, const struct channel *channel, const char *reasons);
	void *context;
};

const char *verdict_text(uint8_t verdict);

#define CHUNK_CLASSES 5

struct link {
	struct engine *engine;
	const struct link_client *client;
	uint64_t now; /* when the clock was last read */
	uint32_t polls;
	uint32_t longest_run; /* of writes to one channel since the last poll, if it was long */
	uint32_t run_seen; /* its length at a poll that did not end it */
	uint32_t prompt_writes; /* how long a run may be and not wait to share packets */
	uint32_t transfers_out; /* not wholly acknowledged */
	bool has_unsent; /* something could not be sent yet; link_tick() clears it */
	bool is_closing; /* set by the client: no new peer is accepted */
	bool has_copies; /* piece_take() left some to the engine, in this pass */
	bool has_shm_peers;
	int copy_error; /* it has failed every channel */
	struct rail *unsettled; /* has an acknowledgement that is yet to be looked at */
	struct list ready;
	struct list acks_due;
	struct list timed;
	struct list doomed;
	struct list channels;
	struct channel **by_endpoint;
	uint32_t endpoint_capacity;
	uint32_t bulk_senders; /* channels that transfers are expected from */
	uint64_t next_tick;
	uint64_t checked_at;
	uint64_t run_seen_at; /* when the run had reached @run_seen, near enough */
	struct pool flights;
	struct pool chunks[CHUNK_CLASSES];
	struct link_counters counters;
	uint8_t *bounce;
	void *control_packet; /* shares its allocation: a goodbye must not need memory */
	struct shm *shm; /* NULL if shared memory is not used */
	int shm_fd; /* polls readable when link_serve() has work there; or -1 */
	uint32_t channel_count; /* that have not failed */

	struct peer *peers;
	uint32_t peer_count;
	uint32_t peer_capacity;
	struct hash_index by_identity;
	struct wire_address address;
	struct vicqp_interface *interfaces; /* those published; each device's first comes early */
	uint32_t interface_count;
	uint32_t knock_cursor;
	uint64_t next_knock;
	bool uses_routed_rails;
	bool has_dropped_peers; /* for want of memory */
	bool has_warned_of_mtu;
	const struct link_observer *observer;
	char host_name[WIRE_NAME_SIZE];
	int rank;
	uint64_t timeout; /* 0: never */
};

/* The engine stays the caller's. A wrong setting is reported, and gives -EINVAL. */
int link_open(struct link *link, const struct link_options *options);
/* Fails every remaining channel with -ESHUTDOWN. */
void link_fail_all(struct link *link);
/* The same, and frees all. */
void link_close(struct link *link);
int link_add_peer(struct link *link, const struct wire_address *address, int rank, uint32_t *peer);
int link_reserve_peers(struct link *link, uint32_t more);
/* Makes the channel to a peer that has none, and starts to connect it. NULL if out of memory. */
struct channel *link_connect(struct link *link, uint32_t peer);

/* Handles what has arrived and sends what waits. Returns whether anything had arrived. */
bool link_poll(struct link *link);
/* The part of a poll that only sends. */
void link_push(struct link *link);
/* Sends what waits. */
void link_flush(struct link *link);
/* Reads the clock, and runs the timers if they are due. */
void link_tick(struct link *link);
/* A poll and a tick for a caller about to sleep: it delays nothing, and says when to wake. */
uint64_t link_serve(struct link *link);
/* Tells the peers that have all we wrote that we are leaving. Returns how many channels remain. */
uint32_t link_leave(struct link *link);

/* Whether it needs to be polled again soon. */
static inline bool link_is_busy(const struct link *link)
{
	return link->has_unsent || link->transfers_out || link->bulk_senders ||
	       !list_empty(&link->ready) || !list_empty(&link->doomed);
}

/* It must have one rail on the network, with next to nothing on its way. */
bool channel_takes_lone_body(struct channel *channel, uint64_t size);
/* Appends to the ordered stream, and sends at once unless many writes have come without a poll. */
int channel_write(struct channel *channel, const void *record, const void *body, uint32_t size);
/* The same, but it leaves at the next flush or poll, and running out of memory is fatal. */
void channel_queue(struct channel *channel, const void *record, const void *body, uint32_t size);
/* Has drained() called from a later flush, once the channel is not backlogged. */
void channel_ask_for_drain(struct channel *channel);
/* Both ends must name the same sizes, none of them 0, in the same order. */
void channel_send_transfer(struct channel *channel, struct transfer *transfer, void *bytes,
			   uint64_t size);
void channel_expect_transfer(struct channel *channel, struct transfer *transfer, void *bytes,
			     uint64_t size);
/* Sets the channel's error now; it fails at the end of the pass, flush or tick. */
COLD void channel_doom(struct channel *channel, int error);
/* Reports that the peer sent @what, which the protocol forbids, and dooms the channel. */
COLD void channel_refuse(struct channel *channel, const char *what);
/* Adds "rank 3 on node2", or as much of that as is known. */
void channel_describe(const struct channel *channel, struct text *text);

/* Above this many unsent bytes, writers should wait for drained(). */
#define CHANNEL_BACKLOG_LIMIT (256U << 10)

static inline bool channel_is_backlogged(const struct channel *channel)
{
	return channel->out[STREAM_ORDERED].end - channel->out[STREAM_ORDERED].sent >
	       CHANNEL_BACKLOG_LIMIT;
}

static inline void piece_skip(struct piece *piece, uint32_t size)
{
	uint32_t seen = min_u32(size, piece->visible);

	piece->bytes += seen;
	piece->visible -= seen;
	piece->size -= size;
	piece->offset += size;
}

/* Moves the next @size bytes to @to, by the end of the pass. */
static inline void piece_take(struct link *link, struct piece *piece, void *to, uint32_t size)
{
	if (likely(size <= piece->visible)) {
		memcpy(to, piece->bytes, size);
	} else {
		link->engine->ops->copy(link->engine, piece->arrival, piece->offset, size, to);
		link->has_copies = true;
	}
	piece_skip(piece, size);
}

/* Makes the copies that piece_take() has left to the engine. Failure dooms all channels. */
bool link_flush_copies(struct link *link);
/* Makes the next @size bytes visible, at the cost of a system call. Failure dooms all channels. */
bool piece_expose(struct link *link, struct piece *piece, uint32_t size);

#endif
