/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A launcher's job, seen as hosts: the lowest rank on each acts for it. Every rank makes every
 * call. Results travel through the launcher, so they arrive however broken vicqp's paths are.
 */
#ifndef VICQP_TOOLS_CLUSTER_H
#define VICQP_TOOLS_CLUSTER_H

#include "job/job.h"
#include "link/link.h"
#include "tools/command.h"
#include "tools/output.h"

#define NO_HOST (-1)

struct cluster {
	struct vicqp_comm *world;
	struct port *port;
	int host_count;
	int host; /* the one that this rank acts for, or NO_HOST */
	int *ranks; /* by host, rising */
	json_t *names; /* by host */
};

/* Ends the command if there is no job of two hosts or more. */
void cluster_join(struct cluster *cluster, const struct command *command);
void cluster_leave(struct cluster *cluster);

void cluster_barrier(const struct cluster *cluster);
/* Takes over each rank's array. Rank 0 gets all their items, by rank, and the others none. */
json_t *cluster_gather(const struct cluster *cluster, json_t *mine);

/*
 * Connects all hosts. Returns an object for each pair whose matching this host led, as
 * "vicqp match --json" shows them. Its weights and rails, which are most of its size, stay empty
 * unless @with_details.
 */
json_t *cluster_match(const struct cluster *cluster, bool with_details);
/* An object that names the two hosts. */
json_t *cluster_pair(const struct cluster *cluster, int from, int to);
/* Sorts such objects by their hosts, and otherwise keeps their order. Takes over @pairs. */
json_t *cluster_sort(json_t *pairs);
/* The channel to @host, or NULL if there is none yet. The port must have been entered. */
struct channel *cluster_channel(const struct cluster *cluster, int host);

#endif
