/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_MPIIO_HINTS_H
#define VICQP_MPIIO_HINTS_H

#include "mpiio/handle.h"

/* Gives one block to free(), or NULL if there are no hints. */
int hints_from_info(MPI_Info info, struct vicqp_hint **result);
/* Collective. */
int hints_apply(struct file *file, MPI_Info info);

#endif
