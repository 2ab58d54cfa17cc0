// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "mpiio/request.h"

#include <stdatomic.h>
#include <stdlib.h>

struct request {
	MPI_Request handle;
	uint64_t size;
	int error;
	/* MPI's and ours: MPICH calls back at once if the program frees an unfinished request. */
	atomic_int references;
};

/* Every MPI keeps a count of bytes, from which it works out that of any type. */
void status_set(MPI_Status *status, uint64_t size)
{
	if (!status || status == MPI_STATUS_IGNORE)
		return;
	PMPI_Status_set_elements_x(status, MPI_BYTE, size);
	PMPI_Status_set_cancelled(status, 0);
}

static int query(void *context, MPI_Status *status)
{
	const struct request *request = context;

	status_set(status, request->size);
	status->MPI_SOURCE = MPI_ANY_SOURCE;
	status->MPI_TAG = MPI_ANY_TAG;
	status->MPI_ERROR = request->error;
	return request->error;
}

static int release(void *context)
{
	struct request *request = context;

	if (atomic_fetch_sub(&request->references, 1) == 1)
		free(request);
	return MPI_SUCCESS;
}

static int decline_to_cancel(void *context, int complete)
{
	return MPI_SUCCESS;
}

struct request *request_start(MPI_Request *handle)
{
	struct request *request = malloc(sizeof(*request));

	if (!request)
		return NULL;
	*request = (struct request){ .references = 2 };
	if (PMPI_Grequest_start(query, release, decline_to_cancel, request, &request->handle)) {
		free(request);
		return NULL;
	}
	*handle = request->handle;
	return request;
}

void request_complete(struct request *request, uint64_t size, int error)
{
	request->size = size;
	request->error = error;
	PMPI_Grequest_complete(request->handle);
	release(request);
}
