// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Allgather. Each rank holds a run of blocks, and doubles it in every round. No byte is received
 * twice, so this suits all sizes.
 */
#include <errno.h>

#include "coll/call.h"

struct blocks {
	void *bytes;
	size_t size; /* of each, unless there are @sizes */
	const size_t *sizes;
};

static size_t span(const struct blocks *blocks, int first, int end)
{
	size_t size = 0;

	if (!blocks->sizes)
		return (size_t)(end - first) * blocks->size;
	while (first < end)
		size += blocks->sizes[first++];
	return size;
}

/* A run that passes the last rank's block goes on at the first, in a second message. */
struct run {
	int parts;
	void *bytes[2];
	size_t sizes[2];
};

static struct run run_of(const struct blocks *blocks, int first, int count, int ranks)
{
	int wrapped = count > ranks - first ? count - (ranks - first) : 0;

	return (struct run){
		.parts = wrapped ? 2 : 1,
		.bytes = { byte_at(blocks->bytes, span(blocks, 0, first)), blocks->bytes },
		.sizes = { span(blocks, first, first + count - wrapped), span(blocks, 0, wrapped) },
	};
}

/*
 * A power of two of ranks trade in pairs, so that acknowledgements ride on the data. Otherwise it
 * is Bruck's method, in which a rank's run starts with its own block.
 */
static void double_run(struct call *call, const struct blocks *blocks, int held)
{
	int rank = call->comm->rank, ranks = call->comm->size;
	bool in_pairs = !(ranks & (ranks - 1));
	int to = in_pairs ? rank ^ held : (rank + ranks - held) % ranks;
	int from = in_pairs ? to : (rank + held) % ranks;
	int count = held < ranks - held ? held : ranks - held;
	struct run out = run_of(blocks, in_pairs ? rank & -held : rank, count, ranks);
	struct run in = run_of(blocks, in_pairs ? from & -held : from, count, ranks);
	struct request sends[2], receives[2];

	for (int i = 0; i < out.parts; i++)
		call_start_send(call, &sends[i], to, out.bytes[i], out.sizes[i]);
	for (int i = 0; i < in.parts; i++)
		call_start_receive(call, &receives[i], from, in.bytes[i], in.sizes[i]);
	for (int i = 0; i < in.parts; i++)
		call_finish_receive(call, &receives[i]);
	for (int i = 0; i < out.parts; i++)
		call_finish_send(call, &sends[i]);
}

static int allgather(struct vicqp_comm *comm, const void *mine, struct blocks blocks,
		     uint64_t signature, int error)
{
	size_t own_size = span(&blocks, comm->rank, comm->rank + 1);
	struct call call;

	call_begin(&call, comm, signature, error ? error : check_buffer(mine, own_size));
	if (call.error)
		blocks = (struct blocks){ 0 };
	call_copy(&call, byte_at(blocks.bytes, span(&blocks, 0, comm->rank)), mine, own_size);
	for (int held = 1; held < comm->size; held *= 2)
		double_run(&call, &blocks, held);
	return call_end(&call);
}

void allgather_fail(struct vicqp_comm *comm, int error)
{
	allgather(comm, NULL, (struct blocks){ 0 }, 0, error);
}

EXPORT int vicqp_allgather(struct vicqp_comm *comm, const void *mine, void *all, size_t size)
{
	if (!comm)
		return -EINVAL;
	return allgather(comm, mine, (struct blocks){ .bytes = all, .size = size }, size,
			 check_buffer(all, size_product((uint64_t)comm->size, size)));
}

EXPORT int vicqp_allgatherv(struct vicqp_comm *comm, const void *mine, void *all,
			    const size_t *sizes)
{
	uint64_t total = 0, signature = 0;

	if (!comm)
		return -EINVAL;
	for (int rank = 0; sizes && rank < comm->size; rank++) {
		total = size_sum(total, sizes[rank]);
		signature = digest_add(signature, sizes[rank]);
	}
	return allgather(comm, mine, (struct blocks){ .bytes = all, .sizes = sizes }, signature,
			 sizes ? check_buffer(all, total) : -EINVAL);
}
