/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Writing a piece, with only the blocks that an earlier one cannot lend. */
#ifndef VICQP_CHECKPOINT_INCREMENT_H
#define VICQP_CHECKPOINT_INCREMENT_H

#include "checkpoint/shelf.h"

/* No version rests on more pieces than this. */
#define MOST_SOURCES 128

struct increment {
	struct version version;
	struct index *index; /* with its header and items; it gains its sources and blocks */
	uint8_t *const *items; /* their bytes */
	const struct index *base; /* which may be empty */
	struct shelf *shelves; /* each gets the same bytes */
	uint32_t shelf_count;
};

/* Writes and seals the piece. Whether that worked is each shelf's ORDER_RESULT. */
int increment_write(const struct increment *increment);

#endif
