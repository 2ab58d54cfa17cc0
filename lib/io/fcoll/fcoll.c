// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A file's collective state: what its ranks agree on when they open it, or give hints or views. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <sys/vfs.h>
#include <sys/stat.h>
#include <unistd.h>
#include <vicqp/coll.h>

#include <linux/magic.h>

#include "io/fcoll/internal.h"
#include "job/job.h"

static void adopt_choice(struct fcoll *fcoll, const struct vicqp_fcoll_file *file,
			 const struct choice *choice)
{
	choice_release(&fcoll->choice);
	fcoll->file = *file;
	fcoll->choice = *choice;
	fcoll->latest = component_name(choice->index);
}

/*
 * Gives any rank's @error, and checks that all have registered the same components. In @config,
 * the file stays local only if it is so for all: rank 0 may run on the others' file server.
 */
static int agree(const struct fcoll *fcoll, struct config *config, int error)
{
	const int64_t digest = registry_digest(fcoll->registered);
	int64_t least[] = { error, digest, -digest, fcoll->config.is_local };

	error = vicqp_allreduce(fcoll->file.comm, least, least, ARRAY_SIZE(least), VICQP_I64,
				VICQP_MIN);
	if (error || least[0])
		return error ? error : (int)least[0];
	if (!least[3])
		config->is_local = config->is_crowded = false;
	if (least[1] == -least[2])
		return 0;
	if (fcoll->rank == 0)
		report(fcoll->rank,
		       "the ranks of a file have registered different fcoll components");
	return -EINVAL;
}

int fcoll_set_hints(struct fcoll *fcoll, const struct hints *hints, int error)
{
	struct vicqp_fcoll_file file = fcoll->file;
	struct config config = fcoll->config;
	struct groups groups = { 0 };
	struct choice choice;
	int shared;

	if (!error)
		config.hints = *hints;
	shared = vicqp_bcast(file.comm, &config, sizeof(config), 0);
	if (!error)
		error = shared ? shared : groups_make(file.comm, config.hints.cb_nodes, &groups);
	file.buffer_size = config.hints.cb_buffer_size;
	file.stripe_size =
		config.hints.striping_unit ? config.hints.striping_unit : config.block_size;
	error = agree(fcoll, &config, error);
	if (!error)
		error = choice_make(fcoll, &file, &config, &choice);
	if (error) {
		groups_free(&groups);
		return error;
	}
	adopt_choice(fcoll, &file, &choice);
	groups_free(&fcoll->groups);
	fcoll->groups = groups;
	fcoll->config = config;
	fcoll->guard.sieve_reads = config.hints.ds_read != TOGGLE_DISABLE;
	fcoll->guard.sieve_writes =
		config.hints.ds_write != TOGGLE_DISABLE && !config.has_split_locks;
	return 0;
}

void fcoll_get_hints(const struct fcoll *fcoll, struct hints *hints)
{
	*hints = fcoll->config.hints;
	hints->cb_nodes = (uint64_t)fcoll->groups.count;
	hints->striping_unit = fcoll->file.stripe_size;
	memcpy(hints->fcoll, fcoll->latest, WORD_SIZE);
	if (fcoll->config.has_split_locks)
		hints->ds_write = TOGGLE_DISABLE;
}

int fcoll_set_view(struct fcoll *fcoll, const struct view *view, int error)
{
	struct vicqp_fcoll_file file = fcoll->file;
	struct summary own = { .error = error };
	long double bytes = 0, pieces = 0;
	struct choice choice;
	uint64_t count = 0;

	/* Here a summary's @end counts pieces. */
	if (!error)
		view_grain(view, &own.size, &count);
	own.end = (int64_t)count;
	guard_end_lease(&fcoll->guard);
	error = vicqp_allgather(file.comm, &own, fcoll->summaries, sizeof(own));
	for (int rank = 0; rank < fcoll->size && !error; rank++) {
		error = fcoll->summaries[rank].error;
		bytes += fcoll->summaries[rank].size;
		pieces += fcoll->summaries[rank].end;
	}
	file.mean_piece = pieces > 0 ? (uint64_t)(bytes / pieces) : UINT64_MAX;
	if (!error)
		error = choice_make(fcoll, &file, &fcoll->config, &choice);
	if (!error)
		adopt_choice(fcoll, &file, &choice);
	return error;
}

static bool is_local(int fd)
{
	static const uint32_t kinds[] = {
		EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
		F2FS_SUPER_MAGIC, TMPFS_MAGIC,	   OVERLAYFS_SUPER_MAGIC
	};
	struct statfs system;

	if (fstatfs(fd, &system))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if ((uint32_t)system.f_type == kinds[i])
			return true;
	}
	return false;
}

static int prepare(struct fcoll *fcoll, struct vicqp_comm *comm, int fd)
{
	struct stat status;

	memset(fcoll, 0, sizeof(*fcoll));
	fcoll->file = (struct vicqp_fcoll_file){ .comm = comm, .fd = fd, .mean_piece = UINT64_MAX };
	fcoll->registered = registry_count();
	fcoll->rank = comm->rank;
	fcoll->size = comm->size;
	memcpy(fcoll->config.forced, port_settings(comm->job->port)->fcoll, WORD_SIZE);
	guard_init(&fcoll->guard, fd);
	if (fstat(fd, &status))
		return -errno;
	fcoll->config.block_size = max_u64((uint64_t)status.st_blksize, 1);
	fcoll->config.is_local = is_local(fd);
	fcoll->config.is_crowded = fcoll->rank == 0 && fcoll->config.is_local && comm->size > 2 &&
				   comm->size > get_nprocs();
	fcoll->summaries = calloc((size_t)comm->size, sizeof(*fcoll->summaries));
	fcoll->sorted = calloc((size_t)comm->size, sizeof(*fcoll->sorted));
	return fcoll->summaries && fcoll->sorted ? 0 : -ENOMEM;
}

/* Locks may succeed and yet bind one host only, as under NFS's nolock and Lustre's localflock. */
static int check_locks(struct fcoll *fcoll)
{
	struct vicqp_comm *comm = fcoll->file.comm;
	struct guard *guard = &fcoll->guard;
	pid_t witness = getpid();
	int32_t is_blind;
	int error;

	if (fcoll->config.is_local || comm->host_count == 1 ||
	    (fcntl(guard->fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return 0;
	if (fcoll->rank == 0)
		guard_show_witness(guard, witness);
	error = vicqp_bcast(comm, &witness, sizeof(witness), 0);
	/* One rank asks for each of the other hosts. */
	is_blind = error ||
		   (fcoll->rank && !comm->neighbour_index && !guard_sees_witness(guard, witness));
	error = vicqp_allreduce(comm, &is_blind, &is_blind, 1, VICQP_I32, VICQP_MAX);
	if (fcoll->rank == 0)
		guard_hide_witness(guard, witness);
	fcoll->config.has_split_locks = is_blind;
	if (is_blind)
		guard->sieve_writes = false;
	return error;
}

static void dismantle(struct fcoll *fcoll)
{
	guard_end_lease(&fcoll->guard);
	choice_release(&fcoll->choice);
	workspace_free(fcoll->workspace);
	groups_free(&fcoll->groups);
	free(fcoll->summaries);
	free(fcoll->sorted);
}

int fcoll_open(struct vicqp_comm *comm, int fd, const struct hints *hints, struct fcoll **result)
{
	/* A rank with no memory still has to tell the others. */
	struct fcoll stand_in, *made = malloc(sizeof(*made)), *fcoll = made ? made : &stand_in;
	int error = prepare(fcoll, comm, fd);

	error = fcoll_set_hints(fcoll, hints, made ? error : -ENOMEM) ?: check_locks(fcoll);
	if (error) {
		dismantle(fcoll);
		free(made);
		return error;
	}
	*result = made;
	return 0;
}

void fcoll_close(struct fcoll *fcoll)
{
	if (fcoll)
		dismantle(fcoll);
	free(fcoll);
}

struct guard *fcoll_guard(struct fcoll *fcoll)
{
	return &fcoll->guard;
}
