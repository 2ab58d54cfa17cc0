/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Remote memory: regions that a port exposes, and its peers' puts, gets and atomics on them.
 * Every call is made between port_enter() and port_leave().
 *
 * One origin's operations on one target take effect in the order in which they were started. Only
 * large gets, or large puts to disjoint parts of one region, run side by side. Messages are not
 * ordered with operations that are not done.
 */
#ifndef VICQP_MSG_REMOTE_H
#define VICQP_MSG_REMOTE_H

#include "msg/port.h"

/* A put or get of up to this size takes one round trip. A larger one is not copied. */
#define REMOTE_SMALL_LIMIT 65536
/* The most bytes that one atomic operation may cover. */
#define REMOTE_ATOMIC_LIMIT 8192

enum remote_kind {
	REMOTE_PUT,
	REMOTE_GET,
	REMOTE_ATOMIC,
	/*
	 * Done once all earlier operations on its peer are. Its error is the first that an injected
	 * one has met since the last flush. It sends nothing, and later operations wait for it.
	 */
	REMOTE_FLUSH,
};

/* These numbers are on the wire. */
enum atomic_type {
	ATOMIC_I8,
	ATOMIC_U8,
	ATOMIC_I16,
	ATOMIC_U16,
	ATOMIC_I32,
	ATOMIC_U32,
	ATOMIC_I64,
	ATOMIC_U64,
	ATOMIC_FLOAT,
	ATOMIC_DOUBLE,
	ATOMIC_TYPES
};

/* So are these. Integers wrap. The bitwise operations and the masked swap take only integers. */
enum atomic_operation {
	ATOMIC_MIN,
	ATOMIC_MAX,
	ATOMIC_SUM,
	ATOMIC_PRODUCT,
	ATOMIC_LOGICAL_OR,
	ATOMIC_LOGICAL_AND,
	ATOMIC_BIT_OR,
	ATOMIC_BIT_AND,
	ATOMIC_LOGICAL_XOR,
	ATOMIC_BIT_XOR,
	ATOMIC_READ, /* has no operands */
	ATOMIC_WRITE,
	/* The rest have comparands. They write if "comparand == element", and so on. */
	ATOMIC_SWAP_IF_EQ,
	ATOMIC_SWAP_IF_NE,
	ATOMIC_SWAP_IF_LE,
	ATOMIC_SWAP_IF_LT,
	ATOMIC_SWAP_IF_GE,
	ATOMIC_SWAP_IF_GT,
	ATOMIC_SWAP_MASKED, /* writes the bits that are set in the comparand */
	ATOMIC_OPERATIONS
};

/* The size of an element, or 0 if there is no such operation on such a type. Needs no lock. */
uint32_t atomic_width(unsigned int operation, unsigned int type);

/* An atomic needs the first if it fetches, and the second unless it is ATOMIC_READ. */
enum region_rights {
	REGION_READ = 1 << 0,
	REGION_WRITE = 1 << 1,
};

/* An operation that has been applied to a region. */
struct region_access {
	struct envelope envelope; /* the origin's number here, the size, and any data */
	uint64_t offset;
	enum remote_kind kind;
	unsigned int rights; /* that it used */
};

struct region;

struct region_options {
	void *base;
	uint64_t size;
	unsigned int rights;
	bool has_key; /* otherwise the key is random */
	uint64_t key;
	/*
	 * If not NULL, it is told of each access once the bytes are in place. It runs under the
	 * lock, perhaps in the background thread, and may not call the port. Waiters are woken.
	 */
	void (*accessed)(struct region *region, const struct region_access *access);
	void *context;
};

/* The port's. Its owner may read it. */
struct region {
	struct region_options options; /* with the key, whoever chose it */
	struct port *port;
	uint32_t users; /* operations that have begun and still need the memory */
	bool is_hidden;
	bool is_duty; /* its bytes have been used; every open file has a region that may never be */
};

/*
 * Gives -EEXIST if the key is taken, and -EINVAL if the memory wraps around. The memory must stay
 * valid until the region is withdrawn or the port has closed, either of which frees the region.
 */
int port_expose(struct port *port, const struct region_options *options, struct region **result);
/* Refuses further operations, as if the key were wrong. */
void region_hide(struct region *region);
/* Hides it, waits as port_wait() does until it has no users, and frees it. */
void region_withdraw(struct region *region);

/*
 * Starts an operation. The owner sets the request's @remote and @done_queue, and:
 *   envelope.peer   the target
 *   envelope.tag    only the gate looks at it; see quiet.h
 *   envelope.size   in bytes, for atomics too
 *   envelope.flags  0, or REQUEST_HAS_DATA to show envelope.data to the region's accessed()
 *   buffer          a put's source, a get's destination, or an atomic's operands
 * It is done once the target has applied it, and what it fetches is in place. Beside a failed
 * peer's errors, these mean that nothing was touched: -ENOKEY, -EACCES, -ERANGE, and for an atomic
 * that does not exist, is too long or is misaligned at the target, -EINVAL.
 */
void port_remote(struct port *port, struct request *request);
/*
 * The same for a small operation, whose source, operands and comparands are free on return. If it
 * would have to wait, this gives -EAGAIN, which port_progress() cures. No error starts a request.
 */
int port_remote_try(struct port *port, struct request *request);
/* The same for one that fetches nothing, with no request: @model is only read. */
int port_remote_inject(struct port *port, const struct request *model);

/* The operations of this port that are not done, injected ones too. */
uint64_t port_remote_pending(const struct port *port);

#endif
