/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* MPI's datatypes as layouts. The calls return an MPI error class. */
#ifndef VICQP_MPIIO_DATATYPE_H
#define VICQP_MPIIO_DATATYPE_H

#include <mpi.h>
#include <vicqp/layout.h>

/* Where the data of @type lies in memory. The layout belongs to the type, and goes with it. */
int datatype_layout(MPI_Datatype type, const struct vicqp_layout **layout);
/* Where it lies in a file of external32. The caller frees the layout. */
int datatype_external_layout(MPI_Datatype type, struct vicqp_layout **layout);

#endif
