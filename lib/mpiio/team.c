// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "mpiio/team.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/list.h"
#include "mpiio/request.h"

/* An attribute of its MPI communicator. */
struct team {
	struct list node;
	struct vicqp_comm *comm; /* NULL once the job has ended */
};

_Thread_local bool thread_is_in_mpi;

/*
 * The job has this process alone, so that a file of some ranks needs nothing of the others. It ends
 * in MPI_Finalize, but not before its last file: HDF5 closes those from a later callback.
 */
static struct {
	pthread_mutex_t lock;
	struct vicqp_comm *self;
	struct list teams;
	unsigned int files; /* open, or being opened */
	atomic_bool finalizing;
	int team_key;
	struct request *pending; /* for as long as the job lasts */
	MPI_Request pending_handle;
} job = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.teams = { &job.teams, &job.teams },
	.team_key = MPI_KEYVAL_INVALID,
};

/*
 * The rank that we wait for may itself be waiting for a message of ours. A probe would not do: MPI
 * makes no progress for one that matches, nor MPICH for one on MPI_COMM_SELF.
 */
static void let_mpi_progress(void *context)
{
	int done;

	if (thread_is_in_mpi)
		PMPI_Request_get_status(job.pending_handle, &done, MPI_STATUS_IGNORE);
}

static int gather(void *context, const void *mine, void *all, size_t size)
{
	MPI_Comm comm = *(MPI_Comm *)context;

	return PMPI_Allgather(mine, size, MPI_BYTE, all, size, MPI_BYTE, comm) ? -ENOTCONN : 0;
}

/* Counts files out, unlocks, and ends the job if it is due. */
static void job_leave(unsigned int files)
{
	job.files -= files;
	if (job.pending && job.finalizing && !job.files) {
		while (!list_empty(&job.teams))
			list_take(&job.teams, struct team, node)->comm = NULL;
		if (job.self)
			vicqp_finalize(job.self);
		job.self = NULL;
		request_complete(job.pending, 0, MPI_SUCCESS);
		job.pending = NULL;
		PMPI_Request_free(&job.pending_handle);
	}
	pthread_mutex_unlock(&job.lock);
}

static int note_finalize(MPI_Comm comm, int key, void *attribute, void *context)
{
	pthread_mutex_lock(&job.lock);
	job.finalizing = true;
	job_leave(0);
	return MPI_SUCCESS;
}

static int team_free(MPI_Comm comm, int key, void *attribute, void *context)
{
	struct team *team = attribute;

	pthread_mutex_lock(&job.lock);
	list_remove(&team->node);
	if (team->comm)
		vicqp_comm_free(&team->comm);
	pthread_mutex_unlock(&job.lock);
	free(team);
	return MPI_SUCCESS;
}

static int make_keys(bool has_world)
{
	int key;

	if (PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, team_free, &job.team_key, NULL))
		return -ENOMEM;
	if (has_world &&
	    (PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_finalize, &key, NULL) ||
	     PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL)))
		return -ENOMEM;
	return 0;
}

static int job_start(void)
{
	struct vicqp_options options = {
		.struct_size = sizeof(options),
		.idle = let_mpi_progress,
		.flags = VICQP_ALONE,
	};
	int has_world;

	/* A program that has only sessions never finalizes; its job ends with the process. */
	PMPI_Initialized(&has_world);
	if (has_world)
		PMPI_Comm_rank(MPI_COMM_WORLD, &options.rank);
	if (job.team_key == MPI_KEYVAL_INVALID && make_keys(has_world))
		return -ENOMEM;
	job.pending = job.pending ?: request_start(&job.pending_handle);
	return job.pending ? vicqp_init(&options, &job.self) : -ENOMEM;
}

/* Counts a file in, whatever it returns. */
static int job_enter(void)
{
	int error;

	pthread_mutex_lock(&job.lock);
	job.files++;
	error = job.self ? 0 : job_start();
	pthread_mutex_unlock(&job.lock);
	return error;
}

static void job_drop_file(void)
{
	pthread_mutex_lock(&job.lock);
	job_leave(1);
}

/* A team with no ranks yet, which deleting the attribute frees. */
static struct team *team_attach(MPI_Comm comm)
{
	struct team *team = calloc(1, sizeof(*team));

	if (!team)
		return NULL;
	list_init(&team->node);
	if (!PMPI_Comm_set_attr(comm, job.team_key, team))
		return team;
	free(team);
	return NULL;
}

/* Collective. A rank that has met an @error still takes part, or the others would hang. */
static int team_create(MPI_Comm comm, int error, struct team **made)
{
	struct vicqp_options options = {
		.struct_size = sizeof(options),
		.allgather = gather,
		.context = &comm,
	};
	struct team *team = error ? NULL : team_attach(comm);
	int worst = team ? 0 : error ?: -ENOMEM;

	PMPI_Comm_rank(comm, &options.rank);
	PMPI_Comm_size(comm, &options.size);
	if (PMPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_INT, MPI_MIN, comm))
		worst = -ENOTCONN;
	if (!team)
		return error ?: -ENOMEM;
	error = worst ?: vicqp_comm_create(job.self, &options, &team->comm);
	if (error) {
		PMPI_Comm_delete_attr(comm, job.team_key);
		return error;
	}
	pthread_mutex_lock(&job.lock);
	list_append(&job.teams, &team->node);
	pthread_mutex_unlock(&job.lock);
	*made = team;
	return 0;
}

int team_open_file(MPI_Comm comm, const char *path, unsigned int mode,
		   const struct vicqp_hint *hints, struct vicqp_file **file)
{
	int error = job_enter(), found = 0;
	struct team *team = NULL;

	thread_is_in_mpi = true;
	/* By then some ranks may have ended their jobs, and lost their teams. */
	if (!error && !job.finalizing)
		PMPI_Comm_get_attr(comm, job.team_key, &team, &found);
	if (!found)
		error = team_create(comm, error, &team);
	if (!error)
		error = vicqp_file_open(team->comm, path, mode, hints, file);
	if (error)
		job_drop_file();
	return error;
}

int team_close_file(struct vicqp_file **file)
{
	int error = vicqp_file_close(file);

	job_drop_file();
	return error;
}
