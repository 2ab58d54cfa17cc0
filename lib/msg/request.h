/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A send, receive or remote operation. Its owner allocates it, and keeps it until it is done. */
#ifndef VICQP_MSG_REQUEST_H
#define VICQP_MSG_REQUEST_H

#include "base/list.h"
#include "link/transfer.h"

#define ANY_PEER UINT32_MAX

enum request_flags {
	/* A send is done only when a receive has matched it. */
	REQUEST_SYNC = 1 << 0,
	/* The sender gave @data a meaning. */
	REQUEST_HAS_DATA = 1 << 1,
};

/* What a receive is matched on, and what a probe learns. */
struct envelope {
	uint64_t tag;
	uint64_t data; /* travels with the message, unmatched */
	uint64_t size;
	uint32_t peer;
	uint32_t flags;
};

/* What an operation on remote memory needs beside its envelope. See remote.h. */
struct remote {
	uint64_t key;
	uint64_t offset;
	uint8_t kind;
	/* Atomics only. */
	uint8_t operation;
	uint8_t type;
	const void *comparands;
	void *result; /* for the elements as they were, or NULL */
};

struct request {
	/*
	 * The owner sets these before each start. A receive sets only the envelope's tag and peer,
	 * and the message that it matches then overwrites the envelope.
	 */
	struct envelope envelope;
	void *buffer;
	union {
		struct { /* receives only */
			uint64_t capacity;
			uint64_t ignore; /* tag bits that need not match */
		};
		struct remote remote;
	};
	struct list *done_queue; /* if not NULL, @node joins it when the request is done */

	/*
	 * @error is 0, -EMSGSIZE (the message was longer than @capacity bytes, which were filled),
	 * -ECANCELED, or why envelope.peer failed: -ECONNRESET (it exited), -ETIMEDOUT,
	 * -EHOSTUNREACH, -EPROTO, -EFAULT or -ENOMEM.
	 */
	int error;
	bool done;

	/* The rest is the port's. */
	uint8_t state;
	struct list node;
	int64_t arrival; /* orders the message that a receive has matched among its sender's */
	union {
		struct {
			struct list bucket;
			uint64_t order;
		} posted;
		struct {
			struct transfer transfer;
			uint32_t handle; /* of a send on offer */
		};
	};
};

#endif
