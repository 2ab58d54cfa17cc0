/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reading a piece's blocks, each from the first shelf that has it whole. */
#ifndef VICQP_CHECKPOINT_READING_H
#define VICQP_CHECKPOINT_READING_H

#include "checkpoint/shelf.h"

struct reading {
	const struct index *index;
	uint8_t *const *items; /* where each goes; or NULL, only to check the blocks */
	uint8_t *scratch;
	bool *is_whole; /* of each block */
	uint64_t missing;
	/* The piece in which the last shelf first failed, and how. */
	struct version culprit;
	int error;
	void (*on_progress)(void *context, uint64_t bytes);
	void *context;
};

/* It must be destroyed even after an error. */
int reading_init(struct reading *reading, const struct index *index, uint8_t *const *items);
void reading_destroy(struct reading *reading);
/* Before blocks are only checked: passes over those that a piece found whole on the shelf shares.
 */
void reading_skip_shared(struct reading *reading, const struct index *checked);
/* Takes from @shelf what it can of the blocks that are missing. */
void reading_try(struct reading *reading, struct shelf *shelf);

/* Whether @error says that a piece is lost or spoilt, and not that it could not be tried. */
bool is_damage(int error);
/* What is wrong with a piece that gave @error. */
const char *describe_damage(int error);

#endif
