// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "coll/tree.h"

/* Sending costs a fraction of the time that a message takes to arrive and be passed on. */
#define LARGEST_FLAT_TREE 8

struct tree tree_across_hosts(const struct vicqp_comm *comm, int root, enum shape shape)
{
	int origin = comm->hosts[root], host = comm->hosts[comm->rank];

	if (comm->rank != (host == origin ? root : comm->leaders[host]))
		return (struct tree){ .shape = shape, .count = 1, .top = comm->rank };
	return (struct tree){
		.shape = shape,
		.ranks = comm->leaders,
		.count = comm->host_count,
		.origin = origin,
		.top = root,
		.place = host - origin + (host < origin ? comm->host_count : 0),
	};
}

struct tree tree_within_host(const struct vicqp_comm *comm, int root, enum shape shape)
{
	int origin = 0, index = comm->neighbour_index;

	while (comm->hosts[root] == comm->hosts[comm->rank] && comm->neighbours[origin] != root)
		origin++;
	return (struct tree){
		.shape = shape,
		.ranks = comm->neighbours,
		.count = comm->neighbour_count,
		.origin = origin,
		.top = comm->neighbours[origin],
		.place = index - origin + (index < origin ? comm->neighbour_count : 0),
	};
}

enum shape shape_for_latency(int count)
{
	return count <= LARGEST_FLAT_TREE ? SHAPE_FLAT : SHAPE_BINOMIAL;
}

static int rank_at(const struct tree *tree, int64_t place)
{
	if (place >= tree->count)
		return NO_RANK;
	return place ? tree->ranks[(tree->origin + place) % tree->count] : tree->top;
}

static int bit_length(int value)
{
	return value ? 32 - __builtin_clz((unsigned int)value) : 0;
}

int tree_parent(const struct tree *tree)
{
	int place = tree->place;

	if (!place)
		return NO_RANK;
	switch (tree->shape) {
	case SHAPE_FLAT:
		return tree->top;
	case SHAPE_BINOMIAL:
		return rank_at(tree, place - (1 << bit_length(place / 2)));
	case SHAPE_CHAIN:
		return rank_at(tree, place - 1);
	case SHAPE_BINARY:
		return rank_at(tree, (place - 1) / 2);
	}
	return NO_RANK;
}

int tree_child(const struct tree *tree, int index)
{
	int64_t place = tree->place;

	switch (tree->shape) {
	case SHAPE_FLAT:
		return place ? NO_RANK : rank_at(tree, index + 1);
	case SHAPE_BINOMIAL:
		return rank_at(tree, place + (INT64_C(1) << (bit_length(tree->place) + index)));
	case SHAPE_CHAIN:
		return index ? NO_RANK : rank_at(tree, place + 1);
	case SHAPE_BINARY:
		return index > 1 ? NO_RANK : rank_at(tree, 2 * place + 1 + index);
	}
	return NO_RANK;
}

void trees_send_down(struct call *call, const struct tree *trees, int count, const void *bytes,
		     size_t size)
{
	struct request sends[WINDOW];
	int started = 0, finished = 0;

	for (const struct tree *tree = trees; tree < trees + count; tree++) {
		for (int i = 0, child; (child = tree_child(tree, i)) != NO_RANK; i++) {
			if (started - finished == WINDOW)
				call_finish_send(call, &sends[finished++ % WINDOW]);
			call_start_send(call, &sends[started++ % WINDOW], child, bytes, size);
		}
	}
	while (finished < started)
		call_finish_send(call, &sends[finished++ % WINDOW]);
}
