// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Who aggregates, and which part of the file: all in which dynamic and two_phase differ. */
#include <errno.h>
#include <stdlib.h>

#include "io/fcoll/internal.h"

/* Unless a hint asks for more aggregators, none is troubled for less. */
#define LEAST_DOMAIN (UINT64_C(64) << 10)

struct host {
	int ranks;
	int seen;
	int first_group;
	int groups;
};

void groups_free(struct groups *groups)
{
	free(groups->of_rank);
	free(groups->domains);
}

/* Gives each host its share of the groups or, if those are fewer, a group to share. */
static int share_out(struct host *hosts, int count, int wanted)
{
	int total = 0;

	for (int i = 0; i < count; i++) {
		const int share = wanted / count + (i < wanted % count);

		if (wanted < count) {
			hosts[i].first_group = (int)((int64_t)i * wanted / count);
			hosts[i].groups = 1;
		} else {
			hosts[i].first_group = total;
			hosts[i].groups = share < hosts[i].ranks ? share : hosts[i].ranks;
		}
		total = hosts[i].first_group + hosts[i].groups;
	}
	return total;
}

int groups_make(struct vicqp_comm *comm, uint64_t wanted, struct groups *groups)
{
	const int size = vicqp_comm_size(comm), count = vicqp_comm_hosts(comm);
	struct host *hosts = calloc((size_t)count, sizeof(*hosts));

	/* With two, one can write while the other assembles. */
	wanted = min_u64(wanted ? wanted : max_u64((uint64_t)count, 2), (uint64_t)size);
	groups->of_rank = calloc((size_t)size, sizeof(*groups->of_rank));
	groups->domains = calloc(wanted, sizeof(*groups->domains));
	if (!hosts || !groups->of_rank || !groups->domains) {
		free(hosts);
		return -ENOMEM;
	}
	for (int rank = 0; rank < size; rank++)
		hosts[vicqp_comm_host(comm, rank)].ranks++;
	groups->count = share_out(hosts, count, (int)wanted);
	for (int rank = 0; rank < size; rank++) {
		struct host *host = &hosts[vicqp_comm_host(comm, rank)];

		groups->of_rank[rank] = host->first_group +
					(int)((int64_t)host->seen++ * host->groups / host->ranks);
	}
	for (int rank = size - 1; rank >= 0; rank--)
		groups->domains[groups->of_rank[rank]].aggregator = rank;
	free(hosts);
	return 0;
}

static void widen(struct domain *domain, const struct summary *summary)
{
	if (!summary->size)
		return;
	if (domain->start == domain->end || summary->start < domain->start)
		domain->start = summary->start;
	if (summary->end > domain->end)
		domain->end = summary->end;
}

struct domain domain_of_all(const struct fcoll *fcoll)
{
	struct domain all = { 0, 0, 0 };

	for (int rank = 0; rank < fcoll->size; rank++)
		widen(&all, &fcoll->summaries[rank]);
	return all;
}

void domains_by_group(struct fcoll *fcoll)
{
	struct groups *groups = &fcoll->groups;

	for (int i = 0; i < groups->count; i++)
		groups->domains[i].start = groups->domains[i].end = 0;
	for (int rank = 0; rank < fcoll->size; rank++)
		widen(&groups->domains[groups->of_rank[rank]], &fcoll->summaries[rank]);
}

void domains_by_cut(struct fcoll *fcoll)
{
	const uint64_t stripe = fcoll->file.stripe_size;
	struct groups *groups = &fcoll->groups;
	const struct domain all = domain_of_all(fcoll);
	uint64_t start, end, cut;

	start = (uint64_t)all.start / stripe * stripe;
	end = (uint64_t)all.end;
	cut = DIV_ROUND_UP(end - start, (uint64_t)groups->count);
	if (!fcoll->config.hints.cb_nodes)
		cut = max_u64(cut, LEAST_DOMAIN);
	cut = DIV_ROUND_UP(cut, stripe) * stripe;
	for (int i = 0; i < groups->count; i++) {
		groups->domains[i].start = (int64_t)max_u64(start, (uint64_t)all.start);
		start = min_u64(start + cut, end);
		groups->domains[i].end = (int64_t)start;
	}
}
