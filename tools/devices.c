// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* vicqp devices: this host's interfaces as a port would see them, and its engine. */
#include "engine/filter.h"
#include "engine/verbs/adapters.h"
#include "link/address.h"
#include "msg/internal.h"
#include "tools/options.h"
#include "tools/output.h"

static const struct command devices_command;

static const struct column columns[] = {
	{ .key = "name", .heading = "INTERFACE" },
	{ .key = "address", .heading = "ADDRESS" },
	{ .key = "mtu", .heading = "MTU", .unit = 1 },
	{ .key = "speed_mbps", .heading = "Mb/s", .unit = 1 },
	{ .key = "state", .heading = "STATE" },
	{ .key = "vic", .heading = "VIC" },
	{ .key = "published", .heading = "PUBLISHED" },
	{ .key = "reason", .heading = "WHY NOT" },
	{ 0 },
};

static const struct column adapter_columns[] = {
	{ .key = "name", .heading = "RDMA ADAPTER" },
	{ .key = "port", .heading = "PORT", .unit = 1 },
	{ .key = "link", .heading = "LINK" },
	{ .key = "mtu", .heading = "MTU", .unit = 1 },
	{ .key = "speed_mbps", .heading = "Mb/s", .unit = 1 },
	{ .key = "state", .heading = "STATE" },
	{ 0 },
};

struct addresses {
	struct vicqp_interface *list;
	uint32_t count;
};

/* What is left after each of the steps by which a port chooses its addresses. */
struct stages {
	struct addresses all;
	struct addresses not_excluded;
	struct addresses allowed;
	struct addresses published;
};

static struct addresses copy_addresses(const struct addresses *from)
{
	struct addresses copy = { allocate(from->count, sizeof(*from->list)), from->count };

	memcpy(copy.list, from->list, from->count * sizeof(*from->list));
	return copy;
}

static bool has_address(const struct addresses *addresses, const struct vicqp_interface *wanted)
{
	for (uint32_t i = 0; i < addresses->count; i++) {
		if (!memcmp(&addresses->list[i], wanted, sizeof(*wanted)))
			return true;
	}
	return false;
}

static int choose(struct stages *stages, const struct settings *settings)
{
	struct addresses *allowed = &stages->allowed, *not_excluded = &stages->not_excluded;
	struct text why;
	int error;

	text_init(&why);
	*allowed = copy_addresses(&stages->all);
	error = interfaces_filter(allowed->list, &allowed->count, settings->if_include,
				  settings->if_exclude, &why);
	if (error) {
		report(NO_RANK, "%s", why.bytes);
		return error;
	}
	*not_excluded = copy_addresses(&stages->all);
	if (interfaces_filter(not_excluded->list, &not_excluded->count, NULL, settings->if_exclude,
			      &why))
		not_excluded->count = 0;
	stages->published = copy_addresses(allowed);
	stages->published.count = address_choose_interfaces(stages->published.list, allowed->count);
	return 0;
}

static const char *state_of(const struct vicqp_interface *interface)
{
	if (!(interface->flags & VICQP_INTERFACE_UP))
		return "down";
	return interface->flags & VICQP_INTERFACE_RUNNING ? "up" : "no carrier";
}

/* NULL if it is published. */
static const char *why_unpublished(const struct stages *stages,
				   const struct vicqp_interface *interface)
{
	if (has_address(&stages->published, interface))
		return NULL;
	if (interface->flags & VICQP_INTERFACE_LOOPBACK)
		return "loopback";
	if (!vicqp_match_is_usable(interface))
		return state_of(interface);
	if (!has_address(&stages->allowed, interface))
		return has_address(&stages->not_excluded, interface) ?
			       "not in VICQP_IF_INCLUDE" :
			       "excluded by VICQP_IF_EXCLUDE";
	return ip_is_link_local(&interface->address) ? "link-local" : "too many addresses";
}

static json_t *describe(const struct stages *stages)
{
	json_t *rows = json_array();

	for (uint32_t i = 0; i < stages->all.count; i++) {
		const struct vicqp_interface *interface = &stages->all.list[i];
		const char *reason = why_unpublished(stages, interface);
		json_t *row = json_object();

		json_object_set_new(row, "name", OUTPUT_FIELD(interface->name));
		json_object_set_new(row, "address", output_address(interface));
		json_object_set_new(row, "mtu", json_integer(interface->mtu));
		json_object_set_new(row, "speed_mbps",
				    output_integer(interface->speed, interface->speed));
		json_object_set_new(row, "state", json_string(state_of(interface)));
		json_object_set_new(row, "vic",
				    json_boolean(interface->flags & VICQP_INTERFACE_VIC));
		json_object_set_new(row, "published", json_boolean(!reason));
		json_object_set_new(row, "reason", json_pack("s?", reason));
		json_array_append_new(rows, row);
	}
	return rows;
}

/* NULL once it has reported an error. */
static json_t *list_interfaces(struct engine *engine, const struct settings *settings)
{
	struct stages stages = { 0 };
	json_t *rows = NULL;
	int error = engine->ops->interfaces(engine, &stages.all.list, &stages.all.count);

	if (error)
		report(NO_RANK, "cannot list the interfaces: %s", strerror(-error));
	else if (!choose(&stages, settings))
		rows = describe(&stages);
	free(stages.all.list);
	free(stages.not_excluded.list);
	free(stages.allowed.list);
	free(stages.published.list);
	return rows;
}

static const char *link_of(const struct adapter_port *port)
{
	if (port->attributes.link_layer != IBV_LINK_LAYER_ETHERNET)
		return "InfiniBand";
	if (!port->gid_count)
		return "RoCE";
	return port->gids[0].gid_type == IBV_GID_TYPE_ROCE_V2 ? "RoCE v2" : "RoCE v1";
}

static int describe_adapter(void *rows, const struct adapter_port *port)
{
	uint32_t speed = adapter_port_speed(port);

	return json_array_append_new(
		       rows, json_pack("{so si ss si so ss}", "name",
				       OUTPUT_FIELD(port->device->name), "port", port->number,
				       "link", link_of(port), "mtu", adapter_port_mtu(port),
				       "speed_mbps", output_integer(speed, speed), "state",
				       port->attributes.state == IBV_PORT_ACTIVE ? "up" : "down")) ?
		       -ENOMEM :
		       0;
}

static json_t *list_adapters(void)
{
	json_t *rows = json_array();
	int error = adapters_visit(describe_adapter, rows);

	if (error)
		report(NO_RANK, "cannot list the RDMA adapters: %s", strerror(-error));
	return rows;
}

static void print_devices(const json_t *document)
{
	const json_t *declined = json_object_get(document, "declined");
	const json_t *adapters = json_object_get(document, "adapters");

	printf("Engine: %s", json_string_value(json_object_get(document, "engine")));
	if (json_is_true(json_object_get(document, "forced")))
		fputs(", as VICQP_ENGINE asks", stdout);
	if (json_is_string(declined)) {
		fputs(", not ", stdout);
		print_text(declined);
	}
	fputs("\n\n", stdout);
	print_table(columns, json_object_get(document, "interfaces"));
	if (json_array_size(adapters)) {
		putchar('\n');
		print_table(adapter_columns, adapters);
	}
}

static int devices_run(int argc, char **argv)
{
	bool as_json = false;
	const struct command_option options[] = { { .name = "json", .flag = &as_json } };
	json_t *rows, *document;
	struct settings settings;
	struct engine *engine;
	struct text declined;

	parse_options(&devices_command, argc, argv, options, ARRAY_SIZE(options));
	text_init(&declined);
	if (settings_read(&settings, NO_RANK) ||
	    port_open_engine(&settings, NO_RANK, &engine, &declined))
		return EXIT_FAILURE;
	rows = list_interfaces(engine, &settings);
	document =
		json_pack("{ss sb so? so so}", "engine", engine->name, "forced", settings.engine[0],
			  "declined", declined.length ? OUTPUT_FIELD(declined.bytes) : NULL,
			  "interfaces", rows, "adapters", list_adapters());
	engine->ops->close(engine);
	if (!document)
		return EXIT_FAILURE;
	(as_json ? print_json : print_devices)(document);
	json_decref(document);
	return EXIT_SUCCESS;
}

static const struct command devices_command = {
	.name = "devices",
	.arguments = "[--json]",
	.summary = "list this host's interfaces, and the engine in use",
	.description =
		"Shows the engine that a job would use here, and each address of each interface, the\n"
		"likeliest to reach other hosts first. Published addresses are offered to peers.\n"
		"VICQP_ENGINE, VICQP_IF_INCLUDE and VICQP_IF_EXCLUDE apply as they do to a job.\n"
		"RDMA adapters, which VICQP_ENGINE=verbs uses, follow if there are any.\n",
	.run = devices_run,
};
REGISTER_COMMAND(devices_command);
