/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Remote memory: a rank exposes a region, and whoever has its key reads, writes and updates it,
 * even while that rank computes. One rank's operations on another take effect in the order in
 * which they were started, each exactly once.
 *
 * An operation ends with 0, with an error of <vicqp/msg.h> if the target has failed, or with one of
 * these, which mean that nothing was touched on either side:
 *   -ENOKEY  the target has no region of that key
 *   -EACCES  the region's rights do not allow it
 *   -ERANGE  it does not lie within the region
 *   -EINVAL  a bad argument, or an atomic on an address that is not a multiple of 8
 */
#ifndef VICQP_RMA_H
#define VICQP_RMA_H

#include <stdint.h>
#include <vicqp/msg.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What other ranks may do to a region. An atomic writes, and reads if it gives @old. */
#define VICQP_REGION_READ 1U
#define VICQP_REGION_WRITE 2U

/* Stands for every rank in vicqp_flush(). */
#define VICQP_ALL_RANKS (-1)

struct vicqp_region;

/*
 * Not collective. The memory must stay mapped, and allow what @rights do, until the region is
 * withdrawn or vicqp_finalize() has returned. Its key works in every communicator of the job.
 */
int vicqp_region_expose(struct vicqp_comm *comm, void *base, size_t size, unsigned int rights,
			struct vicqp_region **region);
/* A random number, to be sent to the ranks that may use the region. It is 0 only for NULL. */
uint64_t vicqp_region_key(const struct vicqp_region *region);
/*
 * Refuses new operations, waits for those that have begun, frees @region and sets it to NULL.
 * Nothing touches the memory afterwards.
 */
int vicqp_region_withdraw(struct vicqp_region **region);

/* These return once the operation has been applied, at @offset bytes into the region of @rank. */
int vicqp_put(struct vicqp_comm *comm, const void *buffer, size_t size, int rank, uint64_t key,
	      uint64_t offset);
int vicqp_get(struct vicqp_comm *comm, void *buffer, size_t size, int rank, uint64_t key,
	      uint64_t offset);
/*
 * Each is one atomic operation of the target's CPU, so it combines with C11 atomics there. @old,
 * unless it is NULL, gets the value before. The swap has happened if that equals @expected.
 */
int vicqp_fetch_add(struct vicqp_comm *comm, int rank, uint64_t key, uint64_t offset, uint64_t add,
		    uint64_t *old);
int vicqp_compare_swap(struct vicqp_comm *comm, int rank, uint64_t key, uint64_t offset,
		       uint64_t expected, uint64_t desired, uint64_t *old);

/*
 * These start the same operations, for vicqp_wait() and its kin. @buffer and @old are the
 * library's until the request has completed.
 */
int vicqp_iput(struct vicqp_comm *comm, const void *buffer, size_t size, int rank, uint64_t key,
	       uint64_t offset, struct vicqp_request **request);
int vicqp_iget(struct vicqp_comm *comm, void *buffer, size_t size, int rank, uint64_t key,
	       uint64_t offset, struct vicqp_request **request);
int vicqp_ifetch_add(struct vicqp_comm *comm, int rank, uint64_t key, uint64_t offset, uint64_t add,
		     uint64_t *old, struct vicqp_request **request);
int vicqp_icompare_swap(struct vicqp_comm *comm, int rank, uint64_t key, uint64_t offset,
			uint64_t expected, uint64_t desired, uint64_t *old,
			struct vicqp_request **request);

/*
 * A put that returns once @buffer may be reused, which for up to 64 KiB needs no answer. An error
 * that comes later is returned by the next vicqp_flush(), or else by vicqp_finalize().
 */
int vicqp_put_nowait(struct vicqp_comm *comm, const void *buffer, size_t size, int rank,
		     uint64_t key, uint64_t offset);
/* Waits until every operation that this process has started on @rank has ended. */
int vicqp_flush(struct vicqp_comm *comm, int rank);

/*
 * Reads the job's logical clock: nanoseconds, near CLOCK_REALTIME. The result exceeds every stamp
 * that this rank has taken, or that was taken before a message or remote operation from which it
 * has heard, directly or not, whatever the hosts' clocks say. It is 0 only for NULL.
 */
uint64_t vicqp_stamp(struct vicqp_comm *comm);

#ifdef __cplusplus
}
#endif

#endif
