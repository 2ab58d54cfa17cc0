/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What checkpoints and the job need of CRCP. docs/crcp.md says what is saved, and in which form. */
#ifndef VICQP_CRCP_CRCP_H
#define VICQP_CRCP_CRCP_H

#include <stdbool.h>
#include <vicqp/crcp.h>

struct job;
struct saved_comm;
struct vicqp_dss;

enum crcp_state {
	CRCP_RUNNING,
	CRCP_CHANGING,
	CRCP_QUIET,
};

/* A job's. It starts as zero, and the port's lock guards it. */
struct crcp {
	enum crcp_state state;
	uint32_t epoch; /* counts quiesces */
	/* Some rank has made a collective call that another has yet to make. */
	bool has_open_collectives;
	bool has_handed_over; /* the latest event was TERM, so a checkpoint has all messages */
	struct saved_comm *unclaimed; /* restored for communicators that do not exist yet */
};

static inline struct vicqp_crcp_call call_of_comm(enum vicqp_crcp_op op, struct vicqp_comm *comm)
{
	return (struct vicqp_crcp_call){ .op = op, .comm = comm, .rank = -1, .peer = -1 };
}

/*
 * These two are called while quiesced, and do not communicate. They report why they fail.
 * Communicators from comm_dup_for_library(), and their descendants, are left out.
 *
 * The first adds every message that was sent to this rank and has not been received.
 */
int crcp_save_messages(struct vicqp_comm *world, struct vicqp_dss *into);
/* Gives -EBADMSG, -EPROTONOSUPPORT or -EINVAL (they do not fit this job) with nothing restored. */
int crcp_restore_messages(struct vicqp_comm *world, struct vicqp_dss *from);

/* Tells the job's component. Gives 0, or the error by which that objects. */
int crcp_announce(struct vicqp_comm *world, enum vicqp_ft_event event);

/* Under the port's lock: takes a new communicator into checkpoints, and puts its handle. */
int crcp_add_comm(struct vicqp_comm *comm);
int crcp_del_comm(struct vicqp_comm *comm);
/* Under the port's lock: gives a new communicator the messages that were restored for it. */
int crcp_claim_messages(struct vicqp_comm *comm);
/* Under the port's lock: whether a collective call that this rank has not made has sent to it. */
bool crcp_is_behind(struct job *job);
/* At the job's end. If that loses messages, it reports so and gives -ENOMSG. */
int crcp_drop_unclaimed(struct job *job);

#endif
