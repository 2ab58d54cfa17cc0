// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Whether a checkpoint is due, by the clock or by a signal. */
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <vicqp/coll.h>

#include "base/clock.h"
#include "checkpoint/handle.h"

enum {
	VOTE_INTERVAL = 1,
	VOTE_WRITING = 2,
	VOTE_SIGNAL = 4,
	VOTE_EXIT = 8,
};

/* These outlive any handle, so a handler on another thread never touches freed memory. */
static struct watch {
	_Atomic(struct vicqp_checkpoint *) owner;
	atomic_bool has_come;
	enum vicqp_due answer;
	struct sigaction earlier;
} watches[NSIG];

static void note_signal(int signal)
{
	watches[signal].has_come = true;
}

static int watch(struct vicqp_checkpoint *checkpoint, int signal)
{
	const struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };
	struct vicqp_checkpoint *owner = NULL;

	if (!atomic_compare_exchange_strong(&watches[signal].owner, &owner, checkpoint))
		return owner == checkpoint ? 0 : -EBUSY;
	watches[signal].has_come = false;
	if (!sigaction(signal, &action, &watches[signal].earlier))
		return 0;
	watches[signal].owner = NULL;
	return -EINVAL;
}

static void release(const struct vicqp_checkpoint *checkpoint, int signal)
{
	if (watches[signal].owner != checkpoint)
		return;
	sigaction(signal, &watches[signal].earlier, NULL);
	watches[signal].owner = NULL;
}

EXPORT int vicqp_checkpoint_on_signal(struct vicqp_checkpoint *checkpoint, int signal,
				      enum vicqp_due answer)
{
	int error;

	if (!checkpoint || signal <= 0 || signal >= NSIG ||
	    (unsigned int)answer > VICQP_DUE_THEN_EXIT)
		return -EINVAL;
	if (answer == VICQP_NOT_DUE) {
		release(checkpoint, signal);
		return 0;
	}
	error = watch(checkpoint, signal);
	if (!error)
		watches[signal].answer = answer;
	return error;
}

void due_release_signals(struct vicqp_checkpoint *checkpoint)
{
	for (int signal = 1; signal < NSIG; signal++)
		release(checkpoint, signal);
}

static uint8_t take_signals(const struct vicqp_checkpoint *checkpoint)
{
	uint8_t votes = 0;

	for (struct watch *watch = watches; watch < watches + NSIG; watch++) {
		if (watch->owner == checkpoint && watch->has_come) {
			watch->has_come = false;
			votes |= watch->answer == VICQP_DUE ? VOTE_SIGNAL : VOTE_EXIT;
		}
	}
	return votes;
}

void due_reset(struct vicqp_checkpoint *checkpoint)
{
	checkpoint->last_time = clock_now();
	checkpoint->votes = (checkpoint->votes | take_signals(checkpoint)) & VOTE_EXIT;
}

static bool is_writing(struct writer *writer)
{
	int has_outcome;

	sem_getvalue(&writer->has_outcome, &has_outcome);
	return writer->is_pending && !has_outcome;
}

EXPORT int vicqp_checkpoint_due(struct vicqp_checkpoint *checkpoint)
{
	double interval;
	uint8_t votes;
	int error;

	if (!checkpoint)
		return -EINVAL;
	interval = checkpoint->options.interval * SECOND;
	checkpoint->votes |= take_signals(checkpoint);
	votes = checkpoint->votes | (is_writing(&checkpoint->writer) ? VOTE_WRITING : 0);
	if (interval > 0 && (double)(clock_now() - checkpoint->last_time) >= interval)
		votes |= VOTE_INTERVAL;
	error = vicqp_allreduce(checkpoint->comm, &votes, &votes, 1, VICQP_U8, VICQP_OR);
	if (error)
		return error;

	checkpoint->is_ending = votes & VOTE_EXIT;
	if (checkpoint->is_ending)
		return VICQP_DUE_THEN_EXIT;
	/* A save would only wait for a write in progress, so the clock alone does not ask for one.
	 */
	return votes & VOTE_SIGNAL || votes == VOTE_INTERVAL ? VICQP_DUE : VICQP_NOT_DUE;
}
