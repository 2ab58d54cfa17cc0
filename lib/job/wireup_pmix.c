// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Wire-up through the launcher's PMIx server. libpmix is loaded only here, and only when needed:
 * linked in, it would displace the copy that some MPIs bring with them.
 */
#include <dlfcn.h>
#include <errno.h>
#include <pmix.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/report.h"
#include "job/wireup.h"

#define LIBRARY "libpmix.so.2"

struct launcher {
	typeof(PMIx_Init) *init;
	typeof(PMIx_Finalize) *finalize;
	typeof(PMIx_Put) *put;
	typeof(PMIx_Commit) *commit;
	typeof(PMIx_Fence) *fence;
	typeof(PMIx_Get) *get;
	typeof(PMIx_Error_string) *error_string;
	pmix_proc_t self;
	uint32_t size;
};

/* The library stays loaded, since it leaves handlers behind that run at exit. */
static int launcher_load(struct launcher *launcher)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);

#define LOAD(member, symbol) (launcher->member = dlsym(library, #symbol))
	if (library && LOAD(init, PMIx_Init) && LOAD(finalize, PMIx_Finalize) &&
	    LOAD(put, PMIx_Put) && LOAD(commit, PMIx_Commit) && LOAD(fence, PMIx_Fence) &&
	    LOAD(get, PMIx_Get) && LOAD(error_string, PMIx_Error_string))
		return 0;
#undef LOAD
	report(NO_RANK, "the launcher speaks PMIx, but %s; install PMIx's library on this host",
	       dlerror());
	return -ENOTCONN;
}

static int launcher_failed(const struct launcher *launcher, const char *step, pmix_status_t status)
{
	report(NO_RANK, "cannot %s through PMIx: %s; check that the launcher is still running",
	       step, launcher->error_string(status));
	return -ENOTCONN;
}

/* Copies out a value that must be a uint32_t or a byte object, of @size bytes. */
static pmix_status_t launcher_read(const struct launcher *launcher, pmix_rank_t rank,
				   const char *key, void *result, size_t size)
{
	pmix_proc_t owner = launcher->self;
	pmix_value_t *value;
	pmix_status_t status;

	owner.rank = rank;
	status = launcher->get(&owner, key, NULL, 0, &value);
	if (status != PMIX_SUCCESS)
		return status;

	if (value->type == PMIX_UINT32 && size == sizeof(uint32_t))
		memcpy(result, &value->data.uint32, size);
	else if (value->type == PMIX_BYTE_OBJECT && size == value->data.bo.size)
		memcpy(result, value->data.bo.bytes, size);
	else
		status = PMIX_ERR_TYPE_MISMATCH;
	if (value->type == PMIX_BYTE_OBJECT)
		free(value->data.bo.bytes);
	free(value);
	return status;
}

static int launcher_allgather(void *context, const void *mine, void *all, size_t size)
{
	/* The server remembers keys, so each exchange of a process has its own. */
	static atomic_uint exchanges;
	const pmix_info_t collect = {
		.key = PMIX_COLLECT_DATA,
		.value = { .type = PMIX_BOOL, .data.flag = true },
	};
	pmix_value_t value = { .type = PMIX_BYTE_OBJECT, .data.bo = { (char *)mine, size } };
	const struct launcher *launcher = context;
	pmix_status_t status;
	pmix_key_t key;

	snprintf(key, sizeof(key), "vicqp.%u", exchanges++);
	status = launcher->put(PMIX_GLOBAL, key, &value);
	if (status == PMIX_SUCCESS)
		status = launcher->commit();
	if (status == PMIX_SUCCESS)
		status = launcher->fence(NULL, 0, &collect, 1);
	for (uint32_t rank = 0; rank < launcher->size && status == PMIX_SUCCESS; rank++)
		status = launcher_read(launcher, rank, key, (char *)all + rank * size, size);
	return status == PMIX_SUCCESS ? 0 : launcher_failed(launcher, "exchange addresses", status);
}

static void launcher_close(void *context)
{
	struct launcher *launcher = context;

	launcher->finalize(NULL, 0);
}

int wireup_open_pmix(struct wireup *wireup)
{
	/* Not allocated: a rank that failed here would leave the others in their fence. */
	static struct launcher of_this_process;
	struct launcher *launcher = &of_this_process;
	pmix_status_t status;
	int error;

	error = launcher_load(launcher);
	if (error)
		return error;
	status = launcher->init(&launcher->self, NULL, 0);
	if (status != PMIX_SUCCESS)
		return launcher_failed(launcher, "reach the launcher", status);
	status = launcher_read(launcher, PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, &launcher->size,
			       sizeof(launcher->size));
	if (status != PMIX_SUCCESS) {
		error = launcher_failed(launcher, "learn the job's size", status);
		launcher_close(launcher);
		return error;
	}

	*wireup = (struct wireup){
		.rank = (int)launcher->self.rank,
		.size = (int)launcher->size,
		.allgather = launcher_allgather,
		.close = launcher_close,
		.context = launcher,
	};
	return 0;
}
