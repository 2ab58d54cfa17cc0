// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/receive.h"

#include "fabric/multi.h"
#include "fabric/provider.h"
#include "fabric/settle.h"

/* A message that a peek has set aside for the receive with the same context. */
struct claim {
	struct list node;
	void *context;
	struct message *message;
	struct envelope envelope;
};

static struct operation *receive_start(struct endpoint *endpoint,
				       const struct fi_msg_tagged *wanted, uint64_t kind,
				       uint64_t flags)
{
	return operation_start(endpoint, &endpoint->rx, wanted->context,
			       FI_RECV | kind | (flags & FI_COMPLETION));
}

/* Gives the operation back if it fails. */
static int set_destination(struct endpoint *endpoint, struct operation *operation,
			   const struct fi_msg_tagged *wanted)
{
	const struct vector vector = { wanted->msg_iov, wanted->iov_count };
	int error = vector_size(vector, &operation->request.capacity);

	if (!error)
		error = settle_stage(endpoint, operation, vector, STAGE_DESTINATION,
				     &operation->request.buffer);
	return error ? settle_abandon(endpoint, operation, error) : 0;
}

static int post_receive(struct endpoint *endpoint, const struct fi_msg_tagged *wanted,
			uint64_t flags)
{
	struct operation *operation;
	uint32_t peer;
	int error = receive_find_sender(endpoint, wanted->addr, &peer);

	if (error || ((flags & FI_MULTI_RECV) && wanted->iov_count != 1))
		return -FI_EINVAL;
	operation = receive_start(endpoint, wanted, tag_kind(wanted->tag), flags);
	if (!operation)
		return -FI_ENOMEM;
	error = set_destination(endpoint, operation, wanted);
	if (error)
		return error;
	operation->flags |= flags & FI_MULTI_RECV;
	operation->request.envelope = (struct envelope){ .tag = wanted->tag, .peer = peer };
	operation->request.ignore = wanted->ignore;
	if (wanted->tag == UNTAGGED && ((flags & FI_MULTI_RECV) || !list_empty(&endpoint->held)))
		multi_hold(endpoint, operation);
	else
		port_receive(endpoint->port, &operation->request);
	return 0;
}

/* Completes a receive that moves no bytes, and so is not counted. */
static void answer(struct endpoint *endpoint, struct operation *operation,
		   const struct envelope *envelope, int error)
{
	operation_report(endpoint, operation, envelope, error);
	settle_announce(endpoint);
}

/* The sender of a large message must hear that it is not wanted, so this is a receive. */
static int discard(struct endpoint *endpoint, struct message *message)
{
	struct operation *sink = settle_start_part(endpoint, NULL, 0);

	if (!sink)
		return -FI_ENOMEM;
	sink->request.buffer = NULL;
	sink->request.capacity = 0;
	port_receive_claimed(endpoint->port, &sink->request, message);
	return 0;
}

static void claim_drop(struct claim *claim)
{
	list_remove(&claim->node);
	free(claim);
}

static int claim_discard(struct endpoint *endpoint, struct claim *claim)
{
	int error = discard(endpoint, claim->message);

	if (!error)
		claim_drop(claim);
	return error;
}

static int probe_and_claim(struct endpoint *endpoint, const struct fi_msg_tagged *wanted,
			   struct envelope *envelope, uint64_t flags)
{
	struct message *message;
	struct claim *claim;
	int error = port_probe(endpoint->port, envelope, wanted->ignore, NULL);

	if (error || !(flags & (FI_CLAIM | FI_DISCARD)))
		return error;
	claim = malloc(sizeof(*claim));
	if (!claim)
		return -FI_ENOMEM;
	port_probe(endpoint->port, envelope, wanted->ignore, &message);
	*claim = (struct claim){ .context = wanted->context,
				 .message = message,
				 .envelope = *envelope };
	list_append(&endpoint->claims, &claim->node);
	return flags & FI_DISCARD ? claim_discard(endpoint, claim) : 0;
}

/*
 * A miss is an error entry, but a failed peer is the call's own error: Open MPI hands that to the
 * program's error handler, whereas it exits on any other entry than FI_ENOMSG.
 */
static int peek(struct endpoint *endpoint, const struct fi_msg_tagged *wanted, uint64_t flags)
{
	struct envelope envelope = { .tag = wanted->tag };
	struct operation *operation;
	int error = receive_find_sender(endpoint, wanted->addr, &envelope.peer);

	if (error)
		return error;
	operation = receive_start(endpoint, wanted, FI_TAGGED, flags);
	if (!operation)
		return -FI_ENOMEM;
	error = probe_and_claim(endpoint, wanted, &envelope, flags);
	if (error && error != -FI_ENOMSG)
		return settle_abandon(endpoint, operation, error);
	answer(endpoint, operation, &envelope, error);
	return 0;
}

/* Only the context identifies a claim: Open MPI gives no address with it. */
static struct claim *claim_find(struct endpoint *endpoint, const void *context)
{
	list_for_each(node, &endpoint->claims) {
		struct claim *claim = container_of(node, struct claim, node);

		if (claim->context == context)
			return claim;
	}
	return NULL;
}

static int receive_claimed(struct endpoint *endpoint, const struct fi_msg_tagged *wanted,
			   uint64_t flags)
{
	struct claim *claim = claim_find(endpoint, wanted->context);
	struct operation *operation;
	int error;

	if (!claim)
		return -FI_EINVAL;
	operation = receive_start(endpoint, wanted, FI_TAGGED, flags);
	if (!operation)
		return -FI_ENOMEM;
	if (flags & FI_DISCARD) {
		const struct envelope envelope = claim->envelope;

		error = claim_discard(endpoint, claim);
		if (error)
			return settle_abandon(endpoint, operation, error);
		answer(endpoint, operation, &envelope, 0);
		return 0;
	}
	error = set_destination(endpoint, operation, wanted);
	if (error)
		return error;
	port_receive_claimed(endpoint->port, &operation->request, claim->message);
	claim_drop(claim);
	return 0;
}

ssize_t receive_message(struct fid_ep *fid, const struct fi_msg_tagged *wanted, uint64_t flags)
{
	struct endpoint *endpoint = endpoint_of(fid);
	int error;

	flags |= endpoint->rx.forced_flags;
	port_enter(endpoint->port);
	if (flags & FI_PEEK)
		error = peek(endpoint, wanted, flags);
	else if (flags & FI_CLAIM)
		error = receive_claimed(endpoint, wanted, flags);
	else if (flags & FI_DISCARD)
		error = -FI_EBADFLAGS;
	else
		error = post_receive(endpoint, wanted, flags);
	port_leave(endpoint->port);
	return error;
}

static bool withdraw(struct endpoint *endpoint, struct operation *operation)
{
	return (operation->flags & FI_RECV) && !operation->request.done &&
	       port_cancel(endpoint->port, &operation->request);
}

/* Cancelling is rare, so it searches, and posting keeps no index for it. */
bool receive_cancel(struct endpoint *endpoint, void *context)
{
	for (struct operation *each = endpoint->pool.made; each; each = each->next_made) {
		if (each->context == context && withdraw(endpoint, each))
			return true;
	}
	return multi_cancel(endpoint, context);
}

void receive_give_up(struct endpoint *endpoint)
{
	struct envelope any = { .peer = ANY_PEER };
	struct message *message;

	for (struct operation *each = endpoint->pool.made; each; each = each->next_made)
		withdraw(endpoint, each);
	list_for_each(node, &endpoint->claims)
		claim_discard(endpoint, container_of(node, struct claim, node));
	while (!port_probe(endpoint->port, &any, UINT64_MAX, &message) &&
	       !discard(endpoint, message))
		any.peer = ANY_PEER;
}

void receive_forget_claims(struct endpoint *endpoint)
{
	list_for_each(node, &endpoint->claims)
		free(container_of(node, struct claim, node));
}
