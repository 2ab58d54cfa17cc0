// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which component serves a file, and which of the built-in ones is best for a single call. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <vicqp/coll.h>

#include "base/report.h"
#include "base/select.h"
#include "io/fcoll/internal.h"

#define COMPONENTS (BUILTINS + VICQP_FCOLL_MOST)

/* From these sizes on, a system call for each piece costs less than sending it to another rank. */
#define LARGE_PIECE (UINT64_C(256) << 10)
#define LARGE_TO_READ_LOCALLY (UINT64_C(4) << 10)
/* Below these, handling a piece once more costs more than its bytes do. */
#define TINY_TO_WRITE 256
#define TINY_TO_READ 1024
/* So many pieces, from all ranks together, are moved before an exchange would have begun. */
#define FEW_PIECES 16
/* Reading so many times the wanted bytes from the page cache still beats an exchange. */
#define MOST_SIEVED 8
/* So does rewriting a stretch there so many times, if it is long enough to pay for the locks. */
#define MOST_TURNS 2
#define MOST_TINY_TURNS 4
#define LEAST_TURN (INT64_C(1) << 20)

static int accept_file(void *job, struct text *why)
{
	return 0;
}

static int decline_file(void *job, struct text *why)
{
	text_add(why, "it declines this file");
	return -EOPNOTSUPP;
}

/* Lifts the priority of the component that the table favours, if any. Returns why. */
static const char *consult_table(const struct vicqp_fcoll_file *file, int ranks,
				 int32_t priorities[BUILTINS])
{
	const bool fills_buffer = file->mean_piece >= file->buffer_size;
	const bool fills_stripe = file->mean_piece >= file->stripe_size;

	priorities[INDIVIDUAL] = 10;
	priorities[DYNAMIC] = 20;
	priorities[TWO_PHASE] = 30;
	if (ranks <= 2 || (fills_buffer && fills_stripe)) {
		priorities[INDIVIDUAL] = VICQP_FCOLL_FAVOURED;
		return ranks <= 2 ? "there are at most two ranks" :
				    "the views' pieces fill a buffer and a stripe";
	}
	if (!fills_buffer)
		priorities[fills_stripe ? DYNAMIC : TWO_PHASE] = VICQP_FCOLL_FAVOURED;
	return fills_stripe ? "the views' pieces fill a stripe, but not a buffer" :
			      "the views' pieces are smaller than a stripe";
}

static int select_index(const struct fcoll *fcoll, const struct config *config,
			const int32_t *priorities)
{
	const unsigned int count = BUILTINS + fcoll->registered;
	const struct component *pointers[COMPONENTS];
	struct component all[COMPONENTS];
	struct text why;
	int index;

	for (unsigned int i = 0; i < count; i++) {
		all[i] = (struct component){ component_name(i), priorities[i],
					     priorities[i] < 0 ? decline_file : accept_file };
		pointers[i] = &all[i];
	}
	text_init(&why);
	index = component_select(pointers, count, config->forced, config->hints.fcoll, NULL, &why);
	if (index < 0 && fcoll->rank == 0)
		report(fcoll->rank, "VICQP_FCOLL=%s cannot be met: %s", config->forced, why.bytes);
	return index;
}

void choice_release(const struct choice *choice)
{
	if (choice->index >= BUILTINS && registry_get(choice->index)->release)
		registry_get(choice->index)->release(choice->state);
}

int choice_make(const struct fcoll *fcoll, const struct vicqp_fcoll_file *file,
		const struct config *config, struct choice *choice)
{
	const unsigned int count = BUILTINS + fcoll->registered;
	int32_t own[COMPONENTS] = { 0 }, agreed[COMPONENTS];
	const char *reason = consult_table(file, fcoll->size, agreed);
	void *states[COMPONENTS] = { NULL };
	int index = 0;

	for (unsigned int i = BUILTINS; i < count; i++) {
		states[i] = registry_get(i)->context;
		own[i] = registry_get(i)->query(file, &states[i]);
	}
	if (fcoll->registered)
		index = vicqp_allreduce(file->comm, own + BUILTINS, agreed + BUILTINS,
					fcoll->registered, VICQP_I32, VICQP_MIN);
	if (!index)
		index = select_index(fcoll, config, agreed);
	for (unsigned int i = BUILTINS; i < count; i++) {
		if ((int)i != index && own[i] >= 0)
			choice_release(&(struct choice){ .index = i, .state = states[i] });
	}
	if (index < 0)
		return index;

	*choice = (struct choice){ (unsigned int)index, states[index], reason, true };
	if (*config->forced)
		choice->reason = "VICQP_FCOLL forces it";
	else if (!strcmp(config->hints.fcoll, component_name(choice->index)))
		choice->reason = "the fcoll hint prefers it";
	else
		choice->was_named = false;
	if (!choice->was_named && index >= BUILTINS)
		choice->reason = "it has the highest priority";
	return 0;
}

static bool is_tiny(const struct footprint *footprint)
{
	return footprint->access->size / footprint->pieces <
	       (footprint->access->write ? TINY_TO_WRITE : TINY_TO_READ);
}

const char *reason_to_go_alone(const struct fcoll *fcoll, const struct footprint *footprint)
{
	const struct access *access = footprint->access;
	const bool reads_locally = !access->write && fcoll->config.is_local;
	const uint64_t large = reads_locally ? LARGE_TO_READ_LOCALLY : LARGE_PIECE;
	const uint64_t span = (uint64_t)(footprint->end - footprint->start);

	if (fcoll->size == 1)
		return "there is only one rank";
	if (footprint->pieces <= (uint64_t)(FEW_PIECES / fcoll->size))
		return "the pieces are few";
	if (access->size / footprint->pieces >= max_u64(large, fcoll->file.stripe_size))
		return "the pieces are large";
	/* Ranks that share processors cannot all read the same bytes at once. */
	if (fcoll->config.is_crowded && !is_tiny(footprint) && span / MOST_TURNS > access->size)
		return NULL;
	if (reads_locally && fcoll->guard.sieve_reads && footprint->pieces > 1 &&
	    span / MOST_SIEVED <= access->size)
		return "the pieces lie close enough for each rank to sieve";
	return NULL;
}

/*
 * New pages are cheapest in an aggregator's aligned writes. Old ones, in a page cache that all
 * ranks share, are rewritten faster than they could be sent.
 */
static bool may_take_a_turn(const struct fcoll *fcoll, const struct footprint *footprint)
{
	const int64_t span = footprint->end - footprint->start;
	struct stat status;

	if (!fcoll->config.is_local || span < LEAST_TURN)
		return false;
	if (!footprint->access->write)
		return fcoll->config.is_crowded && fcoll->guard.sieve_reads;
	return !fstat(fcoll->file.fd, &status) && status.st_size >= footprint->end &&
	       status.st_blocks >= span / S_BLKSIZE &&
	       (!footprint->is_fine || guard_allows_sieving(&fcoll->guard));
}

struct summary summarise(const struct fcoll *fcoll, const struct footprint *footprint, bool is_done)
{
	const uint64_t size = footprint->access->size;
	struct summary summary = { footprint->start, footprint->end, size, 0, 0 };

	if (is_done || !size)
		return (struct summary){ .traits = fcoll->guard.leased ? IS_COARSE : 0 };
	summary.traits = footprint->is_fine ? IS_FINE : IS_COARSE;
	if (is_tiny(footprint))
		summary.traits |= IS_TINY;
	if (!may_take_a_turn(fcoll, footprint))
		summary.traits |= CANNOT_TAKE_TURNS;
	return summary;
}

uint32_t traits_of_all(const struct fcoll *fcoll)
{
	uint32_t traits = 0;

	for (int rank = 0; rank < fcoll->size; rank++)
		traits |= fcoll->summaries[rank].traits;
	return traits;
}

/* How many of the @count @ranges hold a byte of the call's range, on average. */
static double depth_of(const struct fcoll *fcoll, const struct domain *ranges, int count)
{
	const struct domain all = domain_of_all(fcoll);
	double total = 0;

	for (int i = 0; i < count; i++)
		total += (double)(ranges[i].end - ranges[i].start);
	return total / (double)(all.end - all.start);
}

static int by_start(const void *left, const void *right)
{
	const struct domain *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

/* Whether the @count @ranges are apart and, on average, at least @least bytes. It sorts them. */
static bool are_apart(struct domain *ranges, int count, uint64_t least)
{
	uint64_t total = 0, used = 0;
	int64_t end = 0;

	qsort(ranges, (size_t)count, sizeof(*ranges), by_start);
	for (int i = 0; i < count; i++) {
		if (ranges[i].start == ranges[i].end)
			continue;
		if (ranges[i].start < end)
			return false;
		end = ranges[i].end;
		total += (uint64_t)(end - ranges[i].start);
		used++;
	}
	return used <= 1 || total / used >= least;
}

enum builtin choose_for_call(struct fcoll *fcoll, bool may_go_alone, const char **reason)
{
	const uint64_t stripe = fcoll->file.stripe_size;
	const struct groups *groups = &fcoll->groups;
	const uint32_t traits = traits_of_all(fcoll);
	/* A writer of coarse pieces holds a lease, which would keep the others from sieving. */
	const bool may_take_turns = may_go_alone && !(traits & CANNOT_TAKE_TURNS) &&
				    !((traits & IS_FINE) && (traits & IS_COARSE));
	struct domain *ranges = fcoll->sorted;

	for (int rank = 0; rank < fcoll->size; rank++)
		ranges[rank] = (struct domain){ fcoll->summaries[rank].start,
						fcoll->summaries[rank].end, rank };
	*reason = "the ranks' ranges are apart";
	if (may_go_alone && are_apart(ranges, fcoll->size, stripe))
		return INDIVIDUAL;
	*reason = "so few ranks share old pages of a local file that they can take turns";
	if (may_take_turns && depth_of(fcoll, ranges, fcoll->size) <=
				      (traits & IS_TINY ? MOST_TINY_TURNS : MOST_TURNS))
		return INDIVIDUAL;

	domains_by_group(fcoll);
	memcpy(ranges, groups->domains, (size_t)groups->count * sizeof(*ranges));
	*reason = "small pieces mingle only within groups of ranks";
	if (groups->count > 1 && are_apart(ranges, groups->count, stripe))
		return DYNAMIC;
	*reason = "so few groups share old pages of a local file that they can take turns";
	if (may_take_turns && depth_of(fcoll, ranges, groups->count) <= MOST_TURNS)
		return DYNAMIC;
	*reason = "small pieces of different ranks mingle";
	return TWO_PHASE;
}
