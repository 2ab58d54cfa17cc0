/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Where a file's logs are kept. Beside the file is its home folder, which holds a folder for each
 * round: all that the ranks of one open file, a session, write between two merges.
 */
#ifndef VICQP_IO_SHAREDFP_LOG_FOLDER_H
#define VICQP_IO_SHAREDFP_LOG_FOLDER_H

#include <limits.h>
#include <sys/types.h>

#include "base/compiler.h"

#define LOG_DATA "data"
#define LOG_INDEX "index"

struct log_home {
	int parent; /* the folder that holds the file */
	char name[NAME_MAX + 1];
};

struct log_round {
	uint64_t session;
	uint64_t number;
	bool is_merged; /* its logs only await removal */
};

/* Follows symbolic links to the file, which need not exist. This creates nothing. */
int log_home_open(struct log_home *home, const char *path);
void log_home_close(struct log_home *home);
/* Removes the home if it is empty. */
void log_home_prune(const struct log_home *home);
/* Gives the number of rounds, and an array of them to free. */
int log_home_list(const struct log_home *home, struct log_round **rounds);

/*
 * A round's first use decides, atomically, whether it has logs: that makes either its folder or
 * an empty file in its place. Both calls return the descriptor of the folder, or -ENOTDIR if the
 * round has no logs. Opening gives -ENOENT while the round is unused.
 */
int log_round_claim(const struct log_home *home, const struct log_round *round, bool for_logs);
int log_round_open(const struct log_home *home, const struct log_round *round);
/* Gives the number of ranks that have a log in @folder, and a sorted array of them to free. */
int log_round_ranks(int folder, uint32_t **ranks);
/* Marks all the logs as merged, durably and in one step. */
int log_round_retire(const struct log_home *home, struct log_round *round);
/* Removes the round, and then the home, where they hold nothing. */
void log_round_prune(const struct log_home *home, const struct log_round *round);

/* Opens the file of @rank's log whose @kind is LOG_DATA or LOG_INDEX. */
int log_open(int folder, uint32_t rank, const char *kind, int flags, mode_t mode);
int log_remove(int folder, uint32_t rank);

/*
 * While a session lasts, each of its ranks locks one byte of the file itself, far past any data.
 * Taking the whole session's range, or testing it, gives -EBUSY if some rank is alive, and
 * -EALREADY if a recovery has taken it.
 */
int log_session_join(int fd, uint64_t session, uint32_t rank);
int log_session_take(int fd, uint64_t session);
int log_session_test(int fd, uint64_t session);

#endif
