// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* vicqp doctor: what is wrong with a host, or between hosts, and how to mend it. */
#include <unistd.h>

#include "tools/cluster.h"
#include "tools/doctor/examination.h"
#include "tools/options.h"

static const struct command doctor_command;

static void add_fault(void *examination, const char *fault)
{
	finding_add(examination, VERDICT_PROBLEM,
		    "vicqp settings lists the settings and their values", "%s", fault);
}

static void examine_settings(struct examination *examination)
{
	if (!settings_examine(&examination->settings, add_fault, examination))
		finding_add(examination, VERDICT_OK, NULL, "all are understood");
}

static void examine_host(struct examination *examination)
{
	static const struct {
		const char *name;
		void (*run)(const struct examination *examination);
	} checks[] = {
		{ "module", examine_module },
		{ "network", examine_network },
		{ "firewall", examine_firewall },
		{ "socket buffers", examine_socket_buffers },
		{ "locked memory", examine_locked_memory },
		{ "provider", examine_provider },
		{ "MPI", examine_mpi },
	};

	examination->check = "settings";
	examine_settings(examination);
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		examination->check = checks[i].name;
		checks[i].run(examination);
	}
}

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/* Takes over @pairs. */
static void examine_paths(struct examination *examination, json_t *pairs)
{
	size_t index, failures = 0;
	json_t *pair;

	examination->check = "paths";
	json_array_foreach(pairs, index, pair) {
		if (!text_of(pair, "error"))
			continue;
		finding_add(
			examination, VERDICT_PROBLEM,
			"check the routes; if a firewall is in the way, open a range of UDP ports and name it in VICQP_PORT_RANGE",
			"%s cannot reach %s: %s", text_of(pair, "from"), text_of(pair, "to"),
			text_of(pair, "error"));
		failures++;
	}
	if (json_array_size(pairs) && !failures)
		finding_add(examination, VERDICT_OK, NULL, "each host reaches every other");
	json_decref(pairs);
}

static void examine_cluster(struct examination *examination, const struct cluster *cluster)
{
	json_t *pairs = cluster_sort(cluster_gather(cluster, cluster_match(cluster, false)));
	json_t *finding;
	size_t index;

	if (cluster->host != NO_HOST)
		examine_host(examination);
	json_array_foreach(examination->findings, index, finding)
		json_object_set(finding, "host",
				json_array_get(cluster->names, (size_t)cluster->host));
	examination->findings = cluster_gather(cluster, examination->findings);
	examine_paths(examination, pairs);
}

static void print_finding(const json_t *finding)
{
	printf("%-8s ", text_of(finding, "verdict"));
	if (text_of(finding, "host")) {
		print_text(json_object_get(finding, "host"));
		fputs(": ", stdout);
	}
	printf("%s: ", text_of(finding, "check"));
	print_text(json_object_get(finding, "finding"));
	putchar('\n');
	if (text_of(finding, "remedy"))
		printf("%-8s -> %s\n", "", text_of(finding, "remedy"));
}

static int doctor_run(int argc, char **argv)
{
	bool as_json = false, is_launched = getenv("PMIX_NAMESPACE");
	const struct command_option options[] = { { .name = "json", .flag = &as_json } };
	struct examination examination = { .findings = json_array() };
	int status = EXIT_SUCCESS;
	json_t *document, *finding;
	struct cluster cluster;
	size_t index;

	parse_options(&doctor_command, argc, argv, options, ARRAY_SIZE(options));
	if (is_launched) {
		cluster_join(&cluster, &doctor_command);
		examine_cluster(&examination, &cluster);
	} else {
		examine_host(&examination);
	}
	document = json_pack("{so}", "findings", examination.findings);
	json_array_foreach(examination.findings, index, finding) {
		if (!strcmp(text_of(finding, "verdict"), "problem"))
			status = EXIT_FAILURE;
		if (!as_json)
			print_finding(finding);
	}
	if (as_json && json_array_size(examination.findings))
		print_json(document);
	json_decref(document);
	if (is_launched)
		cluster_leave(&cluster);
	return status;
}

static const struct command doctor_command = {
	.name = "doctor",
	.arguments = "[--json]",
	.summary = "say what is wrong with this host, and how to mend it",
	.description =
		"Checks the settings, the module, the network, the firewall, the host's limits, the\n"
		"provider and the MPI on the PATH. Run it as the user who will run jobs. Under a\n"
		"launcher it checks every host, and tries the paths between them:\n\n"
		"  mpirun -H node1,node2,node3 vicqp doctor\n\n"
		"The exit status is 1 if it finds a problem, and 0 if it has only warnings.\n",
	.run = doctor_run,
};
REGISTER_COMMAND(doctor_command);
