// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Copying between strided runs and packed bytes, with a loop for each class of length. */
#include <errno.h>
#include <string.h>

#include "io/layout.h"

#define INLINE inline __attribute__((always_inline))

/* Above this, a call to memcpy() pays. */
#define LONGEST_INLINE 128

struct track {
	char *at;
	int64_t step;
};

/* Copies a piece as @moves of @width bytes; the last ends with the piece, and may overlap. */
static INLINE void copy_by(struct track to, struct track from, const struct vicqp_run *run,
			   size_t width, size_t moves)
{
	const size_t last = run->length - width;

	for (uint64_t left = run->count; left; left--, to.at += to.step, from.at += from.step) {
		for (size_t i = 0; i + 1 < moves; i++)
			memcpy(to.at + i * width, from.at + i * width, width);
		memcpy(to.at + last, from.at + last, width);
	}
}

static INLINE void copy_run(struct track to, struct track from, const struct vicqp_run *run)
{
	const size_t length = run->length;

	if (length > LONGEST_INLINE)
		copy_by(to, from, run, length, 1);
	else if (length > 96)
		copy_by(to, from, run, 32, 4);
	else if (length > 64)
		copy_by(to, from, run, 32, 3);
	else if (length > 32)
		copy_by(to, from, run, 32, 2);
	else if (length > 16)
		copy_by(to, from, run, 16, 2);
	else if (length > 8)
		copy_by(to, from, run, 8, 2);
	else if (length == 8)
		copy_by(to, from, run, 8, 1);
	else if (length >= 4)
		copy_by(to, from, run, 4, 2);
	else if (length >= 2)
		copy_by(to, from, run, 2, 2);
	else
		copy_by(to, from, run, 1, 1);
}

static struct track strided(const struct copier *copier, const struct vicqp_run *run)
{
	return (struct track){ (char *)(copier->base + (uintptr_t)run->offset), run->stride };
}

static struct track take_packed(struct copier *copier, const struct vicqp_run *run)
{
	const struct track track = { copier->packed, (int64_t)run->length };

	copier->packed += run->length * run->count;
	return track;
}

static NOINLINE void gather_run(struct copier *copier, const struct vicqp_run *run)
{
	copy_run(take_packed(copier, run), strided(copier, run), run);
}

int copier_gather(void *context, const struct vicqp_run *run)
{
	struct copier *copier = context;

	/* In an irregular list, a branch on the length costs more than copying too much. */
	if (run->count == 1 && run->length <= COPIER_SLACK &&
	    (uintptr_t)copier->packed + COPIER_SLACK <= (uintptr_t)copier->end)
		memcpy(take_packed(copier, run).at, strided(copier, run).at, COPIER_SLACK);
	else
		gather_run(copier, run);
	return 0;
}

int copier_scatter(void *copier, const struct vicqp_run *run)
{
	copy_run(strided(copier, run), take_packed(copier, run), run);
	return 0;
}

static int copy(const struct vicqp_layout *layout, const void *buffer, uint64_t first,
		uint64_t size, const void *packed, visit_t direction)
{
	struct copier copier = { (uintptr_t)buffer, (char *)packed, NULL };

	if (size && (!packed || (!buffer && !layout)))
		return -EINVAL;
	return vicqp_layout_walk(layout, first, size, direction, &copier);
}

EXPORT int vicqp_layout_pack(const struct vicqp_layout *layout, const void *buffer, uint64_t first,
			     uint64_t size, void *packed)
{
	return copy(layout, buffer, first, size, packed, copier_gather);
}

EXPORT int vicqp_layout_unpack(const struct vicqp_layout *layout, void *buffer, uint64_t first,
			       uint64_t size, const void *packed)
{
	return copy(layout, buffer, first, size, packed, copier_scatter);
}
