/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A job's hold on its folders. Ranks that see the same files share one, and one of them, its
 * keeper, deals with its commits. For all that the ranks know, each may have a folder of its own.
 */
#ifndef VICQP_CHECKPOINT_SITE_H
#define VICQP_CHECKPOINT_SITE_H

#include "checkpoint/fault.h"
#include "checkpoint/folder.h"

struct site {
	struct vicqp_comm *comm;
	char *path;
	int folder;
	int lock;
	uint64_t job; /* a random name */
	int *keepers; /* of each rank's folder, for which the number stands */
	uint32_t folder_count;
	bool is_keeper;
};

/* Collective. It must be closed even after an error. */
int site_open(struct site *site, struct vicqp_comm *comm, const char *path, struct fault *fault);
void site_close(struct site *site);
/* Where locks do not work, a later job takes the folder. This notes if one has. */
void site_check_claim(const struct site *site, struct fault *fault);

/* The folder, of another host, that is best for this rank's second copy; or -1. */
int site_choose_partner(const struct site *site);
/* The rank through which this one reaches @folder. */
int site_server(const struct site *site, int folder);

#endif
