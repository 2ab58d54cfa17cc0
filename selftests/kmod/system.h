/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Processes, cgroups and modules of the guest. Helpers end the test when they cannot go on. */
#ifndef VICQP_SELFTESTS_KMOD_SYSTEM_H
#define VICQP_SELFTESTS_KMOD_SYSTEM_H

#include <stdlib.h>
#include <sys/types.h>

#include "network.h"

#define NOBODY 65534
#define CGROUP_ROOT "/sys/fs/cgroup"
#define CGROUP CGROUP_ROOT "/vicqp-test"
#define MEGABYTE (1L << 20)

/* For tests that have a long form. */
#define LONG_TIMEOUT 900
#define rounds(quick, slow) (getenv("LONG") ? (slow) : (quick))

void write_file(const char *path, const char *text);
/* The number that follows @label in a file. */
long read_number(const char *path, const char *label);
void become_nobody(void);

/* As fork(), but the child ends with its parent. */
pid_t child_start(void);
bool child_succeeds(pid_t child);
/* The child must still be running. */
void child_kill(pid_t child);

/* Makes CGROUP, with the memory controller, in place of any that an earlier test left. */
void cgroup_create(void);
void cgroup_enter(void);
void cgroup_leave(void);
long cgroup_memory(void);

/* @path is relative to the build of the tests' modules, and has no suffix. */
void module_load(const char *path, const char *parameters);
/* Returns 0 or a negative errno. */
int module_unload(const char *name);

#endif
