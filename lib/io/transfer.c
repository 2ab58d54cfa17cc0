// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Reads and writes. A call first gives its transfer a position; it is then done, now or later. */
#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "io/file.h"
#include "io/sharedfp/sharedfp.h"

enum {
	READ = 0,
	WRITE = 1 << 0,
	COLLECTIVE = 1 << 1,
	SPLIT = 1 << 2,
};

/* The arguments that all the calls share. */
struct call {
	struct vicqp_file *file;
	int64_t at;
	const void *buffer;
	uint64_t count;
	const struct vicqp_layout *layout;
	unsigned int kind;
	int error; /* if it has failed already, and only has to tell the other ranks */
};

struct operation {
	struct vicqp_file *file;
	struct access access;
	bool is_collective;
	bool is_logged;
	bool goes_alone; /* though it is collective */
	struct vicqp_file_status status;
};

/* It does not touch its file once it has ended, and so may outlive it. */
struct vicqp_file_request {
	struct task task;
	struct operation transfer;
	struct job *job;
	sem_t ended;
	/* Set by the transfer's end and by vicqp_file_notify(). The second of them calls @done. */
	atomic_bool is_half_over;
	void (*done)(void *context, const struct vicqp_file_status *status);
	void *context;
};

static int check(const struct call *call, struct access *access)
{
	if (!(call->file->mode & (access->write ? VICQP_FILE_WRITE : VICQP_FILE_READ)))
		return -EBADF;
	if (call->at < VICQP_AT_SHARED)
		return -EINVAL;
	if (__builtin_mul_overflow(call->count, vicqp_layout_size(call->layout), &access->size) ||
	    access->size > INT64_MAX)
		return -EOVERFLOW;
	/* A call that cannot work must not move a pointer. Others are checked as they run. */
	return call->at < 0 ? access_check(access) : 0;
}

static int advance_own(struct vicqp_file *file, struct access *access)
{
	access->position = file->position;
	do {
		if (access->position > INT64_MAX - access->size)
			return -EOVERFLOW;
	} while (!atomic_compare_exchange_weak(&file->position, &access->position,
					       access->position + access->size));
	return 0;
}

static void place(const struct call *call, struct operation *transfer)
{
	struct vicqp_file *file = call->file;
	struct access *access = &transfer->access;
	int result;

	*transfer = (struct operation){ .file = file,
					.access = file_access(file),
					.is_collective = call->kind & COLLECTIVE };
	access->write = call->kind & WRITE;
	access->buffer = (void *)call->buffer;
	access->memory = call->layout;
	result = call->error ?: check(call, access);
	if (call->at == VICQP_AT_SHARED && transfer->is_collective) {
		worker_drain(&file->collective_worker);
		result = sharedfp_order(file, access, result);
	} else if (result || call->at >= 0) {
		access->position = (uint64_t)call->at;
	} else if (call->at == VICQP_AT_OWN) {
		result = advance_own(file, access);
	} else if (access->size) {
		result = sharedfp_place(file, access);
	}
	transfer->is_logged = result == SHAREDFP_LOGGED;
	transfer->status.error = transfer->is_logged ? 0 : result;
}

static void count_collective(const struct operation *transfer)
{
	struct vicqp_file_totals *totals = &transfer->file->totals;
	const char *component = transfer->status.component;

	pthread_mutex_lock(&transfer->file->totals_lock);
	++*(transfer->access.write ? &totals->collective_writes : &totals->collective_reads);
	for (size_t i = 0; component && i < ARRAY_SIZE(totals->fcoll) - 1; i++) {
		if (!totals->fcoll[i].name || !strcmp(totals->fcoll[i].name, component)) {
			totals->fcoll[i].name = component;
			totals->fcoll[i].calls++;
			break;
		}
	}
	pthread_mutex_unlock(&transfer->file->totals_lock);
}

static void run(struct operation *transfer)
{
	struct vicqp_file *file = transfer->file;
	struct vicqp_file_status *status = &transfer->status;
	struct tally *tally = transfer->access.write ? &file->writes : &file->reads;

	if (transfer->is_logged) {
		status->size = transfer->access.size;
	} else if (transfer->is_collective && !transfer->goes_alone) {
		struct fcoll_outcome outcome;
		int error = fcoll_run(file->fcoll, &transfer->access, status->error, &outcome);

		*status = (struct vicqp_file_status){ outcome.count, outcome.component,
						      outcome.reason, error };
	} else if (!status->error) {
		status->error = access_run(&transfer->access, &status->size);
	}
	atomic_fetch_add_explicit(&tally->calls, 1, memory_order_relaxed);
	atomic_fetch_add_explicit(&tally->bytes, status->size, memory_order_relaxed);
	if (transfer->is_collective)
		count_collective(transfer);
}

static int conclude(const struct vicqp_file_status *outcome, struct vicqp_file_status *status)
{
	if (status)
		*status = *outcome;
	return outcome->error;
}

static int refuse(int error, struct vicqp_file_status *status)
{
	return conclude(&(struct vicqp_file_status){ .error = error }, status);
}

static int transfer_now(const struct call *call, struct vicqp_file_status *status)
{
	struct operation transfer;

	if (!call->file)
		return refuse(-EINVAL, status);
	place(call, &transfer);
	if (transfer.is_collective)
		worker_drain(&call->file->collective_worker);
	run(&transfer);
	return conclude(&transfer.status, status);
}

static void request_free(struct vicqp_file_request *request)
{
	sem_destroy(&request->ended);
	free(request);
}

static void request_run(struct task *task)
{
	struct vicqp_file_request *request = container_of(task, struct vicqp_file_request, task);
	struct vicqp_layout *layout = (struct vicqp_layout *)request->transfer.access.memory;

	run(&request->transfer);
	vicqp_layout_free(&layout);
	if (atomic_exchange(&request->is_half_over, true)) {
		request->done(request->context, &request->transfer.status);
		request_free(request);
	} else {
		sem_post(&request->ended);
	}
}

static bool has_threads(const struct vicqp_file *file)
{
	return !(file->mode & VICQP_FILE_NO_THREADS);
}

/* Whether a call that must not block involves the other ranks. */
static bool goes_together(const struct call *call)
{
	return (call->kind & COLLECTIVE) &&
	       (has_threads(call->file) || (call->kind & SPLIT) || call->at == VICQP_AT_SHARED);
}

static void request_start(const struct call *call, struct vicqp_file_request *request)
{
	struct operation *transfer = &request->transfer;
	struct vicqp_file *file = call->file;

	request->task.run = request_run;
	request->job = file->comm->job;
	sem_init(&request->ended, 0, 0);
	place(call, transfer);
	vicqp_layout_hold(call->layout);
	if (transfer->is_collective && !goes_together(call)) {
		transfer->goes_alone = true;
		transfer->status.component = "individual";
		transfer->status.reason =
			"a non-blocking call has no thread to wait for other ranks";
	}
	if (!has_threads(file) || transfer->is_logged)
		request_run(&request->task);
	else if (transfer->is_collective)
		worker_add(&file->collective_worker, &request->task);
	else
		worker_add(&file->independent_worker, &request->task);
}

static int transfer_later(const struct call *call, struct vicqp_file_request **result)
{
	struct vicqp_file_request *request;

	if (!call->file)
		return -EINVAL;
	request = result ? calloc(1, sizeof(*request)) : NULL;
	if (!request) {
		struct call failed = *call;

		failed.error = result ? -ENOMEM : -EINVAL;
		return goes_together(call) ? transfer_now(&failed, NULL) : failed.error;
	}
	request_start(call, request);
	*result = request;
	return 0;
}

static int begin_split(const struct call *call)
{
	struct vicqp_file *file = call->file;

	if (!file)
		return -EINVAL;
	if (file->split)
		return -EBUSY;
	file->split_writes = call->kind & WRITE;
	return transfer_later(call, &file->split);
}

static int end_split(struct vicqp_file *file, bool writes, struct vicqp_file_status *status)
{
	if (!file || !file->split || file->split_writes != writes)
		return refuse(-EINVAL, status);
	return vicqp_file_wait(&file->split, status);
}

#define CALL(kind) (&(const struct call){ file, at, buffer, count, layout, kind, 0 })

EXPORT int vicqp_file_read(struct vicqp_file *file, int64_t at, void *buffer, uint64_t count,
			   const struct vicqp_layout *layout, struct vicqp_file_status *status)
{
	return transfer_now(CALL(READ), status);
}

EXPORT int vicqp_file_write(struct vicqp_file *file, int64_t at, const void *buffer, uint64_t count,
			    const struct vicqp_layout *layout, struct vicqp_file_status *status)
{
	return transfer_now(CALL(WRITE), status);
}

EXPORT int vicqp_file_read_all(struct vicqp_file *file, int64_t at, void *buffer, uint64_t count,
			       const struct vicqp_layout *layout, struct vicqp_file_status *status)
{
	return transfer_now(CALL(READ | COLLECTIVE), status);
}

EXPORT int vicqp_file_write_all(struct vicqp_file *file, int64_t at, const void *buffer,
				uint64_t count, const struct vicqp_layout *layout,
				struct vicqp_file_status *status)
{
	return transfer_now(CALL(WRITE | COLLECTIVE), status);
}

EXPORT int vicqp_file_iread(struct vicqp_file *file, int64_t at, void *buffer, uint64_t count,
			    const struct vicqp_layout *layout, struct vicqp_file_request **request)
{
	return transfer_later(CALL(READ), request);
}

EXPORT int vicqp_file_iwrite(struct vicqp_file *file, int64_t at, const void *buffer,
			     uint64_t count, const struct vicqp_layout *layout,
			     struct vicqp_file_request **request)
{
	return transfer_later(CALL(WRITE), request);
}

EXPORT int vicqp_file_iread_all(struct vicqp_file *file, int64_t at, void *buffer, uint64_t count,
				const struct vicqp_layout *layout,
				struct vicqp_file_request **request)
{
	return transfer_later(CALL(READ | COLLECTIVE), request);
}

EXPORT int vicqp_file_iwrite_all(struct vicqp_file *file, int64_t at, const void *buffer,
				 uint64_t count, const struct vicqp_layout *layout,
				 struct vicqp_file_request **request)
{
	return transfer_later(CALL(WRITE | COLLECTIVE), request);
}

EXPORT int vicqp_file_read_all_begin(struct vicqp_file *file, int64_t at, void *buffer,
				     uint64_t count, const struct vicqp_layout *layout)
{
	return begin_split(CALL(READ | COLLECTIVE | SPLIT));
}

EXPORT int vicqp_file_write_all_begin(struct vicqp_file *file, int64_t at, const void *buffer,
				      uint64_t count, const struct vicqp_layout *layout)
{
	return begin_split(CALL(WRITE | COLLECTIVE | SPLIT));
}

EXPORT int vicqp_file_read_all_end(struct vicqp_file *file, struct vicqp_file_status *status)
{
	return end_split(file, false, status);
}

EXPORT int vicqp_file_write_all_end(struct vicqp_file *file, struct vicqp_file_status *status)
{
	return end_split(file, true, status);
}

static void request_await(struct vicqp_file_request *request)
{
	while (sem_trywait(&request->ended)) {
		if (!job_run_idle(request->job) && !sem_wait(&request->ended))
			return;
	}
}

static int complete(struct vicqp_file_request **request, bool waits,
		    struct vicqp_file_status *status)
{
	int error;

	if (!request || !*request)
		return refuse(request ? 0 : -EINVAL, status);
	if (waits)
		request_await(*request);
	else if (sem_trywait(&(*request)->ended))
		return -EINPROGRESS;
	error = conclude(&(*request)->transfer.status, status);
	request_free(*request);
	*request = NULL;
	return error;
}

EXPORT int vicqp_file_wait(struct vicqp_file_request **request, struct vicqp_file_status *status)
{
	return complete(request, true, status);
}

EXPORT int vicqp_file_test(struct vicqp_file_request **request, struct vicqp_file_status *status)
{
	return complete(request, false, status);
}

EXPORT int vicqp_file_notify(struct vicqp_file_request **request,
			     void (*done)(void *context, const struct vicqp_file_status *status),
			     void *context)
{
	struct vicqp_file_status status;

	if (!request || !*request || !done)
		return -EINVAL;
	(*request)->done = done;
	(*request)->context = context;
	if (atomic_exchange(&(*request)->is_half_over, true)) {
		vicqp_file_wait(request, &status);
		done(context, &status);
	}
	*request = NULL;
	return 0;
}

EXPORT int vicqp_file_totals(struct vicqp_file *file, struct vicqp_file_totals *totals)
{
	if (!file || !totals)
		return -EINVAL;
	pthread_mutex_lock(&file->totals_lock);
	*totals = file->totals;
	pthread_mutex_unlock(&file->totals_lock);
	totals->reads = file->reads.calls;
	totals->writes = file->writes.calls;
	totals->bytes_read = file->reads.bytes;
	totals->bytes_written = file->writes.bytes;
	totals->sharedfp = file->shared->component;
	return 0;
}
