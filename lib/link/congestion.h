/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How much a rail may have in flight, and how long its packets take to be acknowledged. */
#ifndef VICQP_LINK_CONGESTION_H
#define VICQP_LINK_CONGESTION_H

#include "base/clock.h"
#include "base/compiler.h"

struct congestion {
	uint32_t window;
	uint32_t slow_start_limit;
	uint32_t packet_size;
	uint32_t growth_credit; /* bytes acknowledged towards the next packet of window */
	uint64_t reduced_at;
	uint64_t round_trip; /* smoothed */
	uint64_t round_trip_deviation;
};

void congestion_init(struct congestion *congestion, uint32_t packet_size, uint64_t round_trip);
/* For bytes that were sent while the window was in use. */
void congestion_acked(struct congestion *congestion, uint32_t bytes, uint64_t sent_at);
void congestion_lost(struct congestion *congestion, uint64_t sent_at, uint64_t now);

/* The estimator of RFC 6298. */
static inline void congestion_sample(struct congestion *congestion, uint64_t round_trip)
{
	uint64_t error = max_u64(round_trip, congestion->round_trip) -
			 min_u64(round_trip, congestion->round_trip);

	congestion->round_trip_deviation = (3 * congestion->round_trip_deviation + error) / 4;
	congestion->round_trip = (7 * congestion->round_trip + round_trip) / 8;
}

#endif
