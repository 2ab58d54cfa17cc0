/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Short uses of each public part, for all ranks to run together. They stop together at the first
 * error, free what they made, and return it. A wrong result ends the rank.
 */
#ifndef VICQP_SELFTESTS_WORKLOAD_H
#define VICQP_SELFTESTS_WORKLOAD_H

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "selftests/api/ranks.h"

#define WORKLOAD_MOST_RANKS 4
#define BOARD_NOTE_SIZE 256

#define VERIFY(condition) \
	((condition) ? (void)0 : errx(EXIT_FAILURE, "%s:%d: %s", __FILE__, __LINE__, #condition))
#define VERIFY_PATTERN(bytes, size, seed) VERIFY(!memcmp(bytes, pattern(seed), size))
/* Makes @call, unless an earlier step has set the variable "error" on any rank. */
#define STEP(call) (error = error ?: agree(call))

struct work {
	struct vicqp_comm *world;
	int rank, ranks, next, previous;
	int seed; /* the same on all ranks, and new for each use */
};

/* Call it for each job, before the ranks fork. It enters TMPDIR, where the files go. */
void workload_prepare(void);
struct work work_begin(int rank, int ranks);
/*
 * Waits for all ranks, without the library, and returns an error of any of them. Once one has lost
 * a connection, others may be waiting for it in a later call. So from then on this fails at once,
 * and each rank goes on by itself to leave the job, as a program must.
 */
int agree(int error);
int pass_note(const struct work *work, const void *to_previous, void *from_next, size_t size);

/* For a step that cleans up, and so is made whatever came @earlier. */
static inline int agree_after(int earlier, int error)
{
	return agree(earlier ?: error);
}

int use_messages(const struct work *work);
int use_buffers(const struct work *work);
int use_collectives(const struct work *work);
int use_remote_memory(const struct work *work);
int use_strict_file(const struct work *work);
int use_individual_file(const struct work *work);
int use_checkpoints(const struct work *work);
int use_provider(const struct work *work);

#endif
