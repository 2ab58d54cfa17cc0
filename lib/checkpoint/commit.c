// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Adding a version, and dropping old ones. A kill may come between any two steps:
 *  - a commit appears in a folder only once every rank's pieces are durable in all their folders;
 *  - old commits go only once the new one is durable in every folder;
 *  - a piece goes only once the commits that need it are durably gone from every folder.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <vicqp/coll.h>

#include "base/array.h"
#include "base/clock.h"
#include "checkpoint/increment.h"
#include "checkpoint/store.h"
#include "job/comm.h"

/* A job of more ranks, killed in its first checkpoint, leaves subfolders that no rank owns. */
static int sweep_strangers(const struct store *store)
{
	struct listing listing = { 0 };
	int error = folder_list(store->site.folder, &listing);

	for (uint32_t i = 0; i < listing.rank_count && !error; i++) {
		struct shelf shelf = shelf_here(store->site.folder, listing.ranks[i]);

		if (shelf.rank >= (uint32_t)store->comm->size)
			error = shelf_sweep(&shelf, &store->versions);
	}
	listing_destroy(&listing);
	return error;
}

/* Removes what the store's versions do not need. A failure costs only space, and is a warning. */
static void tidy(struct store *store)
{
	struct fault fault = { .outcome = "old checkpoints are not removed" };
	const struct site *site = &store->site;
	int error = 0;

	site_check_claim(site, &fault);
	if (site->is_keeper && !fault.error)
		fault_note(&fault, folder_uncommit_all_but(site->folder, &store->versions), "%s",
			   site->path);
	if (fault_share(&fault, store->comm))
		return;
	for (uint32_t i = 0; i < store->shelf_count; i++)
		error = shelf_sweep(&store->shelves[i], &store->versions) ?: error;
	if (site->is_keeper && !store->is_tidy)
		error = sweep_strangers(store) ?: error;
	fault_note(&fault, error, "%s", site->path);
	fault_share(&fault, store->comm);
	store->is_tidy = true;
}

static int name_version(struct store *store, struct version *version)
{
	const struct versions *versions = &store->versions;
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	version->number = versions->count ? versions->list[0].number + 1 : 1;
	version->time = clock_nanoseconds(now);
	return vicqp_bcast(store->comm, &version->time, sizeof(version->time), 0);
}

static void write_pieces(struct store *store, struct draft *draft, struct version version,
			 struct fault *fault)
{
	const struct increment increment = {
		.version = version,
		.index = &draft->index,
		.items = draft->items,
		.base = &store->bases[store->chain],
		.shelves = store->shelves,
		.shelf_count = store->copies,
	};

	draft->index.rank = (uint32_t)store->comm->rank;
	draft->index.ranks = (uint32_t)store->comm->size;
	draft->index.folders = store->site.folder_count;
	draft->index.chain = store->chain;
	fault_note(fault, increment_write(&increment), "cannot make its index");
	for (uint32_t i = 0; i < store->copies; i++)
		store_blame(store, &store->shelves[i], version,
			    (int)shelf_ask(&store->shelves[i], ORDER_RESULT, version), fault);
}

static int commit(struct store *store, struct draft *draft, struct version version,
		  struct fault *fault)
{
	struct versions *versions = &store->versions;
	const struct site *site = &store->site;
	int error;

	fault_note(fault, ARRAY_RESERVE(versions->list, versions->capacity, versions->count + 1),
		   "cannot list it");
	write_pieces(store, draft, version, fault);
	site_check_claim(site, fault);
	error = fault_share(fault, store->comm);
	if (error)
		return error;
	if (site->is_keeper)
		fault_note(fault, folder_commit(site->folder, version), "%s/%s", site->path,
			   commit_name(version).text);
	return fault_share(fault, store->comm);
}

/* Gives the index in its new place. */
static const struct index *adopt(struct store *store, struct draft *draft, struct version version)
{
	struct versions *versions = &store->versions;
	struct index *base = &store->bases[store->chain];
	const uint32_t dropped = store->spoilt + draft->replaces_newest;
	const uint32_t older = min_u32(versions->count - dropped, store->keep - 1);

	memmove(versions->list + 1, versions->list + dropped, older * sizeof(version));
	versions->list[0] = version;
	versions->count = 1 + older;
	store->spoilt = 0;

	index_destroy(base);
	*base = draft->index;
	draft->index = (struct index){ 0 };
	store->chain = !store->chain;
	return base;
}

void store_write(struct store *store, struct draft *draft)
{
	char outcome[96];
	struct fault fault = { .outcome = outcome };
	struct version version;
	int error;

	snprintf(outcome, sizeof(outcome),
		 "the checkpoint of step %ju failed, and earlier ones are kept",
		 (uintmax_t)draft->index.step);
	fault_note(&fault, name_version(store, &version), "cannot reach rank 0");
	error = courier_start(&store->courier, &fault);
	if (!error) {
		/* What an earlier job left unfinished may take the space that this needs. */
		if (!store->is_tidy)
			tidy(store);
		error = commit(store, draft, version, &fault);
		if (!error)
			draft->on_outcome(draft, 0, adopt(store, draft, version));
		tidy(store);
	}
	courier_stop(&store->courier, store->shelves, store->shelf_count);
	if (error) {
		index_destroy(&draft->index);
		draft->on_outcome(draft, error, NULL);
	}
}
