// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Finding out what the folders hold, and through which ranks to reach it. */
#include "checkpoint/store.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <vicqp/coll.h>

#include "base/array.h"
#include "checkpoint/reading.h"
#include "job/comm.h"

enum fact_kind {
	FACT_COMMIT,
	FACT_ORPHAN, /* a piece in a folder that has no commit */
	FACT_SHELF, /* the teller's folder has a subfolder for the rank */
	FACT_CLIENT, /* the teller needs the rank as a server */
};

struct fact {
	struct version version;
	int64_t kind;
	int32_t teller;
	uint32_t rank;
};

struct facts {
	struct fact *list;
	uint32_t count;
	uint32_t capacity;
	int error;
};

static void tell(struct facts *facts, struct fact fact)
{
	if (!facts->error)
		facts->error = ARRAY_RESERVE(facts->list, facts->capacity, facts->count + 1);
	if (!facts->error)
		facts->list[facts->count++] = fact;
}

/* Replaces each rank's @facts by those of all. */
static int pool_facts(struct vicqp_comm *comm, struct facts *facts, struct fault *fault)
{
	size_t *sizes = calloc((size_t)comm->size, sizeof(*sizes));
	const size_t size = facts->count * sizeof(struct fact);
	uint64_t total = facts->count;
	int error = vicqp_allreduce(comm, &total, &total, 1, VICQP_U64, VICQP_SUM);

	for (uint32_t i = 0; i < facts->count; i++)
		facts->list[i].teller = comm->rank;
	if (!error && (!sizes || ARRAY_RESERVE(facts->list, facts->capacity, total + 1)))
		error = -ENOMEM;
	fault_note(fault, facts->error ?: error, "cannot list the checkpoints");
	error = fault_share(fault, comm) ?: error;
	error = error ?: vicqp_allgather(comm, &size, sizes, sizeof(size));
	error = error ?: vicqp_allgatherv(comm, facts->list, facts->list, sizes);
	facts->count = error ? 0 : (uint32_t)total;
	free(sizes);
	return error;
}

static int tell_of_folder(int folder, struct facts *facts)
{
	struct listing listing = { 0 };
	struct versions pieces = { 0 };
	int error = folder_list(folder, &listing);

	for (uint32_t i = 0; i < listing.commits.count; i++)
		tell(facts,
		     (struct fact){ .kind = FACT_COMMIT, .version = listing.commits.list[i] });
	for (uint32_t i = 0; i < listing.rank_count && !error; i++) {
		tell(facts, (struct fact){ .kind = FACT_SHELF, .rank = listing.ranks[i] });
		if (!listing.commits.count)
			error = folder_list_pieces(folder, listing.ranks[i], &pieces);
	}
	if (pieces.count)
		tell(facts, (struct fact){ .kind = FACT_ORPHAN, .version = pieces.list[0] });
	free(pieces.list);
	listing_destroy(&listing);
	return error;
}

static void add_shelf(struct store *store, int folder, struct facts *needs)
{
	const int server = site_server(&store->site, folder);

	store->shelves[store->shelf_count++] = shelf_through(store->comm, server);
	tell(needs, (struct fact){ .kind = FACT_CLIENT, .rank = (uint32_t)server });
}

static int learn_of_folders(struct store *store, const struct facts *facts, bool wants_partner,
			    struct facts *needs)
{
	const int partner = wants_partner ? site_choose_partner(&store->site) : -1;
	const uint32_t rank = (uint32_t)store->comm->rank;
	int error = 0;

	store->shelves = calloc(store->site.folder_count, sizeof(*store->shelves));
	if (!store->shelves)
		return -ENOMEM;
	store->shelves[store->shelf_count++] = shelf_here(store->site.folder, rank);
	if (partner >= 0)
		add_shelf(store, partner, needs);
	store->copies = store->shelf_count;

	for (uint32_t i = 0; i < facts->count && !error; i++) {
		const struct fact *fact = &facts->list[i];

		if (fact->kind == FACT_COMMIT)
			error = versions_append(&store->versions, fact->version);
		else if (fact->kind == FACT_ORPHAN)
			store->newest_orphan = max_u64(store->newest_orphan, fact->version.number);
		else if (fact->rank == rank && fact->teller != partner &&
			 fact->teller != store->site.keepers[rank])
			add_shelf(store, fact->teller, needs);
	}
	versions_sort(&store->versions);
	return error;
}

static int take_clients(struct store *store, const struct facts *needs)
{
	int *clients = calloc(needs->count + 1, sizeof(*clients));
	uint32_t count = 0;
	int error;

	if (!clients)
		return -ENOMEM;
	for (uint32_t i = 0; i < needs->count; i++) {
		if (needs->list[i].rank == (uint32_t)store->comm->rank)
			clients[count++] = needs->list[i].teller;
	}
	error = courier_init(&store->courier, store->comm, store->site.folder, clients, count);
	free(clients);
	return error;
}

int store_open(struct store *store, struct vicqp_comm *comm, const char *path, uint32_t keep,
	       bool wants_partner, struct fault *fault)
{
	struct facts facts = { 0 }, needs = { 0 };
	int error;

	*store = (struct store){ .comm = comm, .keep = keep };
	error = site_open(&store->site, comm, path, fault);
	if (error)
		return error;
	if (store->site.is_keeper)
		fault_note(fault, tell_of_folder(store->site.folder, &facts), "cannot list %s",
			   path);
	error = pool_facts(comm, &facts, fault);
	if (!error) {
		fault_note(fault, learn_of_folders(store, &facts, wants_partner, &needs), "%s",
			   path);
		error = pool_facts(comm, &needs, fault);
	}
	if (!error) {
		fault_note(fault, take_clients(store, &needs), "%s", path);
		error = fault_share(fault, comm);
	}
	free(facts.list);
	free(needs.list);
	return error;
}

void store_close(struct store *store)
{
	courier_destroy(&store->courier);
	site_close(&store->site);
	free(store->shelves);
	free(store->versions.list);
	index_destroy(&store->bases[0]);
	index_destroy(&store->bases[1]);
}

void store_blame(const struct store *store, const struct shelf *shelf, struct version version,
		 int error, struct fault *fault)
{
	char where[64] = "";

	if (!shelf_is_here(shelf))
		snprintf(where, sizeof(where), " on the host of rank %d", shelf->server);
	fault_explain(fault, error, "%s/%s%s: %s", store->site.path,
		      piece_name(shelf->rank, version).text, where, describe_damage(error));
}
