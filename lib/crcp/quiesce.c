// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The bookmark protocol. Each rank settles what it has sent, with the peers that it has sent to;
 * once all have, nothing is in flight. Its steps are parted by meetings: dissemination barriers in
 * which a rank hears from the ranks 1, 2, 4, ... before it, and tells those as far after it.
 *
 * Only a call's first meeting has a deadline. Every rank says hello to all its listeners as it
 * arrives, so that they can tell one that is absent from one that waits in turn. A rank that gives
 * up tells them why, and attends no more meetings. No rank can then pass the next one.
 */
#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "crcp/crcp.h"
#include "job/request.h"
#include "msg/hooks.h"
#include "msg/quiet.h"
#include "msg/remote.h"

/* A note's tag holds its epoch above its kind. */
#define NOTE_TAG (LIBRARY_TAG | UINT32_C(1) << 30)
#define KIND_BITS 2
#define KIND_MASK ((1U << KIND_BITS) - 1)

#define LIBRARY_COMM_TAGS ((uint64_t)LIBRARY_CONTEXT << 32)

enum note_kind {
	NOTE_HELLO,
	NOTE_VOTE, /* the data is a flag, to be ORed over all ranks */
	NOTE_FAILURE, /* the data is a positive errno above the rank at fault */
};

struct attempt {
	struct vicqp_comm *world;
	struct job *job;
	const char *name;
	uint64_t deadline;
	int error;
	int culprit;
};

static void fail(struct attempt *attempt, int error, int culprit)
{
	attempt->error = error;
	attempt->culprit = culprit;
}

static int rank_at(const struct vicqp_comm *world, int64_t distance)
{
	return (int)(((int64_t)world->rank + world->size + distance) % world->size);
}

static uint32_t epoch_bits(const struct attempt *attempt)
{
	return attempt->job->crcp->epoch << KIND_BITS & COLLECTIVE_TAG_MASK;
}

static void tell(const struct attempt *attempt, int64_t distance, enum note_kind kind,
		 uint64_t data)
{
	const struct vicqp_comm *world = attempt->world;
	const int rank = rank_at(world, distance);

	port_send_note(attempt->job->port,
		       &(struct envelope){ .tag = (uint64_t)world->contexts[rank] << 32 | NOTE_TAG |
						  epoch_bits(attempt) | kind,
					   .data = data,
					   .peer = world->peers[rank] });
}

static void tell_all(const struct attempt *attempt, enum note_kind kind, uint64_t data)
{
	for (int64_t distance = 1; distance < attempt->world->size; distance *= 2)
		tell(attempt, distance, kind, data);
}

static struct envelope note_from(const struct attempt *attempt, int rank, uint32_t bits)
{
	return (struct envelope){ .tag = (uint64_t)attempt->world->context << 32 | NOTE_TAG | bits,
				  .peer = attempt->world->peers[rank] };
}

static void fail_as_told(struct attempt *attempt, const struct envelope *note)
{
	fail(attempt, -(int)(note->data >> 32 & UINT8_MAX) ?: -EPROTO,
	     (int)(note->data & INT32_MAX));
}

/* Waits a little, unless any rank that this one listens to has given up. */
static void wait_or_give_up(struct attempt *attempt, uint32_t *spell)
{
	for (int64_t distance = 1; distance < attempt->world->size; distance *= 2) {
		struct envelope note = note_from(attempt, rank_at(attempt->world, -distance),
						 epoch_bits(attempt) | NOTE_FAILURE);

		if (port_has_note(attempt->job->port, &note)) {
			fail_as_told(attempt, &note);
			return;
		}
	}
	job_wait(attempt->job, spell);
}

/* Gives the flag of @rank's next vote. What it said in earlier epochs is dropped on the way. */
static bool await_vote(struct attempt *attempt, int rank, uint64_t deadline)
{
	uint32_t spell = 0;

	while (!attempt->error) {
		struct envelope note = note_from(attempt, rank, 0);
		int error = port_take_note(attempt->job->port, &note, COLLECTIVE_TAG_MASK);

		if (error == -ENOMSG && clock_now() < deadline)
			wait_or_give_up(attempt, &spell);
		else if (error)
			fail(attempt, error == -ENOMSG ? -ETIMEDOUT : error, rank);
		else if ((note.tag & COLLECTIVE_TAG_MASK & ~KIND_MASK) != epoch_bits(attempt))
			continue;
		else if ((note.tag & KIND_MASK) == NOTE_HELLO)
			deadline = NEVER;
		else if ((note.tag & KIND_MASK) == NOTE_VOTE)
			return note.data;
		else
			fail_as_told(attempt, &note);
	}
	return false;
}

/* Returns whether any rank gave a true @flag. */
static bool meet(struct attempt *attempt, bool flag)
{
	const struct vicqp_comm *world = attempt->world;

	for (int64_t distance = 1; distance < world->size && !attempt->error; distance *= 2) {
		tell(attempt, distance, NOTE_VOTE, flag);
		flag |= await_vote(attempt, rank_at(world, -distance), attempt->deadline);
	}
	attempt->deadline = NEVER;
	return flag;
}

static void arrive(struct attempt *attempt, struct vicqp_comm *world, const char *name)
{
	const uint64_t timeout = port_settings(world->job->port)->timeout;

	*attempt = (struct attempt){ .world = world, .job = world->job, .name = name };
	if (!timeout || __builtin_add_overflow(clock_now(), timeout, &attempt->deadline))
		attempt->deadline = NEVER;
	tell_all(attempt, NOTE_HELLO, 0);
	meet(attempt, false);
}

static int conclude(const struct attempt *attempt)
{
	const int rank = attempt->world->rank;

	if (!attempt->error)
		return 0;
	tell_all(attempt, NOTE_FAILURE,
		 (uint64_t)-attempt->error << 32 | (uint32_t)attempt->culprit);
	if (attempt->error == -ETIMEDOUT)
		report(rank,
		       "the quiesce cannot %s: rank %d did not arrive in time; if it is only slow, raise VICQP_TIMEOUT",
		       attempt->name, attempt->culprit);
	else
		report(rank, "the quiesce cannot %s, because of rank %d: %s", attempt->name,
		       attempt->culprit, strerror(-attempt->error));
	return attempt->error;
}

static void settle(struct attempt *attempt)
{
	const struct vicqp_comm *world = attempt->world;
	struct port *port = attempt->job->port;
	uint32_t spell = 0;

	port_close_gate(port, LIBRARY_COMM_TAGS | LIBRARY_TAG);
	for (int rank = 0; rank < world->size; rank++)
		port_place_bookmark(port, world->peers[rank], LIBRARY_COMM_TAGS);
	while (port_remote_pending(port))
		job_wait(attempt->job, &spell);
	for (int rank = 0; rank < world->size && !attempt->error; rank++) {
		int error;

		while ((error = port_check_bookmark(port, world->peers[rank])) == -EINPROGRESS)
			job_wait(attempt->job, &spell);
		if (error)
			fail(attempt, error, rank);
	}
}

static int start(struct vicqp_comm *world)
{
	struct job *job = world->job;
	struct attempt attempt;

	/* The gate stays open until all are here: a rank may need another thread's message to come.
	 */
	arrive(&attempt, world, "start");
	if (!attempt.error)
		settle(&attempt);
	meet(&attempt, false);
	/* No rank may start a collective call until every other can tell its messages from these.
	 */
	port_seal(job->port);
	job->crcp->has_open_collectives = meet(&attempt, crcp_is_behind(job));
	return conclude(&attempt);
}

static int end(struct vicqp_comm *world)
{
	struct attempt attempt;

	arrive(&attempt, world, "end");
	meet(&attempt, false);
	return conclude(&attempt);
}

static int change(struct vicqp_comm *world, enum vicqp_crcp_op op, enum crcp_state from,
		  int (*run)(struct vicqp_comm *))
{
	struct vicqp_crcp_call call = call_of_comm(op, world);
	struct job *job = world ? world->job : NULL;
	int error = -EINVAL;

	if (!job || world != &job->world)
		return -EINVAL;
	port_enter(job->port);
	if (job->crcp->state == from) {
		job->crcp->state = CRCP_CHANGING;
		job->crcp->epoch += from == CRCP_RUNNING;
		if (hooks_pre(job->port, &call))
			call.result = run(world);
		error = hooks_post(job->port, &call);
		job->crcp->state = from == CRCP_RUNNING && !error ? CRCP_QUIET : CRCP_RUNNING;
		if (job->crcp->state == CRCP_RUNNING)
			port_open_gate(job->port);
	}
	port_leave(job->port);
	return error;
}

EXPORT int vicqp_quiesce_start(struct vicqp_comm *world)
{
	return change(world, VICQP_CRCP_QUIESCE_START, CRCP_RUNNING, start);
}

EXPORT int vicqp_quiesce_end(struct vicqp_comm *world)
{
	return change(world, VICQP_CRCP_QUIESCE_END, CRCP_QUIET, end);
}
