/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A rail: one path of a channel, with packet numbers, a window and a round-trip time of its own.
 * A number is used once. Lost bytes are sent again in a new packet, on any rail.
 */
#ifndef VICQP_LINK_RAIL_H
#define VICQP_LINK_RAIL_H

#include "link/congestion.h"
#include "link/link.h"
#include "link/receipts.h"

/* Close below the wrap, so that every job crosses it early and a fault there cannot hide. */
#define FIRST_PACKET_NUMBER 0xffffff00U

/* What a burst takes from a window beyond its payload: it fills a buffer, however small it is. */
#define FLIGHT_OVERHEAD 512

/* A burst that has been sent and is not yet wholly acknowledged or lost. */
struct flight {
	struct list node;
	uint64_t offset;
	uint64_t pending; /* a bit for each packet */
	uint64_t sent_at;
	uint64_t doubted_at; /* when a later packet was first acknowledged, or 0 */
	uint32_t number;
	uint32_t size;
	uint16_t piece_size;
	uint8_t count;
	uint8_t stream;
	bool fills_window;
};

enum ack_debt {
	ACK_NONE,
	ACK_OWED, /* may ride on a reply */
	ACK_OVERDUE, /* has been owed since before the last tick */
};

/* The evidence that a rail has begun to swallow large packets. */
struct black_hole {
	uint16_t largest_acked; /* these two are a packet's stream bytes, since the last check */
	uint16_t largest_lost;
	uint16_t safe_mtu;
	uint16_t checks; /* that found larger packets lost, since one was last acknowledged */
};

struct rail {
	struct channel *channel;
	uint32_t endpoint; /* VICQP_NO_ENDPOINT while it is out of use */
	uint32_t next_number;
	uint32_t in_flight;
	uint32_t unprompted; /* sent since the last PACKET_ACK_NOW */
	uint16_t piece_size; /* stream bytes in a full packet */
	uint16_t largest_burst; /* likewise, in a full batch */
	uint8_t number;
	uint8_t ack_debt;
	uint8_t pings_unanswered;
	uint8_t strikes; /* unanswered pings during which another rail was answered */
	uint8_t preference; /* 0 for the best */
	bool is_dead;
	bool saw_reordering;
	uint32_t answers_seen; /* the channel's, at the last ping */
	struct number_range unsettled_ack;
	uint32_t acked_end; /* no later packet has been acknowledged */
	struct black_hole hole;
	struct list flights;
	uint64_t sent_bytes;
	uint64_t received_bytes;
	struct congestion congestion;
	uint64_t answered_at; /* or pinged, if that was later */
	uint64_t reorder_allowance;
	uint64_t newest_arrived_at; /* known only while an acknowledgement is due, else 0 */
	struct list ack_node;
	struct receipts receipts;
	struct vicqp_path path;
	uint32_t mtu;
};

#define NO_MATCH UINT32_MAX

struct rail_plan {
	struct vicqp_path path;
	uint32_t endpoint;
	uint32_t mtu;
	uint8_t number;
};

/* The rail of this number, if it is in use. */
static inline struct rail *channel_rail(const struct channel *channel, unsigned int number)
{
	struct rail *rail = number < channel->rail_slots ? channel->rails[number] : NULL;

	return rail && rail->endpoint != VICQP_NO_ENDPOINT ? rail : NULL;
}

static inline struct rail *channel_rail_from(const struct channel *channel, unsigned int number)
{
	while (number < channel->rail_slots && !channel_rail(channel, number))
		number++;
	return channel_rail(channel, number);
}

#define channel_for_each_rail(name, channel)                          \
	for (struct rail *name = channel_rail_from(channel, 0); name; \
	     name = channel_rail_from(channel, name->number + 1U))

/* rails.c */
/* Makes these the channel's rails, the best first. It takes the endpoints, or their @match, over.
 */
void rails_install(struct channel *channel, const struct rail_plan *plans, unsigned int count,
		   uint32_t match);
void rails_destroy(struct channel *channel);
/* For measurements: from now on its channel sends on @rail alone, whenever that is alive. */
void rail_confine(struct rail *rail);
/* How to answer @source: by the rail that leads there, if there is one, rather than by routing. */
const struct vicqp_path *rails_path_back(const struct channel *channel,
					 const struct vicqp_path *source);
COLD void rail_set_dead(struct rail *rail, bool is_dead);
/* The rail for the next @size of @unsent bulk bytes, or NULL to wait. It may lower @size. */
struct rail *rails_choose(struct channel *channel, uint64_t unsent, uint64_t *size);

/* transmit.c */
/* How much of @wanted to send now: full packets, and no dribble while a window is nearly shut. */
uint32_t rail_burst_size(const struct rail *rail, enum stream_kind kind, uint64_t wanted);

/* rail.c */
struct rail *rail_create(struct channel *channel, uint8_t number);
void rail_destroy(struct rail *rail);
void rail_set_path(struct rail *rail, const struct vicqp_path *path, uint32_t mtu);
void rail_set_mtu(struct rail *rail, uint32_t mtu);
/* The published address that it sends from, or NULL if it stays within the host. */
const struct vicqp_interface *rail_interface(const struct rail *rail);
void rail_send_ack(struct rail *rail);
void rail_send_ping(struct rail *rail);

/* recovery.c */
/*
 * Takes in ranges of packets that the peer has, newest first. The link's clock must be fresh.
 * @prompt_at is when this would have come if neither host had made it wait, or 0 if unknown.
 */
void rail_acked(struct rail *rail, const struct number_range *ranges, unsigned int count,
		uint64_t prompt_at);
void rail_widen_reorder_allowance(struct rail *rail);
/* Takes back the newest flight, which the engine did not send. */
void rail_recall(struct rail *rail);
/* Has all that is in flight sent again, on whichever rail is in use. */
void rail_abandon_flights(struct rail *rail);
/* Declares lost what has waited long enough, and pings. Returns when to call again. */
uint64_t rail_check_flights(struct rail *rail);

/* Every packet acknowledges the newest run of numbers received. */
static inline void rail_fill_header(const struct rail *rail, struct wire_header *header,
				    uint8_t kind, uint64_t offset)
{
	const struct number_range *newest = &rail->receipts.ranges[0];

	*header = (struct wire_header){
		.kind = kind,
		.rail = rail->number,
		.ack_count = htole16((uint16_t)min_u32(newest->end - newest->start, UINT16_MAX)),
		.connection = rail->channel->connection_out,
		.number = htole32(rail->next_number),
		.ack_end = htole32(newest->end),
		.offset = htole64(offset),
	};
}

#endif
