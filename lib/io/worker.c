// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "io/worker.h"

#include "base/thread.h"
#include "job/job.h"

void worker_init(struct worker *worker, struct job *job)
{
	*worker = (struct worker){
		.job = job,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_work = PTHREAD_COND_INITIALIZER,
		.is_idle = PTHREAD_COND_INITIALIZER,
	};
	list_init(&worker->tasks);
}

static void *work(void *argument)
{
	struct worker *worker = argument;

	job_forgo_idle();
	pthread_mutex_lock(&worker->lock);
	while (worker->unfinished || !worker->must_stop) {
		struct task *task;

		if (list_empty(&worker->tasks)) {
			pthread_cond_wait(&worker->has_work, &worker->lock);
			continue;
		}
		task = list_take(&worker->tasks, struct task, node);
		pthread_mutex_unlock(&worker->lock);
		task->run(task);
		pthread_mutex_lock(&worker->lock);
		if (!--worker->unfinished)
			pthread_cond_broadcast(&worker->is_idle);
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

void worker_add(struct worker *worker, struct task *task)
{
	bool has_thread;

	pthread_mutex_lock(&worker->lock);
	if (!worker->has_thread)
		worker->has_thread = !thread_start(&worker->thread, "vicqp-io", work, worker);
	has_thread = worker->has_thread;
	if (has_thread) {
		list_append(&worker->tasks, &task->node);
		worker->unfinished++;
	}
	pthread_mutex_unlock(&worker->lock);
	if (has_thread)
		pthread_cond_signal(&worker->has_work);
	else
		task->run(task);
}

void worker_drain(struct worker *worker)
{
	while (worker->unfinished && job_run_idle(worker->job))
		;
	pthread_mutex_lock(&worker->lock);
	while (worker->unfinished)
		pthread_cond_wait(&worker->is_idle, &worker->lock);
	pthread_mutex_unlock(&worker->lock);
}

void worker_stop(struct worker *worker)
{
	if (!worker->has_thread)
		return;
	worker_drain(worker);
	pthread_mutex_lock(&worker->lock);
	worker->must_stop = true;
	pthread_cond_signal(&worker->has_work);
	pthread_mutex_unlock(&worker->lock);
	pthread_join(worker->thread, NULL);
}
