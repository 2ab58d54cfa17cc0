/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Bringing a job's messages to rest, and components that see every call of the message layer. */
#ifndef VICQP_CRCP_H
#define VICQP_CRCP_H

#include <stdint.h>
#include <stdio.h>
#include <vicqp/msg.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * All ranks of the job call these two, in turn. In between, nothing is in flight: every message
 * that was sent is whole in its receiver's memory, and every one-sided call has taken effect.
 * Receives and collective calls work as ever. A send or one-sided call gives -EDEADLK in the thread
 * that started the quiesce; in any other, the call that would start it waits for the end.
 *
 * After an error the job is not quiesced, and can go on. Ranks that are alive agree on the outcome.
 *   -ETIMEDOUT  a rank, named on standard error, did not make the call within VICQP_TIMEOUT;
 *               it gets the same error when it does
 *   -ENOMEM     a rank has no room for the messages that were sent to it
 *   -EINVAL     @world is not a job's world, or the call is out of turn
 * and those of <vicqp/msg.h> for a rank that has failed.
 */
int vicqp_quiesce_start(struct vicqp_comm *world);
int vicqp_quiesce_end(struct vicqp_comm *world);

/* A checkpoint is announced, and then how the process goes on from it. */
enum vicqp_ft_event {
	VICQP_FT_CHECKPOINT,
	VICQP_FT_CONTINUE,
	VICQP_FT_RESTART,
	VICQP_FT_TERM,
};

/* Describes this rank's queues, and its traffic with each peer, to a person. */
int vicqp_crcp_dump(struct vicqp_comm *world, FILE *stream);

/* The calls that a component can see. docs/crcp.md says what each is, and what skipping it does. */
enum vicqp_crcp_op {
	VICQP_CRCP_QUIESCE_START,
	VICQP_CRCP_QUIESCE_END,
	VICQP_CRCP_REQUEST_COMPLETE,

	VICQP_CRCP_ENABLE,
	VICQP_CRCP_ADD_COMM,
	VICQP_CRCP_DEL_COMM,
	VICQP_CRCP_ADD_PROCS,
	VICQP_CRCP_DEL_PROCS,
	VICQP_CRCP_PROGRESS,
	VICQP_CRCP_PROBE,
	VICQP_CRCP_IPROBE,
	VICQP_CRCP_SEND,
	VICQP_CRCP_ISEND,
	VICQP_CRCP_ISEND_INIT,
	VICQP_CRCP_RECV,
	VICQP_CRCP_IRECV,
	VICQP_CRCP_IRECV_INIT,
	VICQP_CRCP_START,
	VICQP_CRCP_DUMP,
	VICQP_CRCP_FT_EVENT,

	VICQP_CRCP_TRANSPORT_ADD_PROCS,
	VICQP_CRCP_TRANSPORT_DEL_PROCS,
	VICQP_CRCP_TRANSPORT_REGISTER,
	VICQP_CRCP_TRANSPORT_FINALIZE,
	VICQP_CRCP_TRANSPORT_ALLOC,
	VICQP_CRCP_TRANSPORT_FREE,
	VICQP_CRCP_TRANSPORT_PREPARE_SRC,
	VICQP_CRCP_TRANSPORT_PREPARE_DST,
	VICQP_CRCP_TRANSPORT_SEND,
	VICQP_CRCP_TRANSPORT_PUT,
	VICQP_CRCP_TRANSPORT_GET,
	VICQP_CRCP_TRANSPORT_ATOMIC,
	VICQP_CRCP_TRANSPORT_DUMP,
	VICQP_CRCP_TRANSPORT_FT_EVENT,

	VICQP_CRCP_OPS
};

#define VICQP_CRCP_BIT(op) (UINT64_C(1) << (op))
#define VICQP_CRCP_ALL (VICQP_CRCP_BIT(VICQP_CRCP_OPS) - 1)

/* Such as "isend" or "transport_put"; NULL if there is no such call. */
const char *vicqp_crcp_op_name(enum vicqp_crcp_op op);

/* What pre() may answer. It may also give a negative errno: the call fails, and post() runs. */
enum vicqp_crcp_answer {
	VICQP_CRCP_PROCEED,
	VICQP_CRCP_SKIP, /* the call succeeds without being made, and post() runs */
	VICQP_CRCP_DONE, /* the same, but post() does not run */
};

/* One call, from pre() to post(). Fields that do not apply are 0, or -1 for @rank and @peer. */
struct vicqp_crcp_call {
	enum vicqp_crcp_op op;
	int answer; /* for post(): what pre() gave */
	int result; /* for post(): 0 or a negative errno */
	enum vicqp_ft_event event;

	/*
	 * With @comm, @rank and @tag are as the program gave them. Without, @rank is the job's, or
	 * -1 if it is not known, and @tag has 64 bits, of which those in @ignore need not match.
	 * For post() of a receive that has ended or a probe, they and @size are the message's.
	 */
	struct vicqp_comm *comm;
	int rank;
	int peer; /* this process's own number for the other, also on the provider */
	int64_t tag;
	uint64_t ignore;
	void *buffer;
	uint64_t size;
	uint64_t key; /* of a region */
	uint64_t offset;
	const void *request; /* the same from a request's start to its completion */

	uint64_t scratch; /* the component's; 0 at first */
};

/*
 * Zero the whole structure first. Every function is optional. Those of one job or endpoint run one
 * at a time, perhaps in the library's own thread. They must not call the library, except to ask
 * for a communicator's rank or size or a call's name.
 */
struct vicqp_crcp_component {
	size_t struct_size; /* sizeof(struct vicqp_crcp_component) */
	const char *name; /* one word of up to 31 characters; case does not count */
	int priority; /* above 0 it is preferred to the built-in ones; else VICQP_CRCP must name it
		       */
	uint64_t ops; /* VICQP_CRCP_BIT() of each call that it wants to see */
	void *context;

	/* *@state is @context at first. @rank may be -1. A negative errno declines. */
	int (*init)(int rank, void **state);
	/* Comes last. An error is returned by vicqp_finalize(). */
	int (*finalize)(void *state);
	int (*pre)(void *state, struct vicqp_crcp_call *call);
	void (*post)(void *state, const struct vicqp_crcp_call *call);
};

/*
 * Offers a copy of @component to the jobs, and the provider's endpoints, that this process opens
 * from now on. Gives -EINVAL, -EEXIST or -ENOSPC.
 */
int vicqp_crcp_register(const struct vicqp_crcp_component *component);
/* The registered components in turn, and then NULL. */
const struct vicqp_crcp_component *vicqp_crcp_registered(unsigned int index);

#ifdef __cplusplus
}
#endif

#endif
