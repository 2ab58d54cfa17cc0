// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system.h"

void write_file(const char *path, const char *text)
{
	const int fd = open(path, O_WRONLY);

	must(write(fd, text, strlen(text)) > 0);
	close(fd);
}

long read_number(const char *path, const char *label)
{
	const int fd = open(path, O_RDONLY);
	char text[8192] = "";

	must(read(fd, text, sizeof(text) - 1) > 0 && strstr(text, label));
	close(fd);
	return strtol(strstr(text, label) + strlen(label), NULL, 10);
}

void become_nobody(void)
{
	must(!setresgid(NOBODY, NOBODY, NOBODY) && !setresuid(NOBODY, NOBODY, NOBODY));
}

pid_t child_start(void)
{
	const pid_t child = fork();

	must(child >= 0);
	if (!child)
		must(!prctl(PR_SET_PDEATHSIG, SIGKILL));
	return child;
}

bool child_succeeds(pid_t child)
{
	int status;

	return waitpid(child, &status, 0) == child && !status;
}

void child_kill(pid_t child)
{
	int status;

	must(!kill(child, SIGKILL) && waitpid(child, &status, 0) == child && status == SIGKILL);
}

void cgroup_create(void)
{
	must(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	must(!mount("cgroup2", CGROUP_ROOT, "cgroup2", 0, NULL) || errno == EBUSY);
	write_file(CGROUP_ROOT "/cgroup.subtree_control", "+memory");
	await(!rmdir(CGROUP) || errno == ENOENT);
	must(!mkdir(CGROUP, 0755));
}

void cgroup_enter(void)
{
	write_file(CGROUP "/cgroup.procs", "0");
}

void cgroup_leave(void)
{
	write_file(CGROUP_ROOT "/cgroup.procs", "0");
}

long cgroup_memory(void)
{
	return read_number(CGROUP "/memory.current", "");
}

void module_load(const char *path, const char *parameters)
{
	const char *folder = getenv("VICQP_TEST_MODULES");
	char file[PATH_MAX];
	int fd;

	must(folder);
	snprintf(file, sizeof(file), "%s/%s.ko", folder, path);
	fd = open(file, O_RDONLY);
	must(!syscall(SYS_finit_module, fd, parameters, 0));
	close(fd);
}

int module_unload(const char *name)
{
	return syscall(SYS_delete_module, name, O_NONBLOCK) ? -errno : 0;
}
