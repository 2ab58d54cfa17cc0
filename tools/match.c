// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* vicqp match: which interfaces each pair of hosts would use, and why. */
#include "tools/cluster.h"
#include "tools/options.h"

static const struct command match_command;

static const struct column weight_columns[] = {
	{ .key = "from_interface", .heading = "FROM" },
	{ .key = "from_address", .heading = "ADDRESS" },
	{ .key = "to_interface", .heading = "TO" },
	{ .key = "to_address", .heading = "ADDRESS" },
	{ .key = "same_subnet", .heading = "SAME SUBNET" },
	{ .key = "weight", .heading = "WEIGHT", .unit = 1 },
	{ .key = "reason", .heading = "REASON" },
	{ 0 },
};

static const struct column rail_columns[] = {
	{ .key = "from_interface", .heading = "CHOSEN" },
	{ .key = "from_address", .heading = "ADDRESS" },
	{ .key = "to_interface", .heading = "TO" },
	{ .key = "to_address", .heading = "ADDRESS" },
	{ .key = "mtu", .heading = "MTU", .unit = 1 },
	{ 0 },
};

static void print_pair(const json_t *pair)
{
	const json_t *weights = json_object_get(pair, "weights");
	const json_t *error = json_object_get(pair, "error");

	print_text(json_object_get(pair, "from"));
	fputs(" to ", stdout);
	print_text(json_object_get(pair, "to"));
	fputs(":\n", stdout);
	if (json_array_size(weights)) {
		print_table(weight_columns, weights);
		putchar('\n');
	}
	if (json_is_null(error)) {
		print_table(rail_columns, json_object_get(pair, "rails"));
		return;
	}
	fputs("No path: ", stdout);
	print_text(error);
	putchar('\n');
}

static int match_run(int argc, char **argv)
{
	bool as_json = false;
	const struct command_option options[] = { { .name = "json", .flag = &as_json } };
	json_t *pairs, *pair, *document;
	int status = EXIT_SUCCESS;
	struct cluster cluster;
	size_t index;

	parse_options(&match_command, argc, argv, options, ARRAY_SIZE(options));
	cluster_join(&cluster, &match_command);
	pairs = cluster_sort(cluster_gather(&cluster, cluster_match(&cluster, true)));
	document = json_pack("{so}", "pairs", pairs);
	json_array_foreach(pairs, index, pair) {
		if (!json_is_null(json_object_get(pair, "error")))
			status = EXIT_FAILURE;
		if (as_json)
			continue;
		if (index)
			putchar('\n');
		print_pair(pair);
	}
	if (as_json && !cluster.world->rank)
		print_json(document);
	json_decref(document);
	cluster_leave(&cluster);
	return status;
}

static const struct command match_command = {
	.name = "match",
	.arguments = "[--json]",
	.summary = "show which interfaces each pair of hosts uses, and why",
	.description =
		"Connects every pair of hosts as a job would. For each it shows the weight of every pair\n"
		"of addresses with the reason for it, and then the chosen pairs, the best first.\n"
		"Start it with a launcher; one rank on each host is enough:\n\n"
		"  mpirun -H node1,node2,node3 vicqp match\n\n"
		"The exit status is 1 if some pair of hosts has no path.\n",
	.run = match_run,
};
REGISTER_COMMAND(match_command);
