// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * An aggregator's side of an exchange. It takes a window's parcels as one batch, or as several if
 * ranks overlap so much that they would not fit, and moves each batch through the window's buffer.
 */
#include <errno.h>

#include "io/fcoll/cover.h"
#include "io/fcoll/exchange.h"

/* The stretch of a window that a batch touches. */
struct stretch {
	int64_t origin;
	uint64_t low;
	uint64_t high;
};

void aggregator_begin(struct exchange *exchange)
{
	const struct fcoll *fcoll = exchange->fcoll;
	const int index = fcoll->groups.of_rank[fcoll->rank];

	if (fcoll->groups.domains[index].aggregator != fcoll->rank)
		return;
	exchange->domain = &fcoll->groups.domains[index];
	for (int rank = 0; rank < fcoll->size; rank++)
		exchange->workspace->next_from[rank] = first_round(exchange, rank, index);
}

uint64_t aggregator_next_round(const struct exchange *exchange)
{
	uint64_t round = NO_WINDOW;

	for (int rank = 0; exchange->domain && rank < exchange->fcoll->size; rank++)
		round = min_u64(round, exchange->workspace->next_from[rank]);
	return round;
}

static bool is_own(const struct exchange *exchange, const struct parcel *parcel)
{
	return parcel->rank == exchange->fcoll->rank;
}

static void receive_slice(struct exchange *exchange, struct parcel *parcel, uint64_t round)
{
	const uint64_t window = exchange->window_size;
	const struct domain *domain = exchange->domain;
	const uint64_t left = (uint64_t)(domain->end - window_start(exchange, domain, round));
	struct request *request = &parcel->slice_request;
	struct slice *slice = parcel->slice;

	exchange_start(exchange, request, ACTION_RECEIVE, parcel->rank, TAG_SLICE, slice,
		       slice_bound(window, window));
	if (exchange_finish(exchange, request) &&
	    slice_fits(slice, request->envelope.size, min_u64(window, left)) &&
	    (slice->next == NO_WINDOW ||
	     (slice->next > round && slice->next <= round_at(exchange, domain, domain->end - 1))))
		return;
	exchange_fail(exchange, -EPROTO, 0);
	*slice = (struct slice){ .next = NO_WINDOW };
}

/* Gathers the slices of a batch and, for a write, asks for their data. */
static void open_batch(struct exchange *exchange, struct batch *batch, uint64_t round)
{
	const uint64_t window = exchange->window_size;
	const int ranks = exchange->fcoll->size;
	uint64_t *next_from = exchange->workspace->next_from;
	size_t slices = 0, data = 0;

	batch->round = round;
	for (int rank = 0; rank < ranks; rank++) {
		struct parcel *parcel = &batch->parcels[batch->count];

		if (next_from[rank] != round)
			continue;
		if (slices + slice_bound(window, window) > batch_slices_size(window, ranks) ||
		    data + window > batch_data_size(window))
			return;
		parcel->rank = rank;
		parcel->slice = (struct slice *)(batch->slices + slices);
		parcel->data = batch->data + data;
		if (is_own(exchange, parcel))
			parcel_describe(exchange, exchange->domain, round, parcel);
		else
			receive_slice(exchange, parcel, round);
		next_from[rank] = parcel->slice->next;
		if (!parcel->slice->size)
			continue;
		batch->count++;
		slices += slice_size(parcel->slice);
		data += parcel->slice->size;
		if (is_own(exchange, parcel))
			parcel->data = footprint_stage(exchange->footprint, parcel->first,
						       parcel->slice->size, parcel->data);
		else if (exchange->write)
			exchange_start(exchange, &parcel->data_request, ACTION_RECEIVE, rank,
				       TAG_DATA, parcel->data, parcel->slice->size);
	}
}

static struct stretch stretch_of(const struct exchange *exchange, const struct batch *batch)
{
	struct stretch stretch = { window_start(exchange, exchange->domain, batch->round),
				   UINT64_MAX, 0 };

	for (int i = 0; i < batch->count; i++) {
		stretch.low = min_u64(stretch.low, batch->parcels[i].slice->low);
		stretch.high = max_u64(stretch.high, batch->parcels[i].slice->high);
	}
	return stretch;
}

/* Moves @stretch between the window and the file, and returns how far it got. */
static uint64_t move_stretch(struct exchange *exchange, struct stretch stretch)
{
	uint64_t reached = stretch.low;
	int error = 0;

	if (!exchange->verdict.error)
		error = access_bytes(exchange->fcoll->file.fd, exchange->write,
				     exchange->workspace->window + stretch.low,
				     stretch.high - stretch.low,
				     stretch.origin + (int64_t)stretch.low, &reached);
	if (error)
		exchange_fail(exchange, error, stretch.origin + (int64_t)reached);
	return reached;
}

static void write_supplied(struct exchange *exchange, struct stretch all)
{
	const uint64_t *cover = exchange->workspace->cover;
	struct stretch some = { all.origin, 0, all.low };

	while ((some.low = cover_find(cover, some.high, all.high, true)) < all.high) {
		some.high = cover_find(cover, some.low, all.high, false);
		move_stretch(exchange, some);
	}
}

/* Checks the slices too, so it comes before any copy. Gives the number of unbroken stretches. */
static uint64_t survey_cover(struct exchange *exchange, const struct batch *batch,
			     struct stretch stretch)
{
	uint64_t *cover = exchange->workspace->cover;

	cover_clear(cover, stretch.low, stretch.high);
	for (int i = 0; i < batch->count; i++) {
		if (slice_walk(batch->parcels[i].slice, cover_mark, cover))
			exchange_fail(exchange, -EPROTO, 0);
	}
	return cover_count(cover, stretch.low, stretch.high);
}

static void write_batch(struct exchange *exchange, const struct batch *batch)
{
	const struct stretch stretch = stretch_of(exchange, batch);
	const int64_t start = stretch.origin + (int64_t)stretch.low;
	const uint64_t span = stretch.high - stretch.low;
	const uint64_t stretches = survey_cover(exchange, batch, stretch);
	const bool is_dense = sieve_pays(true, span, stretches);
	struct guard *guard = &exchange->fcoll->guard;
	char *window = exchange->workspace->window;
	struct permit permit;
	bool sieves;
	int error;

	if (exchange->verdict.error) {
		exchange_fail(exchange, 0, start);
		return;
	}
	permit = guard_admit(guard, start, start + (int64_t)span,
			     intent_of(is_dense, exchange->is_fine));
	sieves = is_dense && permit.may_sieve;
	error = sieves ? access_background(guard->fd, window + stretch.low, span, start) : 0;
	if (error)
		exchange_fail(exchange, error, start);
	for (int i = 0; i < batch->count; i++)
		slice_walk(batch->parcels[i].slice, copier_scatter,
			   &(struct copier){ (uintptr_t)window, batch->parcels[i].data, NULL });
	if (sieves || stretches == 1)
		move_stretch(exchange, stretch);
	else
		write_supplied(exchange, stretch);
	guard_release(guard, permit);
}

/* A visitor that adds up the bytes before @limit. */
struct tally {
	uint64_t limit;
	uint64_t size;
};

static int tally_run(void *context, const struct vicqp_run *run)
{
	struct tally *tally = context;

	tally->size += part_position(&(struct part){ .offset = run->offset,
						     .stride = run->stride,
						     .count = run->count,
						     .size = run->length },
				     (int64_t)tally->limit);
	return 0;
}

/* Copies out the bytes of @parcel that lie before @reached, and returns their number. */
static uint64_t fill_parcel(struct exchange *exchange, const struct parcel *parcel,
			    uint64_t reached)
{
	const struct footprint *footprint = exchange->footprint;
	struct copier copier = { (uintptr_t)exchange->workspace->window, parcel->data, NULL };
	struct tally tally = { reached, 0 };

	if (reached >= parcel->slice->high)
		tally.size = parcel->slice->size;
	else
		slice_walk(parcel->slice, tally_run, &tally);
	copier.end = parcel->data + tally.size;
	if (is_own(exchange, parcel)) {
		/* This may be the caller's buffer, so not a byte too many. */
		footprint_walk(footprint, parcel->first, tally.size,
			       footprint_locate(footprint, parcel->first).offset -
				       parcel->slice->low,
			       copier_gather, &copier);
	} else if (slice_walk(parcel->slice, copier_gather, &copier)) {
		exchange_fail(exchange, -EPROTO, 0);
		return 0;
	}
	return tally.size;
}

static void read_batch(struct exchange *exchange, struct batch *batch)
{
	const uint64_t reached = move_stretch(exchange, stretch_of(exchange, batch));

	for (int i = 0; i < batch->count; i++) {
		struct parcel *parcel = &batch->parcels[i];
		const uint64_t size = fill_parcel(exchange, parcel, reached);

		if (is_own(exchange, parcel))
			parcel_deliver(exchange, parcel, size);
		else
			exchange_start(exchange, &parcel->data_request, ACTION_SEND, parcel->rank,
				       TAG_DATA, parcel->data, size);
	}
}

/* Waits until the data of @batch has crossed, which needs nothing more of the other ends. */
static void close_batch(struct exchange *exchange, struct batch *batch)
{
	for (int i = 0; i < batch->count; i++) {
		struct parcel *parcel = &batch->parcels[i];

		if (!is_own(exchange, parcel) && exchange_finish(exchange, &parcel->data_request) &&
		    exchange->write && parcel->data_request.envelope.size != parcel->slice->size)
			exchange_fail(exchange, -EPROTO, 0);
	}
	if (exchange->write && batch->count)
		write_batch(exchange, batch);
	batch->count = 0;
}

static struct batch *oldest_batch(const struct exchange *exchange)
{
	return &exchange->workspace->batches[exchange->batches_opened % OPEN_BATCHES];
}

void aggregator_serve(struct exchange *exchange, uint64_t round)
{
	struct batch *batch = oldest_batch(exchange);

	open_batch(exchange, batch, round);
	if (!exchange->write && batch->count)
		read_batch(exchange, batch);
	exchange->batches_opened++;
	close_batch(exchange, oldest_batch(exchange));
}

void aggregator_end(struct exchange *exchange)
{
	for (int i = 0; i < OPEN_BATCHES; i++, exchange->batches_opened++)
		close_batch(exchange, oldest_batch(exchange));
}
