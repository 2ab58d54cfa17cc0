/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Stands between the library and the file system, to count its calls and to make them misbehave. */
#ifndef VICQP_SELFTESTS_FCOLL_FAULTS_H
#define VICQP_SELFTESTS_FCOLL_FAULTS_H

#include "base/compiler.h"

/* This process's. */
extern struct faults {
	bool stutter; /* transfers are cut short, or interrupted */
	bool is_remote; /* the file system claims to be NFS */
	bool no_locks; /* they give ENOSYS */
	bool has_own_locks; /* a query finds nobody else's */
	int64_t bad_offset; /* if not 0, this byte gives EIO */
	void (*after_read)(void);
	void (*on_lock_query)(void);

	/* Threads that only a lock on the file keeps apart count here. */
	_Atomic uint64_t reads, writes, bytes_written;
	_Atomic int64_t lowest_written, highest_written;
} faults;

#endif
