// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* One collective call: from what each rank touches to the outcome that all agree on. */
#include <errno.h>
#include <string.h>
#include <vicqp/coll.h>

#include "io/fcoll/internal.h"

/* A call on this rank. */
struct share {
	struct vicqp_fcoll_call call; /* as a registered component sees it */
	struct fcoll *fcoll;
	struct footprint footprint;
	struct fcoll_outcome *outcome;
};

static void announce(struct share *share, unsigned int component, const char *reason)
{
	share->outcome->component = component_name(component);
	share->outcome->reason = reason;
}

static int agree_on_verdict(const struct share *share, struct verdict *verdict)
{
	const int error = vicqp_allreduce(share->fcoll->file.comm, verdict, verdict,
					  sizeof(*verdict) / sizeof(int64_t), VICQP_I64, VICQP_MIN);

	if (error)
		*verdict = (struct verdict){ error, 0 };
	return (int)verdict->error;
}

static int agree_on_error(const struct share *share, int error)
{
	return agree_on_verdict(share, &(struct verdict){ error, 0 });
}

static int go_alone(struct share *share)
{
	return footprint_run(&share->footprint, &share->outcome->count);
}

/* Tells all ranks what is left of this one's share. Returns any error, or whether some is left. */
static int share_summaries(struct share *share, bool is_done, int error)
{
	struct fcoll *fcoll = share->fcoll;
	struct summary own = { .error = error };
	bool is_left = false;

	if (!error)
		own = summarise(fcoll, &share->footprint, is_done);
	error = vicqp_allgather(fcoll->file.comm, &own, fcoll->summaries, sizeof(own));
	for (int rank = 0; rank < fcoll->size && !error; rank++) {
		error = fcoll->summaries[rank].error;
		is_left |= fcoll->summaries[rank].size > 0;
	}
	return error ? error : is_left;
}

static int aggregate(struct share *share, enum builtin component)
{
	struct fcoll *fcoll = share->fcoll;
	const bool takes_part = fcoll->summaries[fcoll->rank].size;
	struct verdict verdict;
	uint64_t count = 0;
	int error;

	if (component == DYNAMIC)
		domains_by_group(fcoll);
	else
		domains_by_cut(fcoll);
	verdict = exchange_run(fcoll, &share->footprint, component == DYNAMIC, &count);
	error = agree_on_verdict(share, &verdict);
	if (takes_part && share->footprint.access->write)
		count = footprint_position(&share->footprint, verdict.failed_at);
	if (takes_part)
		share->outcome->count = count;
	return error;
}

static int run_builtin(struct share *share, enum builtin component, int error)
{
	/* An aggregator's buffers could not bound what a view that overlaps itself asks for. */
	const bool is_alone = component == INDIVIDUAL || share->footprint.overlaps;
	int result;

	if (is_alone && !error)
		error = go_alone(share);
	if (component == INDIVIDUAL)
		return agree_on_error(share, error);
	result = share_summaries(share, is_alone, error);
	return result > 0 ? aggregate(share, component) : result;
}

/* A rank that knows that it needs no help starts at once. If all do, one round ends the call. */
static int run_best(struct share *share, bool may_go_alone, int error)
{
	const char *reason = NULL;
	enum builtin component;
	int result;

	if (!error && share->footprint.overlaps)
		reason = "the view overlaps itself";
	else if (!error && may_go_alone)
		reason = reason_to_go_alone(share->fcoll, &share->footprint);
	announce(share, INDIVIDUAL, reason ? reason : "there was nothing to exchange");
	if (reason)
		error = go_alone(share);
	result = share_summaries(share, reason, error);
	if (result <= 0)
		return result;

	component = choose_for_call(share->fcoll, may_go_alone, &share->outcome->reason);
	announce(share, component, share->outcome->reason);
	if (component != INDIVIDUAL)
		return aggregate(share, component);
	return agree_on_error(share, reason ? 0 : go_alone(share));
}

static int run_registered(struct share *share, int error)
{
	const struct access *access = share->footprint.access;
	const struct choice *choice = &share->fcoll->choice;
	uint64_t *count = &share->outcome->count, moved = 0;

	error = agree_on_error(share, error);
	if (error)
		return error;
	share->call = (struct vicqp_fcoll_call){ .file = &share->fcoll->file,
						 .write = access->write,
						 .displacement = access->view.displacement,
						 .view = access->view.layout,
						 .position = access->position,
						 .buffer = access->buffer,
						 .memory = access->memory,
						 .size = access->size };
	error = registry_get(choice->index)->run(choice->state, &share->call, &moved);
	*count = min_u64(moved, access->size);
	return agree_on_error(share, error > 0 ? -EINVAL : error);
}

EXPORT int vicqp_fcoll_delegate(const struct vicqp_fcoll_call *call, const char *name,
				uint64_t *count)
{
	char word[WORD_SIZE];

	if (!call || !name || !count || parse_word(name, word))
		return -EINVAL;
	for (enum builtin component = 0; component < BUILTINS; component++) {
		struct share *share = container_of(call, struct share, call);
		int error;

		if (strcmp(word, component_name(component)) != 0)
			continue;
		share->outcome->count = 0;
		error = component == INDIVIDUAL ? go_alone(share) :
						  run_builtin(share, component, 0);
		*count = share->outcome->count;
		return error;
	}
	return -ENOENT;
}

static int dispatch(struct share *share, int error)
{
	const struct access *access = share->footprint.access;
	const struct choice *choice = &share->fcoll->choice;
	const struct hints *hints = &share->fcoll->config.hints;
	enum toggle aggregation = access->write ? hints->cb_write : hints->cb_read;

	if (aggregation == TOGGLE_AUTOMATIC && !hints->collective_buffering)
		aggregation = TOGGLE_DISABLE;
	announce(share, choice->index, choice->reason);
	if (access->atomic) {
		announce(share, INDIVIDUAL, "the file is in atomic mode");
		return run_builtin(share, INDIVIDUAL, error);
	}
	if (choice->index >= BUILTINS)
		return run_registered(share, error);
	if (choice->was_named || (aggregation == TOGGLE_AUTOMATIC && !hints->fcoll_per_call))
		return run_builtin(share, (enum builtin)choice->index, error);
	if (aggregation != TOGGLE_DISABLE)
		return run_best(share, aggregation == TOGGLE_AUTOMATIC, error);
	announce(share, INDIVIDUAL, "a hint disables collective buffering");
	return run_builtin(share, INDIVIDUAL, error);
}

int fcoll_run(struct fcoll *fcoll, const struct access *access, int error,
	      struct fcoll_outcome *outcome)
{
	struct share share = { .fcoll = fcoll, .footprint.access = access, .outcome = outcome };

	outcome->count = 0;
	if (!error)
		error = footprint_init(&share.footprint, access);
	share.footprint.is_contended = access->write && fcoll->config.is_local && fcoll->size > 1;
	error = dispatch(&share, error);
	fcoll->latest = outcome->component;
	return error;
}
