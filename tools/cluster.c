// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/cluster.h"

#include <limits.h>
#include <unistd.h>

#include "link/address.h"
#include "msg/internal.h"

/* Returns each rank's @size bytes, for the caller to free. */
static void *allgather(const struct cluster *cluster, const void *mine, size_t size)
{
	const struct wireup *wireup = &cluster->world->job->wireup;
	void *all = allocate((size_t)wireup->size, size);

	/* The wire-up has said why. */
	if (wireup->allgather(wireup->context, mine, all, size))
		exit(EXIT_FAILURE);
	return all;
}

void cluster_barrier(const struct cluster *cluster)
{
	free(allgather(cluster, "", 1));
}

json_t *cluster_gather(const struct cluster *cluster, json_t *mine)
{
	uint64_t size = json_dumpb(mine, NULL, 0, JSON_COMPACT), longest = 0;
	uint64_t *sizes = allgather(cluster, &size, sizeof(size));
	json_t *items = json_array();
	char *text, *texts;

	for (int rank = 0; rank < cluster->world->size; rank++)
		longest = max_u64(longest, sizes[rank]);
	text = allocate(longest, 1);
	json_dumpb(mine, text, size, JSON_COMPACT);
	json_decref(mine);
	texts = allgather(cluster, text, longest);
	for (int rank = 0; rank < cluster->world->size && !cluster->world->rank; rank++) {
		json_t *theirs = json_loadb(texts + rank * longest, sizes[rank], 0, NULL);

		if (json_array_extend(items, theirs)) {
			report(0, "cannot read the results of rank %d", rank);
			exit(EXIT_FAILURE);
		}
		json_decref(theirs);
	}
	free(texts);
	free(text);
	free(sizes);
	return items;
}

static void find_hosts(struct cluster *cluster)
{
	struct card {
		struct wire_identity identity;
		char name[HOST_NAME_MAX + 1];
	} mine = { .identity = cluster->port->link.address.identity }, *cards;

	gethostname(mine.name, sizeof(mine.name) - 1);
	cards = allgather(cluster, &mine, sizeof(mine));
	for (int rank = 0; rank < cluster->world->size; rank++) {
		int host = 0;

		while (host < cluster->host_count &&
		       !identity_same_host(&cards[cluster->ranks[host]].identity,
					   &cards[rank].identity))
			host++;
		if (host < cluster->host_count)
			continue;
		if (rank == cluster->world->rank)
			cluster->host = host;
		cluster->ranks[cluster->host_count++] = rank;
		json_array_append_new(cluster->names, OUTPUT_FIELD(cards[rank].name));
	}
	free(cards);
}

static void explain_launch(const struct command *command, const char *fault)
{
	report(NO_RANK,
	       "%s %s; start it on two hosts or more, as in \"mpirun -H node1,node2 vicqp %s\" or \"srun --mpi=pmix -N 2 vicqp %s\"",
	       command->name, fault, command->name, command->name);
}

void cluster_join(struct cluster *cluster, const struct command *command)
{
	struct vicqp_comm *world;

	if (!getenv("PMIX_NAMESPACE")) {
		explain_launch(command, "needs a launcher that speaks PMIx");
		exit(EXIT_USAGE);
	}
	if (vicqp_init(NULL, &world))
		exit(EXIT_FAILURE);
	*cluster = (struct cluster){ .world = world,
				     .port = world->job->port,
				     .host = NO_HOST,
				     .ranks = allocate((size_t)world->size, sizeof(int)),
				     .names = json_array() };
	find_hosts(cluster);
	if (cluster->host_count > 1)
		return;
	if (!world->rank)
		explain_launch(command, "has all its ranks on one host");
	cluster_leave(cluster);
	exit(EXIT_USAGE);
}

void cluster_leave(struct cluster *cluster)
{
	/* A launcher ends the job when any rank fails, which must not be before rank 0 has spoken.
	 */
	fflush(stdout);
	cluster_barrier(cluster);
	vicqp_finalize(cluster->world);
	json_decref(cluster->names);
	free(cluster->ranks);
}

struct channel *cluster_channel(const struct cluster *cluster, int host)
{
	return cluster->port->link.peers[cluster->world->peers[cluster->ranks[host]]].channel;
}

json_t *cluster_pair(const struct cluster *cluster, int from, int to)
{
	return json_pack("{sO si sO si}", "from", json_array_get(cluster->names, (size_t)from),
			 "from_rank", cluster->ranks[from], "to",
			 json_array_get(cluster->names, (size_t)to), "to_rank", cluster->ranks[to]);
}

static int compare_ranks(const json_t *a, const json_t *b, const char *key)
{
	return (int)(json_integer_value(json_object_get(a, key)) -
		     json_integer_value(json_object_get(b, key)));
}

static int compare_pairs(const void *left, const void *right, void *pairs)
{
	size_t i = *(const size_t *)left, j = *(const size_t *)right;
	const json_t *a = json_array_get(pairs, i), *b = json_array_get(pairs, j);
	int order = compare_ranks(a, b, "from_rank") ?: compare_ranks(a, b, "to_rank");

	return order ?: (i > j) - (i < j);
}

json_t *cluster_sort(json_t *pairs)
{
	size_t count = json_array_size(pairs), *order = allocate(count, sizeof(*order));
	json_t *sorted = json_array();

	for (size_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof(*order), compare_pairs, pairs);
	for (size_t i = 0; i < count; i++)
		json_array_append(sorted, json_array_get(pairs, order[i]));
	json_decref(pairs);
	free(order);
	return sorted;
}
