/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Collective calls. All ranks of a communicator make the same calls in the same order, each from
 * one thread at a time. They never meet the program's own messages.
 *
 * An error is returned by the rank that meets it and by all whose result depends on that rank. The
 * output is then undefined. Besides those of <vicqp/msg.h>, there are:
 *   -EMSGSIZE  ranks disagree on a size, a count, a type or an operation
 *   -EINVAL    a rank gave a bad pointer, type or operation, or sizes that overflow
 * The communicator stays usable after these. A bad communicator or root gives -EINVAL at once, and
 * does not count as a call.
 */
#ifndef VICQP_COLL_H
#define VICQP_COLL_H

#include <stddef.h>
#include <vicqp/job.h>

#ifdef __cplusplus
extern "C" {
#endif

enum vicqp_number {
	VICQP_I8,
	VICQP_U8,
	VICQP_I16,
	VICQP_U16,
	VICQP_I32,
	VICQP_U32,
	VICQP_I64,
	VICQP_U64,
	VICQP_FLOAT,
	VICQP_DOUBLE,
};

/* Integers wrap around. A NaN wins a minimum or a maximum. The last three are for integers. */
enum vicqp_operation {
	VICQP_SUM,
	VICQP_PRODUCT,
	VICQP_MIN,
	VICQP_MAX,
	VICQP_AND,
	VICQP_OR,
	VICQP_XOR,
};

/* Returns once every rank has called it. */
int vicqp_barrier(struct vicqp_comm *comm);

/* Copies @root's @size bytes at @buffer to every other rank's. */
int vicqp_bcast(struct vicqp_comm *comm, void *buffer, size_t size, int root);
/*
 * The same, where only @root knows the size. On success, the other ranks have @size set, and @data
 * set to memory that they must free(). It is not NULL, even if it is empty.
 */
int vicqp_xcast(struct vicqp_comm *comm, void **data, size_t *size, int root);

/*
 * Stores every rank's bytes at @mine in @all, end to end in the order of ranks. Each gives @size
 * bytes, or @sizes[rank]. @mine may point into @all.
 */
int vicqp_allgather(struct vicqp_comm *comm, const void *mine, void *all, size_t size);
int vicqp_allgatherv(struct vicqp_comm *comm, const void *mine, void *all, const size_t *sizes);

/*
 * Sends block R of @send to rank R, and stores what rank R sent here as block R of @receive. Blocks
 * have @size bytes, or each its own size and offset in bytes; NULL offsets put them end to end.
 * The two buffers are either the same or apart.
 */
int vicqp_alltoall(struct vicqp_comm *comm, const void *send, void *receive, size_t size);
int vicqp_alltoallv(struct vicqp_comm *comm, const void *send, const size_t *send_sizes,
		    const size_t *send_offsets, void *receive, const size_t *receive_sizes,
		    const size_t *receive_offsets);

/*
 * Combines all ranks' arrays of @count numbers at @in, element by element, into @out, which may be
 * @in. Every rank gets the same bits.
 */
int vicqp_allreduce(struct vicqp_comm *comm, const void *in, void *out, size_t count,
		    enum vicqp_number type, enum vicqp_operation operation);
/* The same over the ranks below the caller. Rank 0 gets the identity, such as 0 for a sum. */
int vicqp_exscan(struct vicqp_comm *comm, const void *in, void *out, size_t count,
		 enum vicqp_number type, enum vicqp_operation operation);

#ifdef __cplusplus
}
#endif

#endif
