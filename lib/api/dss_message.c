// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Buffers as messages. The message is the encoding, and nothing else. */
#include <errno.h>
#include <stdlib.h>
#include <vicqp/coll.h>

#include "base/bulk.h"
#include "dss/buffer.h"

static int transfer_ended(struct vicqp_dss *dss, int error)
{
	if (error && dss)
		dss_explain(dss_buffer(dss), "the transfer failed: %s", strerror(-error));
	return error;
}

EXPORT int vicqp_dss_send(struct vicqp_comm *comm, struct vicqp_dss *dss, int destination, int tag)
{
	const void *bytes;
	size_t size;

	return vicqp_dss_bytes(dss, &bytes, &size) ?:
		       transfer_ended(dss, vicqp_send(comm, bytes, size, destination, tag));
}

EXPORT int vicqp_dss_isend(struct vicqp_comm *comm, struct vicqp_dss *dss, int destination, int tag,
			   struct vicqp_request **request)
{
	const void *bytes;
	size_t size;

	return vicqp_dss_bytes(dss, &bytes, &size) ?:
						     transfer_ended(dss,
								    vicqp_isend(comm, bytes, size, destination, tag, request));
}

/*
 * A message that is set aside cannot be put back, so memory is found for it before that.
 * Gives -EAGAIN if another thread took it meanwhile.
 */
static int receive(struct vicqp_comm *comm, int source, int tag, void **bytes,
		   struct vicqp_status *status)
{
	struct vicqp_message *message;
	int error = vicqp_probe(comm, source, tag, status);
	size_t room;

	if (error)
		return error;
	room = status->size;
	*bytes = bulk_alloc(room ?: 1);
	if (!*bytes)
		return -ENOMEM;
	error = vicqp_improbe(comm, status->source, status->tag, &message, status);
	if (error)
		return error;
	/* Another thread did take it, and this is the next. */
	if (status->size > room) {
		free(*bytes);
		*bytes = bulk_alloc(status->size);
	}
	error = vicqp_mrecv(&message, *bytes, *bytes ? status->size : 0, status);
	return *bytes ? error : -ENOMEM;
}

EXPORT int vicqp_dss_recv(struct vicqp_comm *comm, struct vicqp_dss *dss, int source, int tag,
			  struct vicqp_status *status)
{
	struct vicqp_status found = { .source = source, .tag = tag };
	void *bytes = NULL;
	int error;

	if (!dss)
		return -EINVAL;
	do {
		free(bytes);
		bytes = NULL;
		error = receive(comm, source, tag, &bytes, &found);
	} while (error == -EAGAIN);
	found.error = transfer_ended(dss, error) ?: vicqp_dss_adopt(dss, bytes, found.size);
	if (found.error)
		free(bytes);
	if (status)
		*status = found;
	return found.error;
}

/* A rank whose buffer is wrong still takes part, or the others would wait for it. */
EXPORT int vicqp_dss_xcast(struct vicqp_comm *comm, struct vicqp_dss *dss, int root)
{
	const void *encoding = "";
	void *bytes = NULL;
	size_t size = 0;
	int error, sent;

	if (vicqp_comm_rank(comm) == root) {
		error = vicqp_dss_bytes(dss, &encoding, &size);
		bytes = (void *)encoding;
		sent = vicqp_xcast(comm, &bytes, &size, root);
		return error ?: transfer_ended(dss, sent);
	}
	error = vicqp_xcast(comm, &bytes, &size, root);
	if (error)
		return transfer_ended(dss, error);
	error = vicqp_dss_adopt(dss, bytes, size);
	if (error)
		free(bytes);
	return error;
}
