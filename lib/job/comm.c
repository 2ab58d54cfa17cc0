// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Communicators: their tables, and finding one. */
#include "job/comm.h"

#include <errno.h>
#include <stdlib.h>

#include "job/job.h"

/* Peers, contexts, hosts, leaders and neighbours. */
#define TABLES 5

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

void comm_shrink_tables(struct vicqp_comm *comm)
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

void comm_find_hosts(struct vicqp_comm *comm)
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
