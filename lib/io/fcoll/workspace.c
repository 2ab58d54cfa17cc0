// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The memory of exchanges: one block, sized for the worst case, of which little is ever touched. */
#include <errno.h>
#include <stdlib.h>
#include <vicqp/coll.h>

#include "io/fcoll/cover.h"
#include "io/fcoll/exchange.h"

#define ALIGNMENT 64

/* With no @base, it only adds up sizes. */
struct carver {
	char *base;
	size_t used;
};

static void *carve(struct carver *carver, size_t size)
{
	const size_t start = DIV_ROUND_UP(carver->used, ALIGNMENT) * ALIGNMENT;

	carver->used = start + size;
	return carver->base ? carver->base + start : NULL;
}

static void carve_batch(struct carver *carver, struct batch *batch, size_t parcels, size_t slices,
			size_t data)
{
	batch->parcels = carve(carver, parcels * sizeof(struct parcel));
	batch->slices = carve(carver, slices);
	batch->data = carve(carver, data);
}

static size_t lay_out(struct workspace *workspace, void *base, int ranks)
{
	const uint64_t window = workspace->window_size, domains = (uint64_t)workspace->domains;
	const uint64_t round = domains * window;
	struct carver carver = { base, sizeof(*workspace) };

	workspace->next_to = carve(&carver, domains * sizeof(uint64_t));
	workspace->next_from = carve(&carver, (size_t)ranks * sizeof(uint64_t));
	workspace->cover = carve(&carver, cover_size(window));
	workspace->window = carve(&carver, window + COPIER_SLACK);
	for (int i = 0; i < OPEN_ROUNDS; i++)
		carve_batch(&carver, &workspace->rounds[i], domains,
			    slice_bound(round, workspace->share_size) + domains * slice_bound(0, 0),
			    min_u64(round, workspace->share_size));
	for (int i = 0; i < OPEN_BATCHES; i++)
		carve_batch(&carver, &workspace->batches[i], (size_t)ranks,
			    batch_slices_size(window, ranks), batch_data_size(window));
	return carver.used;
}

void workspace_free(struct workspace *workspace)
{
	free(workspace);
}

static uint64_t grown(uint64_t size, uint64_t needed)
{
	return size >= needed ? size : max_u64(needed, size + size / 2);
}

int workspace_reserve(struct fcoll *fcoll, uint64_t window_size, uint64_t share_size)
{
	const struct workspace *old = fcoll->workspace;
	const int domains = fcoll->groups.count;
	struct workspace wanted = { .domains = domains };
	int32_t error, any_error;
	void *memory = NULL;

	share_size = min_u64(share_size, window_size * (uint64_t)domains);
	if (old && old->window_size >= window_size && old->share_size >= share_size &&
	    old->domains >= domains)
		return 0;
	wanted.window_size = grown(old ? old->window_size : 0, window_size);
	wanted.share_size = grown(old ? old->share_size : 0, share_size);
	workspace_free(fcoll->workspace);
	fcoll->workspace = NULL;

	any_error = -posix_memalign(&memory, ALIGNMENT, lay_out(&wanted, NULL, fcoll->size));
	error = vicqp_allreduce(fcoll->file.comm, &any_error, &any_error, 1, VICQP_I32, VICQP_MIN);
	if (error || any_error || !memory) {
		free(memory);
		return error ? error : -ENOMEM;
	}
	lay_out(&wanted, memory, fcoll->size);
	fcoll->workspace = memory;
	*fcoll->workspace = wanted;
	return 0;
}
