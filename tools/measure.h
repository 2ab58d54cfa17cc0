/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Timing the rails between two hosts. While one host measures, the other serves. */
#ifndef VICQP_TOOLS_MEASURE_H
#define VICQP_TOOLS_MEASURE_H

#include "tools/cluster.h"

/*
 * Appends an object for each rail to @links, as "vicqp ping --json" shows them, but not yet judged.
 * Latency and bandwidth each take about @duration.
 */
void measure_host(const struct cluster *cluster, int host, uint64_t duration, json_t *links);
void measure_serve(const struct cluster *cluster, int host);
/* Makes @pair, from cluster_pair(), a link with no figures, and returns it. Takes over @error. */
json_t *measure_blank(json_t *pair, json_t *error);

#endif
