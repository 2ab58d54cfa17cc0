// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/measure.h"

#include <vicqp/msg.h>

#include "base/clock.h"
#include "link/rail.h"

#define PING_SIZE 8
#define MOST_PINGS 2000
#define SMALLEST_MESSAGE (128U << 10)
#define LARGEST_MESSAGE (4U << 20)
/* Messages grow until one takes this share of the time, so a slow rail takes no longer. */
#define MESSAGES_PER_DURATION 8
/* A rail that is taken for dead may be back a moment later. */
#define ATTEMPTS 3

enum {
	TAG_RAIL, /* a rail's number; the answer is the server's interface on it */
	TAG_ECHO,
	TAG_BULK,
	TAG_DONE,
};

struct trial {
	const struct cluster *cluster;
	int host;
	uint64_t duration;
	uint8_t *buffer;
	int error; /* once set, sending and receiving do nothing */
};

static struct trial trial_start(const struct cluster *cluster, int host, uint64_t duration)
{
	struct trial trial = { cluster, host, duration, allocate(LARGEST_MESSAGE, 1), 0 };

	/* Page faults are not to be timed. */
	memset(trial.buffer, 1, LARGEST_MESSAGE);
	return trial;
}

static void trial_send(struct trial *trial, const void *bytes, size_t size, int tag)
{
	const struct cluster *cluster = trial->cluster;

	if (!trial->error)
		trial->error =
			vicqp_send(cluster->world, bytes, size, cluster->ranks[trial->host], tag);
}

/* Returns the message's tag. */
static int trial_receive(struct trial *trial, void *bytes, size_t size)
{
	const struct cluster *cluster = trial->cluster;
	struct vicqp_status status;

	if (!trial->error)
		trial->error = vicqp_recv(cluster->world, bytes, size, cluster->ranks[trial->host],
					  VICQP_ANY_TAG, &status);
	return trial->error ? TAG_DONE : status.tag;
}

/* Sends on that rail alone from now on, and returns its end at this host. */
static struct vicqp_interface use_rail(const struct trial *trial, uint8_t number)
{
	const struct vicqp_interface *interface = NULL;
	struct rail *rail;

	port_enter(trial->cluster->port);
	rail = channel_rail(cluster_channel(trial->cluster, trial->host), number);
	if (rail) {
		rail_confine(rail);
		interface = rail_interface(rail);
	}
	port_leave(trial->cluster->port);
	return interface ? *interface : (struct vicqp_interface) {
		0
	};
}

void measure_serve(const struct cluster *cluster, int host)
{
	struct trial trial = trial_start(cluster, host, 0);
	int tag;

	while ((tag = trial_receive(&trial, trial.buffer, LARGEST_MESSAGE)) != TAG_DONE) {
		if (tag == TAG_RAIL) {
			struct vicqp_interface interface = use_rail(&trial, trial.buffer[0]);

			trial_send(&trial, &interface, sizeof(interface), TAG_RAIL);
		} else if (tag == TAG_ECHO) {
			trial_send(&trial, trial.buffer, PING_SIZE, TAG_ECHO);
		}
	}
	free(trial.buffer);
}

static void echo(struct trial *trial)
{
	trial_send(trial, trial->buffer, PING_SIZE, TAG_ECHO);
	trial_receive(trial, trial->buffer, PING_SIZE);
}

static int compare_times(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/* Half of the median round trip, in microseconds. */
static double measure_latency(struct trial *trial)
{
	uint64_t times[MOST_PINGS], start = clock_now(), now = start, median;
	size_t count = 0;

	do {
		uint64_t before = now;

		echo(trial);
		now = clock_now();
		times[count++] = now - before;
	} while (count < MOST_PINGS && now - start < trial->duration);
	qsort(times, count, sizeof(*times), compare_times);
	median = times[count / 2];
	return (double)median / 2 / MICROSECOND;
}

/* Sends messages of @size for at least @duration. Returns the bytes per second that arrived. */
static double stream(struct trial *trial, size_t size, uint64_t duration)
{
	uint64_t start = clock_now(), bytes = 0;

	do {
		trial_send(trial, trial->buffer, size, TAG_BULK);
		bytes += size;
	} while (!trial->error && clock_now() - start < duration);
	echo(trial);
	return (double)bytes * SECOND / (double)max_u64(clock_now() - start, 1);
}

/* Finding the size also opens the rail's window, and uses up any burst that a shaper allows. */
static double measure_bandwidth(struct trial *trial)
{
	double seconds = (double)trial->duration / SECOND / MESSAGES_PER_DURATION;
	size_t size = SMALLEST_MESSAGE;

	while (stream(trial, size, 0) * seconds > (double)size && size < LARGEST_MESSAGE)
		size *= 2;
	return stream(trial, size, trial->duration);
}

static uint64_t bytes_on_other_rails(const struct trial *trial, uint8_t number)
{
	const struct channel *channel;
	uint64_t bytes = 0;

	port_enter(trial->cluster->port);
	channel = cluster_channel(trial->cluster, trial->host);
	channel_for_each_rail(rail, channel)
		bytes += rail->number == number ? 0 : rail->sent_bytes + rail->received_bytes;
	port_leave(trial->cluster->port);
	return bytes;
}

/* Returns why it could not add the figures to @link, or NULL. */
static const char *time_rail(struct trial *trial, uint8_t number, json_t *link)
{
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		uint64_t elsewhere = bytes_on_other_rails(trial, number);
		double latency = measure_latency(trial), bandwidth = measure_bandwidth(trial);

		if (trial->error)
			return strerror(-trial->error);
		if (bytes_on_other_rails(trial, number) != elsewhere)
			continue;
		json_object_set_new(link, "latency_us", json_real(latency));
		json_object_set_new(link, "bytes_per_second", json_integer((json_int_t)bandwidth));
		return NULL;
	}
	return "the rail stopped answering";
}

json_t *measure_blank(json_t *pair, json_t *error)
{
	json_object_update_new(pair, json_pack("{sn sn sn sn sn sn s[] so}", "from_interface",
					       "to_interface", "mtu", "speed_mbps", "latency_us",
					       "bytes_per_second", "slow", "error", error));
	return pair;
}

static json_t *blank_link(const struct trial *trial, json_t *error)
{
	return measure_blank(cluster_pair(trial->cluster, trial->cluster->host, trial->host),
			     error);
}

static json_t *measure_rail(struct trial *trial, uint8_t number, uint32_t mtu)
{
	json_t *link = blank_link(trial, json_null());
	struct vicqp_interface from = use_rail(trial, number), to = { 0 };
	uint32_t speed;

	trial_send(trial, &number, sizeof(number), TAG_RAIL);
	trial_receive(trial, &to, sizeof(to));
	speed = min_u32(from.speed, to.speed);
	json_object_set_new(link, "from_interface", OUTPUT_FIELD(from.name));
	json_object_set_new(link, "to_interface", OUTPUT_FIELD(to.name));
	json_object_set_new(link, "mtu", json_integer(mtu));
	json_object_set_new(link, "speed_mbps", output_integer(speed, speed));
	json_object_set_new(link, "error", json_pack("s?", time_rail(trial, number, link)));
	return link;
}

void measure_host(const struct cluster *cluster, int host, uint64_t duration, json_t *links)
{
	struct trial trial = trial_start(cluster, host, duration);
	uint8_t numbers[VICQP_MAX_MATCH_DEVICES] = { 0 };
	uint32_t mtus[VICQP_MAX_MATCH_DEVICES] = { 0 };
	const struct channel *channel;
	unsigned int count;

	port_enter(cluster->port);
	channel = cluster_channel(cluster, host);
	count = channel->rail_count;
	trial.error = channel->error;
	channel_for_each_rail(rail, channel) {
		numbers[rail->preference] = rail->number;
		mtus[rail->preference] = rail->mtu;
	}
	port_leave(cluster->port);

	if (!count)
		json_array_append_new(links,
				      blank_link(&trial, json_string(strerror(-trial.error))));
	for (unsigned int i = 0; i < count; i++)
		json_array_append_new(links, measure_rail(&trial, numbers[i], mtus[i]));
	trial_send(&trial, NULL, 0, TAG_DONE);
	free(trial.buffer);
}
