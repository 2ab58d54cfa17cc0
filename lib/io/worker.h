/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A thread that does tasks in order. It starts with the first. */
#ifndef VICQP_IO_WORKER_H
#define VICQP_IO_WORKER_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/list.h"

struct job;

struct task {
	struct list node;
	void (*run)(struct task *task); /* may free it */
};

struct worker {
	struct job *job; /* whose idle function runs while the program waits */
	pthread_mutex_t lock;
	pthread_cond_t has_work;
	pthread_cond_t is_idle;
	struct list tasks;
	atomic_size_t unfinished;
	bool has_thread;
	bool must_stop;
	pthread_t thread;
};

void worker_init(struct worker *worker, struct job *job);
/* If no thread can be started, the caller does @task at once. */
void worker_add(struct worker *worker, struct task *task);
/* Both wait until no task is left. */
void worker_drain(struct worker *worker);
void worker_stop(struct worker *worker);

#endif
