/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the files of the link layer offer one another. */
#ifndef VICQP_LINK_INTERNAL_H
#define VICQP_LINK_INTERNAL_H

#include "link/address.h"
#include "link/rail.h"
#include "link/shm.h"

/* Timers are looked at this often, so an acknowledgement waits for up to twice as long. */
#define TICK (50 * MICROSECOND)
#define BOUNCE_SIZE (1U << 16)
/* Every packet of the handshake, and an acknowledgement, can be made to fit this. */
#define SMALLEST_MTU 280

static inline void link_read_clock(struct link *link)
{
	link->now = link->engine->ops->now(link->engine);
}

static inline void channel_start_timers(struct channel *channel)
{
	if (list_empty(&channel->timed_node))
		list_append(&channel->link->timed, &channel->timed_node);
}

static inline void channel_make_ready(struct channel *channel)
{
	if (list_empty(&channel->ready_node) && !channel->error)
		list_append(&channel->link->ready, &channel->ready_node);
}

static inline bool outstream_has_unsent(const struct outstream *stream)
{
	return stream->sent != stream->end || stream->lost.count;
}

static inline bool channel_has_unsent(const struct channel *channel)
{
	return outstream_has_unsent(&channel->out[STREAM_ORDERED]) ||
	       outstream_has_unsent(&channel->out[STREAM_BULK]);
}

static inline void channel_note_unsent(const struct channel *channel)
{
	channel->link->has_unsent |= outstream_has_unsent(&channel->out[STREAM_ORDERED]);
}

static inline bool channel_is_all_acked(const struct channel *channel)
{
	return list_empty(&channel->out[STREAM_ORDERED].transfers) &&
	       list_empty(&channel->out[STREAM_BULK].transfers) &&
	       (!channel->shm || shm_is_drained(channel->shm));
}

static inline void channel_report_drain(struct channel *channel)
{
	if (channel->wants_drain && !channel_is_backlogged(channel)) {
		channel->wants_drain = false;
		channel->link->client->drained(channel);
	}
}

static inline const struct wire_address *channel_address(const struct channel *channel)
{
	return &channel->link->peers[channel->peer].address;
}

/* link.c */
uint32_t link_find_peer(const struct link *link, const struct wire_identity *identity);

/* Numbers the device of a published address, below VICQP_MAX_MATCH_DEVICES. */
uint8_t link_device_number(const struct link *link, uint32_t index);
const char *link_device_name(const struct link *link, uint32_t ifindex);

/* channel.c */
struct channel *channel_create(struct link *link, uint32_t peer);
COLD void link_doom_all(struct link *link, int error);
COLD void link_fail_doomed(struct link *link);

/* outstream.c */
void chunk_pools_init(struct link *link);
/* Room for @size more bytes at the end of the ordered stream, or NULL. */
uint8_t *outstream_extend(struct channel *channel, uint32_t size);
const struct transfer *outstream_find(struct outstream *stream, uint64_t offset);
void outstream_acked(struct channel *channel, enum stream_kind kind, uint64_t start, uint64_t end);
void outstream_lost(struct channel *channel, enum stream_kind kind, uint64_t start, uint64_t end);
void outstreams_release(struct channel *channel);

/* instream.c: whether the bytes are safely taken, and so may be acknowledged. */
bool instream_take_ordered(struct channel *channel, uint64_t offset, struct piece *piece);
bool instream_take_bulk(struct channel *channel, uint64_t offset, struct piece *piece);
COLD void link_fail_copies(struct link *link, int error);
/* Where these bulk bytes belong, if that is within one transfer and none has arrived; or NULL. */
void *instream_vacancy(const struct channel *channel, uint64_t offset, uint32_t size);
void instreams_release(struct channel *channel);
void channel_set_peer_window(struct channel *channel, uint32_t window);
/* The window that each peer is offered. */
uint32_t link_receive_window(const struct link *link);

/* Whether this is link_serve(), and not a poll of the program's own. */
static inline bool link_polls_in_background(const struct link *link)
{
	return link->engine->will_sleep;
}

/* transmit.c */
/* Returns whether a poll ends the run of writes, and if so learns whether to hold the next back. */
bool link_end_run(struct link *link);

/* receive.c */
void *link_guess_place(void *link, const struct arrival *arrival);
void link_settle_slowly(struct link *link);

/* Looks at the acknowledgement that was put aside to deliver a message sooner. */
static inline void link_settle(struct link *link)
{
	if (link->unsettled) {
		link_read_clock(link);
		link_settle_slowly(link);
	}
}

/* faults.c */
COLD void link_read_faults(struct link *link);
/* Makes packets smaller if only small ones get through. To be called at each liveness check. */
void rail_check_black_hole(struct rail *rail);

/* liveness.c */
#define LIVENESS_PERIOD (100 * MILLISECOND)
void link_check_liveness(struct link *link);
/* The peer's port seems closed. Unless that was its @only_path, it has a moment to show otherwise.
 */
void channel_note_refusal(struct channel *channel, bool only_path);

/* control.c */
#define CONTROL_HEADER_SIZE ((uint32_t)(sizeof(struct wire_header) + sizeof(struct wire_parties)))

/* A packet that belongs to no rail. */
struct control {
	uint8_t kind;
	struct wire_parties parties;
	struct vicqp_path source;
	const void *body;
	uint32_t size;
};

/* If the IP packet would be shorter than @padded_size, zeros fill it up. */
int control_send(struct link *link, const struct wire_identity *to, const struct vicqp_path *path,
		 uint8_t kind, const void *body, uint32_t size, uint16_t padded_size);
COLD struct vicqp_path arrival_source(const struct arrival *arrival);
void control_receive(struct link *link, const struct arrival *arrival,
		     const struct wire_header *header, struct piece *piece);

/* handshake.c */
int handshake_start(struct channel *channel);
void handshake_receive(struct link *link, const struct control *control, struct channel *channel);
/* If our address lacks some of our interfaces, shows peers that may be looking for us a way. */
void handshake_knock(struct link *link);
/* Returns when to call again. */
uint64_t handshake_tick(struct channel *channel);
void handshake_fault(struct channel *channel, const struct fault *fault);
void handshake_free(struct channel *channel);

/* goodbye.c */
void goodbye_send(struct link *link, const struct wire_identity *to, const struct vicqp_path *path,
		  const struct channel *channel);
bool goodbye_turn_away(struct link *link, uint32_t peer, const struct vicqp_path *source);
COLD void goodbye_answer_stray(struct link *link, const struct arrival *arrival,
			       const struct wire_header *header);
void goodbye_receive(struct link *link, const struct control *control, struct channel *channel);

#endif
