// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "checkpoint/handle.h"

#include <errno.h>
#include <stdlib.h>
#include <vicqp/coll.h>

#include "api/comm.h"
#include "base/extensible.h"
#include "job/job.h"

#define DEFAULT_KEEP 2
#define ALL_FLAGS (VICQP_CHECKPOINT_BLOCKING | VICQP_CHECKPOINT_NO_PARTNER)

static void read_options(const struct vicqp_checkpoint_options *given,
			 struct vicqp_checkpoint_options *options, struct fault *fault)
{
	int error = extensible_read(options, sizeof(*options), given, sizeof(*options));

	if (error == -E2BIG || options->flags & ~ALL_FLAGS)
		fault_explain(fault, -E2BIG, "the options set something that this release lacks");
	fault_explain(fault, error, "the options' struct_size is not set");
	if (options->keep == 1 || options->keep > VICQP_CHECKPOINT_MAX_KEEP)
		fault_explain(fault, -EINVAL, "it keeps from 2 to %d versions, not %u",
			      VICQP_CHECKPOINT_MAX_KEEP, options->keep);
	if (!(options->interval >= 0))
		fault_explain(fault, -EINVAL, "the interval is %g seconds", options->interval);
	options->keep = options->keep ?: DEFAULT_KEEP;
}

static void destroy(struct vicqp_checkpoint *checkpoint)
{
	due_release_signals(checkpoint);
	writer_destroy(&checkpoint->writer);
	store_close(&checkpoint->store);
	if (checkpoint->store.comm)
		vicqp_comm_free(&checkpoint->store.comm);
	vicqp_comm_free(&checkpoint->comm);
	free(checkpoint->items.list);
	free(checkpoint);
}

static int open_store(struct vicqp_checkpoint *checkpoint, const char *folder, struct fault *fault)
{
	struct vicqp_checkpoint_options *options = &checkpoint->options;
	struct store *store = &checkpoint->store;
	struct vicqp_comm *comm;
	int error = vicqp_bcast(checkpoint->comm, options, sizeof(*options), 0) ?:
			    comm_dup_for_library(checkpoint->world, &comm);

	if (!error)
		error = store_open(store, comm, folder, options->keep,
				   !(options->flags & VICQP_CHECKPOINT_NO_PARTNER), fault);
	checkpoint->may_save = store_is_empty(store);
	return error;
}

EXPORT int vicqp_checkpoint_open(struct vicqp_comm *world, const char *folder,
				 const struct vicqp_checkpoint_options *options,
				 struct vicqp_checkpoint **result)
{
	struct fault fault = { .outcome = "cannot open the checkpoint folder" };
	struct vicqp_checkpoint *checkpoint;
	struct vicqp_comm *comm;
	int error;

	if (!world || world != &world->job->world || !result)
		return -EINVAL;
	error = comm_dup_for_library(world, &comm);
	if (error)
		return error;
	checkpoint = calloc(1, sizeof(*checkpoint));
	if (!checkpoint) {
		fault_note(&fault, -ENOMEM, "cannot make a handle");
		error = fault_share(&fault, comm);
		vicqp_comm_free(&comm);
		return error;
	}
	checkpoint->world = world;
	checkpoint->comm = comm;
	sem_init(&checkpoint->writer.has_outcome, 0, 0);
	if (!folder || !*folder)
		fault_explain(&fault, -EINVAL, "its name is empty");
	read_options(options, &checkpoint->options, &fault);
	fault_note(&fault, items_init(&checkpoint->items, world), "cannot make a handle");

	error = fault_share(&fault, comm) ?: open_store(checkpoint, folder, &fault);
	if (error) {
		destroy(checkpoint);
		return error;
	}
	due_reset(checkpoint);
	*result = checkpoint;
	return 0;
}

EXPORT int vicqp_checkpoint_close(struct vicqp_checkpoint **checkpoint)
{
	int error = 0;

	if (!checkpoint)
		return -EINVAL;
	/* A forked child has neither the job nor its threads. */
	if (*checkpoint && !port_is_inherited((*checkpoint)->world->job->port)) {
		error = writer_wait(&(*checkpoint)->writer);
		destroy(*checkpoint);
	}
	*checkpoint = NULL;
	return error;
}
