// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Communicators: their tables, their lifetimes, and splitting one into others. */
#include "job/comm.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>

#include "coll/call.h"
#include "crcp/calls.h"

/* Peers, contexts, hosts, leaders and neighbours. */
#define TABLES 5
#define LIBRARY_ORDINALS (UINT64_C(1) << 63)

/* What each rank brings to a split, little-endian. */
struct ballot {
	uint32_t colour;
	uint32_t key;
	uint32_t context;
};

static void place_tables(struct vicqp_comm *comm, uint32_t *memory, size_t length)
{
	comm->peers = memory;
	comm->contexts = memory + length;
	comm->hosts = (int *)(memory + 2 * length);
	comm->leaders = (int *)(memory + 3 * length);
	comm->neighbours = (int *)(memory + 4 * length);
}

int comm_prepare(struct vicqp_comm *comm, struct job *job, int capacity)
{
	uint32_t *memory = calloc((size_t)capacity, TABLES * sizeof(*memory));
	uint64_t context;

	if (!memory)
		return -ENOMEM;
	place_tables(comm, memory, (size_t)capacity);
	comm->job = job;
	port_enter(job->port);
	context = job->contexts_used++;
	port_leave(job->port);
	comm->context = (uint32_t)context;
	return context >= LIBRARY_CONTEXT ? -ENOSPC : 0;
}

/* Gives back the room for ranks that went elsewhere. The tables must still be empty. */
static void shrink_tables(struct vicqp_comm *comm)
{
	uint32_t *memory = reallocarray(comm->peers, (size_t)comm->size, TABLES * sizeof(*memory));

	if (memory)
		place_tables(comm, memory, (size_t)comm->size);
}

static uint64_t host_id(const struct vicqp_comm *comm, int rank)
{
	return port_peer_host(comm->job->port, comm->peers[rank]);
}

static int compare_hosts(const void *left, const void *right, void *comm)
{
	int a = *(const int *)left, b = *(const int *)right;

	if (host_id(comm, a) == host_id(comm, b))
		return a - b;
	return host_id(comm, a) < host_id(comm, b) ? -1 : 1;
}

static void find_hosts(struct vicqp_comm *comm)
{
	int *sorted = comm->neighbours, *hosts = comm->hosts;

	/* At first, a host goes by its lowest rank. */
	for (int rank = 0; rank < comm->size; rank++)
		sorted[rank] = rank;
	qsort_r(sorted, (size_t)comm->size, sizeof(*sorted), compare_hosts, comm);
	for (int i = 0, leader = sorted[0]; i < comm->size; i++) {
		if (host_id(comm, sorted[i]) != host_id(comm, leader))
			leader = sorted[i];
		hosts[sorted[i]] = leader;
	}

	for (int rank = 0; rank < comm->size; rank++) {
		if (hosts[rank] == rank) {
			comm->leaders[comm->host_count] = rank;
			hosts[rank] = comm->host_count++;
		} else {
			hosts[rank] = hosts[hosts[rank]];
		}
	}
	for (int rank = 0; rank < comm->size; rank++) {
		if (rank == comm->rank)
			comm->neighbour_index = comm->neighbour_count;
		if (hosts[rank] == hosts[comm->rank])
			comm->neighbours[comm->neighbour_count++] = rank;
	}
}

int comm_publish(struct vicqp_comm *comm)
{
	int error;

	port_enter(comm->job->port);
	find_hosts(comm);
	comm->users = 1;
	error = crcp_add_comm(comm);
	if (!error)
		list_append(&comm->job->comms, &comm->node);
	port_leave(comm->job->port);
	return error;
}

void comm_destroy(struct vicqp_comm *comm)
{
	if (comm)
		free(comm->peers);
	free(comm);
}

struct vicqp_comm *comm_by_context(const struct job *job, uint32_t context)
{
	list_for_each(node, &job->comms) {
		struct vicqp_comm *comm = container_of(node, struct vicqp_comm, node);

		if (comm->context == context)
			return comm;
	}
	return NULL;
}

struct vicqp_comm *comm_by_lineage(const struct job *job, uint64_t lineage)
{
	list_for_each(node, &job->comms) {
		struct vicqp_comm *comm = container_of(node, struct vicqp_comm, node);

		if (comm->lineage == lineage)
			return comm;
	}
	return NULL;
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
	shrink_tables(comm);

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
