/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finding the ports of this host's processes, as far as the kernel lets this user see them. */
#ifndef VICQP_TOOLS_SNAPSHOTS_H
#define VICQP_TOOLS_SNAPSHOTS_H

#include <sys/types.h>

#include "msg/stats.h"

struct sighting {
	pid_t pid;
	uid_t uid;
	ino_t inode;
	char program[16];
	uint32_t rail_count; /* how many of the snapshot's are there */
	/* Another process wrote it: strings may lack an end, and numbers may be anything. */
	struct stats_snapshot *snapshot;
};

struct sightings {
	struct sighting *list; /* by process */
	uint32_t count;
	uint32_t capacity;
};

/* Reports its errors, and unless @is_quiet the snapshots that it had to leave out. */
int snapshots_take(struct sightings *sightings, bool is_quiet);
void snapshots_free(struct sightings *sightings);

#endif
