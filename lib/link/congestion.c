// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "link/congestion.h"

/* Enough for the largest eager message to leave at once. */
#define INITIAL_WINDOW (96U << 10)
#define LARGEST_WINDOW (64U << 20)

void congestion_init(struct congestion *congestion, uint32_t packet_size, uint64_t round_trip)
{
	*congestion = (struct congestion){
		.window = INITIAL_WINDOW,
		.slow_start_limit = LARGEST_WINDOW,
		.packet_size = packet_size,
		.round_trip = round_trip,
		.round_trip_deviation = round_trip / 2,
	};
}

void congestion_acked(struct congestion *congestion, uint32_t bytes, uint64_t sent_at)
{
	if (sent_at <= congestion->reduced_at || congestion->window >= LARGEST_WINDOW)
		return;
	if (congestion->window < congestion->slow_start_limit) {
		congestion->window += bytes;
		return;
	}
	congestion->growth_credit += bytes;
	if (congestion->growth_credit >= congestion->window) {
		congestion->growth_credit = 0;
		congestion->window += congestion->packet_size;
	}
}

void congestion_lost(struct congestion *congestion, uint64_t sent_at, uint64_t now)
{
	/* Losses among packets that were in flight together are one event. */
	if (sent_at <= congestion->reduced_at)
		return;
	congestion->reduced_at = now;
	congestion->window = max_u32(congestion->window / 10 * 7, 2 * congestion->packet_size);
	congestion->slow_start_limit = congestion->window;
}
