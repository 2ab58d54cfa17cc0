// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Finding the newest version that every rank can read whole, and giving it to the program. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vicqp/coll.h>

#include "base/bulk.h"
#include "checkpoint/handle.h"
#include "checkpoint/reading.h"
#include "crcp/crcp.h"
#include "job/job.h"

struct attempt {
	struct vicqp_checkpoint *checkpoint;
	struct store *store;
	struct version version;
	struct index index;
	uint32_t first_shelf; /* that has the index whole */
	uint32_t copies; /* of the index */
	struct fault damage; /* the first that was seen, even if another copy made it good */
	int obstacle; /* an error that leaves open whether a copy is damaged */
	struct fault fault;
	char outcome[96];
};

static void note_failure(struct attempt *attempt, const struct shelf *shelf, struct version version,
			 int error)
{
	if (error && !is_damage(error) && !attempt->obstacle) {
		attempt->obstacle = error;
		attempt->damage.error = 0;
	}
	store_blame(attempt->store, shelf, version, error, &attempt->damage);
}

/* Only a version that is known to be ruined may give way to an older one. */
static void give_up(struct attempt *attempt)
{
	snprintf(attempt->outcome, sizeof(attempt->outcome),
		 "warning: checkpoint %" PRIu64 " cannot be used, and gives way to any older one",
		 attempt->version.number);
	if (!attempt->obstacle && !attempt->fault.error)
		attempt->fault.outcome = attempt->outcome;
	fault_explain(&attempt->damage, -ENOENT, "no host of this job has this rank's piece in %s",
		      attempt->store->site.path);
	fault_explain(&attempt->fault, attempt->obstacle ?: -EBADMSG, "%s", attempt->damage.cause);
}

static void read_index(struct attempt *attempt)
{
	struct store *store = attempt->store;

	for (uint32_t i = 0; i < store->shelf_count; i++) {
		struct index index;
		int error = shelf_read_index(&store->shelves[i], attempt->version, &index);

		if (error) {
			if (error != -ENOENT)
				note_failure(attempt, &store->shelves[i], attempt->version, error);
		} else if (attempt->copies++) {
			index_destroy(&index);
		} else {
			attempt->index = index;
			attempt->first_shelf = i;
		}
	}
}

static void check_fit(const struct attempt *attempt, struct fault *fault)
{
	const struct items *items = &attempt->checkpoint->items;
	const struct index *index = &attempt->index;
	uint32_t i;

	if (index->ranks != (uint32_t)attempt->store->comm->size)
		fault_explain(fault, -EINVAL, "it was taken by %u rank%s, but this job has %d",
			      index->ranks, index->ranks == 1 ? "" : "s",
			      attempt->store->comm->size);
	for (i = 0; i < items->count; i++) {
		const struct item *item = &items->list[i];
		const struct index_item *saved = index_find(index, item->name);

		if (!saved || saved->kind != item_kind(item))
			fault_explain(fault, -EINVAL, "it has no %s \"%s\"",
				      item->save ? "buffer or callback" : "region", item->name);
		else if (saved->kind == ITEM_REGION && saved->size != item->size)
			fault_explain(fault, -EINVAL,
				      "its region \"%s\" has a size of %" PRIu64
				      " bytes, but the program's has %zu",
				      item->name, saved->size, item->size);
	}
	for (i = 0; i < items->count && i < index->item_count; i++) {
		if (strcmp(items->list[i].name, index->items[i].name) != 0)
			break;
	}
	if (i < index->item_count)
		fault_explain(fault, -EINVAL,
			      "it has an item \"%s\" that the program has not added",
			      index->items[i].name);
}

static int make_contents(const struct attempt *attempt, struct contents *contents)
{
	int error = contents_init(contents, &attempt->checkpoint->items);

	for (uint32_t i = 0; i < contents->count && !error; i++) {
		if (attempt->index.items[i].kind != ITEM_PACKED)
			continue;
		contents->sizes[i] = attempt->index.items[i].size;
		contents->bytes[i] = contents->owned[i] = bulk_alloc(contents->sizes[i] + 1);
		error = contents->owned[i] ? 0 : -ENOMEM;
	}
	return error;
}

static void read_blocks(struct attempt *attempt, struct contents *contents)
{
	struct store *store = attempt->store;
	struct reading reading = { 0 };
	int error = make_contents(attempt, contents) ?:
			    reading_init(&reading, &attempt->index, contents->bytes);

	fault_note(&attempt->fault, error, "cannot hold it");
	for (uint32_t i = 0; i < store->shelf_count && reading.missing && !error; i++) {
		struct shelf *shelf =
			&store->shelves[(attempt->first_shelf + i) % store->shelf_count];

		reading_try(&reading, shelf);
		note_failure(attempt, shelf, reading.culprit, reading.error);
	}
	if (reading.missing)
		give_up(attempt);
	reading_destroy(&reading);
}

/* No memory is touched until the version is known to fit on every rank. */
static int read_version(struct attempt *attempt, struct contents *contents)
{
	struct fault *fault = &attempt->fault;
	int error;

	fault->outcome = "cannot restart";
	read_index(attempt);
	if (attempt->copies)
		check_fit(attempt, fault);
	if (fault->error)
		fault->outcome = "the checkpoint does not fit this job";
	if (!attempt->copies)
		give_up(attempt);
	error = fault_share(fault, attempt->store->comm);
	if (error)
		return error;
	read_blocks(attempt, contents);
	return fault_share(fault, attempt->store->comm);
}

static int read_newest(struct vicqp_checkpoint *checkpoint, struct attempt *attempt)
{
	struct fault fault = { .outcome = "cannot restart" };
	struct store *store = &checkpoint->store;
	int error = courier_start(&store->courier, &fault);

	if (!error)
		error = -EBADMSG;
	for (uint32_t i = 0; i < store->versions.count && error == -EBADMSG; i++) {
		index_destroy(&attempt->index);
		contents_destroy(&checkpoint->writer.contents);
		*attempt = (struct attempt){ .checkpoint = checkpoint,
					     .store = store,
					     .version = store->versions.list[i] };
		store->spoilt = i;
		error = read_version(attempt, &checkpoint->writer.contents);
	}
	courier_stop(&store->courier, store->shelves, store->shelf_count);
	if (error != -EBADMSG)
		return error;
	fault_explain(
		&fault, error,
		"%s has had checkpoints, but none is whole; run on the hosts that have the rest, or remove the folder to start afresh",
		store->site.path);
	error = fault_share(&fault, store->comm);
	return error ? error : -EBADMSG;
}

/*
 * A version that was damaged, or has too few copies, is written anew from the memory that it has
 * just filled. The new one takes its place. If that fails, the job goes on as after any failure.
 */
static int repair(struct attempt *attempt, bool *was_needed)
{
	struct vicqp_checkpoint *checkpoint = attempt->checkpoint;
	struct fault fault = { .outcome = "cannot repair the checkpoint" };
	struct store *store = attempt->store;
	const int rank = store->comm->rank;
	int32_t first = attempt->damage.error || attempt->copies < store->copies ? rank : INT32_MAX;
	int error = vicqp_allreduce(store->comm, &first, &first, 1, VICQP_I32, VICQP_MIN);

	*was_needed = first != INT32_MAX;
	if (error || !*was_needed)
		return error;
	if (first == rank)
		report(rank, "warning: checkpoint %" PRIu64 " is repaired from its other copy: %s",
		       attempt->version.number,
		       attempt->damage.error ? attempt->damage.cause : "only one was found");
	fault_note(&fault, writer_draft(checkpoint, attempt->index.step), "cannot list the items");
	if (fault_share(&fault, store->comm))
		return 0;
	checkpoint->writer.draft.replaces_newest = true;
	writer_start(checkpoint);
	writer_wait(&checkpoint->writer);
	writer_join(&checkpoint->writer);
	return 0;
}

static int unpack(struct vicqp_checkpoint *checkpoint, const struct contents *contents)
{
	struct fault fault = { .outcome = "cannot restart" };
	int error = vicqp_quiesce_start(checkpoint->world);

	if (error)
		return error;
	/* Messages cannot be taken back, so another try would bring them twice. */
	checkpoint->has_begun = true;
	contents_unpack(contents, &checkpoint->items, STAGE_QUIET, &fault);
	error = vicqp_quiesce_end(checkpoint->world) ?: fault_share(&fault, checkpoint->comm);
	if (error)
		return error;
	contents_unpack(contents, &checkpoint->items, STAGE_RUNNING, &fault);
	fault_note(&fault, crcp_announce(checkpoint->world, VICQP_FT_RESTART),
		   "the CRCP component objects");
	return fault_share(&fault, checkpoint->comm);
}

static int restore(struct vicqp_checkpoint *checkpoint, struct attempt *attempt)
{
	struct writer *writer = &checkpoint->writer;
	struct store *store = &checkpoint->store;
	int error = read_newest(checkpoint, attempt);
	bool was_repaired;

	if (error)
		return error;
	info_describe(&writer->newest, &attempt->index);
	index_destroy(&store->bases[0]);
	index_destroy(&store->bases[1]);
	store->chain = !attempt->index.chain;
	error = repair(attempt, &was_repaired) ?: unpack(checkpoint, &writer->contents);
	if (error)
		return error;
	/* Only blocks that have just been checked are lent, and a partner's have not. */
	if (!was_repaired && !attempt->first_shelf && store->copies == 1) {
		store->bases[attempt->index.chain] = attempt->index;
		attempt->index = (struct index){ 0 };
	}
	return 0;
}

EXPORT int vicqp_checkpoint_restore(struct vicqp_checkpoint *checkpoint,
				    struct vicqp_checkpoint_info *info)
{
	struct attempt attempt = { 0 };
	int error = 0;

	if (!checkpoint || !info)
		return -EINVAL;
	if (checkpoint->has_begun)
		return -EALREADY;
	if (!store_is_empty(&checkpoint->store))
		error = restore(checkpoint, &attempt);
	else if (checkpoint->store.newest_orphan && !checkpoint->world->rank)
		report(0, "starting afresh: the first checkpoint in %s was never finished",
		       checkpoint->store.site.path);
	index_destroy(&attempt.index);
	writer_discard(&checkpoint->writer);
	if (error) {
		checkpoint->writer.newest = (struct vicqp_checkpoint_info){ 0 };
		return error;
	}
	checkpoint->may_save = checkpoint->has_begun = true;
	*info = checkpoint->writer.newest;
	due_reset(checkpoint);
	return 0;
}
