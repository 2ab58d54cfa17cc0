/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The records of the ordered stream, as docs/wire.md specifies them. Integers are little-endian. */
#ifndef VICQP_MSG_RECORD_H
#define VICQP_MSG_RECORD_H

#include "link/link.h"

enum record_type {
	RECORD_MESSAGE = 1, /* @size bytes follow */
	RECORD_OFFER, /* a message whose bytes wait at the sender, under @handle */
	RECORD_ACCEPT, /* send the first @size bytes of @handle on the bulk stream */
	RECORD_DECLINE, /* the receiver is leaving, and will never want @handle */
	RECORD_CREDIT, /* for @size more bytes of messages */
	RECORD_PAUSE,
	RECORD_RESUME,
	RECORD_CLOCK, /* the sender's logical clock has reached @size */
	/* These three are on @size bytes, at offset @data of the region with key @tag. */
	RECORD_PUT,
	RECORD_GET,
	RECORD_ATOMIC,
	RECORD_DATA, /* for the operation that follows */
	RECORD_RESULT, /* @tag is the verdict on @handle, and @size bytes follow */
	RECORD_READY, /* for the bytes of the large operation @handle */
	RECORD_PULL, /* send the bytes of the large get @handle on the bulk stream */
	RECORD_BOOKMARK, /* @size messages so far; drain the offers with no bit of @tag */
	RECORD_DRAINED, /* answers the bookmark @size; @handle is 1 if memory ran out */
	RECORD_FETCH, /* send all @size bytes of @handle, which stays on offer */
};

#define RECORD_SYNC 0x01
#define RECORD_HAS_DATA 0x02
#define RECORD_LARGE 0x04
#define RECORD_FETCHES 0x08

enum remote_verdict {
	REMOTE_APPLIED,
	REMOTE_NO_KEY,
	REMOTE_NO_RIGHT,
	REMOTE_OUT_OF_RANGE,
	REMOTE_MISALIGNED,
	REMOTE_LEAVING,
	REMOTE_VERDICTS
};

struct record {
	uint8_t type;
	uint8_t flags;
	uint8_t operation; /* an atomic's, as is the type of its elements */
	uint8_t element;
	uint32_t handle;
	uint64_t size;
	uint64_t tag;
	uint64_t data;
} __attribute__((packed));

_Static_assert(sizeof(struct record) == RECORD_SIZE, "the link layer relies on this");

/* What each side may send before it has been given any credit. */
#define INITIAL_CREDIT 65536
/* Messages up to this size need no credit: keeping one costs no more than keeping an offer. */
#define FREE_SIZE 24
/* An origin awaits at most so many bytes of small results, and so many large operations. */
#define RESULT_WINDOW (512U << 10)
#define MOST_LARGE 8

static inline void record_queue(struct channel *channel, enum record_type type, uint32_t handle,
				uint64_t size)
{
	channel_queue(channel,
		      &(struct record){ .type = (uint8_t)type,
					.handle = htole32(handle),
					.size = htole64(size) },
		      NULL, 0);
}

#endif
