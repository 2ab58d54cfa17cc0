/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One rank's pieces in one folder, which is either here or reached through a rank that sees it. */
#ifndef VICQP_CHECKPOINT_SHELF_H
#define VICQP_CHECKPOINT_SHELF_H

#include "checkpoint/folder.h"

/* The most bytes that one order moves over the network. */
#define CHUNK_SIZE (4 << 20)
/* Writes are cheapest if a byte's address and its offset in the piece are equal modulo this. */
#define DIRECT_ALIGNMENT 4096
/* A shorter write goes through the page cache, or the disk would be idle too often. */
#define SHORTEST_DIRECT_WRITE CHUNK_SIZE

enum order_kind {
	ORDER_SIZE, /* gives the size of a piece */
	ORDER_READ, /* gives the number of bytes read, which is short only at the end */
	ORDER_WRITE, /* the first one creates the piece */
	ORDER_SEAL, /* makes the piece durable, and closes it */
	ORDER_RESULT, /* gives the first error of the two above, which give none themselves */
	ORDER_SWEEP, /* removes the pieces that the versions in its bytes do not need */
	ORDER_LEAVE, /* the last one to a server */
};

struct order {
	uint64_t kind;
	struct version version;
	uint64_t offset;
	uint64_t size;
};

struct shelf {
	uint32_t rank;
	/* Carries out an order, on @order->size @bytes. Errors are negative. */
	int64_t (*obey)(struct shelf *shelf, const struct order *order, void *bytes);
	union {
		struct {
			int folder;
			int file; /* that is being written, or -1 */
			uint64_t flushed;
		};
		struct {
			struct vicqp_comm *comm;
			int server;
		};
	};
	int error; /* for ORDER_RESULT */
};

struct shelf shelf_here(int folder, uint32_t rank);
bool shelf_is_here(const struct shelf *shelf);

static inline int64_t shelf_ask(struct shelf *shelf, enum order_kind kind, struct version version)
{
	return shelf->obey(shelf, &(struct order){ .kind = kind, .version = version }, NULL);
}

/* These two take any size. */
int64_t shelf_read(struct shelf *shelf, struct version version, uint64_t offset, void *bytes,
		   size_t size);
void shelf_write(struct shelf *shelf, struct version version, uint64_t offset, const void *bytes,
		 size_t size);

/* Gives -ENOENT if there is no such piece, or an error of index_parse() or of the file. */
int shelf_read_index(struct shelf *shelf, struct version version, struct index *index);
int shelf_sweep(struct shelf *shelf, const struct versions *kept);

#endif
