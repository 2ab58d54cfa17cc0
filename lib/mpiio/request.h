/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* MPI's statuses and generalized requests. */
#ifndef VICQP_MPIIO_REQUEST_H
#define VICQP_MPIIO_REQUEST_H

#include <mpi.h>
#include <stdint.h>

struct request;

void status_set(MPI_Status *status, uint64_t size);

/* Returns NULL if there is no memory. MPI frees the request with its @handle. */
struct request *request_start(MPI_Request *handle);
void request_complete(struct request *request, uint64_t size, int error);

#endif
