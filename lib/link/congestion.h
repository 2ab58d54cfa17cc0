/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How much a rail may have in flight, how long a round trip takes, and how fast it delivers. */
#ifndef VICQP_LINK_CONGESTION_H
#define VICQP_LINK_CONGESTION_H

#include "base/clock.h"
#include "base/compiler.h"

struct congestion {
	uint32_t window;
	bool is_starting;
	bool round_filled_window;
	uint64_t round_trip; /* smoothed */
	uint64_t round_trip_deviation;
	uint64_t round_started_at;
	uint64_t round_shortest; /* round trip in this round */
	uint64_t shortest[2]; /* in this era and the last: the round trip with empty queues */
	uint64_t era_started_at;
	uint64_t queue_delay; /* in the last round */
	uint64_t delay_target;
	uint64_t cornered_since; /* or 0 */
	uint64_t reduced_at;
	uint64_t recent_acked;
	uint64_t recent_lost;
	uint64_t delivered_at;
	uint64_t busy_bytes;
	uint64_t busy_time;
};

/* Forgets all that was learnt of the path. */
void congestion_restart(struct congestion *congestion);
/* A packet sent at @sent_at spent @sample in the network alone, there and back. */
void congestion_sample_path(struct congestion *congestion, uint64_t sent_at, uint64_t sample,
			    uint64_t now);
/* Bulk bytes that left at @sent_at have arrived. @now leaves out time spent waiting for hosts. */
void congestion_delivered(struct congestion *congestion, uint32_t bytes, uint64_t sent_at,
			  uint64_t now);
void congestion_lost(struct congestion *congestion, uint32_t bytes, uint64_t sent_at, uint64_t now);

/* In bytes per nanosecond, and never 0. */
static inline double congestion_rate(const struct congestion *congestion)
{
	return (double)congestion->busy_bytes / (double)congestion->busy_time;
}

static inline bool congestion_rate_is_old(const struct congestion *congestion, uint64_t now)
{
	return now > congestion->delivered_at + 50 * MILLISECOND;
}

/* @sample is the whole round trip, with any time that either host took to look. */
static inline void congestion_acked(struct congestion *congestion, uint32_t bytes, uint64_t sample,
				    bool filled_window)
{
	uint64_t error =
		max_u64(sample, congestion->round_trip) - min_u64(sample, congestion->round_trip);

	/* The estimator of RFC 6298. */
	congestion->round_trip_deviation = (3 * congestion->round_trip_deviation + error) / 4;
	congestion->round_trip = (7 * congestion->round_trip + sample) / 8;
	congestion->round_shortest = min_u64(congestion->round_shortest, sample);
	congestion->round_filled_window |= filled_window;
	congestion->recent_acked += bytes;
}

#endif
