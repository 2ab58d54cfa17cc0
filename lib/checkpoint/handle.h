/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The public handle. */
#ifndef VICQP_CHECKPOINT_HANDLE_H
#define VICQP_CHECKPOINT_HANDLE_H

#include <semaphore.h>

#include "checkpoint/contents.h"
#include "checkpoint/store.h"

/* The program's thread owns all this but from the start of a write until @has_outcome is posted. */
struct writer {
	struct draft draft;
	struct contents contents;
	uint8_t *copy; /* of the regions; it is kept, so that its pages are there the next time */
	size_t copy_size;
	int error;
	struct vicqp_checkpoint_info newest;
	sem_t has_outcome;
	bool is_pending; /* the outcome is yet to be taken */

	/* A thread goes on to tidy the store, so the next one first waits for it. */
	pthread_t thread;
	pthread_t earlier_thread;
	bool has_thread;
	bool has_earlier_thread;
};

struct vicqp_checkpoint {
	struct vicqp_comm *world;
	struct vicqp_comm *comm; /* for the program's thread; the store has another */
	struct vicqp_checkpoint_options options;
	struct items items;
	struct store store;
	struct writer writer;
	bool may_save; /* no version would be lost unseen */
	bool has_begun; /* it has saved, or restored even in part */

	uint64_t last_time;
	uint8_t votes; /* from signals */
	bool is_ending;
};

/* Makes a draft of the writer's contents, to start. Discarding frees both. */
int writer_draft(struct vicqp_checkpoint *checkpoint, uint64_t step);
void writer_start(struct vicqp_checkpoint *checkpoint);
void writer_discard(struct writer *writer);
/* Takes the outcome, if one is pending. */
int writer_wait(struct writer *writer);
/* Waits for the tidying too. */
void writer_join(struct writer *writer);
void writer_destroy(struct writer *writer);

void info_describe(struct vicqp_checkpoint_info *info, const struct index *index);

/* Starts the interval anew, and forgets the signals that do not end the job. */
void due_reset(struct vicqp_checkpoint *checkpoint);
void due_release_signals(struct vicqp_checkpoint *checkpoint);

#endif
