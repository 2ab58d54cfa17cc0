// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The public calls on communicators, of which the chief splits one into others. */
#include "api/comm.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>

#include "coll/call.h"
#include "crcp/crcp.h"

#define LIBRARY_ORDINALS (UINT64_C(1) << 63)

/* What each rank brings to a split, little-endian. */
struct ballot {
	uint32_t colour;
	uint32_t key;
	uint32_t context;
};

int comm_publish(struct vicqp_comm *comm)
{
	int error;

	port_enter(comm->job->port);
	comm_find_hosts(comm);
	comm->users = 1;
	error = crcp_add_comm(comm);
	if (!error)
		list_append(&comm->job->comms, &comm->node);
	port_leave(comm->job->port);
	return error;
}

static int compare_keys(const void *left, const void *right, void *context)
{
	const struct ballot *ballots = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	if (ballots[a].key == ballots[b].key)
		return (int)a - (int)b;
	return (int)le32toh(ballots[a].key) < (int)le32toh(ballots[b].key) ? -1 : 1;
}

/* Fills @comm with those of @parent's ranks that chose this rank's colour. */
static void take_members(struct vicqp_comm *comm, const struct vicqp_comm *parent,
			 struct ballot *ballots)
{
	uint32_t colour = ballots[parent->rank].colour, *members;

	for (int rank = 0; rank < parent->size; rank++)
		comm->size += ballots[rank].colour == colour;
	comm_shrink_tables(comm);

	members = comm->peers;
	for (int rank = 0, count = 0; rank < parent->size; rank++) {
		if (ballots[rank].colour == colour)
			members[count++] = (uint32_t)rank;
	}
	qsort_r(members, (size_t)comm->size, sizeof(*members), compare_keys, ballots);
	for (int rank = 0; rank < comm->size; rank++) {
		uint32_t member = members[rank];

		if (member == (uint32_t)parent->rank)
			comm->rank = rank;
		comm->contexts[rank] = le32toh(ballots[member].context);
		comm->peers[rank] = parent->peers[member];
	}
}

static int comm_split(struct vicqp_comm *parent, int colour, int key, uint64_t ordinal,
		      struct vicqp_comm **result)
{
	struct ballot *ballots = calloc((size_t)parent->size, sizeof(*ballots));
	struct ballot mine = { htole32((uint32_t)colour), htole32((uint32_t)key), 0 };
	struct vicqp_comm *comm = NULL;
	int error = ballots ? 0 : -ENOMEM;

	if (!result || colour < VICQP_NO_COLOUR)
		error = -EINVAL;
	if (!error && colour != VICQP_NO_COLOUR) {
		comm = calloc(1, sizeof(*comm));
		error = comm ? comm_prepare(comm, parent->job, parent->size) : -ENOMEM;
		if (!error && (ordinal & LIBRARY_ORDINALS || parent->context & LIBRARY_CONTEXT))
			comm->context |= LIBRARY_CONTEXT;
		mine.context = error ? 0 : htole32(comm->context);
	}

	if (error)
		allgather_fail(parent, error);
	else
		error = vicqp_allgather(parent, &mine, ballots, sizeof(mine));
	if (!error && comm) {
		take_members(comm, parent, ballots);
		comm->xcast_mode = parent->xcast_mode;
		comm->lineage = digest_add(digest_add(parent->lineage, ordinal), (uint64_t)colour);
		error = comm_publish(comm);
	}
	free(ballots);
	if (error)
		comm_destroy(comm);
	else
		*result = comm;
	return error;
}

EXPORT int vicqp_comm_split(struct vicqp_comm *comm, int colour, int key,
			    struct vicqp_comm **result)
{
	return comm ? comm_split(comm, colour, key, comm->children++, result) : -EINVAL;
}

EXPORT int vicqp_comm_dup(struct vicqp_comm *comm, struct vicqp_comm **result)
{
	return vicqp_comm_split(comm, 0, 0, result);
}

int comm_dup_for_library(struct vicqp_comm *comm, struct vicqp_comm **result)
{
	int error =
		comm ? comm_split(comm, 0, 0, LIBRARY_ORDINALS | comm->library_children++, result) :
		       -EINVAL;

	if (!error)
		(*result)->is_private = true;
	return error;
}

EXPORT int vicqp_comm_free(struct vicqp_comm **comm)
{
	struct job *job;
	int error;

	if (!comm)
		return -EINVAL;
	if (!*comm)
		return 0;
	job = (*comm)->job;
	if (*comm == &job->world)
		return -EINVAL;
	port_enter(job->port);
	error = crcp_del_comm(*comm);
	port_leave(job->port);
	if (!error)
		*comm = NULL;
	return error;
}

EXPORT int vicqp_comm_rank(const struct vicqp_comm *comm)
{
	return comm ? comm->rank : -EINVAL;
}

EXPORT int vicqp_comm_size(const struct vicqp_comm *comm)
{
	return comm ? comm->size : -EINVAL;
}

EXPORT int vicqp_comm_hosts(const struct vicqp_comm *comm)
{
	return comm ? comm->host_count : -EINVAL;
}

EXPORT int vicqp_comm_host(const struct vicqp_comm *comm, int rank)
{
	return comm && rank >= 0 && rank < comm->size ? comm->hosts[rank] : -EINVAL;
}
