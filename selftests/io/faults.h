/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The test program stands in for some calls of the C library, to give one process bad luck. */
#ifndef VICQP_SELFTESTS_IO_FAULTS_H
#define VICQP_SELFTESTS_IO_FAULTS_H

#include <stdbool.h>
#include <stdint.h>

extern struct faults {
	bool no_locks; /* they give ENOSYS */
	bool sync_fails; /* with EIO */
	bool folder_sync_fails; /* likewise, but not for files */
	const char *full; /* writes to a file whose name ends like this give ENOSPC */
	/* If not 0, the call that changes the file system with this number calls @crash first. */
	unsigned int fatal_step;
	void (*crash)(void);

	/* What has been seen. */
	unsigned int bad_descriptors; /* given to fcntl() */
	unsigned int folders_synced; /* by fsync(); fdatasync() need not store a name */
} faults;

/* Added to CLOCK_REALTIME, which the background thread reads at any time. */
extern _Atomic int64_t clock_skew_seconds;

#endif
