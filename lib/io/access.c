// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Doing an access alone: piece by piece, or through a sieve where the pieces lie close. */
#include "io/access.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "io/footprint.h"
#include "io/guard.h"

/* The sieve and the stage together stay in a core's cache. */
#define CHUNK (UINT64_C(256) << 10)
#define LONGEST_CALL (UINT64_C(1) << 30)
#define WARM_CHUNK (UINT64_C(512) << 10)
#define CACHE_LINE 64
#define END_OF_FILE 1

int access_bytes(int fd, bool write, void *buffer, uint64_t size, int64_t offset, uint64_t *count)
{
	for (uint64_t done = 0; done < size;) {
		const size_t some = min_u64(size - done, LONGEST_CALL);
		const off_t at = offset + (int64_t)done;
		char *bytes = (char *)buffer + done;
		const ssize_t moved =
			write ? pwrite(fd, bytes, some, at) : pread(fd, bytes, some, at);

		if (moved < 0 && errno == EINTR)
			continue;
		if (moved < 0)
			return -errno;
		if (!moved)
			return write ? -EIO : 0;
		done += (uint64_t)moved;
		*count += (uint64_t)moved;
	}
	return 0;
}

int access_background(int fd, char *buffer, uint64_t size, int64_t offset)
{
	uint64_t count = 0;
	const int error = access_bytes(fd, false, buffer, size, offset, &count);

	memset(buffer + count, 0, size - count);
	return error;
}

/* The bytes of an access that are moved in one go. */
struct step {
	const struct footprint *footprint;
	uint64_t first;
	uint64_t size;
	int64_t start;
	int64_t end;
	bool is_dense;
	char *data;
	uint64_t moved;
};

/*
 * A local file system copies a write's bytes under the file's lock. Fetching them into the cache
 * first, while another process has the lock, shortens each turn.
 */
static int write_warm(int fd, char *bytes, uint64_t size, int64_t offset, uint64_t *count)
{
	int error = 0;

	for (uint64_t done = 0, some; done < size && !error; done += some) {
		const uint64_t at = (uint64_t)offset + done;

		some = min_u64(size - done, WARM_CHUNK - at % WARM_CHUNK);
		for (uint64_t i = 0; i < some; i += CACHE_LINE)
			__builtin_prefetch(bytes + done + i, 0, 2);
		error = access_bytes(fd, true, bytes + done, some, (int64_t)at, count);
	}
	return error;
}

static int move_pieces(void *context, const struct vicqp_run *run)
{
	struct step *step = context;
	const struct access *access = step->footprint->access;

	for (uint64_t i = 0; i < run->count; i++) {
		const uint64_t before = step->moved;
		const int64_t offset = run->offset + (int64_t)i * run->stride;
		char *bytes = step->data + before;
		int error =
			step->footprint->is_contended ?
				write_warm(access->fd, bytes, run->length, offset, &step->moved) :
				access_bytes(access->fd, access->write, bytes, run->length, offset,
					     &step->moved);

		if (error || step->moved - before < run->length)
			return error ? error : END_OF_FILE;
	}
	return 0;
}

static int move_sieved(struct step *step, char *sieve)
{
	const struct footprint *footprint = step->footprint;
	const struct access *access = footprint->access;
	const uint64_t span = (uint64_t)(step->end - step->start);
	struct copier copier = { (uintptr_t)sieve, step->data, NULL };
	uint64_t count = 0;
	int error;

	if (access->write) {
		error = access_background(access->fd, sieve, span, step->start);
		if (error)
			return error;
		footprint_walk(footprint, step->first, step->size, step->start, copier_scatter,
			       &copier);
	}
	error = access_bytes(access->fd, access->write, sieve, span, step->start, &count);
	step->moved = footprint_position(footprint, step->start + (int64_t)count) - step->first;
	copier.end = step->data + step->moved;
	if (!access->write)
		footprint_walk(footprint, step->first, step->moved, step->start, copier_gather,
			       &copier);
	return error ? error : count < span ? END_OF_FILE : 0;
}

static bool wants_sieve(const struct footprint *footprint)
{
	const struct access *access = footprint->access;

	return footprint->is_fine && footprint->pieces > 1 && !footprint->overlaps &&
	       (!access->guard || access->write || access->guard->sieve_reads);
}

static struct step plan_step(const struct footprint *footprint, uint64_t first)
{
	struct step step = { .footprint = footprint,
			     .first = first,
			     .size = footprint->access->size - first,
			     .start = footprint->start,
			     .end = footprint->end };
	struct place start, last;

	if (!footprint->flat)
		step.size = min_u64(step.size, CHUNK);
	if (!wants_sieve(footprint))
		return step;
	start = footprint_locate(footprint, first);
	/* With the same bounds in every process, one's lock does not reach into the next chunk. */
	step.size =
		footprint_position(footprint, (start.offset | (int64_t)(CHUNK - 1)) + 1) - first;
	last = footprint_locate(footprint, first + step.size - 1);
	step.start = start.offset;
	step.end = last.offset + 1;
	step.is_dense = sieve_pays(footprint->access->write, (uint64_t)(step.end - step.start),
				   last.piece - start.piece + 1);
	return step;
}

/* @whole is the permit of an atomic access. */
static int move(struct step *step, char *sieve, const struct permit *whole)
{
	const struct footprint *footprint = step->footprint;
	const struct access *access = footprint->access;
	struct permit permit = { .may_sieve = !access->write || whole->may_sieve };
	int result;

	if (access->write && !access->atomic)
		permit = guard_admit(access->guard, step->start, step->end,
				     intent_of(step->is_dense, footprint->is_fine));
	if (sieve && step->is_dense && permit.may_sieve)
		result = move_sieved(step, sieve);
	else
		result = footprint_walk(footprint, step->first, step->size, 0, move_pieces, step);
	guard_release(access->guard, permit);
	return result;
}

int footprint_run(const struct footprint *footprint, uint64_t *count)
{
	const struct access *access = footprint->access;
	const uint64_t span = (uint64_t)(footprint->end - footprint->start);
	const size_t sieve_size = wants_sieve(footprint) ? min_u64(span, CHUNK) + COPIER_SLACK : 0;
	const size_t stage_size = footprint->flat ? 0 : min_u64(access->size, CHUNK);
	struct permit whole = { 0 };
	char *scratch = NULL;
	int result = 0;

	*count = 0;
	if (!access->size)
		return 0;
	if (sieve_size + stage_size) {
		scratch = malloc(sieve_size + stage_size);
		if (!scratch)
			return -ENOMEM;
	}
	if (access->atomic)
		result = guard_insist(access->guard, footprint->start, footprint->end,
				      access->write, &whole);
	while (!result && *count < access->size) {
		struct step step = plan_step(footprint, *count);

		step.data = footprint_stage(footprint, step.first, step.size,
					    stage_size ? scratch + sieve_size : NULL);
		result = move(&step, scratch, &whole);
		footprint_unstage(footprint, step.first, step.moved, step.data);
		*count += step.moved;
	}
	guard_release(access->guard, whole);
	free(scratch);
	return result == END_OF_FILE ? 0 : result;
}

static int run_plain(const struct access *access, uint64_t *count)
{
	const int64_t start = access->view.displacement + (int64_t)access->position;
	struct permit permit = { 0 };
	int error;

	if (access->write)
		permit = guard_admit(access->guard, start, start + (int64_t)access->size,
				     INTENT_COARSE);
	error = access_bytes(access->fd, access->write, access->buffer, access->size, start, count);
	guard_release(access->guard, permit);
	return error;
}

int access_run(const struct access *access, uint64_t *count)
{
	struct footprint footprint;
	int error;

	*count = 0;
	if (access_is_plain(access))
		return run_plain(access, count);
	error = footprint_init(&footprint, access);
	return error ? error : footprint_run(&footprint, count);
}
