// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Allreduce, barrier and exclusive scan. An allreduce combines each host's arrays at its leader,
 * then the leaders' in a butterfly, and hands the result back. A barrier is an allreduce of
 * nothing.
 */
#include <errno.h>

#include "coll/arithmetic.h"
#include "coll/tree.h"

/* From here up, it pays to send half as much in each round, and run the rounds twice. */
#define SMALLEST_HALVED (128 << 10)

struct reduction {
	struct call call;
	const struct arithmetic *arithmetic;
	const void *partial; /* the input, until something has been combined with it */
	void *result;
	size_t count;
	size_t size;
	struct scratch scratch;
};

/* Elements of the result. */
struct range {
	size_t first;
	size_t count;
};

static void reduction_begin(struct reduction *reduction, struct vicqp_comm *comm, const void *in,
			    void *out, size_t count, enum vicqp_number type,
			    enum vicqp_operation operation)
{
	const struct arithmetic *arithmetic = arithmetic_find(type, operation);
	uint64_t size = arithmetic ? size_product(count, arithmetic->width) : UINT64_MAX;
	int error = check_buffer(in, size) || check_buffer(out, size) ? -EINVAL : 0;

	reduction->arithmetic = error ? arithmetic_find(VICQP_U8, VICQP_OR) : arithmetic;
	reduction->partial = in;
	reduction->result = out;
	reduction->count = error ? 0 : count;
	reduction->size = error ? 0 : size;
	call_begin(&reduction->call, comm,
		   ((uint64_t)type << 4 | operation) << SIZE_BITS | reduction->size, error);
}

static int reduction_end(struct reduction *reduction)
{
	int error = call_end(&reduction->call);

	scratch_put(&reduction->scratch);
	return error;
}

static void combine(const struct reduction *reduction, void *left, const void *right, size_t count)
{
	if (!reduction->call.error)
		reduction->arithmetic->combine(left, right, count);
}

static void *element_of(const struct reduction *reduction, const void *array, size_t index)
{
	return byte_at(array, index * reduction->arithmetic->width);
}

/* Where another rank's @range should arrive. The first goes to the result, which saves a copy. */
static void *landing_for(const struct reduction *reduction, struct range range)
{
	return reduction->partial == reduction->result ?
		       reduction->scratch.bytes :
		       element_of(reduction, reduction->result, range.first);
}

static void combine_landed(struct reduction *reduction, struct range range)
{
	const void *other = reduction->partial == reduction->result ?
				    reduction->scratch.bytes :
				    element_of(reduction, reduction->partial, range.first);

	combine(reduction, element_of(reduction, reduction->result, range.first), other,
		range.count);
	reduction->partial = reduction->result;
}

static void absorb(struct reduction *reduction, int rank)
{
	const struct range whole = { 0, reduction->count };

	call_receive(&reduction->call, rank, landing_for(reduction, whole), reduction->size);
	combine_landed(reduction, whole);
}

/* Gives this rank's share to @rank, and takes the whole from it later. */
static void delegate(struct reduction *reduction, int rank)
{
	call_send(&reduction->call, rank, reduction->partial, reduction->size);
	call_receive(&reduction->call, rank, reduction->result, reduction->size);
}

/* Leaves the top of @tree with the share of all in it, and the others with its final result. */
static void reduce_up(struct reduction *reduction, const struct tree *tree)
{
	int children = 0;

	while (tree_child(tree, children) != NO_RANK)
		children++;
	while (children--)
		absorb(reduction, tree_child(tree, children));
	if (tree->place)
		delegate(reduction, tree_parent(tree));
}

/* Both partners put the operands in the same order, so that they get the same bits. */
static void swap_wholes(struct reduction *reduction, int partner)
{
	void *mine = reduction->result, *theirs = reduction->scratch.bytes;
	struct call *call = &reduction->call;

	call_exchange(call, partner, mine, reduction->size, partner, theirs, reduction->size);
	if (call->comm->rank < partner) {
		combine(reduction, mine, theirs, reduction->count);
	} else {
		combine(reduction, theirs, mine, reduction->count);
		call_copy(call, mine, theirs, reduction->size);
	}
}

/* The part of the result that @host still works on after the round in which @bit differs. */
static struct range share_of(const struct reduction *reduction, int host, int bit)
{
	struct range range = { 0, reduction->count };

	for (int each = 1; each <= bit; each *= 2) {
		size_t half = range.count / 2;

		range.first += host & each ? half : 0;
		range.count = host & each ? range.count - half : half;
	}
	return range;
}

/* Rabenseifner's method: each of @hosts reduces one part, and then they gather the parts. */
static void halve_and_double(struct reduction *reduction, int host, int hosts)
{
	size_t width = reduction->arithmetic->width;
	struct call *call = &reduction->call;
	int agreeing = 0;

	for (int bit = 1; bit < hosts; bit *= 2) {
		struct range mine = share_of(reduction, host, bit);
		struct range theirs = share_of(reduction, host ^ bit, bit);
		const void *out = element_of(reduction, reduction->partial, theirs.first);
		int partner = call->comm->leaders[host ^ bit];

		if (call_exchange(call, partner, out, theirs.count * width, partner,
				  landing_for(reduction, mine),
				  mine.count * width) == call->signature)
			agreeing |= bit;
		combine_landed(reduction, mine);
	}
	for (int bit = hosts / 2; bit; bit /= 2) {
		struct range mine = share_of(reduction, host, bit);
		struct range theirs = share_of(reduction, host ^ bit, bit);
		const void *out = element_of(reduction, reduction->result, mine.first);
		void *in = element_of(reduction, reduction->result, theirs.first);
		int partner = call->comm->leaders[host ^ bit];

		/* A partner with another size may not be running these rounds at all. */
		if (agreeing & bit)
			call_exchange(call, partner, out, mine.count * width, partner, in,
				      theirs.count * width);
	}
}

/* The butterfly takes a power of two of the hosts. Each of the rest delegates to one of those. */
static void reduce_across_hosts(struct reduction *reduction)
{
	const struct vicqp_comm *comm = reduction->call.comm;
	int hosts = 1 << (31 - __builtin_clz((unsigned int)comm->host_count));
	int host = comm->hosts[comm->rank];
	int client = host + hosts < comm->host_count ? comm->leaders[host + hosts] : NO_RANK;

	if (host >= hosts) {
		delegate(reduction, comm->leaders[host - hosts]);
		return;
	}
	if (client != NO_RANK)
		absorb(reduction, client);
	if (reduction->size >= SMALLEST_HALVED && hosts > 1) {
		halve_and_double(reduction, host, hosts);
	} else {
		call_copy(&reduction->call, reduction->result, reduction->partial, reduction->size);
		for (int bit = 1; bit < hosts; bit *= 2)
			swap_wholes(reduction, comm->leaders[host ^ bit]);
	}
	if (client != NO_RANK)
		call_send(&reduction->call, client, reduction->result, reduction->size);
}

EXPORT int vicqp_allreduce(struct vicqp_comm *comm, const void *in, void *out, size_t count,
			   enum vicqp_number type, enum vicqp_operation operation)
{
	struct reduction reduction;
	struct tree tree;

	if (!comm)
		return -EINVAL;
	tree = tree_within_host(comm, 0, shape_for_latency(comm->neighbour_count));
	reduction_begin(&reduction, comm, in, out, count, type, operation);
	scratch_get(&reduction.scratch, &reduction.call, reduction.size);
	reduce_up(&reduction, &tree);
	if (!tree.place)
		reduce_across_hosts(&reduction);
	trees_send_down(&reduction.call, &tree, 1, out, reduction.size);
	return reduction_end(&reduction);
}

EXPORT int vicqp_barrier(struct vicqp_comm *comm)
{
	return vicqp_allreduce(comm, NULL, NULL, 0, VICQP_U8, VICQP_OR);
}

/* After this round, @running covers the 2 * @distance ranks that end with this one. */
static void scan_round(struct reduction *reduction, int distance, void *running, void *arrived)
{
	struct call *call = &reduction->call;
	int to = call->comm->rank + distance, from = call->comm->rank - distance;

	if (from < 0) {
		if (to < call->comm->size)
			call_send(call, to, running, reduction->size);
		return;
	}
	if (to < call->comm->size)
		call_exchange(call, to, running, reduction->size, from, arrived, reduction->size);
	else
		call_receive(call, from, arrived, reduction->size);
	combine(reduction, running, arrived, reduction->count);
	if (distance == 1)
		call_copy(call, reduction->result, arrived, reduction->size);
	else
		combine(reduction, reduction->result, arrived, reduction->count);
}

EXPORT int vicqp_exscan(struct vicqp_comm *comm, const void *in, void *out, size_t count,
			enum vicqp_number type, enum vicqp_operation operation)
{
	struct reduction reduction;
	void *running;

	if (!comm)
		return -EINVAL;
	reduction_begin(&reduction, comm, in, out, count, type, operation);
	scratch_get(&reduction.scratch, &reduction.call, 2 * reduction.size);
	running = reduction.scratch.bytes;
	call_copy(&reduction.call, running, in, reduction.size);
	if (!comm->rank)
		reduction.arithmetic->set_identity(out, reduction.count);
	for (int distance = 1; distance < comm->size; distance *= 2)
		scan_round(&reduction, distance, running, byte_at(running, reduction.size));
	return reduction_end(&reduction);
}
