// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* vicqp ping: latency and bandwidth of each rail between each pair of hosts, each way. */
#include "base/clock.h"
#include "tools/measure.h"
#include "tools/options.h"

static const struct command ping_command;

#define DEFAULT_DURATION (200 * MILLISECOND)
#define BYTES_PER_MEGABIT 125000
/* How many times worse than it should be a link is, to be marked. */
#define SLOW_BANDWIDTH 2
#define SLOW_LATENCY 3

static const struct column columns[] = {
	{ .key = "from", .heading = "FROM" },
	{ .key = "from_interface", .heading = "ON" },
	{ .key = "to", .heading = "TO" },
	{ .key = "to_interface", .heading = "ON" },
	{ .key = "mtu", .heading = "MTU", .unit = 1 },
	{ .key = "speed_mbps", .heading = "NOMINAL Mb/s", .unit = 1 },
	{ .key = "latency_us", .heading = "LATENCY us", .unit = 1, .decimals = 1 },
	{ .key = "bytes_per_second", .heading = "MB/s", .unit = 1e6, .decimals = 1 },
	{ .key = "note", .heading = "NOTE" },
	{ 0 },
};

/* The rounds of a tournament: each host meets one other in each, or itself to sit the round out. */
static int round_count(int hosts)
{
	return (hosts - 1) | 1;
}

static int partner_of(int host, int hosts, int round)
{
	int circle = round_count(hosts), partner;

	/* With an even number of hosts, the last meets whichever would be left alone. */
	if (host == circle)
		return round;
	partner = (2 * round + circle - host) % circle;
	return partner == host && circle < hosts ? circle : partner;
}

static json_t *connect_hosts(const struct cluster *cluster)
{
	json_t *pairs = cluster_match(cluster, false), *links = json_array(), *pair;
	size_t index;

	json_array_foreach(pairs, index, pair) {
		const char *error = json_string_value(json_object_get(pair, "error"));

		json_object_del(pair, "weights");
		json_object_del(pair, "rails");
		if (error)
			json_array_append(links,
					  measure_blank(pair, json_sprintf("no path: %s", error)));
	}
	json_decref(pairs);
	return links;
}

/* By host. Taken once, so that a path that is lost later is reported and not passed over. */
static bool *find_paths(const struct cluster *cluster)
{
	bool *has_path = allocate((size_t)cluster->host_count, sizeof(*has_path));

	port_enter(cluster->port);
	for (int host = 0; host < cluster->host_count; host++) {
		const struct channel *channel = cluster_channel(cluster, host);

		has_path[host] = channel && channel->best;
	}
	port_leave(cluster->port);
	return has_path;
}

static void meet(const struct cluster *cluster, int host, uint64_t duration, json_t *links)
{
	if (cluster->host > host)
		measure_serve(cluster, host);
	measure_host(cluster, host, duration, links);
	if (cluster->host < host)
		measure_serve(cluster, host);
}

/* Returns the links that this rank measured, or found to have no path. */
static json_t *play_rounds(const struct cluster *cluster, uint64_t duration)
{
	json_t *links = connect_hosts(cluster);
	bool *has_path = find_paths(cluster);

	for (int round = 0; round < round_count(cluster->host_count); round++) {
		if (cluster->host != NO_HOST) {
			int host = partner_of(cluster->host, cluster->host_count, round);

			if (has_path[host])
				meet(cluster, host, duration, links);
		}
		cluster_barrier(cluster);
	}
	free(has_path);
	return links;
}

static double figure(const json_t *link, const char *key)
{
	return json_number_value(json_object_get(link, key));
}

static int compare_by(const void *left, const void *right, void *key)
{
	double a = figure(*(json_t *const *)left, key), b = figure(*(json_t *const *)right, key);

	return (a > b) - (a < b);
}

static void sort_by(json_t **links, size_t count, const char *key)
{
	qsort_r(links, count, sizeof(json_t *), compare_by, (void *)key);
}

static void mark(json_t *link, bool is_slow, const char *reason)
{
	if (is_slow)
		json_array_append_new(json_object_get(link, "slow"), json_string(reason));
}

/* Judges links of one nominal speed. Of two middle figures, the median is the better. */
static void judge_peers(json_t **links, size_t count)
{
	double nominal = figure(links[0], "speed_mbps") * BYTES_PER_MEGABIT, bandwidth, latency;

	sort_by(links, count, "bytes_per_second");
	bandwidth = figure(links[count / 2], "bytes_per_second");
	sort_by(links, count, "latency_us");
	latency = figure(links[(count - 1) / 2], "latency_us");
	for (size_t i = 0; i < count; i++) {
		double own = figure(links[i], "bytes_per_second");

		mark(links[i], own * SLOW_BANDWIDTH < bandwidth, "under half the median bandwidth");
		mark(links[i], own * SLOW_BANDWIDTH < nominal, "under half the nominal speed");
		mark(links[i], figure(links[i], "latency_us") > SLOW_LATENCY * latency,
		     "over three times the median latency");
	}
}

/* Marks the slow links, and returns whether all could be measured. */
static bool judge(const json_t *links)
{
	json_t **measured = allocate(json_array_size(links), sizeof(json_t *)), *link;
	size_t count = 0, first = 0, index;

	json_array_foreach(links, index, link) {
		if (json_is_null(json_object_get(link, "error")))
			measured[count++] = link;
	}
	sort_by(measured, count, "speed_mbps");
	for (size_t end = 1; end <= count; end++) {
		if (end < count && !compare_by(&measured[first], &measured[end], "speed_mbps"))
			continue;
		judge_peers(measured + first, end - first);
		first = end;
	}
	free(measured);
	return count == json_array_size(links);
}

static void print_links(const json_t *document)
{
	json_t *links = json_object_get(document, "links"), *link;
	size_t index;

	json_array_foreach(links, index, link) {
		json_t *error = json_object_get(link, "error");

		json_object_set(link, "note",
				json_is_null(error) ? json_object_get(link, "slow") : error);
	}
	print_table(columns, links);
}

static int ping_run(int argc, char **argv)
{
	uint64_t duration = DEFAULT_DURATION;
	bool as_json = false, is_complete;
	const struct command_option options[] = { { .name = "json", .flag = &as_json },
						  { .name = "duration", .duration = &duration } };
	json_t *links, *document;
	struct cluster cluster;

	parse_options(&ping_command, argc, argv, options, ARRAY_SIZE(options));
	/* No peer is away computing, so a long silence means a fault, and holds up every host. */
	setenv("VICQP_TIMEOUT", "15s", 0);
	cluster_join(&cluster, &ping_command);
	links = cluster_sort(cluster_gather(&cluster, play_rounds(&cluster, duration)));
	is_complete = judge(links);
	document = json_pack("{so}", "links", links);
	if (!cluster.world->rank)
		(as_json ? print_json : print_links)(document);
	json_decref(document);
	cluster_leave(&cluster);
	return is_complete ? EXIT_SUCCESS : EXIT_FAILURE;
}

static const struct command ping_command = {
	.name = "ping",
	.arguments = "[--json] [--duration TIME]",
	.summary = "measure each rail between each pair of hosts",
	.description =
		"Measures latency and bandwidth on each rail between each pair of hosts, each way, and\n"
		"marks links that are far slower than their nominal speed or than others of that speed.\n"
		"Start it with a launcher; one rank on each host is enough:\n\n"
		"  mpirun -H node1,node2,node3 vicqp ping\n\n"
		"  --duration TIME  how long to take over each figure (200ms)\n\n"
		"The exit status is 1 if some link could not be measured.\n",
	.run = ping_run,
};
REGISTER_COMMAND(ping_command);
