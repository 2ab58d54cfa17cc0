/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the files of the message layer offer one another. */
#ifndef VICQP_MSG_INTERNAL_H
#define VICQP_MSG_INTERNAL_H

#include <pthread.h>

#include "base/clock.h"
#include "base/lock.h"
#include "base/settings.h"
#include "msg/hooks.h"
#include "msg/posted.h"
#include "msg/remote.h"
#include "msg/stats.h"
#include "msg/unexpected.h"

_Static_assert(PORT_ADDRESS_SIZE == sizeof(struct wire_address), "addresses are the link's");
_Static_assert(PORT_EAGER_LIMIT <= RECORD_BODY_LIMIT, "an eager message is one write");
_Static_assert(REQUEST_HAS_DATA == RECORD_HAS_DATA, "the flag is copied as it is");
_Static_assert(REQUEST_SYNC == RECORD_SYNC, "so is this one");

enum request_state {
	STATE_OTHER,
	STATE_POSTED,
	/* The port's own copy of a send whose owner has been told that it is done. */
	STATE_COPY,
	/* A remote operation, at either end. */
	STATE_ORIGIN,
	STATE_TARGET,
	/* A synchronous send whose bytes are being fetched, before and after it is answered. */
	STATE_FETCHED,
	STATE_ANSWERED,
	/* The port's own receive of an offer that it drains. */
	STATE_DRAIN,
};

struct session;

/* Where the ordered stream stands in the record that it is delivering. */
struct inbound {
	uint32_t body_left;
	uint32_t room_left; /* the rest of the body is dropped */
	uint8_t *to;
	struct request *request; /* the body goes to this, to @message or to nothing */
	struct message *message;
	void (*arrived)(struct session *session); /* set for a body that is no message's */
	bool had_large_body;
	uint8_t record_size;
	struct record record; /* the latest, or the start of one that packets have cut in two */
};

/* The latest bookmark each way. */
struct bookmarks {
	uint64_t settled; /* so many of our messages are known to be whole at the peer */
	uint64_t placed;
	uint64_t out_end; /* of the bulk stream, when the answer came */
	int result; /* -EINPROGRESS until then */

	bool owes_answer;
	bool ran_out_of_memory;
	uint64_t heard;
	uint64_t in_end; /* the answer waits for this much of the bulk stream */
};

/* A channel, and what the message layer knows about its peer. */
struct session {
	struct channel channel;
	struct inbound inbound;
	uint64_t sent; /* messages and offers, whatever their tags */
	int64_t received;
	uint64_t credit; /* ours, to send with */
	uint64_t known_stamp; /* the peer's logical clock has reached this, or will */
	uint32_t granted; /* the peer's */
	uint32_t grant_size;
	uint32_t receives; /* posted for this peer alone */
	uint32_t offers_waiting; /* the peer's, neither matched nor drained */
	bool is_reported;
	bool is_paused; /* by the peer */
	uint64_t probed_at;
	uint64_t last_message_end; /* in the ordered stream */
	uint64_t last_transfer_end; /* in the bulk stream, of the sends that have succeeded */
	struct list offers; /* sends that the peer has not answered */
	struct list throttled; /* sends that are written, but not done until the peer catches up */
	struct list paused_node; /* we have paused the peer */
	struct remote_peer *remote; /* or NULL */
	struct bookmarks bookmarks;
};

struct offer_slot {
	struct request *request;
	uint32_t next_free;
};

struct regions {
	struct region **items; /* as many as the index has */
	uint32_t capacity;
	struct hash_index by_key;
};

/* The background thread, which stands in while the program is not calling. */
struct deputy {
	pthread_t thread;
	int timer;
	uint64_t alarm;
	bool is_on_duty;
	atomic_bool must_stop;
};

/* Whether other threads want the program's core, going by what its yields have led to. */
struct crowding {
	bool is_crowded;
	uint32_t yields; /* since the last verdict, as is the next field */
	uint64_t time_away;
	uint64_t spin_time; /* if crowded */
	uint64_t seen_at;
};

/* See port_close_gate(). */
struct gate {
	bool is_closed;
	pthread_t keeper;
	uint64_t passing_tags;
};

struct port {
	struct lock lock;
	struct deputy deputy;
	bool has_detours; /* the gate is closed, or there are hooks */
	bool is_hooked;
	uint32_t sleepers;
	uint32_t events; /* counts whatever a waiter may be waiting for; sleepers' futex */
	uint32_t events_announced;
	uint32_t duties; /* offers, regions in use, large operations: peers may need the deputy */
	uint32_t idle_polls;
	uint32_t polls_since_tick;
	uint32_t pushes;
	uint32_t events_polled;
	uint64_t idle_since;
	uint64_t stamp; /* the logical clock */
	struct crowding crowding;
	struct link link;

	struct posted posted;
	struct unexpected unexpected;
	uint32_t wildcard_receives;
	uint64_t wildcard_probed_at;
	uint32_t unreported_crash; /* a peer whose failure no wildcard has been told of, or ANY_PEER
				    */
	struct list landing; /* receives whose last bytes the engine has yet to copy */

	struct offer_slot *offers;
	uint32_t offer_capacity;
	uint32_t offers_used;
	uint32_t first_free_offer; /* plus 1 */
	uint64_t copied_bytes; /* in requests of STATE_COPY */
	int undelivered_error;

	uint64_t stored_bytes;
	uint64_t extra_credit; /* what peers hold beyond their INITIAL_CREDIT */
	uint64_t backlog; /* what unexpected messages cost, here and at their senders */
	uint64_t lowest_backlog; /* at any tick since the latest pause */
	uint64_t backlog_fell_at;
	uint64_t pause_level;
	struct list paused;

	struct hooks hooks;
	struct gate gate;
	int64_t earliest_arrival; /* restored messages count down from 0 */

	struct regions regions;
	uint64_t remote_pending;

	struct settings settings;
	struct stats stats;
	pid_t owner;
	struct list open_node; /* among the ports that a fork has to deal with */
};

static inline struct session *to_session(struct channel *channel)
{
	return container_of(channel, struct session, channel);
}

static inline struct port *to_port(struct link *link)
{
	return container_of(link, struct port, link);
}

/* NULL if out of memory. */
static inline struct session *port_session(struct port *port, uint32_t peer)
{
	struct channel *channel = port->link.peers[peer].channel;

	if (unlikely(!channel))
		channel = link_connect(&port->link, peer);
	return channel ? to_session(channel) : NULL;
}

/* Whether the deputy should take over soon. Its wake-ups slow a program that computes. */
static inline bool port_is_busy(const struct port *port)
{
	return link_is_busy(&port->link) || port->duties || port->sleepers;
}

/* Of a peer that has one. */
static inline struct session *session_of(const struct port *port, uint32_t peer)
{
	return to_session(port->link.peers[peer].channel);
}

static inline void request_set_done(struct port *port, struct request *request, int error)
{
	request->error = error;
	request->done = true;
	if (request->done_queue)
		list_append(request->done_queue, &request->node);
	port->events++;
}

/* hooks.c */
/* A call about @peer or ANY_PEER, about a message, or about a send or remote operation. */
struct vicqp_crcp_call call_of_peer(const struct port *port, enum vicqp_crcp_op op, uint32_t peer);
struct vicqp_crcp_call call_of_message(const struct port *port, enum vicqp_crcp_op op,
				       const struct envelope *envelope, const void *buffer);
struct vicqp_crcp_call call_of_request(const struct port *port, enum vicqp_crcp_op op,
				       const struct request *request);
/* Each of these makes its call again, between the hooks. */
COLD int hooked_inject(struct port *port, const struct envelope *envelope, const void *buffer);
COLD void hooked_send(struct port *port, struct request *request);
/* @claimed may be NULL. */
COLD void hooked_receive(struct port *port, struct request *request, struct message *claimed);
COLD int hooked_probe(struct port *port, struct envelope *envelope, uint64_t ignore);
/* One of port_remote(), port_remote_try() and port_remote_inject(), in that order. */
COLD void hooked_remote(struct port *port, struct request *request);
COLD int hooked_remote_try(struct port *port, struct request *request);
COLD int hooked_remote_inject(struct port *port, const struct request *model);
COLD void hooked_finish(struct port *port, struct request *request, int error);
/* These two are for the payloads of stored messages. */
COLD int hooked_alloc(struct port *port, const struct envelope *envelope, uint8_t **payload);
COLD void hooked_free(struct port *port, struct message *message);

static inline void request_finish(struct port *port, struct request *request, int error)
{
	if (unlikely(port->is_hooked))
		hooked_finish(port, request, error);
	else
		request_set_done(port, request, error);
}

/* port.c */
/* Reports why it fails. @declined tells of better engines than the one it gives. */
int port_open_engine(const struct settings *settings, int rank, struct engine **engine,
		     struct text *declined);
/* Takes over the engine of @options on success. Starts no thread, so a simulator can drive it. */
int port_create(struct link_options *options, const struct settings *settings,
		struct port **result);
/* One step of closing. Returns whether the port may now be destroyed. */
bool port_drain(struct port *port);
int port_destroy(struct port *port);

/* session.c */
extern const struct link_client session_client;
/* The error for a call that needs a peer which has failed. The first such call reports it. */
COLD int session_error(struct session *session);

/* send.c */
/* Returns whether the answer fits an offer. */
bool send_answered(struct session *session, const struct record *answer);
void send_transfer_done(struct channel *channel, struct transfer *transfer, int error);
void send_release_throttled(struct channel *channel);
void send_fail_all(struct session *session);

/* receive.c */
/* Takes the receive that @envelope matches, if any, out of the posted queue. */
struct request *receive_match(struct port *port, const struct envelope *envelope, int64_t arrival);
void receive_accept_offer(struct session *session, struct request *request, uint32_t handle);
void receive_finish(struct port *port, struct request *request, int error);
void receive_transfer_done(struct channel *channel, struct transfer *transfer, int error);
void receive_copies_done(struct link *link, int error);
/* Receives from any peer are failed too if the peer crashed, unless it @is_excused. */
void receive_fail_all(struct session *session, bool is_excused);
/* Forgets posted receives, and declines the offers that wait. */
void receive_stop(struct port *port);

/* inbound.c */
void inbound_deliver(struct channel *channel, struct piece *piece);
/* The latest record has a body of @size bytes, for @to if not NULL. Then comes @arrived. */
void inbound_expect(struct session *session, void *to, uint32_t size,
		    void (*arrived)(struct session *session));

/* flow.c */
void flow_init(struct port *port);
/* The peer has spent credit on @size bytes. Returns whether it had that much. */
bool flow_spend(struct session *session, uint32_t size);
void flow_grant(struct session *session, bool is_wanted);
void flow_stored(struct session *session, const struct message *message);
void flow_consumed(struct port *port, const struct message *message);
/* For the ticks of a program that is polling. */
void flow_tick(struct port *port);
void flow_give_way(struct port *port);
void flow_forget(struct session *session);

/* bookmark.c */
/* Waits until a request of @tag may start, or gives -EDEADLK. */
int gate_pass(struct port *port, uint64_t tag);
/* These two return whether the record makes sense. */
bool bookmark_heard(struct session *session, const struct record *record);
bool bookmark_answered(struct session *session, const struct record *record);
/* Answers the peer's bookmark, if that waited only for the transfers that are now done. */
void bookmark_try_answer(struct session *session);

/* drain.c */
/* Asks for the bytes of @session's offers that have none of @spared_tags. */
int drain_offers(struct session *session, uint64_t spared_tags);
void drain_transfer_done(struct session *session, struct request *fetch, int error);
void drain_deliver(struct session *session, struct request *request, struct message *message);
/* Tells a synchronous sender that no receive will come. */
void drain_decline(struct session *session, const struct message *message);

/* stamp.c */
uint64_t stamp_take(struct port *port, uint64_t real_time);
COLD void stamp_queue(struct session *session);
/* Returns whether a clock could say so. */
bool stamp_heard(struct session *session, uint64_t stamp);

/* Comes before every record that a program may see the effect of. */
static inline void stamp_tell(struct session *session)
{
	if (unlikely(session->known_stamp != to_port(session->channel.link)->stamp))
		stamp_queue(session);
}

/* deputy.c */
int deputy_start(struct port *port);
void deputy_stop(struct port *port);
void deputy_set_alarm(struct deputy *deputy, uint64_t time);

/* fork.c */
int fork_watch(struct port *port);
void fork_unwatch(struct port *port);

/* progress.c */
void port_wake_sleepers(struct port *port);

#endif
