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

#ifdef __cplusplus
}
#endif

#endif
