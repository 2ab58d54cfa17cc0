// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* vicqp stat: the live queue pairs of this host, with their traffic and their drops. */
#include <pwd.h>

#include "base/clock.h"
#include "tools/options.h"
#include "tools/output.h"
#include "tools/snapshots.h"

static const struct command stat_command;

/* Ports refresh their snapshots ten times a second. */
#define SHORTEST_INTERVAL (200 * MILLISECOND)

static const struct column queue_pair_columns[] = {
	{ .key = "user", .heading = "USER" },
	{ .key = "pid", .heading = "PID", .unit = 1 },
	{ .key = "program", .heading = "PROGRAM" },
	{ .key = "rank", .heading = "RANK", .unit = 1 },
	{ .key = "engine", .heading = "ENGINE" },
	{ .key = "port", .heading = "PORT", .unit = 1 },
	{ .key = "peers", .heading = "PEERS", .unit = 1 },
	{ .key = "live_rails", .heading = "RAILS", .unit = 1 },
	{ .key = "dead_rails", .heading = "DEAD", .unit = 1 },
	{ .key = "sent_bytes_per_second", .heading = "TX MB/s", .unit = 1e6, .decimals = 1 },
	{ .key = "received_bytes_per_second", .heading = "RX MB/s", .unit = 1e6, .decimals = 1 },
	{ .key = "sent_packets_per_second", .heading = "TX PKT/s", .unit = 1 },
	{ .key = "received_packets_per_second", .heading = "RX PKT/s", .unit = 1 },
	{ .key = "resent_packets", .heading = "RESENT", .unit = 1 },
	{ .key = "drops", .heading = "DROPS" },
	{ 0 },
};

static const struct column rail_columns[] = {
	{ .key = "pid", .heading = "PID", .unit = 1 },
	{ .key = "port", .heading = "PORT", .unit = 1 },
	{ .key = "interface", .heading = "INTERFACE" },
	{ .key = "peer_host", .heading = "PEER" },
	{ .key = "peer_rank", .heading = "RANK", .unit = 1 },
	{ .key = "peer_address", .heading = "ADDRESS" },
	{ .key = "peer_port", .heading = "PORT", .unit = 1 },
	{ .key = "mtu", .heading = "MTU", .unit = 1 },
	{ .key = "state", .heading = "STATE" },
	{ .key = "sent_bytes_per_second", .heading = "TX MB/s", .unit = 1e6, .decimals = 1 },
	{ .key = "received_bytes_per_second", .heading = "RX MB/s", .unit = 1e6, .decimals = 1 },
	{ 0 },
};

struct counter {
	const char *name;
	size_t offset;
};

#define AT(member) offsetof(struct stats_snapshot, member)
#define MODULE(member) AT(engine_counters.module.member)

static const struct counter traffic[] = {
	{ "sent_packets", AT(link.sent_packets) },
	{ "sent_bytes", AT(link.sent_bytes) },
	{ "resent_packets", AT(link.resent_packets) },
	{ "received_packets", AT(link.received_packets) },
	{ "received_bytes", AT(link.received_bytes) },
	{ "received_batches", AT(link.received_batches) },
	{ "received_batched_packets", AT(link.received_batched_packets) },
};

static const struct counter drops[] = {
	{ "stray", AT(link.dropped_stray) },
	{ "malformed", AT(link.dropped_malformed) },
	{ "duplicate", AT(link.dropped_duplicate) },
	{ "no_room", AT(link.dropped_no_room) },
	{ "socket", AT(engine_counters.socket_drops) },
	{ "completion_full", MODULE(drop_completion_full) },
	{ "receive_full", MODULE(drop_receive_full) },
	{ "held_full", MODULE(drop_held_full) },
	{ "checksum", MODULE(drop_checksum) },
	{ "filter", MODULE(drop_filter) },
};

static const struct counter module[] = {
	{ "tx_packets", MODULE(tx_packets) },
	{ "tx_bytes", MODULE(tx_bytes) },
	{ "tx_referenced_bytes", MODULE(tx_referenced_bytes) },
	{ "tx_doorbells", MODULE(tx_doorbells) },
	{ "tx_errors", MODULE(tx_errors) },
	{ "rx_packets", MODULE(rx_packets) },
	{ "rx_bytes", MODULE(rx_bytes) },
	{ "rx_batches", MODULE(rx_batches) },
	{ "rx_held", MODULE(rx_held) },
	{ "rx_short_cuts", MODULE(rx_short_cuts) },
	{ "busy_polls", MODULE(busy_polls) },
};

static uint64_t counter_value(const struct stats_snapshot *snapshot, const struct counter *counter)
{
	return *(const uint64_t *)((const char *)snapshot + counter->offset);
}

static json_t *describe_count(uint64_t count)
{
	return json_integer((json_int_t)min_u64(count, INT64_MAX));
}

static json_t *describe_counters(const struct stats_snapshot *snapshot,
				 const struct counter *counters, size_t count)
{
	json_t *object = json_object();

	for (size_t i = 0; i < count; i++)
		json_object_set_new(object, counters[i].name,
				    describe_count(counter_value(snapshot, &counters[i])));
	return object;
}

/* Sets NAME, and NAME_per_second, which is null if no time has @elapsed. */
static void add_total(json_t *object, const char *name, uint64_t total, uint64_t earlier,
		      uint64_t elapsed)
{
	char key[64];

	snprintf(key, sizeof(key), "%s_per_second", name);
	json_object_set_new(object, name, describe_count(total));
	json_object_set_new(object, key,
			    elapsed && total >= earlier ? json_real((double)(total - earlier) *
								    SECOND / (double)elapsed) :
							  json_null());
}

/* Rails seldom change places, so the search starts at the same @index. */
static const struct stats_rail *find_rail(const struct sighting *sighting,
					  const struct stats_rail *wanted, uint32_t index)
{
	static const struct stats_rail unused;

	for (uint32_t i = 0; i < sighting->rail_count; i++) {
		const struct stats_rail *rail =
			&sighting->snapshot->rails[(index + i) % sighting->rail_count];

		if (rail->peer == wanted->peer && rail->number == wanted->number)
			return rail;
	}
	return &unused;
}

static bool is_up(const struct stats_rail *rail)
{
	return rail->state == STATS_UP || rail->state == STATS_SHARED;
}

static json_t *describe_rail(const struct stats_rail *rail, const struct stats_rail *earlier,
			     uint64_t elapsed)
{
	bool has_path = rail->state == STATS_UP || rail->state == STATS_DEAD;
	const char *state = rail->state == STATS_DEAD ? "dead" : "connecting";
	json_t *row = json_object();

	json_object_set_new(row, "peer_host",
			    rail->peer_host[0] ? OUTPUT_FIELD(rail->peer_host) : json_null());
	json_object_set_new(row, "peer_rank",
			    output_integer(rail->peer_rank >= 0, rail->peer_rank));
	json_object_set_new(row, "peer_address", has_path ? output_ip(&rail->remote) : json_null());
	json_object_set_new(row, "peer_port", json_integer(rail->peer_port));
	json_object_set_new(row, "interface",
			    rail->interface[0] ? OUTPUT_FIELD(rail->interface) : json_null());
	json_object_set_new(row, "address",
			    ip_is_unset(&rail->local) ? json_null() : output_ip(&rail->local));
	json_object_set_new(row, "mtu", output_integer(has_path, rail->mtu));
	json_object_set_new(row, "state", json_string(is_up(rail) ? "up" : state));
	add_total(row, "sent_bytes", rail->sent_bytes, earlier->sent_bytes, elapsed);
	add_total(row, "received_bytes", rail->received_bytes, earlier->received_bytes, elapsed);
	return row;
}

static json_t *describe_rails(const struct sighting *now, const struct sighting *earlier,
			      uint64_t elapsed)
{
	json_t *rails = json_array();

	for (uint32_t i = 0; i < now->rail_count; i++) {
		const struct stats_rail *rail = &now->snapshot->rails[i];

		json_array_append_new(rails,
				      describe_rail(rail, find_rail(earlier, rail, i), elapsed));
	}
	return rails;
}

static void count_rails(json_t *row, const struct sighting *now)
{
	uint32_t live = 0, dead = 0;

	for (uint32_t i = 0; i < now->rail_count; i++) {
		live += is_up(&now->snapshot->rails[i]);
		dead += now->snapshot->rails[i].state == STATS_DEAD;
	}
	json_object_set_new(row, "peers", json_integer(now->snapshot->peer_count));
	json_object_set_new(row, "live_rails", json_integer(live));
	json_object_set_new(row, "dead_rails", json_integer(dead));
	if (now->snapshot->rail_count > now->rail_count)
		report(NO_RANK, "showing only the first %u rails of process %d", now->rail_count,
		       now->pid);
}

static json_t *describe_user(uid_t uid)
{
	const struct passwd *user = getpwuid(uid);

	return user ? output_text(user->pw_name, SIZE_MAX) : json_sprintf("%u", uid);
}

static json_t *describe_queue_pair(const struct sighting *now, const struct sighting *earlier,
				   bool with_rails)
{
	const struct stats_snapshot *snapshot = now->snapshot;
	uint64_t elapsed = snapshot->time - min_u64(snapshot->time, earlier->snapshot->time);
	bool has_module = !strncmp(snapshot->engine, "kmod", sizeof(snapshot->engine));
	json_t *row = json_object();

	json_object_set_new(row, "user", describe_user(now->uid));
	json_object_set_new(row, "uid", json_integer(now->uid));
	json_object_set_new(row, "pid", json_integer(now->pid));
	json_object_set_new(row, "program", OUTPUT_FIELD(now->program));
	json_object_set_new(row, "rank", output_integer(snapshot->rank >= 0, snapshot->rank));
	json_object_set_new(row, "engine", OUTPUT_FIELD(snapshot->engine));
	json_object_set_new(row, "port", json_integer(snapshot->port));
	for (size_t i = 0; i < ARRAY_SIZE(traffic); i++)
		add_total(row, traffic[i].name, counter_value(snapshot, &traffic[i]),
			  counter_value(earlier->snapshot, &traffic[i]), elapsed);
	json_object_set_new(row, "drops", describe_counters(snapshot, drops, ARRAY_SIZE(drops)));
	json_object_set_new(row, "module",
			    has_module ? describe_counters(snapshot, module, ARRAY_SIZE(module)) :
					 json_null());
	count_rails(row, now);
	if (with_rails)
		json_object_set_new(row, "rails", describe_rails(now, earlier, elapsed));
	return row;
}

/* A queue pair that is new is compared with itself, and so has no rates. */
static const struct sighting *find_earlier(const struct sightings *earlier,
					   const struct sighting *now)
{
	for (uint32_t i = 0; i < earlier->count; i++) {
		if (earlier->list[i].pid == now->pid && earlier->list[i].inode == now->inode)
			return &earlier->list[i];
	}
	return now;
}

/* NULL once it has reported an error. */
static json_t *watch(uint64_t interval, bool with_rails)
{
	const struct timespec pause = clock_timespec(max_u64(interval, SHORTEST_INTERVAL));
	struct sightings earlier = { 0 }, now = { 0 };
	int error = interval ? snapshots_take(&earlier, true) : 0;
	json_t *rows;

	if (earlier.count)
		nanosleep(&pause, NULL);
	rows = error || snapshots_take(&now, false) ? NULL : json_array();
	for (uint32_t i = 0; rows && i < now.count; i++)
		json_array_append_new(rows,
				      describe_queue_pair(&now.list[i],
							  find_earlier(&earlier, &now.list[i]),
							  with_rails));
	snapshots_free(&earlier);
	snapshots_free(&now);
	return rows;
}

static void print_rails(const json_t *queue_pairs)
{
	json_t *rows = json_array(), *owner, *rail;
	size_t i, j;

	json_array_foreach(queue_pairs, i, owner) {
		json_array_foreach(json_object_get(owner, "rails"), j, rail) {
			json_object_set(rail, "pid", json_object_get(owner, "pid"));
			json_object_set(rail, "port", json_object_get(owner, "port"));
			json_array_append(rows, rail);
		}
	}
	putchar('\n');
	print_table(rail_columns, rows);
	json_decref(rows);
}

static int stat_run(int argc, char **argv)
{
	bool as_json = false, with_rails = false;
	uint64_t interval = SECOND;
	const struct command_option options[] = { { .name = "json", .flag = &as_json },
						  { .name = "rails", .flag = &with_rails },
						  { .name = "interval", .duration = &interval } };
	json_t *rows, *document;

	parse_options(&stat_command, argc, argv, options, ARRAY_SIZE(options));
	rows = watch(interval, with_rails || as_json);
	if (!rows)
		return EXIT_FAILURE;
	document = json_pack("{so}", "queue_pairs", rows);
	if (as_json) {
		print_json(document);
	} else {
		print_table(queue_pair_columns, rows);
		if (with_rails)
			print_rails(rows);
	}
	json_decref(document);
	return EXIT_SUCCESS;
}

static const struct command stat_command = {
	.name = "stat",
	.arguments = "[--json] [--rails] [--interval TIME]",
	.summary = "show this host's live queue pairs and their traffic",
	.description =
		"Shows each live queue pair with its owner, its rates, its resends, and its drops by\n"
		"reason. You see your own, and root sees all.\n\n"
		"  --rails          add a table of every rail to every peer; JSON always has them\n"
		"  --interval TIME  take rates over this time (1s, and at least 200ms); 0 for none\n",
	.run = stat_run,
};
REGISTER_COMMAND(stat_command);
