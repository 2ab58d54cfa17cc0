// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The window changes once a round trip. It follows the delay in queues, to keep them short, and
 * backs off on loss. The delay that it aims for adapts: down where a queue overflows before
 * reaching it, and up where others keep the queue fuller, so that they cannot starve us.
 */
#include "link/congestion.h"

/* Nothing paces a first window, and many senders may start at once. */
#define INITIAL_WINDOW (32U << 10)
#define AMPLE_WINDOW (96U << 10)
/* Below a jumbo frame, so that many senders fit one shallow queue: packets then get shorter. */
#define SMALLEST_WINDOW (4U << 10)
#define LARGEST_WINDOW (64U << 20)
#define WINDOW_STEP 512

#define USUAL_TARGET (500 * MICROSECOND)
#define LOWEST_TARGET (40 * MICROSECOND)
#define HIGHEST_TARGET (100 * MILLISECOND)
#define CORNERED_WINDOW (4 * SMALLEST_WINDOW)
#define CORNERED_TIME (50 * MILLISECOND)

/* One in so many bytes, of the last so many; an event counts as at most a jumbo frame. */
#define TOLERATED_LOSS 50
#define LOSS_MEMORY (1U << 20)
#define LOSS_EVENT 9000

#define ERA (10 * SECOND)
#define ASSUMED_ROUND_TRIP (100 * MICROSECOND)
#define RATE_MEMORY (40 * MILLISECOND)

void congestion_restart(struct congestion *congestion)
{
	*congestion = (struct congestion){
		.window = INITIAL_WINDOW,
		.is_starting = true,
		.round_trip = ASSUMED_ROUND_TRIP,
		.round_trip_deviation = ASSUMED_ROUND_TRIP / 2,
		.round_shortest = NEVER,
		.shortest = { NEVER, NEVER },
		.delay_target = USUAL_TARGET,
		.recent_acked = LOSS_MEMORY / 4,
		.busy_bytes = INITIAL_WINDOW,
		.busy_time = ASSUMED_ROUND_TRIP,
	};
}

static void set_window(struct congestion *congestion, uint64_t window)
{
	congestion->window = (uint32_t)min_u64(max_u64(window, SMALLEST_WINDOW), LARGEST_WINDOW);
}

static uint64_t update_empty_round_trip(struct congestion *congestion, uint64_t now)
{
	if (now - congestion->era_started_at >= ERA) {
		congestion->era_started_at = now;
		congestion->shortest[1] = congestion->shortest[0];
		congestion->shortest[0] = NEVER;
	}
	congestion->shortest[0] = min_u64(congestion->shortest[0], congestion->round_shortest);
	return min_u64(congestion->shortest[0], congestion->shortest[1]);
}

static void adapt_target(struct congestion *congestion, uint64_t now)
{
	uint64_t target = congestion->delay_target;

	if (congestion->queue_delay <= target + target / 4) {
		congestion->cornered_since = 0;
		/* With room to spare, it drifts back to the usual. */
		if (target < USUAL_TARGET)
			congestion->delay_target += target / 1024 + 1;
		else if (congestion->window > AMPLE_WINDOW)
			congestion->delay_target = max_u64(target - target / 64, USUAL_TARGET);
	} else if (!congestion->cornered_since || congestion->window > CORNERED_WINDOW) {
		congestion->cornered_since = now;
	} else if (now - congestion->cornered_since >= CORNERED_TIME) {
		congestion->cornered_since = 0;
		congestion->delay_target = min_u64(target + target / 2, HIGHEST_TARGET);
	}
}

static void end_round(struct congestion *congestion, uint64_t now)
{
	uint64_t empty = update_empty_round_trip(congestion, now);
	uint64_t delay = congestion->round_shortest - empty, target = congestion->delay_target;
	uint64_t window = congestion->window;

	congestion->queue_delay = delay;
	congestion->is_starting &= delay < target / 2;
	if (congestion->is_starting)
		window *= 2;
	else if (delay < target / 4)
		window += window / 16 + WINDOW_STEP;
	else if (delay <= target)
		window += WINDOW_STEP;
	else /* Halfway to what would meet the target: the effect shows only a round later. */
		window = window / 2 + window * (empty + target) / (2 * (empty + delay)) +
			 WINDOW_STEP / 2;
	if (congestion->round_started_at > congestion->reduced_at || window < congestion->window)
		set_window(congestion, window);
	adapt_target(congestion, now);

	congestion->round_started_at = now;
	congestion->round_shortest = NEVER;
	congestion->round_filled_window = false;
}

void congestion_sample_path(struct congestion *congestion, uint64_t sent_at, uint64_t sample,
			    uint64_t now)
{
	congestion->round_shortest = min_u64(congestion->round_shortest, sample);
	if (congestion->round_filled_window && sent_at >= congestion->round_started_at)
		end_round(congestion, now);
}

void congestion_delivered(struct congestion *congestion, uint32_t bytes, uint64_t sent_at,
			  uint64_t now)
{
	/* An old rate may come of one stall, and must not outweigh what is measured now. */
	if (congestion_rate_is_old(congestion, sent_at)) {
		congestion->busy_bytes =
			congestion->busy_bytes * ASSUMED_ROUND_TRIP / congestion->busy_time + 1;
		congestion->busy_time = ASSUMED_ROUND_TRIP;
	}
	/* Time counts only while something was in flight. */
	now = max_u64(now, congestion->delivered_at);
	congestion->busy_time += now - max_u64(sent_at, congestion->delivered_at);
	congestion->busy_bytes += bytes;
	congestion->delivered_at = now;
	while (congestion->busy_time > RATE_MEMORY) {
		congestion->busy_time /= 2;
		congestion->busy_bytes = congestion->busy_bytes / 2 + 1;
	}
}

/* Notes a loss, and says whether losses are too many to put up with. */
static bool is_lossy(struct congestion *congestion, uint32_t bytes)
{
	while (congestion->recent_acked + congestion->recent_lost > LOSS_MEMORY) {
		congestion->recent_acked /= 2;
		congestion->recent_lost /= 2;
	}
	congestion->recent_lost += bytes;
	return congestion->recent_lost * TOLERATED_LOSS > congestion->recent_acked;
}

void congestion_lost(struct congestion *congestion, uint32_t bytes, uint64_t sent_at, uint64_t now)
{
	congestion->is_starting = false;
	/* Packets that were in flight together are lost in one event, as deep as they are many. */
	if (sent_at <= congestion->reduced_at) {
		set_window(congestion, congestion->window - min_u32(bytes / 2, congestion->window));
		return;
	}
	congestion->reduced_at = now;
	set_window(congestion, (uint64_t)congestion->window * 7 / 10);
	if (!is_lossy(congestion, min_u32(bytes, LOSS_EVENT)))
		return;
	/* A queue that overflows is about as long as it can be. */
	if (congestion->queue_delay >= LOWEST_TARGET)
		congestion->delay_target =
			max_u64(min_u64(congestion->delay_target, congestion->queue_delay * 2 / 3),
				LOWEST_TARGET);
	/* A rail that started behind others' traffic has never seen the queue empty. */
	congestion->shortest[0] -= congestion->shortest[0] / 4;
}
