// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "crcp/saved.h"

#include <errno.h>
#include <stdlib.h>

#include "base/bulk.h"
#include "job/request.h"

#define SAVED_VERSION 1
/* Its source, tag and data. */
#define SMALLEST_MESSAGE 16

static int pack_message(struct vicqp_dss *into, const struct waiting_message *message)
{
	const struct vicqp_dss_blob blob = { message->bytes, message->envelope.size };
	int error = vicqp_dss_pack_uint32(into, message->envelope.peer);

	error = error ?: vicqp_dss_pack_uint32(into, (uint32_t)message->envelope.tag);
	error = error ?: vicqp_dss_pack_uint64(into, message->envelope.data);
	return error ?: vicqp_dss_pack(into, VICQP_DSS_BLOB, &blob, 1);
}

static int pack_comm(struct vicqp_dss *into, const struct saved_comm *comm)
{
	int error = vicqp_dss_pack_uint64(into, comm->lineage);

	error = error ?: vicqp_dss_pack_uint32(into, comm->size);
	error = error ?: vicqp_dss_pack_uint32(into, comm->rank);
	error = error ?:
			vicqp_dss_pack_int64(
				into, comm->has_collectives ? (int64_t)comm->collectives : -1);
	error = error ?: vicqp_dss_pack_uint64(into, comm->count);
	for (size_t i = 0; i < comm->count && !error; i++)
		error = pack_message(into, &comm->messages[i]);
	return error;
}

int saved_pack(struct vicqp_dss *into, const struct saved_comm *list)
{
	uint64_t count = 0;
	int error = vicqp_dss_pack_uint32(into, SAVED_VERSION);

	for (const struct saved_comm *comm = list; comm; comm = comm->next)
		count++;
	error = error ?: vicqp_dss_pack_uint64(into, count);
	for (; list && !error; list = list->next)
		error = pack_comm(into, list);
	return error;
}

/* The message's bytes stay in @from. */
static bool view_message(struct vicqp_dss *from, const struct saved_comm *comm,
			 struct waiting_message *message)
{
	struct vicqp_dss_blob blob;
	uint32_t source, tag;
	uint64_t data;

	if (vicqp_dss_unpack_uint32(from, &source) || vicqp_dss_unpack_uint32(from, &tag) ||
	    vicqp_dss_unpack_uint64(from, &data) ||
	    vicqp_dss_view(from, VICQP_DSS_BLOB, &blob, NULL))
		return false;
	message->envelope = (struct envelope){ .tag = tag,
					       .data = data,
					       .size = blob.size,
					       .peer = source,
					       .flags = REQUEST_HAS_DATA };
	message->bytes = blob.bytes;
	if (source >= comm->size)
		return false;
	if (tag & LIBRARY_TAG)
		return comm->has_collectives && tag - LIBRARY_TAG <= COLLECTIVE_TAG_MASK;
	return data == source;
}

static int copy_bytes(struct saved_comm *comm)
{
	size_t total = 0;
	uint8_t *next;

	for (size_t i = 0; i < comm->count; i++)
		total += comm->messages[i].envelope.size;
	comm->bytes = bulk_alloc(total + 1);
	if (!comm->bytes)
		return -ENOMEM;
	next = comm->bytes;
	for (size_t i = 0; i < comm->count; i++) {
		struct waiting_message *message = &comm->messages[i];

		if (message->envelope.size)
			memcpy(next, message->bytes, message->envelope.size);
		message->bytes = next;
		next += message->envelope.size;
	}
	return 0;
}

static int unpack_comm(struct vicqp_dss *from, struct saved_comm *comm)
{
	int64_t collectives;
	uint64_t count;

	if (vicqp_dss_unpack_uint64(from, &comm->lineage) ||
	    vicqp_dss_unpack_uint32(from, &comm->size) ||
	    vicqp_dss_unpack_uint32(from, &comm->rank) ||
	    vicqp_dss_unpack_int64(from, &collectives) || vicqp_dss_unpack_uint64(from, &count))
		return -EBADMSG;
	if (comm->rank >= comm->size || collectives < -1 || collectives > UINT32_MAX ||
	    count > vicqp_dss_remaining(from) / SMALLEST_MESSAGE)
		return -EBADMSG;
	comm->has_collectives = collectives >= 0;
	comm->collectives = (uint32_t)collectives;
	comm->messages = calloc(count + 1, sizeof(*comm->messages));
	if (!comm->messages)
		return -ENOMEM;
	for (; comm->count < count; comm->count++) {
		if (!view_message(from, comm, &comm->messages[comm->count]))
			return -EBADMSG;
	}
	return copy_bytes(comm);
}

int saved_unpack(struct vicqp_dss *from, struct saved_comm **list)
{
	struct saved_comm *first = NULL, **last = &first;
	uint32_t version;
	uint64_t count;
	int error = 0;

	if (vicqp_dss_unpack_uint32(from, &version))
		return -EBADMSG;
	if (version != SAVED_VERSION)
		return -EPROTONOSUPPORT;
	if (vicqp_dss_unpack_uint64(from, &count))
		return -EBADMSG;
	for (; count && !error; count--) {
		*last = calloc(1, sizeof(**last));
		error = *last ? unpack_comm(from, *last) : -ENOMEM;
		if (!error)
			last = &(*last)->next;
	}
	if (error)
		saved_free(first);
	else
		*list = first;
	return error;
}

void saved_free(struct saved_comm *list)
{
	while (list) {
		struct saved_comm *next = list->next;

		free(list->messages);
		free(list->bytes);
		free(list);
		list = next;
	}
}
