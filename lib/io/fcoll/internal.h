/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the parts of fcoll share. */
#ifndef VICQP_IO_FCOLL_INTERNAL_H
#define VICQP_IO_FCOLL_INTERNAL_H

#include <vicqp/fcoll.h>

#include "io/fcoll/fcoll.h"
#include "io/footprint.h"
#include "io/guard.h"

enum builtin {
	INDIVIDUAL,
	DYNAMIC,
	TWO_PHASE,
	BUILTINS
};

/* The same on every rank. */
struct config {
	struct hints hints;
	char forced[WORD_SIZE];
	uint64_t block_size; /* of the file system */
	bool is_local; /* the file is in one page cache, which every rank uses */
	bool is_crowded; /* and the ranks outnumber that machine's processors */
	bool has_split_locks; /* some host does not see another's, so no write may sieve */
};

/* The file's component. */
struct choice {
	unsigned int index; /* the registered ones follow the built-in ones */
	void *state;
	const char *reason;
	bool was_named;
};

enum trait {
	IS_FINE = 1 << 0,
	IS_COARSE = 1 << 1,
	IS_TINY = 1 << 2,
	CANNOT_TAKE_TURNS = 1 << 3, /* with others, over the same stretch of the file */
};

/* What each rank tells all others of its share of a call. One that is done has no @size. */
struct summary {
	int64_t start;
	int64_t end;
	uint64_t size;
	int32_t error;
	uint32_t traits;
};

/* The part of the file, [@start, @end), that an aggregator serves in one call. */
struct domain {
	int64_t start;
	int64_t end;
	int aggregator;
};

/* Ranks form groups, by host, and the first of each is its aggregator. */
struct groups {
	int count;
	int *of_rank;
	struct domain *domains;
};

struct fcoll {
	struct vicqp_fcoll_file file;
	struct config config;
	struct choice choice;
	unsigned int registered; /* when the file was opened */
	const char *_Atomic latest;
	int rank;
	int size;
	struct guard guard;
	struct groups groups;
	struct summary *summaries; /* one for each rank */
	struct domain *sorted; /* likewise, for comparing ranges */
	struct workspace *workspace;
};

/* How a call ended on one rank. Nothing from offset @failed_at on is known to be written. */
struct verdict {
	int64_t error;
	int64_t failed_at;
};

/* registry.c */
unsigned int registry_count(void);
const struct vicqp_fcoll_component *registry_get(unsigned int index);
uint32_t registry_digest(unsigned int count);
const char *component_name(unsigned int index);

/* choose.c. The first is collective, and leaves @fcoll as it is. */
int choice_make(const struct fcoll *fcoll, const struct vicqp_fcoll_file *file,
		const struct config *config, struct choice *choice);
void choice_release(const struct choice *choice);
/* Why this rank should do its share by itself, without first hearing from others; or NULL. */
const char *reason_to_go_alone(const struct fcoll *fcoll, const struct footprint *footprint);
struct summary summarise(const struct fcoll *fcoll, const struct footprint *footprint,
			 bool is_done);
uint32_t traits_of_all(const struct fcoll *fcoll);
/* The best way to do what the summaries tell of. */
enum builtin choose_for_call(struct fcoll *fcoll, bool may_go_alone, const char **reason);

/* domains.c */
int groups_make(struct vicqp_comm *comm, uint64_t wanted, struct groups *groups);
void groups_free(struct groups *groups);
/* The range that the summaries span. */
struct domain domain_of_all(const struct fcoll *fcoll);
/* These go by the summaries too. Each group gets its own ranks' range, or an equal cut of all. */
void domains_by_group(struct fcoll *fcoll);
void domains_by_cut(struct fcoll *fcoll);

/*
 * exchange.c. Moves the summarised data through the aggregators of the domains; if @by_group, each
 * rank's only through its own. For a read, sets @count. The verdict is this rank's alone.
 */
struct verdict exchange_run(struct fcoll *fcoll, const struct footprint *footprint, bool by_group,
			    uint64_t *count);
void workspace_free(struct workspace *workspace);

#endif
