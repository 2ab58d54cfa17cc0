// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Broadcasts. A first message goes down a tree that does not depend on the size, so that every rank
 * knows whom to wait for. Its signature is the root's size. It holds the data too, unless that
 * follows in a pipeline.
 */
#include "coll/xcast.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/bulk.h"
#include "base/nearest.h"
#include "base/clock.h"
#include "coll/pipeline.h"
#include "coll/tree.h"

#define SMALLEST_PIPELINED (256 << 10)

static const char *const mode_names[XCAST_MODES] = { "auto", "linear", "binomial", "pipelined" };

struct cast {
	struct call call;
	void *bytes;
	bool allocates; /* because it does not know the size */
	struct xcast_times times;
	uint64_t stage_began; /* 0 unless it is timed */
};

int xcast_configure(struct xcast_settings *xcast, const struct settings *settings, int rank)
{
	const char *name = settings->xcast_mode[0] ? settings->xcast_mode : mode_names[XCAST_AUTO];
	struct text hint;

	xcast->is_timed = settings->xcast_timing;
	for (xcast->mode = 0; xcast->mode < XCAST_MODES; xcast->mode++) {
		if (!strcmp(name, mode_names[xcast->mode]))
			return 0;
	}
	text_init(&hint);
	nearest_suggest(&hint, name, "auto linear binomial pipelined");
	report(rank,
	       "VICQP_XCAST_MODE=\"%s\" is not understood; it must be auto, linear, binomial or pipelined%s",
	       name, hint.bytes);
	return -EINVAL;
}

void xcast_report_times(const struct xcast_settings *xcast, int rank)
{
	for (enum xcast_mode mode = 0; mode < XCAST_MODES; mode++) {
		const struct xcast_times *times = &xcast->times[mode];

		if (!times->calls)
			continue;
		report(rank,
		       "xcast %s: %" PRIu64 " calls, %" PRIu64
		       " bytes; %.3f ms waiting, %.3f receiving, %.3f sending, %.3f streaming",
		       mode_names[mode], times->calls, times->bytes,
		       (double)times->stages[STAGE_WAITING] / MILLISECOND,
		       (double)times->stages[STAGE_RECEIVING] / MILLISECOND,
		       (double)times->stages[STAGE_SENDING] / MILLISECOND,
		       (double)times->stages[STAGE_STREAMING] / MILLISECOND);
	}
}

static void end_stage(struct cast *cast, enum xcast_stage stage)
{
	uint64_t began = cast->stage_began;

	if (likely(!began))
		return;
	cast->stage_began = clock_now();
	cast->times.stages[stage] = cast->stage_began - began;
}

static enum shape shape_for(const struct vicqp_comm *comm, int count)
{
	if (comm->xcast_mode == XCAST_AUTO)
		return shape_for_latency(count);
	return comm->xcast_mode == XCAST_LINEAR ? SHAPE_FLAT : SHAPE_BINOMIAL;
}

/* A rank that could not learn the size takes it for the largest, and so warns the pipeline. */
static bool is_pipelined(const struct call *call)
{
	if (call->comm->xcast_mode == XCAST_AUTO)
		return call->signature >= SMALLEST_PIPELINED && call->comm->size > 2;
	return call->comm->xcast_mode == XCAST_PIPELINED;
}

static COLD void record_times(const struct cast *cast, const struct tree trees[2])
{
	bool is_flat = trees[0].shape == SHAPE_FLAT && trees[1].shape == SHAPE_FLAT;
	enum xcast_mode mode = is_flat ? XCAST_LINEAR : XCAST_BINOMIAL;
	struct xcast_times *total =
		&cast->call.comm->job->xcast
			 ->times[is_pipelined(&cast->call) ? XCAST_PIPELINED : mode];

	total->calls++;
	total->bytes += cast->call.error ? 0 : cast->call.signature;
	for (enum xcast_stage stage = 0; stage < XCAST_STAGES; stage++)
		total->stages[stage] += cast->times.stages[stage];
}

static size_t first_size(const struct call *call)
{
	return is_pipelined(call) ? 0 : call->signature;
}

/* Leaves the root's size, whatever this rank expected, as the call's signature. */
static void receive_first(struct cast *cast, int parent)
{
	struct call *call = &cast->call;
	struct request receive;

	if (cast->allocates || cast->stage_began) {
		uint64_t size = call_peek(call, parent);

		end_stage(cast, STAGE_WAITING);
		if (cast->allocates && !call->error) {
			call->signature = size;
			cast->bytes = bulk_alloc(max_u64(size, 1));
			call_fail(call, cast->bytes ? 0 : -ENOMEM);
		}
	}
	call_start_receive(call, &receive, parent, cast->bytes, first_size(call));
	call_finish_receive(call, &receive);
	call->signature = !receive.error || receive.error == -EMSGSIZE ? signature_of(&receive) :
									 SIGNATURE_MASK;
	end_stage(cast, STAGE_RECEIVING);
}

static int broadcast(struct cast *cast, struct vicqp_comm *comm, size_t size, int root, int error)
{
	const struct tree trees[] = {
		tree_across_hosts(comm, root, shape_for(comm, comm->host_count)),
		tree_within_host(comm, root, shape_for(comm, comm->neighbour_count)),
	};
	struct call *call = &cast->call;

	call_begin(call, comm, error ? 0 : size, error);
	cast->stage_began = comm->job->xcast->is_timed ? clock_now() : 0;
	if (comm->rank != root)
		receive_first(cast, tree_parent(&trees[trees[1].place != 0]));
	trees_send_down(call, trees, ARRAY_SIZE(trees), cast->bytes, first_size(call));
	end_stage(cast, STAGE_SENDING);
	if (is_pipelined(call)) {
		pipeline_run(call, root, cast->bytes, call->signature);
		end_stage(cast, STAGE_STREAMING);
	}
	if (cast->stage_began)
		record_times(cast, trees);
	return call_end(call);
}

static bool has_rank(const struct vicqp_comm *comm, int rank)
{
	return comm && rank >= 0 && rank < comm->size;
}

EXPORT int vicqp_bcast(struct vicqp_comm *comm, void *buffer, size_t size, int root)
{
	struct cast cast = { .bytes = buffer };

	if (!has_rank(comm, root))
		return -EINVAL;
	return broadcast(&cast, comm, size, root, check_buffer(buffer, size));
}

EXPORT int vicqp_xcast(struct vicqp_comm *comm, void **data, size_t *size, int root)
{
	struct cast cast = { .allocates = true };
	int error;

	if (!has_rank(comm, root))
		return -EINVAL;
	if (!data || !size)
		return broadcast(&(struct cast){ 0 }, comm, 0, root, -EINVAL);
	if (comm->rank == root)
		return vicqp_bcast(comm, *data, *size, root);

	error = broadcast(&cast, comm, 0, root, 0);
	if (error) {
		free(cast.bytes);
		return error;
	}
	*data = cast.bytes;
	*size = cast.call.signature;
	return 0;
}
