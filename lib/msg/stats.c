// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "msg/stats.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memfile.h"
#include "link/internal.h"

#define SNAPSHOT_SIZE offsetof(struct stats_snapshot, rails[STATS_MAX_RAILS])
#define SEALS (F_SEAL_FUTURE_WRITE | F_SEAL_SEAL)

int launched_rank(const struct link *link)
{
	const char *given = getenv("PMIX_RANK");

	return link->rank == NO_RANK && given ? (int)strtol(given, NULL, 10) : link->rank;
}

static int map_snapshot(int fd, const struct link *link, struct stats_snapshot **result)
{
	const struct flock ownership = { .l_type = F_WRLCK };
	struct stats_snapshot *snapshot;
	int error;

	snapshot = mmap(NULL, SNAPSHOT_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (snapshot == MAP_FAILED)
		return -errno;
	snapshot->version = STATS_VERSION;
	snapshot->head_size = offsetof(struct stats_snapshot, rails);
	snapshot->rank = launched_rank(link);
	snapshot->port = ntohs(link->engine->port);
	snapshot->time = link->now;
	snprintf(snapshot->engine, sizeof(snapshot->engine), "%s", link->engine->name);
	if (fcntl(fd, F_ADD_SEALS, SEALS) || fcntl(fd, F_SETLK, &ownership)) {
		error = -errno;
		munmap(snapshot, SNAPSHOT_SIZE);
		return error;
	}
	*result = snapshot;
	return 0;
}

int stats_open(struct stats *stats, const struct link *link)
{
	int error;

	stats->fd = memfile_create(STATS_NAME, SNAPSHOT_SIZE, S_IRUSR);
	if (stats->fd < 0)
		return stats->fd;
	error = map_snapshot(stats->fd, link, &stats->snapshot);
	if (error)
		close(stats->fd);
	return error;
}

void stats_close(const struct stats *stats)
{
	if (!stats->snapshot)
		return;
	munmap(stats->snapshot, SNAPSHOT_SIZE);
	close(stats->fd);
}

static void describe_shared(struct stats_rail *entry, const struct channel *channel)
{
	entry->state = STATS_SHARED;
	snprintf(entry->interface, sizeof(entry->interface), "shm");
	for (enum stream_kind kind = 0; kind < STREAM_KINDS; kind++) {
		entry->sent_bytes += channel->out[kind].sent;
		entry->received_bytes += channel->in[kind].received.front;
	}
}

static void add_rail(struct stats_snapshot *snapshot, uint32_t index, const struct channel *channel,
		     const struct rail *rail)
{
	const struct vicqp_interface *interface;
	struct stats_rail *entry;

	if (index >= STATS_MAX_RAILS)
		return;
	entry = &snapshot->rails[index];
	*entry = (struct stats_rail){ .peer = channel->peer,
				      .peer_rank = channel->link->peers[channel->peer].rank,
				      .peer_port = ntohs(channel_address(channel)->identity.port) };
	memcpy(entry->peer_host, channel->host_name, sizeof(entry->peer_host));
	if (channel->shm && shm_is_open(channel->shm))
		describe_shared(entry, channel);
	if (!rail)
		return;
	entry->sent_bytes = rail->sent_bytes;
	entry->received_bytes = rail->received_bytes;
	entry->local = rail->path.local;
	entry->remote = rail->path.remote;
	entry->mtu = rail->mtu;
	entry->number = rail->number;
	entry->state = rail->is_dead ? STATS_DEAD : STATS_UP;
	interface = rail_interface(rail);
	if (interface)
		memcpy(entry->interface, interface->name, sizeof(entry->interface));
}

void stats_refresh(const struct stats *stats, const struct link *link)
{
	struct stats_snapshot *snapshot = stats->snapshot;
	uint32_t rails = 0;

	if (!snapshot)
		return;
	__atomic_store_n(&snapshot->sequence, snapshot->sequence + 1, __ATOMIC_RELAXED);
	__atomic_thread_fence(__ATOMIC_RELEASE);

	snapshot->time = link->now;
	snapshot->link = link->counters;
	link->engine->ops->read_counters(link->engine, &snapshot->engine_counters);
	list_for_each(node, &link->channels) {
		const struct channel *channel = container_of(node, struct channel, all_node);

		if (rails > STATS_MAX_RAILS)
			break;
		if (!channel->rail_count)
			add_rail(snapshot, rails++, channel, NULL);
		channel_for_each_rail(rail, channel)
			add_rail(snapshot, rails++, channel, rail);
	}
	snapshot->peer_count = link->channel_count;
	snapshot->rail_count = rails;

	__atomic_store_n(&snapshot->sequence, snapshot->sequence + 1, __ATOMIC_RELEASE);
}
