// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "job/job.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "job/request.h"

/* What each rank tells the others. One that has failed still takes part, or they would hang. */
struct card {
	uint8_t address[PORT_ADDRESS_SIZE];
	uint8_t error; /* a positive errno */
};

static int job_add_peers(struct job *job, const struct card *cards)
{
	struct vicqp_comm *world = &job->world;
	int error = 0;

	for (int rank = 0; rank < world->size; rank++) {
		if (cards[rank].error) {
			report(world->rank, "the job cannot start, because rank %d could not: %s",
			       rank, strerror(cards[rank].error));
			return -cards[rank].error;
		}
	}
	port_enter(job->port);
	for (int rank = 0; rank < world->size && !error; rank++)
		error = port_add_peer(job->port, cards[rank].address, rank, &world->peers[rank]);
	port_leave(job->port);
	return error;
}

static int job_connect(struct job *job)
{
	const struct wireup *wireup = &job->wireup;
	struct card *cards = calloc((size_t)wireup->size, sizeof(*cards));
	struct card mine = { 0 };
	int error;

	if (!cards)
		return -ENOMEM;
	job->world = (struct vicqp_comm){
		.job = job,
		.rank = wireup->rank,
		.size = wireup->size,
		.peers = calloc((size_t)wireup->size, sizeof(uint32_t)),
	};
	mine.error = (uint8_t)(job->world.peers ? -port_open(wireup->rank, &job->port) : ENOMEM);
	if (!mine.error) {
		port_enter(job->port);
		port_address(job->port, mine.address);
		port_leave(job->port);
	}

	error = wireup->allgather(wireup->context, &mine, cards, sizeof(mine));
	if (error > 0)
		error = -EIO;
	if (mine.error)
		error = -mine.error;
	if (!error)
		error = job_add_peers(job, cards);
	free(cards);
	return error;
}

static int job_destroy(struct job *job)
{
	int error = job->port ? port_close(job->port) : 0;

	if (!error)
		error = requests_abandoned_error(job);
	requests_destroy(job);
	wireup_close(&job->wireup);
	free(job->world.peers);
	free(job);
	return error;
}

EXPORT int vicqp_init(const struct vicqp_options *options, struct vicqp_comm **world)
{
	struct job *job;
	int error;

	if (!world)
		return -EINVAL;
	job = calloc(1, sizeof(*job));
	if (!job)
		return -ENOMEM;
	list_init(&job->spare_requests);

	error = wireup_open(options, &job->wireup);
	if (!error)
		error = job_connect(job);
	if (error) {
		job_destroy(job);
		return error;
	}
	*world = &job->world;
	return 0;
}

EXPORT int vicqp_finalize(struct vicqp_comm *world)
{
	if (!world)
		return -EINVAL;
	return port_is_inherited(world->job->port) ? 0 : job_destroy(world->job);
}

EXPORT int vicqp_comm_rank(const struct vicqp_comm *comm)
{
	return comm ? comm->rank : -EINVAL;
}

EXPORT int vicqp_comm_size(const struct vicqp_comm *comm)
{
	return comm ? comm->size : -EINVAL;
}
