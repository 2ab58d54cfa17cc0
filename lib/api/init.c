// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A job's lifetime, and the communicators that an outside allgather makes. */
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "api/comm.h"
#include "coll/xcast.h"
#include "crcp/choose.h"
#include "crcp/crcp.h"
#include "job/request.h"

#define MOST_CARDS_DISCARDED 65536

/* A job, and what the layers above it keep for it. */
struct whole_job {
	struct job job;
	struct xcast_settings xcast;
	struct crcp crcp;
};

/* What each rank tells the others. One that has failed still takes part, or they would hang. */
struct card {
	uint8_t address[PORT_ADDRESS_SIZE];
	uint32_t context; /* these three are little-endian */
	uint32_t name;
	uint32_t ordinal;
	uint8_t xcast_mode;
	uint8_t error; /* a positive errno */
};

/* Tells the other ranks of @error, which may be that there is no memory for their cards. */
static int announce_failure(const struct wireup *wireup, int error)
{
	/* Never read, and takes no memory unless it is written. */
	static struct card discarded[MOST_CARDS_DISCARDED];
	struct card mine;

	memset(&mine, 0, sizeof(mine));
	mine.name = htole32((uint32_t)wireup->name);
	mine.error = (uint8_t)-error;
	if (wireup->size <= MOST_CARDS_DISCARDED)
		wireup->allgather(wireup->context, &mine, discarded, sizeof(mine));
	else
		report(wireup->name, "cannot tell the other ranks of a failure (%s); end the job",
		       strerror(-error));
	return error;
}

static void write_card(const struct vicqp_comm *comm, struct card *card)
{
	struct job *job = comm->job;

	memset(card, 0, sizeof(*card));
	card->context = htole32(comm->context);
	card->name = htole32((uint32_t)job->wireup.name);
	card->xcast_mode = (uint8_t)job->xcast->mode;
	port_enter(job->port);
	card->ordinal = htole32((uint32_t)job->comms_gathered++);
	port_address(job->port, card->address);
	port_leave(job->port);
}

static int read_cards(struct vicqp_comm *comm, const struct card *cards)
{
	struct job *job = comm->job;
	int error = 0;

	for (int rank = 0; rank < comm->size; rank++) {
		if (cards[rank].error) {
			report(job->wireup.name, "%s cannot start, because rank %d could not: %s",
			       comm == &job->world ? "the job" : "a communicator",
			       (int)le32toh(cards[rank].name), strerror(cards[rank].error));
			return -cards[rank].error;
		}
	}
	/* All ranks must use one tree, and a launcher may have given only some the setting. */
	comm->xcast_mode = cards[0].xcast_mode;
	port_enter(job->port);
	for (int rank = 0; rank < comm->size && !error; rank++) {
		const struct card *card = &cards[rank];
		uint32_t name = le32toh(card->name);

		comm->contexts[rank] = le32toh(card->context);
		comm->lineage =
			digest_add(comm->lineage, (uint64_t)le32toh(card->ordinal) << 32 | name);
		error = port_add_peer(job->port, card->address, (int)name, &comm->peers[rank]);
	}
	port_leave(job->port);
	return error;
}

static int reserve_peers(struct job *job, int count)
{
	int error;

	port_enter(job->port);
	error = port_reserve_peers(job->port, (uint32_t)count);
	port_leave(job->port);
	return error;
}

/* Builds @comm, which is zeroed, out of the ranks of @wireup. */
static int comm_gather(struct vicqp_comm *comm, struct job *job, const struct wireup *wireup)
{
	struct card *cards = calloc((size_t)wireup->size, sizeof(*cards));
	int error = cards ? comm_prepare(comm, job, wireup->size) : -ENOMEM;
	struct card mine;

	if (!error)
		error = reserve_peers(job, wireup->size);
	if (error) {
		free(cards);
		return announce_failure(wireup, error);
	}
	comm->rank = wireup->rank;
	comm->size = wireup->size;
	write_card(comm, &mine);
	error = wireup->allgather(wireup->context, &mine, cards, sizeof(mine));
	if (error > 0)
		error = -EIO;
	if (!error)
		error = read_cards(comm, cards);
	if (!error)
		error = comm_publish(comm);
	free(cards);
	return error;
}

static struct job *job_create(const struct wireup *wireup)
{
	struct whole_job *whole = calloc(1, sizeof(*whole));
	struct job *job;

	if (!whole)
		return NULL;
	job = &whole->job;
	job->xcast = &whole->xcast;
	job->crcp = &whole->crcp;
	job->wireup = *wireup;
	list_init(&job->spare_requests);
	list_init(&job->comms);
	list_init(&job->world.node);
	return job;
}

static int job_connect(struct job *job)
{
	int error = port_open(job->wireup.name, crcp_choose, &job->port);

	if (!error)
		error = xcast_configure(job->xcast, port_settings(job->port), job->wireup.name);
	return error ? announce_failure(&job->wireup, error) :
		       comm_gather(&job->world, job, &job->wireup);
}

static int job_destroy(struct job *job)
{
	int error = job->port ? port_close(job->port) : 0;

	if (!error)
		error = requests_abandoned_error(job);
	error = crcp_drop_unclaimed(job) ?: error;
	requests_destroy(job);
	xcast_report_times(job->xcast, job->wireup.name);
	wireup_close(&job->wireup);
	list_remove(&job->world.node);
	free(job->world.peers);
	list_for_each(node, &job->comms)
		comm_destroy(container_of(node, struct vicqp_comm, node));
	free(container_of(job, struct whole_job, job));
	return error;
}

EXPORT int vicqp_init(const struct vicqp_options *options, struct vicqp_comm **world)
{
	struct wireup wireup;
	struct job *job;
	int error = world ? wireup_open(options, &wireup) : -EINVAL;

	if (error)
		return error;
	job = job_create(&wireup);
	if (!job) {
		announce_failure(&wireup, -ENOMEM);
		wireup_close(&wireup);
		return -ENOMEM;
	}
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
	if (!world || world != &world->job->world)
		return -EINVAL;
	return port_is_inherited(world->job->port) ? 0 : job_destroy(world->job);
}

EXPORT int vicqp_comm_create(struct vicqp_comm *world, const struct vicqp_options *options,
			     struct vicqp_comm **result)
{
	struct vicqp_comm *comm;
	struct wireup wireup;
	int error = world ? wireup_open_given(options, &wireup) : -EINVAL;

	if (error)
		return error;
	wireup.name = world->job->wireup.name;
	if (!result)
		return announce_failure(&wireup, -EINVAL);
	comm = calloc(1, sizeof(*comm));
	error = comm ? comm_gather(comm, world->job, &wireup) : announce_failure(&wireup, -ENOMEM);
	if (error)
		comm_destroy(comm);
	else
		*result = comm;
	return error;
}
