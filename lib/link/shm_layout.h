/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What ports of one host show one another, as docs/shared-memory.md describes it. A segment is
 * written by its owner alone, except for the bell. Integers are in the host's order.
 */
#ifndef VICQP_LINK_SHM_LAYOUT_H
#define VICQP_LINK_SHM_LAYOUT_H

#include <stdatomic.h>

#include "link/wire.h"

#define SHM_VERSION 2
#define SHM_LINE 64
#define SHM_LANES 1024
#define SHM_SLOTS 16
#define SHM_INLINE_SIZE 56
#define SHM_BLOCK_SIZE (32U << 10)
#define SHM_BLOCKS 256
#define SHM_POOL_SIZE (SHM_BLOCKS * SHM_BLOCK_SIZE)

/* A slot's label holds the stream's kind in its lowest bit, this flag, and then the size. */
#define SHM_LABEL_IN_POOL 2U
#define SHM_LABEL_SIZE_SHIFT 2

/* The next bytes of one stream. */
struct shm_slot {
	_Atomic uint32_t number; /* counts from 1, and is written last */
	_Atomic uint32_t label;
	union {
		uint8_t bytes[SHM_INLINE_SIZE];
		_Atomic uint32_t pool_offset;
	};
};

/* What an owner that no longer polls a peer's lane wants its bell rung for. */
enum shm_wish {
	SHM_WISH_DATA = 1 << 0,
	SHM_WISH_ROOM = 1 << 1,
};

/* All that the owner tells one peer. */
struct shm_lane {
	_Alignas(SHM_LINE) _Atomic uint32_t wishes;
	_Atomic uint32_t has_left;
	_Alignas(SHM_LINE) _Atomic uint32_t slots_taken; /* from the peer's lane */
	_Atomic uint64_t ordered_taken; /* in bytes, as is the next */
	_Atomic uint64_t bulk_taken;
	_Alignas(SHM_LINE) struct shm_slot slots[SHM_SLOTS];
};

struct shm_bell {
	_Atomic uint32_t is_rung;
	_Atomic uint32_t is_asleep; /* a ringer must also write to its socket */
	_Atomic uint64_t ringers[SHM_LANES / 64]; /* a bit for each of the owner's lanes */
};

struct shm_segment {
	struct shm_bell bell;
	_Alignas(4096) _Atomic uint32_t heartbeat;
	struct shm_lane lanes[SHM_LANES];
	_Alignas(4096) uint8_t pool[SHM_POOL_SIZE];
};

/* The first message each way on a socket. The sender's segment comes with it. */
struct shm_greeting {
	uint32_t version;
	uint32_t lane; /* the sender's, for the receiver */
	struct wire_address from;
	struct wire_identity to;
	char host_name[WIRE_NAME_SIZE];
};

#endif
