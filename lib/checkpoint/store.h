/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* All the folders of a job, as one store of versions. Its calls are collective, one at a time. */
#ifndef VICQP_CHECKPOINT_STORE_H
#define VICQP_CHECKPOINT_STORE_H

#include "checkpoint/courier.h"
#include "checkpoint/site.h"

struct store {
	struct vicqp_comm *comm;
	struct site site;
	struct courier courier;
	/* Those that take this rank's new pieces, its own first; then those that only have old
	 * ones. */
	struct shelf *shelves;
	uint32_t shelf_count;
	uint32_t copies;

	uint32_t keep;
	struct versions versions; /* that are committed in any folder */
	uint32_t spoilt; /* so many of the newest go with the next commit */
	uint64_t newest_orphan; /* the highest number of any piece, if nothing is committed */
	bool is_tidy;

	uint32_t chain; /* of the next version */
	struct index bases[2]; /* the newest of each chain, if it can lend blocks */
};

/* A version to write. */
struct draft {
	struct index index; /* with its step and items; the store takes it */
	uint8_t *const *items;
	bool replaces_newest; /* of those that are not spoilt */
	/* Called once the outcome is known and the draft is done with. Tidying may follow. */
	void (*on_outcome)(struct draft *draft, int error, const struct index *index);
};

/* It must be closed even after an error. */
int store_open(struct store *store, struct vicqp_comm *comm, const char *path, uint32_t keep,
	       bool wants_partner, struct fault *fault);
void store_close(struct store *store);

/* Numbers rise only with commits, so a piece of a later version than the first proves one. */
static inline bool store_is_empty(const struct store *store)
{
	return !store->versions.count && store->newest_orphan <= 1;
}

void store_write(struct store *store, struct draft *draft);

/* Notes that @error came from the piece of @version on @shelf. */
void store_blame(const struct store *store, const struct shelf *shelf, struct version version,
		 int error, struct fault *fault);

#endif
