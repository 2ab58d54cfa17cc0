/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_MPIIO_HINTS_H
#define VICQP_MPIIO_HINTS_H

#include "mpiio/handle.h"

/* One block to free(). MPI may ignore hints, so without memory, as without any, it is NULL. */
struct vicqp_hint *hints_from_info(MPI_Info info);
/* Collective. */
int hints_apply(struct file *file, MPI_Info info);

#endif
