/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A simulated port and its peer, and the calls that an input makes on them. */
#ifndef VICQP_SELFTESTS_FUZZ_SCENE_H
#define VICQP_SELFTESTS_FUZZ_SCENE_H

#include "selftests/fuzz/fuzz.h"
#include "selftests/sim/sim.h"

#define CALL_SIZE 8
#define LARGEST_BODY 140000

enum scene_flags {
	SCENE_SWAPPED = 1 << 0, /* changes which of the two leads */
	SCENE_CONNECTED = 1 << 1,
	SCENE_ONE_HOST = 1 << 2,
	SCENE_SHARED = 1 << 3, /* with the one before: they use shared memory */
	SCENE_HOLDS = 1 << 4,
	SCENE_JUMBO = 1 << 5,
	SCENE_NO_ROOM = 1 << 6, /* for unexpected messages */
	SCENE_MANY_NICS = 1 << 7,
};

enum call_kind {
	CALL_SEND,
	CALL_RECEIVE,
	CALL_REMOTE,
	CALL_CLAIM,
	CALL_BOOKMARK,
	CALL_STAMP,
	CALL_HIDE,
	CALL_CLOSE,
	CALL_KINDS
};

struct scene {
	struct node *own;
	struct node *peer;
	const uint8_t *read_only; /* a region of @own */
};

/* The same flags always give the same addresses. */
struct scene scene_start(uint8_t flags);
/* Takes up to CALL_SIZE bytes of @input as a call of @node's program. All that it sends is zero. */
void scene_call(struct node *node, struct node *other, struct input input);
void scene_draw_call(uint8_t call[CALL_SIZE], enum call_kind kind, uint64_t size);
/* Kills the peer, and checks that the port can close, and that nothing has leaked. */
void scene_finish(const struct scene *scene);

#endif
