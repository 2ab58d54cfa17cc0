// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The rank that gets a folder's lock writes its claim there. Whoever then reads that claim shares
 * the folder, whatever its path, host or file system. From then on every rank holds a shared lock,
 * so no other job gets in while any rank of this one lives.
 */
#include "checkpoint/site.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>
#include <vicqp/coll.h>

#include "io/access.h"
#include "io/durable.h"
#include "job/comm.h"

/* The ranks of a job that has just been killed need a moment to die. */
#define CLAIM_TRIES 30
#define CLAIM_PAUSE_MICROSECONDS 100000

struct claim {
	uint64_t job;
	uint64_t keeper;
};

static int try_to_claim(const struct site *site)
{
	struct claim claim = { site->job, (uint64_t)site->comm->rank };
	int error = folder_lock(site->lock, true);
	uint64_t count = 0;

	if (error && error != -ENOLCK)
		return error == -EBUSY ? 0 : error;
	error = access_bytes(site->lock, true, &claim, sizeof(claim), 0, &count);
	return error ?: durable_data(site->lock);
}

/* Gives the keeper, or -EBUSY. The file is opened anew, past a network file system's cache. */
static int read_claim(const struct site *site)
{
	int file = folder_open_lock(site->folder), error;
	struct claim claim = { 0 };
	uint64_t count = 0;

	if (file < 0)
		return file;
	error = access_bytes(file, false, &claim, sizeof(claim), 0, &count);
	close(file);
	if (error)
		return error;
	return claim.job == site->job && claim.keeper < (uint64_t)site->comm->size ?
		       (int)claim.keeper :
		       -EBUSY;
}

static int share_lock(const struct site *site)
{
	int error = folder_lock(site->lock, false);

	return error == -ENOLCK ? 0 : error;
}

static bool any_is_busy(const struct site *site)
{
	for (int rank = 0; rank < site->comm->size; rank++) {
		if (site->keepers[rank] == -EBUSY)
			return true;
	}
	return false;
}

static int elect_keepers(struct site *site, struct fault *fault)
{
	int keeper = -EBUSY, error;

	for (int tries = 1;; tries++) {
		if (keeper == -EBUSY)
			fault_note(fault, try_to_claim(site), "%s/" LOCK_NAME, site->path);
		error = fault_share(fault, site->comm);
		if (error)
			return error;
		keeper = read_claim(site);
		if (keeper == site->comm->rank)
			fault_note(fault, share_lock(site), "%s/" LOCK_NAME, site->path);
		error = vicqp_allgather(site->comm, &keeper, site->keepers, sizeof(keeper));
		if (error)
			return error;
		if (tries == CLAIM_TRIES || !any_is_busy(site))
			break;
		usleep(CLAIM_PAUSE_MICROSECONDS);
	}
	if (keeper == -EBUSY)
		fault_explain(fault, keeper,
			      "%s is in use by another job, or by vicqp checkpoint prune",
			      site->path);
	fault_note(fault, keeper < 0 ? keeper : share_lock(site), "%s/" LOCK_NAME, site->path);
	return fault_share(fault, site->comm);
}

int site_open(struct site *site, struct vicqp_comm *comm, const char *path, struct fault *fault)
{
	int error;

	*site = (struct site){
		.comm = comm,
		.path = strdup(path),
		.folder = folder_create(path),
		.keepers = calloc((size_t)comm->size, sizeof(int)),
	};
	site->lock = site->folder < 0 ? site->folder : folder_open_lock(site->folder);
	fault_note(fault, site->path && site->keepers ? 0 : -ENOMEM, "%s", path);
	fault_note(fault, site->lock < 0 ? site->lock : 0, "%s", path);
	if (getrandom(&site->job, sizeof(site->job), 0) < 0)
		fault_note(fault, -errno, "getrandom");
	error = fault_share(fault, comm) ?: vicqp_bcast(comm, &site->job, sizeof(site->job), 0);
	error = error ?: elect_keepers(site, fault);
	if (error)
		return error;

	for (int rank = 0; rank < comm->size; rank++) {
		site->folder_count += site->keepers[rank] == rank;
		if (site->keepers[site->keepers[rank]] != site->keepers[rank])
			fault_explain(fault, -ESTALE,
				      "the ranks that share %s see different contents in it", path);
	}
	site->is_keeper = site->keepers[comm->rank] == comm->rank;
	return fault_share(fault, comm);
}

void site_close(struct site *site)
{
	if (!site->comm)
		return;
	if (site->lock >= 0)
		close(site->lock);
	if (site->folder >= 0)
		close(site->folder);
	free(site->keepers);
	free(site->path);
}

void site_check_claim(const struct site *site, struct fault *fault)
{
	int keeper = site->is_keeper ? read_claim(site) : 0;

	if (keeper == -EBUSY)
		fault_explain(fault, keeper, "another job has taken %s, or its lock was removed",
			      site->path);
	fault_note(fault, keeper < 0 ? keeper : 0, "%s/" LOCK_NAME, site->path);
}

/* Pairs the members of @rank's group, in order, with those of @group. That must have some. */
static int counterpart(const int *groups, int size, int rank, int group)
{
	int position = 0, count = 0;

	for (int i = 0; i < size; i++) {
		position += i < rank && groups[i] == groups[rank];
		count += groups[i] == group;
	}
	position %= count ?: 1;
	for (int i = 0;; i++) {
		if (groups[i] == group && !position--)
			return i;
	}
}

int site_choose_partner(const struct site *site)
{
	const struct vicqp_comm *comm = site->comm;

	for (int i = 1; i < comm->host_count && site->folder_count > 1; i++) {
		int host = (comm->hosts[comm->rank] + i) % comm->host_count;
		int folder = site->keepers[counterpart(comm->hosts, comm->size, comm->rank, host)];

		if (folder != site->keepers[comm->rank])
			return folder;
	}
	return -1;
}

int site_server(const struct site *site, int folder)
{
	return counterpart(site->keepers, site->comm->size, site->comm->rank, folder);
}
