/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Tagged messages. A tag is any int from 0 up. A receive takes the first message that fits its
 * source and tag, and one sender's messages are matched in the order in which they were sent.
 *
 * An operation ends with 0 or one of these:
 *   -EMSGSIZE      the message was longer than the buffer, which holds its beginning
 *   -ECANCELED     vicqp_cancel() withdrew the receive
 *   -ECONNRESET    the other rank has exited, or had no memory for this one's messages
 *   -ETIMEDOUT     it was silent for VICQP_TIMEOUT
 *   -EHOSTUNREACH  there is no path to it
 *   -EPROTO, -EFAULT, -ENOMEM
 */
#ifndef VICQP_MSG_H
#define VICQP_MSG_H

#include <stddef.h>
#include <vicqp/job.h>

#ifdef __cplusplus
extern "C" {
#endif

#define VICQP_ANY_SOURCE (-1)
#define VICQP_ANY_TAG (-1)

/* A send or receive that was started, or is ready to be. */
struct vicqp_request;
/* A message that a matched probe has set aside. */
struct vicqp_message;

/* How an operation ended. Any call that takes a status also takes NULL. */
struct vicqp_status {
	size_t size; /* of the whole message, even if it was cut short; 0 after other errors */
	int source; /* the other rank: the sender, a send's destination, or the one that failed */
	int tag;
	int error; /* what the call returned for this operation */
};

/*
 * Both return once @buffer may be reused. For vicqp_send() of up to 64 KiB that needs no receive,
 * unless the receiver already holds all the unexpected data that it may. vicqp_ssend() always
 * waits until a receive has matched the message.
 */
int vicqp_send(struct vicqp_comm *comm, const void *buffer, size_t size, int destination, int tag);
int vicqp_ssend(struct vicqp_comm *comm, const void *buffer, size_t size, int destination, int tag);
int vicqp_recv(struct vicqp_comm *comm, void *buffer, size_t capacity, int source, int tag,
	       struct vicqp_status *status);

/* These start the same operations. @buffer is the library's until the request has completed. */
int vicqp_isend(struct vicqp_comm *comm, const void *buffer, size_t size, int destination, int tag,
		struct vicqp_request **request);
int vicqp_issend(struct vicqp_comm *comm, const void *buffer, size_t size, int destination, int tag,
		 struct vicqp_request **request);
int vicqp_irecv(struct vicqp_comm *comm, void *buffer, size_t capacity, int source, int tag,
		struct vicqp_request **request);

/* These make persistent requests, which are inactive until started and again once completed. */
int vicqp_send_init(struct vicqp_comm *comm, const void *buffer, size_t size, int destination,
		    int tag, struct vicqp_request **request);
int vicqp_ssend_init(struct vicqp_comm *comm, const void *buffer, size_t size, int destination,
		     int tag, struct vicqp_request **request);
int vicqp_recv_init(struct vicqp_comm *comm, void *buffer, size_t capacity, int source, int tag,
		    struct vicqp_request **request);
/* Gives -EBUSY if @request is active. */
int vicqp_start(struct vicqp_request *request);

/*
 * Completes @request, and returns how its operation ended. Unless it is persistent, the request is
 * freed and set to NULL. One that is NULL or inactive gives 0, with wildcards in @status.
 */
int vicqp_wait(struct vicqp_request **request, struct vicqp_status *status);
/* The same, but gives -EAGAIN instead of waiting. */
int vicqp_test(struct vicqp_request **request, struct vicqp_status *status);
/*
 * Completes the first to finish of the active @requests, which must be of one job, and stores its
 * position in @index. Gives -ENOENT if none is active.
 */
int vicqp_waitany(struct vicqp_request **requests, size_t count, size_t *index,
		  struct vicqp_status *status);
/* Completes all @requests, whatever their errors, and returns the first of those. */
int vicqp_waitall(struct vicqp_request **requests, size_t count, struct vicqp_status *statuses);

/*
 * Withdraws a receive, which must still be completed and then gives -ECANCELED.
 * Gives -EBUSY, and changes nothing, for a send or for a receive that has matched or ended.
 */
int vicqp_cancel(struct vicqp_request *request);
/* Frees @request and sets it to NULL. If it is active, its operation goes on unobserved. */
int vicqp_request_free(struct vicqp_request **request);

/* Describes the message that a receive would take. Instead of waiting, iprobe gives -EAGAIN. */
int vicqp_probe(struct vicqp_comm *comm, int source, int tag, struct vicqp_status *status);
int vicqp_iprobe(struct vicqp_comm *comm, int source, int tag, struct vicqp_status *status);

/* The same, but they also set the message aside, so that no other thread can take it. */
int vicqp_mprobe(struct vicqp_comm *comm, int source, int tag, struct vicqp_message **message,
		 struct vicqp_status *status);
int vicqp_improbe(struct vicqp_comm *comm, int source, int tag, struct vicqp_message **message,
		  struct vicqp_status *status);
/* These receive such a message, and set @message to NULL. */
int vicqp_mrecv(struct vicqp_message **message, void *buffer, size_t capacity,
		struct vicqp_status *status);
int vicqp_imrecv(struct vicqp_message **message, void *buffer, size_t capacity,
		 struct vicqp_request **request);

#ifdef __cplusplus
}
#endif

#endif
