/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A checkpoint folder, as an open directory. It has a lock, an empty file for each committed
 * version, and a subfolder of pieces for each rank that it holds. Other files are left alone.
 */
#ifndef VICQP_CHECKPOINT_FOLDER_H
#define VICQP_CHECKPOINT_FOLDER_H

#include "checkpoint/index.h"

#define LOCK_NAME "vicqp.lock"

struct file_name {
	char text[80];
};

/* The newest first. */
struct versions {
	struct version *list;
	uint32_t count;
	uint32_t capacity;
};

struct listing {
	struct versions commits;
	uint32_t *ranks; /* ascending */
	uint32_t rank_count;
	uint32_t rank_capacity;
};

/* These are relative to the folder. */
struct file_name commit_name(struct version version);
struct file_name subfolder_name(uint32_t rank);
struct file_name piece_name(uint32_t rank, struct version version);
/* Takes any string, but only the exact name that a version has with @suffix. */
bool version_parse(const char *name, const char *suffix, struct version *version);

int versions_append(struct versions *versions, struct version version);
/* Puts them in order, each once. */
void versions_sort(struct versions *versions);
bool versions_contain(const struct versions *versions, struct version version);

/* Makes @path and its parents, durably, and gives its descriptor. */
int folder_create(const char *path);
int folder_sync(int folder, const char *name);

/* These two add to a zeroed list, which the caller frees even after an error. */
int folder_list(int folder, struct listing *listing);
int folder_list_pieces(int folder, uint32_t rank, struct versions *pieces);
void listing_destroy(struct listing *listing);

/* Both are durable on return. */
int folder_commit(int folder, struct version version);
int folder_uncommit_all_but(int folder, const struct versions *kept);

/* Gives a descriptor for folder_lock(). */
int folder_open_lock(int folder);
/* Never waits. Gives -EBUSY if it is taken, and -ENOLCK if the file system has no locks. */
int folder_lock(int lock, bool is_exclusive);

#endif
