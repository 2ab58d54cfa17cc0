// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Connecting every pair of hosts, and noting what each matching found. */
#include <errno.h>
#include <unistd.h>

#include "link/handshake.h"
#include "msg/internal.h"
#include "tools/cluster.h"

/* The library gives up sooner, unless VICQP_TIMEOUT tells it not to. */
#define PATIENCE (20 * SECOND)
#define POLL_MICROSECONDS 5000

/* The port's lock guards it, since the background thread does the matching. */
struct outcomes {
	const struct cluster *cluster;
	json_t **pairs; /* by the other host; NULL if that one leads */
	bool with_details;
};

static int host_of(const struct cluster *cluster, const struct channel *channel)
{
	int host = 0;

	while (host < cluster->host_count && cluster_channel(cluster, host) != channel)
		host++;
	return host < cluster->host_count ? host : NO_HOST;
}

/* Either host may lead, but "from" is always the one with the lower rank. */
static json_t *describe_ends(const struct match_outcome *outcome, uint32_t local, uint32_t remote,
			     bool is_from_here)
{
	const struct vicqp_interface *ends[] = { &outcome->remote[remote], &outcome->local[local] };
	const struct vicqp_interface *from = ends[is_from_here], *to = ends[!is_from_here];

	return json_pack("{so so so so sI}", "from_interface", OUTPUT_FIELD(from->name),
			 "from_address", output_address(from), "to_interface",
			 OUTPUT_FIELD(to->name), "to_address", output_address(to), "weight",
			 (json_int_t)outcome->table[local * outcome->remote_count + remote].weight);
}

static json_t *describe_weights(const struct match_outcome *outcome, bool is_from_here)
{
	uint32_t to_count = is_from_here ? outcome->remote_count : outcome->local_count;
	json_t *rows = json_array();

	for (uint32_t i = 0; i < outcome->local_count * outcome->remote_count; i++) {
		uint32_t local = is_from_here ? i / to_count : i % to_count;
		uint32_t remote = is_from_here ? i % to_count : i / to_count;
		uint8_t verdict = outcome->table[local * outcome->remote_count + remote].verdict;
		json_t *row = describe_ends(outcome, local, remote, is_from_here);

		json_object_set_new(row, "same_subnet",
				    json_boolean(vicqp_match_same_subnet(
					    &outcome->local[local], &outcome->remote[remote])));
		json_object_set_new(row, "reason", json_string(verdict_text(verdict)));
		json_array_append_new(rows, row);
	}
	return rows;
}

static json_t *describe_rails(const struct channel *channel, const struct match_outcome *outcome,
			      bool is_from_here)
{
	json_t *rows = json_array();

	for (uint32_t i = 0; i < outcome->rail_count; i++) {
		const struct wire_rail *listed = &outcome->rails[i];
		const struct rail *rail = channel_rail(channel, listed->number);
		const struct vicqp_interface *local = rail ? rail_interface(rail) : NULL;
		json_t *row;

		if (!local)
			continue;
		row = describe_ends(outcome, (uint32_t)(local - outcome->local),
				    listed->follower_index, is_from_here);
		json_object_set_new(row, "mtu", json_integer(rail->mtu));
		json_array_append_new(rows, row);
	}
	return rows;
}

static void note_match(void *context, const struct channel *channel,
		       const struct match_outcome *outcome)
{
	const struct outcomes *outcomes = context;
	int host = host_of(outcomes->cluster, channel);
	bool is_from_here = outcomes->cluster->host < host;

	if (host == NO_HOST || !outcomes->with_details)
		return;
	json_object_set_new(outcomes->pairs[host], "weights",
			    describe_weights(outcome, is_from_here));
	if (!channel->error)
		json_object_set_new(outcomes->pairs[host], "rails",
				    describe_rails(channel, outcome, is_from_here));
}

static void note_failure(void *context, const struct channel *channel, const char *reasons)
{
	const struct outcomes *outcomes = context;
	int host = host_of(outcomes->cluster, channel);

	if (host != NO_HOST && outcomes->pairs[host])
		json_object_set_new(outcomes->pairs[host], "error", output_text(reasons, SIZE_MAX));
}

/* Both sides call, since it may be that only one knows an address that works. */
static void connect_all(const struct cluster *cluster)
{
	for (int host = 0; host < cluster->host_count; host++) {
		if (host != cluster->host &&
		    !port_session(cluster->port, cluster->world->peers[cluster->ranks[host]])) {
			report(cluster->world->rank, "out of memory");
			exit(EXIT_FAILURE);
		}
	}
}

static void prepare_pairs(const struct outcomes *outcomes)
{
	const struct cluster *cluster = outcomes->cluster;
	const struct link *link = &cluster->port->link;

	for (int host = 0; host < cluster->host_count; host++) {
		const struct peer *peer = &link->peers[cluster->world->peers[cluster->ranks[host]]];
		json_t *pair;

		if (!identity_before(&link->address.identity, &peer->address.identity))
			continue;
		pair = host < cluster->host ? cluster_pair(cluster, host, cluster->host) :
					      cluster_pair(cluster, cluster->host, host);
		json_object_update_new(pair,
				       json_pack("{s[] s[] sn}", "weights", "rails", "error"));
		outcomes->pairs[host] = pair;
	}
}

static void await_outcome(const struct cluster *cluster, int host, json_t *pair, uint64_t deadline)
{
	struct channel *channel = cluster_channel(cluster, host);

	while (channel->handshake) {
		if (clock_now() >= deadline)
			channel_doom(channel, -ETIMEDOUT);
		port_leave(cluster->port);
		usleep(POLL_MICROSECONDS);
		port_enter(cluster->port);
	}
	if (channel->error && json_is_null(json_object_get(pair, "error")))
		json_object_set_new(pair, "error", json_string(strerror(-channel->error)));
}

json_t *cluster_match(const struct cluster *cluster, bool with_details)
{
	struct outcomes outcomes = { cluster,
				     allocate((size_t)cluster->host_count, sizeof(json_t *)),
				     with_details };
	const struct link_observer observer = { .matched = note_match,
						.failed = note_failure,
						.context = &outcomes };
	json_t *pairs = json_array();
	uint64_t deadline;

	port_enter(cluster->port);
	if (cluster->host != NO_HOST)
		prepare_pairs(&outcomes);
	cluster->port->link.observer = &observer;
	port_leave(cluster->port);
	/* Nobody connects until everybody is watching. */
	cluster_barrier(cluster);

	deadline = clock_now() + PATIENCE;
	port_enter(cluster->port);
	if (cluster->host != NO_HOST)
		connect_all(cluster);
	for (int host = 0; host < cluster->host_count; host++) {
		if (!outcomes.pairs[host])
			continue;
		await_outcome(cluster, host, outcomes.pairs[host], deadline);
		json_array_append_new(pairs, outcomes.pairs[host]);
	}
	cluster->port->link.observer = NULL;
	port_leave(cluster->port);
	free(outcomes.pairs);
	/* A follower has its last rails once its leader is done. */
	cluster_barrier(cluster);
	return pairs;
}
