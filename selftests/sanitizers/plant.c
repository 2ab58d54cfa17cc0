// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Commits the fault that it is told to, in a child whose output and exit status nobody sees. */
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char *volatile block;
static volatile int number = INT_MAX;
static atomic_bool has_written;

static void *write_number(void *unused)
{
	number = 0;
	atomic_store_explicit(&has_written, true, memory_order_relaxed);
	return NULL;
}

static void race(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, write_number, NULL))
		return;
	while (!atomic_load_explicit(&has_written, memory_order_relaxed))
		;
	number = 1;
	pthread_join(thread, NULL);
}

static void commit(const char *fault)
{
	block = malloc(strlen(fault));
	if (!strcmp(fault, "overrun"))
		block[strlen(fault)] = 0;
	else if (!strcmp(fault, "overflow"))
		number++;
	else if (!strcmp(fault, "race"))
		race();
	/* A stale copy of one pointer may hide one block. */
	for (int i = 0; i < 100 && !strcmp(fault, "leak"); i++)
		block = malloc(1);
	free(block);
}

int main(int argc, char **argv)
{
	if (argc == 2 && !fork()) {
		close(STDERR_FILENO);
		commit(argv[1]);
		_exit(0);
	}
	return wait(NULL) < 0;
}
