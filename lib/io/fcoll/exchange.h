/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * An exchange cuts each domain into windows; round N is every domain's window N. A rank sends its
 * slice of a window only to that window's aggregator, and each slice names the sender's next. So
 * there is no collective step between rounds, and windows that nobody touches cost nothing.
 *
 * All memory is reserved beforehand, and a rank that meets an error still sends and receives every
 * message that others expect.
 */
#ifndef VICQP_IO_FCOLL_EXCHANGE_H
#define VICQP_IO_FCOLL_EXCHANGE_H

#include "io/fcoll/internal.h"
#include "io/fcoll/slice.h"
#include "job/request.h"

#define OPEN_ROUNDS 4 /* that a rank may have under way */
#define OPEN_BATCHES 2 /* one is in the network while the other is in the file system */

enum {
	TAG_SLICE = FCOLL_TAGS - 2,
	TAG_DATA
};

/* One rank's bytes in one window, as either end sees them. */
struct parcel {
	struct request slice_request;
	struct request data_request;
	struct slice *slice;
	char *data;
	uint64_t first; /* in the footprint of the rank that owns it */
	int rank; /* the other end */
};

/* The parcels that a rank sends in one round, or that an aggregator handles together. */
struct batch {
	uint64_t round;
	struct parcel *parcels;
	int count;
	char *slices;
	char *data;
};

/* It is kept from call to call, and grows alike on all ranks. */
struct workspace {
	uint64_t window_size;
	uint64_t share_size;
	int domains;
	struct batch rounds[OPEN_ROUNDS];
	struct batch batches[OPEN_BATCHES];
	uint64_t *next_to; /* by domain: the next round in which this rank has a slice for it */
	uint64_t *next_from; /* by rank: the next in which that has one for this aggregator */
	char *window;
	uint64_t *cover;
};

struct exchange {
	struct fcoll *fcoll;
	const struct footprint *footprint;
	struct workspace *workspace;
	bool write;
	bool by_group;
	bool is_fine;
	uint64_t window_size;
	const struct domain *domain; /* that this rank serves, or NULL */
	unsigned int batches_opened;
	struct verdict verdict;
	uint64_t count; /* of a read */
};

/* An aggregator takes another parcel into a batch as long as the largest would fit. */
static inline size_t batch_slices_size(uint64_t window, int ranks)
{
	return 2 * slice_bound(window, window) + (size_t)ranks * slice_bound(window, 1);
}

static inline size_t batch_data_size(uint64_t window)
{
	return 3 * window;
}

/* workspace.c. Collective if the workspace has to grow. */
int workspace_reserve(struct fcoll *fcoll, uint64_t window_size, uint64_t share_size);

/* exchange.c */
void exchange_fail(struct exchange *exchange, int error, int64_t offset);
void exchange_start(const struct exchange *exchange, struct request *request, enum action action,
		    int rank, int tag, void *buffer, size_t size);
/* Waits for @request, and says whether it succeeded. */
bool exchange_finish(struct exchange *exchange, struct request *request);
int64_t window_start(const struct exchange *exchange, const struct domain *domain, uint64_t round);
/* Gives NO_WINDOW from the end of @domain on. */
uint64_t round_at(const struct exchange *exchange, const struct domain *domain, int64_t offset);
/* The round in which @rank first has a slice, perhaps an empty one, for domain number @index. */
uint64_t first_round(const struct exchange *exchange, int rank, int index);
/* Fills in this rank's @parcel for a window, but for its data. */
void parcel_describe(const struct exchange *exchange, const struct domain *domain, uint64_t round,
		     struct parcel *parcel);

/* Hands the caller the @size bytes that a read brought for its own @parcel. */
void parcel_deliver(struct exchange *exchange, const struct parcel *parcel, uint64_t size);

/* aggregator.c */
void aggregator_begin(struct exchange *exchange);
uint64_t aggregator_next_round(const struct exchange *exchange);
/* Takes slices of @round, which their senders must be free to send. */
void aggregator_serve(struct exchange *exchange, uint64_t round);
void aggregator_end(struct exchange *exchange);

#endif
