// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Alltoall: directly, or for many small blocks in logarithmic rounds, by Bruck's method. */
#include <errno.h>

#include "coll/call.h"

#define MOST_RANKS_ALWAYS_DIRECT 8
#define LARGEST_RELAYED_BLOCK 512

/* One side's blocks, and a cursor over them. */
struct side {
	const void *bytes;
	size_t size; /* of each, unless there are @sizes */
	const size_t *sizes;
	const size_t *offsets; /* NULL: end to end */
	int rank;
	size_t sum; /* of the sizes before @rank */
};

static size_t block_size(const struct side *side, int rank)
{
	return side->sizes ? side->sizes[rank] : side->size;
}

/* Quick for a rank next to the one before. */
static void *block_of(struct side *side, int rank)
{
	if (side->offsets)
		return byte_at(side->bytes, block_size(side, rank) ? side->offsets[rank] : 0);
	while (side->rank < rank)
		side->sum += block_size(side, side->rank++);
	while (side->rank > rank)
		side->sum -= block_size(side, --side->rank);
	return byte_at(side->bytes, side->sum);
}

/* Where the blocks end. */
static uint64_t extent_of(const struct side *side, int ranks)
{
	uint64_t end = 0;

	if (!side->sizes)
		return size_product((uint64_t)ranks, side->size);
	for (int rank = 0; rank < ranks; rank++) {
		if (side->sizes[rank])
			end = max_u64(end, size_sum(side->offsets ? side->offsets[rank] : end,
						    side->sizes[rank]));
	}
	return end;
}

static void check_sides(struct call *call, struct side *out, struct side *in)
{
	call_fail(call, check_buffer(out->bytes, extent_of(out, call->comm->size)));
	call_fail(call, check_buffer(in->bytes, extent_of(in, call->comm->size)));
	if (call->error)
		*out = *in = (struct side){ 0 };
}

/* Even empty blocks are sent: only so can a rank learn that it expects too much. */
static void send_directly(struct call *call, struct side *out, struct side *in)
{
	int rank = call->comm->rank, ranks = call->comm->size;
	struct request sends[WINDOW], receives[WINDOW];

	for (int started = 1, finished = 1; finished < ranks; finished++) {
		for (; started < ranks && started - finished < WINDOW; started++) {
			int to = (rank + started) % ranks, from = (rank + ranks - started) % ranks;

			call_start_receive(call, &receives[started % WINDOW], from,
					   block_of(in, from), block_size(in, from));
			call_start_send(call, &sends[started % WINDOW], to, block_of(out, to),
					block_size(out, to));
		}
		call_finish_receive(call, &receives[finished % WINDOW]);
		call_finish_send(call, &sends[finished % WINDOW]);
	}
}

static void exchange_directly(struct call *call, struct side *out, struct side *in)
{
	int rank = call->comm->rank;
	struct scratch copy;
	size_t copied = out->bytes == in->bytes ? extent_of(out, call->comm->size) : 0;

	scratch_get(&copy, call, copied);
	call_copy(call, copy.bytes, out->bytes, copied);
	if (copied)
		out->bytes = copy.bytes;
	if (block_size(out, rank) != block_size(in, rank))
		call_fail(call, -EMSGSIZE);
	call_copy(call, block_of(in, rank), block_of(out, rank), block_size(in, rank));
	send_directly(call, out, in);
	scratch_put(&copy);
}

/* The block that has D ranks to go lies in slot D, and moves in the rounds of D's set bits. */
static void exchange_by_relays(struct call *call, const void *send, void *receive, size_t size)
{
	size_t rank = (size_t)call->comm->rank, ranks = (size_t)call->comm->size;
	struct scratch slots;
	void *out, *in;

	scratch_get(&slots, call, 2 * ranks * size);
	out = byte_at(slots.bytes, ranks * size);
	in = byte_at(out, ranks / 2 * size);
	for (size_t slot = 0; slot < ranks; slot++)
		call_copy(call, byte_at(slots.bytes, slot * size),
			  byte_at(send, (rank + slot) % ranks * size), size);

	for (size_t bit = 1; bit < ranks; bit *= 2) {
		size_t moved = 0;

		for (size_t slot = bit; slot < ranks; slot = (slot + 1) | bit, moved += size)
			call_copy(call, byte_at(out, moved), byte_at(slots.bytes, slot * size),
				  size);
		call_exchange(call, (int)((rank + bit) % ranks), out, moved,
			      (int)((rank + ranks - bit) % ranks), in, moved);
		moved = 0;
		for (size_t slot = bit; slot < ranks; slot = (slot + 1) | bit, moved += size)
			call_copy(call, byte_at(slots.bytes, slot * size), byte_at(in, moved),
				  size);
	}

	for (size_t slot = 0; slot < ranks; slot++)
		call_copy(call, byte_at(receive, (rank + ranks - slot) % ranks * size),
			  byte_at(slots.bytes, slot * size), size);
	scratch_put(&slots);
}

/*
 * Ranks with large blocks run the rounds too, empty. A rank that comes through without an error
 * then knows that all have its size. One with small blocks and an error does not, and others may be
 * waiting for it to send directly. A bad argument or size has failed every rank, so all of them
 * send, and it takes their messages. After other errors some may not, so it waits for none.
 */
static void exchange_among_many(struct call *call, struct side *out, struct side *in, bool is_small)
{
	exchange_by_relays(call, out->bytes, (void *)in->bytes, is_small ? in->size : 0);
	if (!is_small || call->error == -EINVAL || call->error == -EMSGSIZE) {
		exchange_directly(call, out, in);
		return;
	}
	for (int rank = 0; call->error && rank < call->comm->size; rank++) {
		if (rank != call->comm->rank)
			call_send(call, rank, NULL, 0);
	}
}

EXPORT int vicqp_alltoall(struct vicqp_comm *comm, const void *send, void *receive, size_t size)
{
	struct side out = { .bytes = send, .size = size }, in = { .bytes = receive, .size = size };
	struct call call;

	if (!comm)
		return -EINVAL;
	call_begin(&call, comm, size, 0);
	check_sides(&call, &out, &in);
	if (comm->size <= MOST_RANKS_ALWAYS_DIRECT)
		exchange_directly(&call, &out, &in);
	else
		exchange_among_many(&call, &out, &in, size <= LARGEST_RELAYED_BLOCK);
	return call_end(&call);
}

EXPORT int vicqp_alltoallv(struct vicqp_comm *comm, const void *send, const size_t *send_sizes,
			   const size_t *send_offsets, void *receive, const size_t *receive_sizes,
			   const size_t *receive_offsets)
{
	struct side out = { .bytes = send, .sizes = send_sizes, .offsets = send_offsets };
	struct side in = { .bytes = receive, .sizes = receive_sizes, .offsets = receive_offsets };
	struct call call;

	if (!comm)
		return -EINVAL;
	call_begin(&call, comm, 0, send_sizes && receive_sizes ? 0 : -EINVAL);
	check_sides(&call, &out, &in);
	exchange_directly(&call, &out, &in);
	return call_end(&call);
}
