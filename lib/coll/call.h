/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * One rank's part in one collective call, which holds the port's lock throughout.
 *
 * A rank that has met an error still sends and receives every message of its schedule, but sends
 * the error in place of the bytes and drops what it receives. So the error reaches all that depend
 * on it, and none waits in vain. It follows that no schedule may rest on a size that a partner
 * might not share.
 */
#ifndef VICQP_COLL_CALL_H
#define VICQP_COLL_CALL_H

#include <errno.h>
#include <vicqp/coll.h>

#include "job/job.h"

/* Every message carries a signature, and above it a positive errno. */
#define SIGNATURE_BITS 56
#define SIGNATURE_MASK ((UINT64_C(1) << SIGNATURE_BITS) - 1)
/* Of a buffer: 256 TiB, which leaves a byte of the signature free. */
#define SIZE_BITS 48
#define LARGEST_SIZE ((UINT64_C(1) << SIZE_BITS) - 1)

/* The most sends, and receives, that a call has in progress. */
#define WINDOW 16

struct call {
	struct vicqp_comm *comm;
	uint32_t tag;
	uint64_t signature; /* what the ranks must agree on */
	int error; /* the data is spoilt */
	int send_error; /* the data is good, but did not reach some rank */
	bool is_starved; /* a receive failed for want of memory, which breaks the connection */
};

/* Working memory, which is on the stack if it is small. */
struct scratch {
	uint8_t *bytes;
	_Alignas(max_align_t) uint8_t small[8192];
};

/* @error is one that the rank has already met, or 0. */
void call_begin(struct call *call, struct vicqp_comm *comm, uint64_t signature, int error);
int call_end(struct call *call);

static inline void call_fail(struct call *call, int error)
{
	if (!call->error)
		call->error = error;
}

/* Each start needs its finish. A message of another size or signature fails the call. */
void call_start_send(struct call *call, struct request *request, int rank, const void *bytes,
		     size_t size);
void call_finish_send(struct call *call, struct request *request);
void call_start_receive(struct call *call, struct request *request, int rank, void *bytes,
			size_t size);
void call_finish_receive(struct call *call, struct request *request);

void call_send(struct call *call, int rank, const void *bytes, size_t size);
void call_receive(struct call *call, int rank, void *bytes, size_t size);
/* Sends to @to while it receives from @from. Returns the signature that came, if any did. */
uint64_t call_exchange(struct call *call, int to, const void *out, size_t out_size, int from,
		       void *in, size_t in_size);
/* Waits for @rank's next message, leaves it there, and gives its signature; or SIGNATURE_MASK. */
uint64_t call_peek(struct call *call, int rank);

static inline uint64_t signature_of(const struct request *receive)
{
	return receive->envelope.data & SIGNATURE_MASK;
}

static inline int check_buffer(const void *buffer, uint64_t size)
{
	return (buffer || !size) && size <= LARGEST_SIZE ? 0 : -EINVAL;
}

/* Saturates, to a size that no buffer may have. */
static inline uint64_t size_product(uint64_t count, uint64_t size)
{
	uint64_t product;

	return __builtin_mul_overflow(count, size, &product) ? UINT64_MAX : product;
}

static inline uint64_t size_sum(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

/* A call that has failed, or has no data, may have no buffer either. */
static inline void *byte_at(const void *buffer, size_t offset)
{
	return buffer ? (uint8_t *)buffer + offset : NULL;
}

/* These two do nothing once the call has failed. The first fails it if there is no memory. */
void scratch_get(struct scratch *scratch, struct call *call, size_t size);
void call_copy(const struct call *call, void *to, const void *from, size_t size);
void scratch_put(struct scratch *scratch);

/* Takes part in the other ranks' vicqp_allgather(), so that it gives them @error. */
void allgather_fail(struct vicqp_comm *comm, int error);

#endif
