// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A rank's own side of an exchange, and the schedule that interleaves it with an aggregator's. */
#include "io/fcoll/exchange.h"

#include <errno.h>

/* A window this small is still in the core's cache when it is written. */
#define CACHED_WINDOW (UINT64_C(512) << 10)
/* An aggregator serves so many rounds beyond the oldest that it waits for as a sender. */
#define LEAD 1

void exchange_fail(struct exchange *exchange, int error, int64_t offset)
{
	struct verdict *verdict = &exchange->verdict;

	if (!verdict->error)
		verdict->error = error;
	if (offset < verdict->failed_at)
		verdict->failed_at = offset;
}

/* Not vicqp_isend(), which allocates, and so could leave the other end waiting. */
void exchange_start(const struct exchange *exchange, struct request *request, enum action action,
		    int rank, int tag, void *buffer, size_t size)
{
	struct vicqp_comm *comm = exchange->fcoll->file.comm;

	port_enter(comm->job->port);
	plan_start(&(struct plan){ comm, buffer, size, rank, tag, action }, request);
	cut_off_if_starved(comm, rank, request->done ? request->error : 0);
	port_leave(comm->job->port);
}

bool exchange_finish(struct exchange *exchange, struct request *request)
{
	struct job *job = exchange->fcoll->file.comm->job;

	port_enter(job->port);
	job_await(job, request);
	port_leave(job->port);
	if (request->error)
		exchange_fail(exchange, request->error, 0);
	return !request->error;
}

int64_t window_start(const struct exchange *exchange, const struct domain *domain, uint64_t round)
{
	const uint64_t unit = min_u64(exchange->fcoll->file.stripe_size, exchange->window_size);

	return (int64_t)((uint64_t)domain->start / unit * unit + round * exchange->window_size);
}

uint64_t round_at(const struct exchange *exchange, const struct domain *domain, int64_t offset)
{
	if (offset >= domain->end)
		return NO_WINDOW;
	return (uint64_t)(offset - window_start(exchange, domain, 0)) / exchange->window_size;
}

uint64_t first_round(const struct exchange *exchange, int rank, int index)
{
	const struct groups *groups = &exchange->fcoll->groups;
	const struct summary *summary = &exchange->fcoll->summaries[rank];
	const struct domain *domain = &groups->domains[index];

	if (summary->end <= domain->start || (exchange->by_group && groups->of_rank[rank] != index))
		return NO_WINDOW;
	return round_at(exchange, domain,
			summary->start > domain->start ? summary->start : domain->start);
}

void parcel_describe(const struct exchange *exchange, const struct domain *domain, uint64_t round,
		     struct parcel *parcel)
{
	const struct footprint *footprint = exchange->footprint;
	const int64_t start = window_start(exchange, domain, round);
	const int64_t end = start + (int64_t)exchange->window_size;
	const uint64_t beyond =
		footprint_position(footprint, end < domain->end ? end : domain->end);

	parcel->first = footprint_position(footprint, round ? start : domain->start);
	slice_encode(parcel->slice, footprint, parcel->first, beyond - parcel->first, start);
	parcel->slice->next = NO_WINDOW;
	if (beyond < footprint->access->size)
		parcel->slice->next =
			round_at(exchange, domain, footprint_locate(footprint, beyond).offset);
}

static uint64_t next_own_round(const struct exchange *exchange)
{
	uint64_t round = NO_WINDOW;

	for (int i = 0; i < exchange->fcoll->groups.count; i++)
		round = min_u64(round, exchange->workspace->next_to[i]);
	return round;
}

static void start_round(struct exchange *exchange, struct batch *batch, uint64_t round)
{
	const struct fcoll *fcoll = exchange->fcoll;
	char *slices = batch->slices, *stage = batch->data;

	batch->round = round;
	batch->count = 0;
	for (int turn = 0; turn < fcoll->groups.count; turn++) {
		/* Not all ranks begin with the same aggregator. */
		const int index = (turn + fcoll->rank) % fcoll->groups.count;
		const struct domain *domain = &fcoll->groups.domains[index];
		struct parcel *parcel = &batch->parcels[batch->count];
		struct slice *slice = (struct slice *)slices;

		if (exchange->workspace->next_to[index] != round)
			continue;
		batch->count++;
		parcel->slice = slice;
		parcel_describe(exchange, domain, round, parcel);
		exchange->workspace->next_to[index] = slice->next;
		slices += slice_size(slice);
		exchange_start(exchange, &parcel->slice_request, ACTION_SEND, domain->aggregator,
			       TAG_SLICE, slice, slice_size(slice));
		if (!slice->size)
			continue;
		parcel->data =
			footprint_stage(exchange->footprint, parcel->first, slice->size, stage);
		stage += slice->size;
		exchange_start(exchange, &parcel->data_request,
			       exchange->write ? ACTION_SEND : ACTION_RECEIVE, domain->aggregator,
			       TAG_DATA, parcel->data, slice->size);
	}
}

void parcel_deliver(struct exchange *exchange, const struct parcel *parcel, uint64_t size)
{
	footprint_unstage(exchange->footprint, parcel->first, size, parcel->data);
	if (size < parcel->slice->size)
		exchange->count = min_u64(exchange->count, parcel->first + size);
}

static void finish_round(struct exchange *exchange, struct batch *batch)
{
	for (struct parcel *parcel = batch->parcels; batch->count; batch->count--, parcel++) {
		bool arrived;

		exchange_finish(exchange, &parcel->slice_request);
		if (!parcel->slice->size)
			continue;
		arrived = exchange_finish(exchange, &parcel->data_request);
		if (!exchange->write)
			parcel_deliver(exchange, parcel,
				       arrived ? parcel->data_request.envelope.size : 0);
	}
}

/*
 * A rank serves a round only once it has started its own, and waits for its own only once it has
 * served that round. So whoever waits, waits for an earlier round than its waiter, and none hangs.
 */
static void run_rounds(struct exchange *exchange)
{
	struct batch *rounds = exchange->workspace->rounds;
	uint64_t started = 0, finished = 0, own = next_own_round(exchange);

	for (;;) {
		uint64_t served;

		for (; own != NO_WINDOW && started - finished < OPEN_ROUNDS; started++) {
			start_round(exchange, &rounds[started % OPEN_ROUNDS], own);
			own = next_own_round(exchange);
		}
		served = aggregator_next_round(exchange);
		if (served != NO_WINDOW &&
		    (started - finished <= LEAD ||
		     served <= rounds[(finished + LEAD) % OPEN_ROUNDS].round))
			aggregator_serve(exchange, served);
		else if (finished < started)
			finish_round(exchange, &rounds[finished++ % OPEN_ROUNDS]);
		else
			return;
	}
}

/* Whole stripes, unless the buffer is smaller than one; and no more than the domains need. */
static uint64_t choose_window(const struct fcoll *fcoll)
{
	const uint64_t stripe = fcoll->file.stripe_size;
	const uint64_t limit = min_u64(fcoll->file.buffer_size, LARGEST_WINDOW);
	uint64_t window = 0;

	for (int i = 0; i < fcoll->groups.count; i++) {
		const struct domain *domain = &fcoll->groups.domains[i];

		window = max_u64(window, (uint64_t)(domain->end - domain->start) +
						 (uint64_t)domain->start % stripe);
	}
	window = DIV_ROUND_UP(min_u64(window, CACHED_WINDOW), stripe) * stripe;
	if (window <= limit)
		return window;
	return limit < stripe ? limit : limit / stripe * stripe;
}

struct verdict exchange_run(struct fcoll *fcoll, const struct footprint *footprint, bool by_group,
			    uint64_t *count)
{
	struct exchange exchange = { .fcoll = fcoll,
				     .footprint = footprint,
				     .write = footprint->access->write,
				     .by_group = by_group,
				     .is_fine = traits_of_all(fcoll) & IS_FINE,
				     .window_size = choose_window(fcoll),
				     .verdict = { 0, INT64_MAX },
				     .count = footprint->access->size };
	uint64_t largest = 0;
	int error;

	for (int rank = 0; rank < fcoll->size; rank++)
		largest = max_u64(largest, fcoll->summaries[rank].size);
	error = workspace_reserve(fcoll, exchange.window_size, largest);
	if (error)
		return (struct verdict){ error, 0 };
	exchange.workspace = fcoll->workspace;
	for (int i = 0; i < fcoll->groups.count; i++) {
		const bool is_own = fcoll->groups.domains[i].aggregator == fcoll->rank;

		exchange.workspace->next_to[i] =
			is_own ? NO_WINDOW : first_round(&exchange, fcoll->rank, i);
	}
	aggregator_begin(&exchange);
	run_rounds(&exchange);
	aggregator_end(&exchange);
	*count = exchange.count;
	return exchange.verdict;
}
