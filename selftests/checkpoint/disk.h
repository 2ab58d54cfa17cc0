/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Stands between the library and the system calls by which it changes files. */
#ifndef VICQP_SELFTESTS_CHECKPOINT_DISK_H
#define VICQP_SELFTESTS_CHECKPOINT_DISK_H

#include <stdbool.h>

struct disk {
	/* Returns 0, or an errno with which the call fails instead. */
	int (*before)(void);
	/* @synced is the file that the call has made durable, or -1. */
	void (*after)(int synced);
	bool has_no_locks;
};

extern struct disk disk;

#endif
