// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Giving saved messages to their communicators, at once or when those are made. */
#include <errno.h>

#include "crcp/crcp.h"
#include "crcp/saved.h"
#include "job/job.h"

static int check_fit(const struct vicqp_comm *comm, const struct saved_comm *saved)
{
	if (saved->size == (uint32_t)comm->size && saved->rank == (uint32_t)comm->rank)
		return 0;
	report(comm->job->wireup.name,
	       "messages were saved for rank %u of a communicator of %u, but this is now rank %d of %d; make the communicators as before",
	       saved->rank, saved->size, comm->rank, comm->size);
	return -EINVAL;
}

static int deliver(struct vicqp_comm *comm, const struct saved_comm *saved)
{
	int error;

	for (size_t i = 0; i < saved->count; i++) {
		struct envelope *envelope = &saved->messages[i].envelope;

		envelope->tag |= (uint64_t)comm->context << 32;
		envelope->peer = comm->peers[envelope->peer];
	}
	if (saved->has_collectives)
		comm->collectives = saved->collectives;
	error = port_restore_messages(comm->job->port, saved->messages, saved->count);
	if (error)
		report(comm->job->wireup.name, "out of memory for the saved messages");
	return error;
}

int crcp_claim_messages(struct vicqp_comm *comm)
{
	struct saved_comm **link = &comm->job->crcp->unclaimed;
	int error = 0;

	while (*link && !error && comm->is_checkpointed) {
		struct saved_comm *saved = *link;

		if (saved->lineage != comm->lineage) {
			link = &saved->next;
			continue;
		}
		if (check_fit(comm, saved))
			return -EINVAL;
		*link = saved->next;
		saved->next = NULL;
		error = deliver(comm, saved);
		saved_free(saved);
	}
	return error;
}

static int adopt(struct job *job, struct saved_comm *list)
{
	struct saved_comm **end = &job->crcp->unclaimed;
	int error = job->crcp->state == CRCP_QUIET ? 0 : -EINVAL;

	for (const struct saved_comm *saved = list; saved && !error; saved = saved->next) {
		const struct vicqp_comm *comm = comm_by_lineage(job, saved->lineage);

		error = comm ? check_fit(comm, saved) : 0;
	}
	if (error) {
		saved_free(list);
		return error;
	}
	while (*end)
		end = &(*end)->next;
	*end = list;
	list_for_each(node, &job->comms)
		error = error ?: crcp_claim_messages(container_of(node, struct vicqp_comm, node));
	return error;
}

int crcp_restore_messages(struct vicqp_comm *world, struct vicqp_dss *from)
{
	struct job *job = world->job;
	struct saved_comm *list;
	int error = saved_unpack(from, &list);

	if (error) {
		report(job->wireup.name, "the saved messages %s",
		       error == -EBADMSG ? "are damaged" :
		       error == -ENOMEM	 ? "do not fit in memory" :
					   "are of another version of vicqp");
		return error;
	}
	port_enter(job->port);
	error = adopt(job, list);
	port_leave(job->port);
	return error;
}

int crcp_drop_unclaimed(struct job *job)
{
	size_t count = 0;

	for (const struct saved_comm *saved = job->crcp->unclaimed; saved; saved = saved->next)
		count += saved->count;
	saved_free(job->crcp->unclaimed);
	job->crcp->unclaimed = NULL;
	if (!count || job->crcp->has_handed_over)
		return 0;
	report(job->wireup.name,
	       "%zu restored messages were never delivered: their communicators were not made again",
	       count);
	return -ENOMSG;
}
